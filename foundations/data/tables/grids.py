"""Finds the table among a file's rows: its header, and its rows without titles, comments and footers."""

import collections
import itertools
import re
from collections.abc import Callable, Collection
from typing import NamedTuple, TypeAlias

from foundations.data.content import require_room
from foundations.data.rows.hints import Hints
from foundations.data.rows.sheets import Row, Sheet, listed, require_width, usual_width
from foundations.data.tables import headers, numerals
from foundations.data.tables.spelling import count_words, plain
from foundations.errors import InputError, unknown

SAMPLE = 2000  # rows that decide the layout
_TOTAL = re.compile(
    r"((grand |sub)?tota(l|ls|le|les|al)( g[eé]n[eé]ral| geral)?|gesamt\w*|sum|suma|summe|somme|all"
    r"|mean|media|moyenne|mittelwert|average|promedio|median|sd|std\.?( ?dev\w*)?|count|min|max)( ?\(.*\))?[:.]?",
    re.IGNORECASE,
)

Top: TypeAlias = Callable[[list[Row]], tuple[int, bool] | None]  # the index of the first row, and if it is a header


class Grid(NamedTuple):
    sheet: Sheet
    header: tuple[str, ...]  # empty if there is none
    rows: list[Row]  # all of one width
    notes: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return len(self.rows[0].cells)

    @property
    def names(self) -> tuple[str, ...]:
        """The header, or else the columns' numbers."""
        return self.header or tuple(str(number) for number in range(1, self.width + 1))

    def column(self, place: int) -> list[str]:
        return [row.cells[place] for row in self.rows]

    def without(self, names: Collection[str]) -> "Grid":
        """The grid without the columns that have these names or numbers."""
        if not names:
            return self
        places = sorted(set(range(self.width)) - set(map(self.find, names)))
        if not places:
            raise InputError(f"{self.sheet.path}: --config.ignore leaves no column")
        header = tuple(self.header[place] for place in places) if self.header else ()
        rows = [Row(row.line, [row.cells[place] for place in places]) for row in self.rows]
        return Grid(self.sheet, header, rows, (*self.notes, f"Left out {', '.join(names)} (--config.ignore)."))

    def find(self, name: str) -> int:
        """The place of the column that has this name, or this number from 1."""
        for spelling in (str, plain):
            places = [i for i, own in enumerate(self.names) if spelling(own) == spelling(name)]
            if len(places) > 1:
                raise InputError(f"{self.sheet.path} has {len(places)} columns named {name!r}; give a number instead")
            if places:
                return places[0]
        if name.isdecimal() and len(name) < 10 and 1 <= int(name) <= self.width:
            return int(name) - 1
        raise InputError(f"{self.sheet.path}: {unknown('column', name, self.names)}")


def read_grid(sheet: Sheet, hints: Hints, asked: Collection[str] = (), top: Top | None = None) -> Grid:
    """The sheet's table. `asked` are names that the user gave for columns; `top` may know where the table begins."""
    rows = [row for row in sheet.rows if row.filled]
    if not rows:
        raise InputError(f"{sheet.path} has no rows")
    if sheet.names:
        return Grid(sheet, sheet.names, sheet.rows, sheet.notes)

    uncommented = [row for row in rows[:SAMPLE] if not row.cells[0].startswith("#")]
    width = usual_width(uncommented or rows)
    shape = _Shape.of(rows, width)
    first, has_header = (top and top(rows)) or _find_top(sheet, rows, shape, hints, asked)
    header = rows[first] if has_header else None
    above = [] if header else [row for row in rows[:first] if not shape.is_title(row)]
    body = _body([*above, *rows[first + has_header :]], header, shape, hints.keep_rows)
    if not body:
        raise InputError(f"{sheet.path} has a header and no rows; if that is a row of data, set --config.header=no")
    names = _names(sheet, header, body, width) if header else ()
    require_width(sheet, body, width)
    require_room(sheet.path, len(body), width - 1)

    told = f"{sheet.place.capitalize()} {header.line} is the header" if header else "There is no header"
    notes = [*sheet.notes, f"{told}{hints.flag('header')}."]
    used = {row.line for row in (*body, *([header] if header else []))}
    titles = [row.line for row in rows[:first] if row.line not in used]
    others = [row.line for row in rows[first:] if row.line not in used]
    if titles:
        notes.append(f"Left out as a title: {listed(titles, sheet.place)}{hints.flag('header')}.")
    if others:
        what = "a comment, units, a repeated header or a footer"
        notes.append(f"Left out as {what}: {listed(others, sheet.place)}{hints.flag('keep=rows')}.")
    return Grid(sheet, names, body, tuple(notes))


