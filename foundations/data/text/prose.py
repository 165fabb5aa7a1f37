"""Cuts a file of texts into rows. Texts hold delimiters, quotes and # signs, which a table's reader misjudges."""

import collections
import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foundations.data import content
from foundations.data.tables import columns, numerals
from foundations.data.tables.columns import Column
from foundations.data.tables.delimited import Grid, Row
from foundations.data.tables.encoding import Field
from foundations.data.tables.frames import Frame, Layout
from foundations.errors import InputError
from foundations.text.stop_words import guess_language

TEXT_NAMES = {"text", "texto", "sentence", "frase", "oración", "review", "reseña", "tweet", "message", "mensaje"}
LABEL_NAMES = {"label", "etiqueta", "class", "clase", "target", "sentiment", "sentimiento", "category", "categoría"}
DELIMITERS = "\t;,|"
LINE_FORMS = [
    *(re.compile(rf"(?P<label>[^{mark}]{{1,60}}?) *[{mark}]\s*(?P<text>.*)") for mark in DELIMITERS),
    *(re.compile(rf"(?P<text>.*)[{mark}] *(?P<label>[^{mark}]{{1,60}})") for mark in DELIMITERS),
    re.compile(r"(?P<label>\S{1,60}?):?(?:\s+(?P<text>.*))?"),
]


class Reading(NamedTuple):
    """A file under one delimiter. `fault` is empty if all its rows have one width."""

    delimiter: str
    rows: list[Row]
    fault: str


def readings(written: str) -> Iterator[Reading]:
    """Reads the text under each delimiter that gives its first row, or the first after a title, more than one cell."""
    for delimiter in DELIMITERS:
        if delimiter not in written[:10_000]:
            continue
        reading = read(written, delimiter)
        if reading.fault and written.startswith('"') and '\\"' in written:  # as R's write.table escapes a quote
            reading = read(written.replace('\\"', '""'), delimiter)
        if delimiter == "\t" and (reading.fault or any("\t" in cell for row in reading.rows for cell in row.cells)):
            reading = read(written, delimiter, csv.QUOTE_NONE)  # a quote in such a file may be just a quote
        if reading.rows and len(reading.rows[0].cells) > 1:
            yield reading


def read(written: str, delimiter: str, quoting: Any = csv.QUOTE_MINIMAL) -> Reading:
    reader = csv.reader(io.StringIO(written), delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True)
    rows = []
    line = 1
    fault = ""
    limit = csv.field_size_limit(content.MAX_BYTES)
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells):
                rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error:
        fault = f"line {line}: a quote is not closed where its cell ends; double a quote within quotes"
    finally:
        csv.field_size_limit(limit)
    rows = _without_title(rows)
    return Reading(delimiter, rows, fault or _uneven_row(rows))


def _without_title(rows: list[Row]) -> list[Row]:
    """The rows from the header on, if a title stands above a header of brief names and rows of its width."""
    top = next((i for i, row in enumerate(rows[:5]) if row.filled > 1), 0)
    table = rows[top:]
    if len(table) <= 3 or any(len(cell.split()) > 3 for cell in table[0].cells):
        return rows
    widths = {len(row.cells) for row in table}
    return table if len(widths) == 1 else rows


def _uneven_row(rows: list[Row]) -> str:
    """A message about the first row whose width is not that of the top row, or "" if there is none."""
    width = len(rows[0].cells) if rows else 0
    for row in rows:
        if len(row.cells) != width:
            return f"line {row.line}: {len(row.cells)} cells, where the first row has {width}; quote the text"
    return ""


def pairs(lines: Sequence[tuple[int, str]], form: re.Pattern, spare: int = 0) -> list[Row]:
    """The lines as rows of [text, label], without a header. There are none if over `spare` lines do not fit `form`."""
    rows = []
    for number, line in lines:
        found = form.fullmatch(line)
        if found:
            rows.append(Row(number, [unquoted(found["text"] or ""), unquoted(found["label"])]))
        elif spare > 0:
            spare -= 1
        else:
            return []
    if len(rows) < 2:
        return rows
    text, label = rows[0].cells
    others = [row.cells[1] for row in rows[1:]]
    may_be_name = columns.plain(label) in LABEL_NAMES or (len(others) > 5 and not numerals.is_number(label))
    has_header = may_be_name and len(text.split()) <= 2 and label not in others
    return rows[1:] if has_header else rows


def unquoted(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', cell) else cell


def mean_words(column: Sequence[str]) -> float:
    """The mean number of words in a cell. Only words with a letter count, and only the first 50 of each cell."""
    return float(np.mean([_count_words(cell) for cell in column]))


def _count_words(cell: str) -> int:
    if numerals.is_number(cell):
        return 0
    return sum(any(map(str.isalpha, word)) for word in cell.split()[:50])


def may_be_labels(column: Collection[str]) -> bool:
    """Whether the column has a few brief values that repeat."""
    distinct = len(set(column))
    few = distinct <= max(2, len(column) / 2) and distinct < len(column)
    return few and sum(len(cell.split()) for cell in column) <= 4 * len(column)


def is_data(column: Collection[str]) -> bool:
    """Whether the column holds numbers or categories, as a table does and the clauses of sentences do not."""
    return may_be_labels(column) or all(numerals.is_number(cell) or numerals.is_missing(cell) for cell in column)


def are_table_rows(texts: Sequence[str]) -> bool:
    """Whether nearly all the texts split alike at some delimiter, into cells of which some are data."""
    lengths = {len(text.split()) for text in texts}
    if len(lengths) == 1 and not _has_grammar(texts):
        cells = zip(*map(str.split, texts), strict=True)
        if all(map(is_data, cells)):
            return True
    return _splits_into_data(texts)


def _has_grammar(texts: Sequence[str]) -> bool:
    """Whether the texts have stop words. Words of one letter do not count, since they may be codes."""
    words = [word for text in texts for word in text.split() if len(word) > 1]
    return guess_language(" ".join(words), 0.05) is not None


def _splits_into_data(texts: Sequence[str]) -> bool:
    for mark in DELIMITERS:
        marks = collections.Counter(text.count(mark) for text in texts)
        usual, share = marks.most_common(1)[0]
        cells = zip(*(text.split(mark) for text in texts if text.count(mark) == usual), strict=True)
        if usual and share > max(4, 0.8 * len(texts)) and any(map(is_data, cells)):
            return True
    return False


def frame_of(path: Path, layout: Layout, rows: list[Row], text: Field, target: Field, note: str) -> Frame:
    """Makes a frame from rows of [text, label]. A `target` with levels fixes the type of the labels."""
    if not rows:
        raise InputError(f"{path} has no text")
    for row in rows:
        if row.cells[0].startswith("__label__"):
            raise InputError(f"{path}, line {row.line}: a text may have only one label")
    label_rows = [Row(row.line, [row.cells[1].removeprefix("__label__")]) for row in rows]
    labels = Grid([target.name], label_rows, ",", [])
    is_text = [target.is_text] if target.levels else []
    (typed,) = columns.read_columns(labels, path, "", is_text)
    if not target.levels:
        typed = columns.as_classes(typed, [row.cells[0] for row in labels.rows])
    texts = Column(text.name, np.array([row.cells[0] for row in rows], object), text.position)
    lines = np.array([row.line for row in rows])
    return Frame(path.name, path, layout, [texts], typed._replace(position=target.position), lines, (note,))


def picked(rows: list[Row], text: int, label: int | None) -> list[Row]:
    return [Row(row.line, [row.cells[text], "" if label is None else row.cells[label]]) for row in rows]
