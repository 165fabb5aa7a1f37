"""Finds the table in a delimited text file: its delimiter, its header and its rows."""

import collections
import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

from foundations.data.content import require_room
from foundations.data.tables import numerals
from foundations.errors import InputError

DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_END = "\0"  # no text holds it, so a cell does only if its quote is still open at the end
SAMPLE = 300  # rows that decide the layout
JSON = re.compile(r'\s*(\[\s*[\[{"]|\{\s*")')
_UNIT = re.compile(r"|-|%|°[CF]?|[kcmµ]?(m|g|s|[lL]|Pa|W|V|Hz)[²³23]?(/\w+)?|h|min|K|N|J|years?|days?")
_TOTAL = re.compile(
    r"((grand |sub)?tota(l|ls|le|les|al)( g[eé]n[eé]ral| geral)?|gesamt\w*|sum|suma|summe|somme|all"
    r"|mean|media|moyenne|mittelwert|average|promedio|median|sd|std|min|max)[:.]?",
    re.IGNORECASE,
)


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def is_comment(self) -> bool:
        return re.match(r"#(?![A-Z/0-9]+[!?]?$|[0-9a-f]{6}$)", self.cells[0]) is not None  # not #N/A or a colour


Top: TypeAlias = Callable[[list[Row], int], tuple[int, bool] | None]  # as `_find_top`, from the rows and their width


class Grid(NamedTuple):
    names: list[str]  # empty if there is no header
    rows: list[Row]  # all of one width
    delimiter: str
    notes: list[str]


