"""Delimited text, such as CSV and TSV. CleverCSV finds the separator, and the csv module cuts the cells."""

import contextlib
import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foundations.data import content
from foundations.data.rows.hints import SEPARATORS, Hints
from foundations.data.rows.sheets import Quoted, Row, Sheet, usual_width
from foundations.errors import InputError

SAMPLE_LINES = 200  # that decide the separator
SAMPLE_CHARACTERS = 50_000
_MARKUP = re.compile(r"\s*<(!doctype|\?xml|html|table)\b", re.IGNORECASE)
_IN_QUOTES = r'"(?:[^"]|"")*+"'
_NUMBER_WITH_COMMA = re.compile(r"(?<!\S)[-+−$]?\d[\d.]*+,\d[\d.]*+(?!\S)")
_QUOTED = "\0"  # marks a short cell that stood in quotes; no text holds it


def read(text: str, path: Path, hints: Hints, separators: str) -> Sheet:
    """The rows of a text. If it has none of the `separators`, each row has one cell."""
    if not text.strip():
        raise InputError(f"{path} is empty")
    if _MARKUP.match(text):
        raise InputError(f"{path} is HTML or XML; save the table as CSV or .xlsx")
    separator = hints.separator or find_separator(text, path, separators)
    if not separator:
        rows = cut(text, "," if is_quoted_column(text) else "\t", path)
        return Sheet(path, rows, (f"There is one column{hints.flag('separator')}.",))
    _require_room(text, separator, path)
    note = f"Cells are separated by {name_of(separator)}{hints.flag('separator')}."
    return Sheet(path, cut(text, separator, path), (note,), separator=separator)


def name_of(separator: str) -> str:
    """Such as "commas"."""
    return next((f"{name}s" for name, mark in SEPARATORS.items() if mark == separator), repr(separator))


def find_separator(text: str, path: Path, separators: str) -> str:
    """The separator that cuts the first lines most evenly into cells of known types, or "" if none is in them."""
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    lines = _sample(text)
    scores = {}
    for mark in _candidates(lines, separators):
        sample = "\n".join(re.sub(rf" *{re.escape(mark)} *", mark, line) for line in lines if mark in line)
        dialect = SimpleDialect(mark, '"', "")
        scores[mark] = ConsistencyDetector().compute_consistency_scores(sample, [dialect])[dialect].Q or 0.0
    best = [mark for mark, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        either = " or by ".join(map(name_of, best))
        raise InputError(f"{path} may be separated by {either}; say which with --config.separator")
    return best[0] if best else ""


def _candidates(lines: list[str], separators: str) -> list[str]:
    """The separators that occur outside quotes and numbers. A space, which names hold too, is the last resort."""
    bare = [re.sub(_IN_QUOTES, "", line) for line in lines]
    bare = [_NUMBER_WITH_COMMA.sub("", line) if " " in line else line for line in bare]
    counts = {mark: sum(mark in line for line in bare) for mark in separators}
    if any(2 * count > len(lines) for mark, count in counts.items() if mark != " "):
        counts[" "] = 0
    return [mark for mark, count in counts.items() if count]


def _sample(text: str) -> list[str]:
    end = text.find("\n", SAMPLE_CHARACTERS, 2 * SAMPLE_CHARACTERS)
    lines = [line.strip(" ") for line in text[: max(end, SAMPLE_CHARACTERS)].split("\n") if line.strip()]
    uncommented = [line for line in lines if not line.startswith("#")]
    return (uncommented or lines)[:SAMPLE_LINES]


def _require_room(text: str, separator: str, path: Path) -> None:
    """Refuses a table that is far past the limits, before its rows are cut. The exact check comes later."""
    width = usual_width(_rows("\n".join(_sample(text)), separator, csv.QUOTE_MINIMAL, strict=False))
    if width > 1:
        height = min(text.count("\n") - text.count("\n\n"), text.count(separator) // (width - 1))
        content.require_room(path, height - 1, width - 1)


def cut(text: str, separator: str, path: Path) -> list[Row]:
    """The rows of a text, with their cells stripped. A blank line is a row with one empty cell."""
    if separator == " ":
        text = "\n".join(line.strip() for line in re.sub("[\t\u00a0]", " ", text).split("\n"))
        text = re.sub(r"(?m)^# +", "#\u00a0", text)  # so that the # before numpy.savetxt's header is no cell
    if text.startswith('"') and re.search(rf'\\"[^"{re.escape(separator)}\n]', text):
        text = text.replace('\\"', '""')  # as R's write.table escapes a quote
    if '"' not in text or (separator == "\t" and not _tabbed_text_has_quoting(text)):
        return list(_rows(text, separator, csv.QUOTE_NONE))
    edge = re.escape(separator) + "\n"
    text = re.sub(rf'(?<![^{edge}])( *")([^"{edge}]{{1,4}}")(?= *(?![^{edge}]))', rf"\1{_QUOTED}\2", text)
    if separator != " ":
        text = re.sub(rf'(?<!")" +(?![^{edge}])', '"', text)  # aligned columns
    try:
        return list(_rows(text, separator, csv.QUOTE_MINIMAL))
    except _OpenQuote as error:
        advice = "close it where its cell ends, and double any quote within quotes"
        raise InputError(f"{path}, line {error.args[0]}: a quote is out of place; {advice}") from None


def is_quoted_column(text: str) -> bool:
    """Whether a text is a CSV file of one column, in which every comma and quote stands within quotes."""
    return '"' in text and re.fullmatch(rf'(?:(?:{_IN_QUOTES}|[^",\n]*+)\n)*+', text + "\n") is not None


def quoted_cells(text: str, separator: str) -> list[str]:
    """The cells that stand in quotes. There are none if some quote is elsewhere, where no CSV writer would put it."""
    edge = re.escape(separator) + "\n"
    quoted = re.findall(rf"(?<![^{edge}]) *({_IN_QUOTES}) *(?![^{edge}])", text)
    return quoted if sum(cell.count('"') for cell in quoted) == text.count('"') else []


def _tabbed_text_has_quoting(text: str) -> bool:
    """Whether a program put cells in quotes. In most tabbed files it did not, and a quote is part of the text."""
    quoted = quoted_cells(text, "\t")
    if not quoted or any("\t" in cell and "\n" in cell for cell in quoted):
        return False
    has_quoted_header = text.startswith('"')
    return has_quoted_header or all(re.search('[",;\t\n]', cell[1:-1]) for cell in quoted)


class _OpenQuote(Exception):
    """A quote is not closed where its cell ends. The exception's argument is the line of its row."""


def _rows(text: str, separator: str, quoting: Any, strict: bool = True) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, quoting=quoting, strict=strict, skipinitialspace=True)
    line = 1
    with _any_length():
        try:
            for written in reader:
                has_several_lines = strict and reader.line_num > line
                if has_several_lines and any(_holds_rows(cell, separator, len(written)) for cell in written):
                    raise _OpenQuote(line)
                cells = [Quoted(cell[1:].strip()) if cell[:1] == _QUOTED else cell.strip() for cell in written]
                yield Row(line, cells or [""])
                line = reader.line_num + 1
        except csv.Error:
            raise _OpenQuote(line) from None


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """Whether a cell of several lines is really the rows between two stray quotes."""
    rows = [line.split(separator) for line in cell.split("\n")[1:-1]]
    are_rows = all(len(row) == width and all(part[:1].strip() for part in row) for row in rows)
    return width > 1 and len(rows) * width > 2 and are_rows


@contextlib.contextmanager
def _any_length() -> Iterator[None]:
    limit = csv.field_size_limit(content.MAX_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(limit)