def with_blank_rows(grid: Grid) -> Grid:
    """The grid with the rows of empty cells that lie within it, so that predictions line up with the file."""
    if grid.sheet.names:
        return grid
    start = max((row.line for row in grid.sheet.rows if row.filled and row.line < grid.rows[0].line), default=0)
    within = [row for row in grid.sheet.rows if start < row.line < grid.rows[-1].line]
    blank = [row for row in within if not row.filled and len(row.cells) == grid.width]
    return grid._replace(rows=sorted(grid.rows + blank))


class _Shape(NamedTuple):
    """What the table's own rows are like, so that other rows can be told from them."""

    width: int
    used: int  # columns that are not empty
    numeric: list[int]
    most_words: int  # in a cell of the first column
    counts: collections.Counter  # of the rows that have each cell

    @classmethod
    def of(cls, rows: list[Row], width: int) -> "_Shape":
        regular = [row.cells for row in rows[:200] if len(row.cells) == width and row.filled >= min(2, width)]
        data = regular[1:] or regular
        used = sum(map(any, zip(*regular, strict=True)))
        most_words = max((count_words(cells[0]) for cells in data), default=0)
        counts = collections.Counter(cell for cells in regular for cell in set(cells) if cell)
        return cls(width, used, headers.numeric_columns(data), most_words, counts)

    def has_words_for_numbers(self, row: Row) -> bool:
        cells = [row.cells[i] for i in self.numeric if i < len(row.cells)]
        given = [cell for cell in cells if not numerals.is_missing(cell)]
        return bool(given) and not any(map(numerals.is_number, given))

    def may_name_columns(self, row: Row) -> bool:
        """Whether the row has no number and no value of another row, and has words that data would not have."""
        is_unique = all(self.counts[cell] <= 1 and not numerals.is_number(cell) for cell in row.cells)
        stands_out = self.has_words_for_numbers(row) if self.numeric else _has_known_name(row)
        return len(row.cells) == self.width and is_unique and stands_out

    def is_comment(self, row: Row) -> bool:
        if not row.cells[0].startswith("#") or numerals.is_missing(row.cells[0]):
            return False
        is_uneven = len(row.cells) != self.width and (self.most_words < 3 or len(row.cells) == 1)
        return is_uneven or self.has_words_for_numbers(row)

    def is_title(self, row: Row) -> bool:
        return 2 * len(row.cells) < self.width or self.is_remark(row)

    def is_remark(self, row: Row) -> bool:
        """Whether the row is a title or a note, which cannot be even a damaged row of the table."""
        if self.is_comment(row):
            return True
        if self.width == 1 or any(map(numerals.is_number, row.cells)):
            return False
        if row.filled > 1 and len(row.cells) == self.width:
            return False
        words = next(cell for cell in row.cells if cell)
        is_wordy = count_words(words) > self.most_words + 1 or (": " in words and self.most_words < 3)
        return is_wordy or (0 in self.numeric and self.has_words_for_numbers(row))


