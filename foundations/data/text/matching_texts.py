"""read_texts_like(): a later file for a classifier of texts, with labels or without."""

import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

from foundations.data import content, named
from foundations.data.tables import columns, numerals
from foundations.data.tables.columns import plain
from foundations.data.tables.delimited import Row
from foundations.data.tables.encoding import Field
from foundations.data.tables.frames import Frame, Layout
from foundations.data.text import labelled, prose
from foundations.data.text.texts import numbered_lines
from foundations.errors import InputError


def read_texts_like(source: str | Path, layout: Layout, text: Field, target: Field) -> Frame:
    """Reads a later file of texts for a classifier that was trained on the fields `text` and `target`.

    The file may be a table with the column of texts, or have the training file's `layout`, or have a text on each line.
    """
    path = named.locate_one(source, ["reviews"])
    if path is None:
        return labelled.reviews()
    written = unicodedata.normalize("NFC", content.decode(content.read_bytes(path), path))
    levels = {columns.folded(_bare(columns.shown(level))) for level in target.levels}

    def are_labels(cells: Sequence[str]) -> bool:
        return 2 * sum(columns.folded(_bare(cell)) in levels for cell in cells) > len(cells)

    try:
        rows, note = _rows(written, layout, text, target, are_labels)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    return prose.frame_of(path, layout, rows, text, target, note)


def _rows(written: str, layout: Layout, text: Field, target: Field, are_labels: Callable) -> tuple[list[Row], str]:
    """The file as rows of [text, label], and a note that says how it was read."""
    names = sorted(prose.TEXT_NAMES)
    if not text.name.isdecimal():
        names.insert(0, plain(text.name))
    doubt = ""
    for _, rows, fault in prose.readings(written):
        top = [plain(cell) for cell in rows[0].cells]
        place = _first_place(names, top)
        if fault:
            if place is not None:
                doubt = doubt or fault
        elif place is not None:
            label = _first_place([plain(target.name), *sorted(prose.LABEL_NAMES)], top)
            return prose.picked(rows[1:], place, label), f"The text is column {rows[0].cells[place]!r}."
        elif len(top) == layout.width > 2 and are_labels(_column(rows, target.position)):
            has_header = bool(layout.header) and not are_labels([rows[0].cells[target.position]])
            body = rows[1:] if has_header else rows
            return prose.picked(body, text.position, target.position), "Columns were matched by position."
        elif len(rows) > 2 and any(prose.is_data(_column(rows[1:], i)) for i in range(len(top))):
            doubt = doubt or f"line {rows[0].line}: this is a table, with no column named {text.name!r}"
            pairs = _from_two_columns(rows, are_labels) if len(top) == 2 else []
            if pairs:
                return pairs, "Each row is a label and a text."
    lines = numbered_lines(written)
    for form in prose.LINE_FORMS:
        pairs = prose.pairs(lines, form)
        if pairs and are_labels(_column(pairs, 1)) and not prose.are_table_rows(_column(pairs, 0)):
            return pairs, "Each line is a label and a text."
    if doubt:
        raise InputError(doubt)
    if lines and plain(prose.unquoted(lines[0][1])) in names:  # the first line is a header
        reading = prose.read(written, ",")
        if not reading.fault:
            return prose.picked(reading.rows[1:], 0, None), "The file is one column of texts."
        lines = lines[1:]
    unlabelled = [Row(number, [prose.unquoted(line), ""]) for number, line in lines]
    return unlabelled, "Each line is a text, with no label."


def _from_two_columns(rows: list[Row], are_labels: Callable) -> list[Row]:
    """Rows of two cells as [text, label], without a header. The list is empty if neither column holds labels."""
    for label, text in ((0, 1), (1, 0)):
        if are_labels(_column(rows, label)):
            top = rows[0].cells
            has_header = not are_labels([top[label]]) and len(top[text].split()) <= 2
            return prose.picked(rows[1:] if has_header else rows, text, label)
    return []


def _first_place(names: Sequence[str], header: list[str]) -> int | None:
    """The place in `header` of the first of `names` that it has."""
    return next((header.index(name) for name in names if name in header), None)


def _column(rows: list[Row], place: int) -> list[str]:
    return [row.cells[place] for row in rows]


def _bare(label: str) -> str:
    """The label without fastText's prefix, and in its shortest form if it is a number."""
    label = label.removeprefix("__label__")
    number = numerals.parse(label, ".")
    return label if number is None else columns.shown(number)
