"""read_texts_like(): a later file for a classifier of texts, with labels or without."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

from foundations.data import named
from foundations.data.rows import delimited
from foundations.data.rows.files import File, open_file, read_sheet
from foundations.data.rows.hints import NO_HINTS, Hints
from foundations.data.rows.sheets import Row, Sheet
from foundations.data.tables import columns, matching, numerals
from foundations.data.tables.encoding import Field
from foundations.data.tables.frames import Frame, Layout
from foundations.data.tables.grids import Grid, read_grid
from foundations.data.tables.headers import LABEL_NAMES, TEXT_NAMES
from foundations.data.tables.spelling import count_words, folded, plain
from foundations.data.text import labelled
from foundations.data.text.labelled_lines import FASTTEXT, SEPARATORS, read_labelled_lines
from foundations.data.text.texts import numbered_lines
from foundations.errors import InputError


def read_texts_like(source: str | Path, layout: Layout, text: Field, target: Field, hints: Hints = NO_HINTS) -> Frame:
    """Reads a later file of texts for a classifier that was trained on the fields `text` and `target`.

    The file may be a table with the column of texts, or have the training file's `layout`, or have a text on each line.
    """
    path = named.locate_one(source, ["reviews"])
    if path is None:
        return labelled.reviews()
    levels = {folded(_bare(columns.shown(level))) for level in target.levels}
    text_names = [*([] if text.name.isdecimal() else [plain(text.name)]), *sorted(TEXT_NAMES)]

    def are_labels(cells: Sequence[str]) -> bool:
        return 2 * sum(folded(_bare(cell)) in levels for cell in cells) >= len(cells)

    grid = _grid(open_file(path, hints), dataclasses.replace(hints, keep_rows=True), text_names, are_labels)
    grid = grid.without(hints.ignore)
    text_place = _first_place(text_names, grid.header)
    label_place = _first_place([plain(target.name), *sorted(LABEL_NAMES)], grid.header)
    if text_place is None:
        text_place, label_place = _by_position(grid, layout, text, target, are_labels)
    label = "there is no label" if label_place is None else f"the label is column {grid.names[label_place]!r}"
    frame = labelled.frame_of(grid, layout, text, target, text_place, label_place)
    told = f"The text is column {grid.names[text_place]!r}, and {label}."
    return frame.noting(told, *matching.respelt(target, frame.target))


def _grid(file: File, hints: Hints, text_names: list[str], are_labels: Callable) -> Grid:
    """The file as a label and a text on each line, or as a table, or as a text on each line."""

    def names_text(row: Row) -> bool:
        return any(plain(cell.strip('" ')) in text_names for cell in row.cells)

    def top(rows: list[Row]) -> tuple[int, bool] | None:
        for index, row in enumerate(rows[:5] if hints.has_header is not False else []):
            if names_text(row):
                return index, True
        return (0, False) if hints.has_header is None and any(are_labels([cell]) for cell in rows[0].cells) else None

    found = read_labelled_lines(file, hints, are_labels)
    if found:
        sheet, _ = found
        return read_grid(sheet, hints, top=top)
    lines = numbered_lines(file.text)
    if file.format != "text" or hints.separator or _is_table([line for _, line in lines[:200]], names_text):
        return read_grid(read_sheet(file, hints, SEPARATORS), hints, top=top)
    if not lines:
        raise InputError(f"{file.path} has no text")
    rows = [Row(number, [line]) for number, line in lines]
    is_named = names_text(rows[0]) or rows[0].cells == ["0"]  # as pandas names a column
    has_header = is_named if hints.has_header is None else hints.has_header
    if delimited.is_quoted_column(file.text):
        rows = [row for row in delimited.cut(file.text, ",", file.path) if row.filled]
    if has_header and len(rows) == 1:
        raise InputError(f"{file.path} has a header and no text")
    told = "Each line is a text" + (", but for the header" if has_header else "")
    notes = (*file.notes, f"{told} (--config.separator, --config.header).")
    header = (rows.pop(0).cells[0].strip('"'),) if has_header else ()
    return Grid(Sheet(file.path, rows, ()), header, rows, notes)


def _is_table(lines: list[str], names_text: Callable[[Row], bool]) -> bool:
    """Whether the lines have columns: a header that names the text, or a separator with no space after it."""
    for mark in SEPARATORS:
        rows = [Row(0, line.split(mark)) for line in lines if mark in line]
        if any(names_text(row) and max(map(count_words, row.cells)) < 3 for row in rows[:3]):
            return True
        divided = [row for row in rows if numerals.is_number(row.cells[0]) or not row.cells[1].startswith(" ")]
        if len(divided) > max(1, 0.9 * len(lines)):
            return True
    return False


def _by_position(
    grid: Grid, layout: Layout, text: Field, target: Field, are_labels: Callable
) -> tuple[int, int | None]:
    """The places of the text and of the label, in a file whose header does not name them."""
    if grid.width == 1:
        return 0, None
    places = [(1, 0), (0, 1)] if grid.width == 2 else []
    if grid.width == layout.width:
        places.insert(0, (text.position, target.position))
    for text_place, label_place in places:
        if are_labels(grid.column(label_place)):
            return text_place, label_place
    raise InputError(
        f"{grid.sheet.path} is a table, with no column named {text.name!r}; rename its texts, or ignore the rest"
    )


def _first_place(names: Sequence[str], header: Sequence[str]) -> int | None:
    """The place in `header` of the first of `names` that it has."""
    found = [plain(name) for name in header]
    return next((found.index(name) for name in names if name in found), None)


def _bare(label: str) -> str:
    """The label without fastText's prefix, and in its shortest form if it is a number."""
    label = label.removeprefix(FASTTEXT)
    number = numerals.parse(label, ".")
    return label if number is None else columns.shown(number)