def _find_top(sheet: Sheet, rows: list[Row], shape: _Shape, hints: Hints, asked: Collection[str]) -> tuple[int, bool]:
    """The index of the table's first row, and whether it is a header."""
    if hints.header_line:
        lines = [row.line for row in rows]
        if hints.header_line not in lines:
            raise InputError(f"{sheet.path} has nothing in {sheet.place} {hints.header_line}; correct --config.header")
        return lines.index(hints.header_line), True
    first = next((i for i, row in enumerate(rows[:SAMPLE]) if _begins_table(row, rows[i + 1 : i + 20], shape)), 0)
    if hints.has_header is not None:
        return first, hints.has_header
    row = rows[first]
    if len(row.cells) != shape.width:
        return first, not any(map(numerals.is_number, row.cells))
    below = [other for other in rows[first + 1 : SAMPLE] if len(other.cells) == shape.width]
    has_header = headers.is_header(row, below, asked)
    if has_header is None:
        raise InputError(f"{sheet.at(row)} may be a header or data; set --config.header to yes or no")
    return first, has_header


def _begins_table(row: Row, following: list[Row], shape: _Shape) -> bool:
    """Whether a row is full enough for a header or for data, and no likelier header stands below it."""
    if 2 * row.filled <= shape.used or len(row.cells) < shape.width - 1:
        return False
    if row.cells[0].startswith("#") and len(_header_cells(row)) != shape.width:
        return False
    if shape.numeric and not shape.has_words_for_numbers(row):
        return True
    wordy = itertools.takewhile(lambda other: not any(map(numerals.is_number, other.cells)), following)
    rank = _has_known_name(row), row.filled
    return not any(shape.may_name_columns(other) and (_has_known_name(other), other.filled) > rank for other in wordy)


def _has_known_name(row: Row) -> bool:
    return any(plain(cell) in headers.TEXT_NAMES | headers.LABEL_NAMES for cell in row.cells)


def _body(rows: list[Row], header: Row | None, shape: _Shape, keep_rows: bool) -> list[Row]:
    """The rows of data: without comments, repeats of the header, a row of units, and footers."""

    def is_kept(row: Row) -> bool:
        return keep_rows and len(row.cells) == shape.width and not shape.has_words_for_numbers(row)

    def is_aside(row: Row) -> bool:
        return shape.is_comment(row) or (header is not None and row.cells == header.cells)

    body = [row for row in rows if not is_aside(row) or (is_kept(row) and not header)]
    if header and len(body) > 1 and shape.numeric and shape.may_name_columns(body[0]):
        body = body[1:]  # units, or the lower row of a header of two
    while body and not is_kept(body[-1]) and (shape.is_remark(body[-1]) or _is_total(body, shape)):
        body.pop()
    return body


def _is_total(body: list[Row], shape: _Shape) -> bool:
    """Whether the last row sums up the numbers above it."""
    word = next(cell for cell in body[-1].cells if cell)
    if not shape.numeric or not _TOTAL.fullmatch(word):
        return False
    return not any(word in row.cells for row in body[-SAMPLE:-1])


def _header_cells(row: Row) -> list[str]:
    """The names in a header, without the # that numpy.savetxt puts before them."""
    names = [" ".join(cell.split()) for cell in row.cells]
    return [names[0].removeprefix("# "), *names[1:]]


def _names(sheet: Sheet, header: Row, body: list[Row], width: int) -> tuple[str, ...]:
    names = _header_cells(header)
    if len(names) == width - 1:
        if not any(row.cells[-1] for row in body):  # the rows end with a separator
            return (*names, "")
        first_cells_differ = len({row.cells[0] for row in body}) == len(body)
        is_row_name = count_words(body[0].cells[0]) < 4 and not re.fullmatch(r"-?\d*[.,]\d+", body[0].cells[0])
        if first_cells_differ and is_row_name and all(len(row.cells) == width for row in body):
            return ("", *names)  # row names, as R writes them
    if len(names) < width or any(names[width:]):
        advice = "give each column a name, and put a cell that holds the separator in quotes"
        found = f"the header has {len(names)} cells, and {sheet.place} {_first_of(body, width)} has {width}"
        raise InputError(f"{sheet.at(header)}: {found}; {advice}")
    return tuple(names[:width])


def _first_of(rows: list[Row], width: int) -> int:
    return next((row.line for row in rows if len(row.cells) == width), rows[0].line)
