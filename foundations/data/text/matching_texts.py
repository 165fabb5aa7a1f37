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
    """It may be a table with the column of texts, or be laid out like the first file, or have a text on each line."""
    if (path := named.locate_one(source, ["reviews"])) is None:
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
    names = [plain(text.name)] * (not text.name.isdecimal()) + sorted(prose.TEXT_NAMES)
    lines, doubt = numbered_lines(written), ""
    for _, rows, fault in prose.readings(written):
        top = [plain(cell) for cell in rows[0].cells]
        place = next((top.index(name) for name in names if name in top), None)
        if fault:
            doubt = doubt or fault * (place is not None)
        elif place is not None:
            label = next((top.index(n) for n in (plain(target.name), *sorted(prose.LABEL_NAMES)) if n in top), None)
            return prose.picked(rows[1:], place, label), f"The text is column {rows[0].cells[place]!r}."
        elif len(top) == layout.width > 2 and are_labels([row.cells[target.position] for row in rows]):
            body = rows[bool(layout.header) and not are_labels([rows[0].cells[target.position]]) :]
            return prose.picked(body, text.position, target.position), "Columns were matched by position."
        elif len(rows) > 2 and any(map(prose.is_data, zip(*(row.cells for row in rows[1:]), strict=True))):
            doubt = doubt or f"line {rows[0].line}: this is a table, with no column named {text.name!r}"
            if (
                len(top) == 2
                and (side := next((i for i in (0, 1) if are_labels([r.cells[i] for r in rows])), None)) is not None
            ):
                headed = not are_labels([rows[0].cells[side]]) and len(rows[0].cells[1 - side].split()) <= 2
                return prose.picked(rows[headed:], 1 - side, side), "Each row is a label and a text."
    for form in prose.LINE_FORMS:
        if (
            (pairs := prose.pairs(lines, form))
            and are_labels([row.cells[1] for row in pairs])
            and not prose.are_table_rows([row.cells[0] for row in pairs])
        ):
            return pairs, "Each line is a label and a text."
    if doubt:
        raise InputError(doubt)
    headed = bool(lines) and plain(prose.unquoted(lines[0][1])) in names
    if headed and not (column := prose.read(written, ",")).fault:
        return prose.picked(column.rows[1:], 0, None), "The file is one column of texts."
    return [
        Row(number, [prose.unquoted(line), ""]) for number, line in lines[headed:]
    ], "Each line is a text, with no label."


def _bare(label: str) -> str:
    """Without fastText's prefix, and with a number in its shortest form."""
    number = numerals.parse(label := label.removeprefix("__label__"), ".")
    return label if number is None else columns.shown(number)