def read_grid(text: str, path: Path, target: str = "", top: Top | None = None, every_row: bool = False) -> Grid:
    """Cuts a delimited text into its header and its rows, without titles, comments and footers.

    `top` may know better than our guess where the table begins. `every_row` also keeps blank rows and totals.
    """
    if not text.strip():
        raise InputError(f"{path} is empty")
    if JSON.match(text) or re.match(r"\s*(<[!?a-zA-Z]+[ >]|@relation)", text, re.IGNORECASE):
        raise InputError(f"{path} looks like JSON, markup or ARFF; save the table as CSV, TSV, LIBSVM or .npz")
    samples = {delimiter: _sample(text, delimiter) for delimiter in DELIMITERS}
    delimiter = max(DELIMITERS, key=lambda delimiter: _fitness(samples[delimiter]))
    if not _fitness(samples[delimiter]):
        raise InputError(f"{path} has no two columns separated by {', '.join(DELIMITERS.values())}")
    width = _width(samples[delimiter])
    height = min(text.count("\n") - text.count("\n\n"), text.count(delimiter) // (width - 1))
    if not _has_number(samples[delimiter][0]):
        height -= 1  # for the header
    require_room(path, height, width - 1)

    rows = list(_rows(text, delimiter, path))
    known_top = top(rows, width) if top else None
    first, has_header = known_top or _find_top(rows, width, target)
    header = rows[first] if has_header else None
    body = _body(rows[first:], header, width, every_row)
    if not body:
        raise InputError(f"{path} has a header and no rows")
    if every_row:
        all_rows = _rows(text, delimiter, None, blank=True)
        blank = [row for row in all_rows if not row.filled and len(row.cells) == width]
        blank_within = [row for row in blank if rows[first].line < row.line < body[-1].line]
        body = sorted(body + blank_within)
    names = _names(header, body, width, path) if header else []
    for row in body:
        if len(row.cells) < width or any(row.cells[width:]):
            raise InputError(f"{path}, line {row.line}: {len(row.cells)} cells, where the other rows have {width}")
        del row.cells[width:]

    header_note = f"line {header.line} is the header." if header else "there is no header."
    notes = [f"Cells are separated by {DELIMITERS[delimiter]}; {header_note}"]
    kept = {row.line for row in body}
    if header:
        kept.add(header.line)
    skipped = [row.line for row in rows if row.line not in kept]
    if skipped:
        notes.append(f"Skipped as a title, comment, row of units, repeated header or footer: {lines(skipped)}.")
    return Grid(names, body, delimiter, notes)


def _body(rows: list[Row], header: Row | None, width: int, every_row: bool) -> list[Row]:
    """The rows of data: without the header and its repeats, comments, a row of units, and footers."""
    body = []
    for row in rows:
        if header and row.cells == header.cells:
            continue
        if row.is_comment and (len(row.cells) != width or not _has_number(row)):
            continue
        body.append(row)
    has_units = header is not None and len(body) > 1 and _is_units(body[0]) and _has_number(body[1])
    if has_units and not all(map(numerals.is_missing, body[0].cells)):
        body = body[1:]
    while body and _is_footer(body[-1], body, width):
        if every_row and _may_be_data(body[-1], width):
            break
        body.pop()
    return body


def read_list(text: str, path: Path, is_name: Callable[[str], bool]) -> Grid:
    """Reads a file of one column. Its first line is the column's name if `is_name` says so."""
    rows = [
        Row(row.line, ["\t".join(row.cells)])
        for row in _rows(text.rstrip(), "\t", path, blank=True)
        if not row.is_comment
    ]
    names = rows.pop(0).cells if rows and is_name(rows[0].cells[0]) else []
    if not rows:
        raise InputError(f"{path} has no rows")
    return Grid(names, rows, "\t", ["The file has one column."])


def lines(numbers: list[int], word: str = "line") -> str:
    more = f" and {len(numbers) - 5:,} more" if len(numbers) > 5 else ""
    noun = f"{word}s" if len(numbers) > 1 else word
    listed = ", ".join(map(str, numbers[:5]))
    return f"{noun} {listed}{more}"


def _rows(text: str, delimiter: str, path: Path | None, blank: bool = False) -> Iterator[Row]:
    """The rows, with the line on which each begins. `blank` keeps those whose cells are all empty."""
    source = (line.strip() + "\n" for line in io.StringIO(text)) if delimiter == " " else io.StringIO(text)
    reader = csv.reader(itertools.chain(source, [_END]), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells == [_END]:
                return
            if path and reader.line_num > line and any(_swallowed(cell, delimiter, len(cells)) for cell in cells):
                raise InputError(f"{path}, line {line}: a quote is opened and not closed")
            if delimiter == " " and cells[:1] == ["#"] and cells[1:]:  # numpy.savetxt's header
                cells[:2] = [f"# {cells[1]}"]
            cells = [cell.strip() for cell in cells]
            if any(cells) or (blank and cells):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if path:
            raise InputError(f"{path}, line {line}: {error}; is a quote left open?") from None


def _swallowed(cell: str, delimiter: str, width: int) -> bool:
    """Whether a cell of several lines is really the rows after a stray quote."""
    if cell.endswith(_END):
        return True
    if "\n" not in cell or cell.count(delimiter) < max(width - 1, 1):
        return False
    later_lines = cell.split("\n")[1:]
    parts = [part.strip() for line in later_lines for part in line.split(delimiter)]
    return 3 * sum(map(numerals.is_number, parts)) >= len(parts)


def _sample(text: str, delimiter: str) -> list[Row]:
    rows = list(itertools.islice(_rows(text[:2_000_000], delimiter, None), SAMPLE))
    return [row for row in rows if not row.is_comment] or rows


def _width(rows: list[Row]) -> int:
    """The usual number of cells. Titles and notes, which fill one, do not vote."""
    widths = collections.Counter(len(row.cells) for row in rows if row.filled > 1)
    return widths.most_common(1)[0][0] if widths else 1


def _fitness(rows: list[Row]) -> float:
    """How well a delimiter explains the file: into rows of one width, whose cells are numbers or plain words."""
    width = _width(rows)
    regular = [row for row in rows if len(row.cells) == width > 1]
    cells = [cell for row in regular[:50] for cell in row.cells[:50]]
    if not cells:
        return 0.0
    worth = sum(map(_worth, cells))
    return len(regular) / len(rows) * worth / len(cells)


def _worth(cell: str) -> float:
    """How much a cell speaks for the delimiter that cut it: most as a number, and least if it holds another one."""
    if numerals.is_number(cell):
        return 1
    return 0.05 if re.search(",[^ ]|[;\t|]", cell) else 0.6


def _find_top(rows: list[Row], width: int, target: str) -> tuple[int, bool]:
    """The index of the table's first row, and whether it is a header. What lies above it is a title."""
    regular = [row.cells for row in rows[: 20 * SAMPLE] if len(row.cells) == width and row.filled > 1]
    columns = list(zip(*regular, strict=True))
    numeric = [i for i, column in enumerate(columns) if _mostly_numbers(column[1:SAMPLE] or column)]
    used = sum(map(any, columns))
    for index, row in enumerate(rows):
        in_numeric_columns = [row.cells[i] for i in numeric if i < len(row.cells)]
        cells = [cell for cell in in_numeric_columns if not numerals.is_missing(cell)]
        words = sum(not numerals.is_number(cell) for cell in cells)
        if row.is_comment and (len(row.cells) != width or row.filled < used - 1):
            continue
        only_numbers = bool(cells) and not words
        if only_numbers and row.filled > 1 and (len(row.cells) == width or 2 * len(cells) > row.filled):
            return index, _names_numbers(row, columns, numeric, target)
        if row.filled > max(1, used / 2) and len(row.cells) >= width - 1:
            below = rows[index + 1] if index + 1 < len(rows) else None
            if words and below and below.filled >= row.filled and _all_words(below) and not _is_units(below):
                continue  # a wide title, or the upper row of a two-row header
            return index, bool(words) or _names_numbers(row, columns, numeric, target)
    return 0, False


def _mostly_numbers(cells: tuple[str, ...]) -> bool:
    given = [cell for cell in cells if not numerals.is_missing(cell)]
    return bool(given) and 2 * sum(map(numerals.is_number, given)) >= len(given)


def _has_number(row: Row) -> bool:
    return any(map(numerals.is_number, row.cells))


def _all_words(row: Row) -> bool:
    if _has_number(row):
        return False
    inner = row.cells[1:-1]
    filled = [cell for cell in row.cells if cell]
    return not any(map(numerals.is_missing, inner + filled))


def _is_units(row: Row) -> bool:
    bracketed = any(re.fullmatch(r"[(\[].*[)\]]", cell) for cell in row.cells)
    return not _has_number(row) and (bracketed or all(map(_UNIT.fullmatch, row.cells)))


def _names_numbers(row: Row, columns: list[tuple[str, ...]], numeric: list[int], target: str) -> bool:
    """Whether a first row with no words above the numbers is a header all the same."""
    cells = [cell for cell in row.cells if cell]
    if cells == [str(i) for i in range(len(cells))]:  # as pandas names columns, but data can begin so too
        below = [column[1:SAMPLE] for column in columns]
        fractions = any(not any(cell.isdigit() for cell in column) for column in below)
        if fractions or not row.cells[0] or len(cells) > 4 or cells[-1] not in below[-1]:
            return True
    in_numeric_columns = [row.cells[i] for i in numeric if i < len(row.cells)]
    years = [int(cell) for cell in in_numeric_columns if re.fullmatch(r"(19|20)\d\d", cell)]
    gaps = {later - earlier for earlier, later in itertools.pairwise(years)}
    only_years = len(years) == len(numeric) > 1
    if only_years and len(gaps & {1, 5, 10}) == 1 and years == sorted(years):
        return True
    if target in cells and not numerals.is_number(target):
        return True
    unique = []  # a header's words never come again, even in columns whose words repeat
    for i, (cell, column) in enumerate(zip(row.cells, columns, strict=False)):
        if i in numeric or cell in numerals.BLANKS:
            continue
        words_repeat = 2 * len(set(column)) <= len(column) + 2
        if words_repeat:
            unique.append(column.count(cell) == 1)
    return 2 * sum(unique) > len(unique)


def _is_footer(row: Row, body: list[Row], width: int) -> bool:
    words = next(cell for cell in row.cells if cell)
    if numerals.is_number(words) or sum(words in other.cells for other in body[-SAMPLE:]) > 1:
        return False
    is_sentence = len(row.cells) != width and not _has_number(row) and (" " in words or ":" in words)
    return row.filled == 1 or is_sentence or _TOTAL.fullmatch(words) is not None


def _may_be_data(row: Row, width: int) -> bool:
    is_remark = row.filled == 1 and re.search("[ :]", row.cells[0])
    return len(row.cells) == width and not is_remark


def _names(header: Row, body: list[Row], width: int, path: Path) -> list[str]:
    names = [" ".join(cell.split()) for cell in header.cells]
    names[0] = names[0].removeprefix("# ")
    if len(names) == width - 1:
        if not any(row.cells[-1] for row in body):  # the rows end with a delimiter
            return [*names, ""]
        first_cells_differ = len({row.cells[0] for row in body}) == len(body)
        if first_cells_differ and not re.fullmatch(r"-?\d*[.,]\d+", body[0].cells[0]):
            return ["", *names]  # row names, as R writes them
    if len(names) < width or any(names[width:]):
        raise InputError(f"{path}, line {header.line}: the header has {len(names)} cells, and the rows have {width}")
    return names[:width]
