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
    """Under each delimiter that gives the first row, or the first after a title, more than one cell."""
    for delimiter in (mark for mark in DELIMITERS if mark in written[:10_000]):
        reading = read(written, delimiter)
        if reading.fault and written.startswith('"') and '\\"' in written:  # as R's write.table escapes a quote
            reading = read(written.replace('\\"', '""'), delimiter)
        if delimiter == "\t" and (reading.fault or any("\t" in cell for row in reading.rows for cell in row.cells)):
            reading = read(written, delimiter, csv.QUOTE_NONE)  # a quote in such a file may be just a quote
        if reading.rows and len(reading.rows[0].cells) > 1:
            yield reading


def read(written: str, delimiter: str, quoting: Any = csv.QUOTE_MINIMAL) -> Reading:
    reader = csv.reader(io.StringIO(written), delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True)
    rows, line, fault, limit = [], 1, "", csv.field_size_limit(content.MAX_BYTES)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error:
        fault = f"line {line}: a quote is not closed where its cell ends; double a quote within quotes"
    finally:
        csv.field_size_limit(limit)
    top = next((i for i, row in enumerate(rows[:5]) if row.filled > 1), 0)
    if (
        len(rows) > top + 3
        and all(len(cell.split()) <= 3 for cell in rows[top].cells)
        and len({len(r.cells) for r in rows[top:]}) == 1
    ):
        rows = rows[top:]  # a title stood above the header
    if not fault and (odd := next((row for row in rows if len(row.cells) != len(rows[0].cells)), None)):
        fault = f"line {odd.line}: {len(odd.cells)} cells, where the first row has {len(rows[0].cells)}; quote the text"
    return Reading(delimiter, rows, fault)


def pairs(lines: Sequence[tuple[int, str]], form: re.Pattern, spare: int = 0) -> list[Row]:
    """Each line as [text, label], less a header; nothing if more than `spare` lines have another form."""
    rows = []
    for number, line in lines:
        if found := form.fullmatch(line):
            rows.append(Row(number, [unquoted(found["text"] or ""), unquoted(found["label"])]))
        elif (spare := spare - 1) < 0:
            return []
    if len(rows) < 2:
        return rows
    (text, label), others = rows[0].cells, [row.cells[1] for row in rows[1:]]
    titled = columns.plain(label) in LABEL_NAMES or (len(others) > 5 and not numerals.is_number(label))
    return rows[titled and len(text.split()) <= 2 and label not in others :]


def unquoted(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', cell) else cell


def mean_words(column: Sequence[str]) -> float:
    """Of those with a letter in them, up to 50 a cell."""
    words = (cell.split()[:50] * (not numerals.is_number(cell)) for cell in column)
    return float(np.mean([sum(any(map(str.isalpha, word)) for word in some) for some in words]))


def may_be_labels(column: Collection[str]) -> bool:
    """A few brief values that repeat."""
    few = len(set(column)) <= max(2, len(column) / 2) and len(set(column)) < len(column)
    return few and sum(len(cell.split()) for cell in column) <= 4 * len(column)


def is_data(column: Collection[str]) -> bool:
    """Numbers or categories, as a table has and the clauses of sentences do not."""
    return may_be_labels(column) or all(numerals.is_number(cell) or numerals.is_missing(cell) for cell in column)


def are_table_rows(texts: Sequence[str]) -> bool:
    """Whether nearly all split alike at some delimiter, into cells of which some are data."""
    if len({len(text.split()) for text in texts}) == 1 and not _has_grammar(texts):
        return all(map(is_data, zip(*map(str.split, texts), strict=True))) or _splits_into_data(texts)
    return _splits_into_data(texts)


def _has_grammar(texts: Sequence[str]) -> bool:
    """Stop words, and not codes of one letter that happen to be some."""
    return guess_language(" ".join(word for text in texts for word in text.split() if len(word) > 1), 0.05) is not None


def _splits_into_data(texts: Sequence[str]) -> bool:
    for mark in DELIMITERS:
        count, share = collections.Counter(text.count(mark) for text in texts).most_common(1)[0]
        cells = zip(*(text.split(mark) for text in texts if text.count(mark) == count), strict=True)
        if count and share > max(4, 0.8 * len(texts)) and any(map(is_data, cells)):
            return True
    return False


def frame_of(path: Path, layout: Layout, rows: list[Row], text: Field, target: Field, note: str) -> Frame:
    """From rows of [text, label]. A `target` with levels fixes the type of the labels."""
    if not rows:
        raise InputError(f"{path} has no text")
    if double := next((row for row in rows if row.cells[0].startswith("__label__")), None):
        raise InputError(f"{path}, line {double.line}: a text may have only one label")
    labels = Grid([target.name], [Row(row.line, [row.cells[1].removeprefix("__label__")]) for row in rows], ",", [])
    (typed,) = columns.read_columns(labels, path, "", [target.is_text] * bool(target.levels))
    if not target.levels:
        typed = columns.as_classes(typed, [row.cells[0] for row in labels.rows])
    texts = Column(text.name, np.array([row.cells[0] for row in rows], object), text.position)
    lines = np.array([row.line for row in rows])
    return Frame(path.name, path, layout, [texts], typed._replace(position=target.position), lines, (note,))


def picked(rows: list[Row], text: int, label: int | None) -> list[Row]:
    return [Row(row.line, [row.cells[text], "" if label is None else row.cells[label]]) for row in rows]
