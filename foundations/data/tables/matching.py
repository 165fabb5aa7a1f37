"""read_like(): reads a later file, a test set or new cases, into the columns that a model was trained on."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from foundations.data import content, named, shipped
from foundations.data.tables import columns, delimited, frames, libsvm, npz, numerals
from foundations.data.tables.columns import Column, plain
from foundations.data.tables.delimited import Grid, Row
from foundations.data.tables.encoding import Field
from foundations.data.tables.frames import Frame, Layout
from foundations.errors import InputError


def read_like(
    source: str | Path,
    layout: Layout,
    fields: Sequence[Field],
    target: Field,
    decimal: str = "",
    every_row: bool = False,
) -> Frame:
    """A frame with one feature for each field. Where the file has no target, every value of it is missing.

    Columns are found by name if both files have a header, and otherwise by position. Others are ignored.
    `every_row` is for predictions, which should line up with the file: it keeps blank rows and totals.
    """
    path = named.locate_one(source, shipped.CREDITS)
    if path is None:
        frame = frames.shipped_frame(str(source))
        return _from_arrays(frame, layout, fields, target)
    raw = content.read_bytes(path)
    if content.is_zip(raw):
        frame = frames.of_arrays(path, *npz.read_npz(raw, path, target.name, later=True))
        return _from_arrays(frame, layout, fields, target)
    text = content.decode(raw, path)
    if libsvm.is_libsvm(text):
        if layout.format != "libsvm":
            raise InputError(f"{path} is a LIBSVM file, and the model's training data were not")
        return _by_index(frames.of_libsvm(text, path), fields)
    grid = _grid(text, path, layout, fields, target, decimal == "comma", every_row)
    return _from_grid(grid, path, layout, fields, target, decimal)


def _from_arrays(frame: Frame, layout: Layout, fields: Sequence[Field], target: Field) -> Frame:
    found = [*frame.features, frame.target]
    width = len(found) if frame.layout.header else len(frame.features)  # an array of targets stands apart
    places = _places(frame.path, frame.layout.header, width, layout, fields, target)
    if not frame.layout.header:
        if places[-1] is not None:
            raise _other_width(frame.path, width, fields)
        places[-1] = None if frame.target.missing.all() else len(found) - 1
    chosen = [found[place] for place in places if place is not None]
    return _assembled(frame, chosen, fields, target)


def _by_index(frame: Frame, fields: Sequence[Field]) -> Frame:
    """Matches a LIBSVM file's features to the fields by index, whichever file happens to use index 0 or the highest."""
    found = {column.position: column for column in frame.features}
    features = []
    for field in fields:
        zeros = Column(field.name, np.zeros(len(frame)), field.position)
        features.append(found.pop(field.position, zeros))
    extra = [index for index, column in found.items() if column.values.any()]
    notes = [f"Ignored {delimited.lines(extra, 'feature')}, which training never saw."] if extra else []
    return dataclasses.replace(frame, features=features).noting(*notes)


def _grid(
    text: str, path: Path, layout: Layout, fields: Sequence[Field], target: Field, comma: bool, every_row: bool
) -> Grid:
    """Cuts a later file into rows. The names and the levels that training saw settle where its table begins."""
    names = {plain(name) for name in layout.header if name}
    first_line = text.strip().partition("\n")[0]
    delimiters = {"\t", ";", "|", layout.delimiter or ","}
    if comma:
        delimiters.discard(",")
    if len(fields) == 1:
        starts_with_name = plain(first_line.strip('"')) in names
        if starts_with_name or not any(mark in text for mark in delimiters):
            return delimited.read_list(text, path, lambda cell: plain(cell) in names)
    levels = {columns.folded(level) for field in (*fields, target) if field.is_text for level in field.levels}

    def words(row: Row) -> list[str]:
        return [cell for cell in row.cells if not (numerals.is_number(cell) or numerals.is_missing(cell))]

    def top(rows: list[Row], width: int) -> tuple[int, bool] | None:
        for index, row in enumerate(rows[:20]):
            known = sum(plain(word) in names and columns.folded(word) not in levels for word in words(row))
            has_known_names = known >= len(fields) or 2 * known > len(words(row))
            if tuple(row.cells) == layout.header or (row.filled > 1 and has_known_names):
                return index, True
        strange = [word for word in words(rows[0]) if columns.folded(word) not in levels]
        starts_with_data = len(rows[0].cells) == width and 2 * len(strange) < rows[0].filled
        return (0, False) if starts_with_data else None

    return delimited.read_grid(text, path, top=top, every_row=every_row)


def _from_grid(grid: Grid, path: Path, layout: Layout, fields: Sequence[Field], target: Field, decimal: str) -> Frame:
    places = _places(path, grid.names, len(grid.rows[0].cells), layout, fields, target)
    wanted = [(field, place) for field, place in zip((*fields, target), places, strict=True) if place is not None]
    rows = [Row(row.line, [row.cells[place] for _, place in wanted]) for row in grid.rows]
    narrow = grid._replace(names=[field.name for field, _ in wanted], rows=rows)
    is_text = [field.is_text for field, _ in wanted]
    chosen = columns.read_columns(narrow, path, decimal, is_text, layout.mark)
    how = "Columns were matched by " + ("name." if grid.names and layout.header else "position.")
    lines = np.array([row.line for row in rows])
    frame = Frame(path.name, path, Layout("delimited", len(wanted)), [], chosen[-1], lines, (*grid.notes, how))
    return _assembled(frame, chosen, fields, target)


def _places(
    path: Path, header: Sequence[str], width: int, layout: Layout, fields: Sequence[Field], target: Field
) -> list[int | None]:
    """Where each field is in the later file, and last the target, if it is there."""
    if header and layout.header:
        places = [_by_name(field, header, layout) for field in (*fields, target)]
        lacking = [repr(field.name) for field, place in zip(fields, places, strict=False) if place is None]
        if lacking:
            more = f" and {len(lacking) - 5} more" if len(lacking) > 5 else ""
            raise InputError(f"{path} lacks columns that the model needs: {', '.join(lacking[:5])}{more}")
        return places
    if width == len(fields):
        return [*range(width), None]
    if layout.format != "libsvm" and width == layout.width:
        return [field.position for field in (*fields, target)]
    if layout.format != "libsvm" and width == layout.width - 1:
        if width == len(fields) + 1:
            raise InputError(f"{path} lacks either the target or the column that training dropped; give it a header")
        shifted = [field.position - 1 if field.position > target.position else field.position for field in fields]
        return [*shifted, None]
    raise _other_width(path, width, fields)


def _other_width(path: Path, width: int, fields: Sequence[Field]) -> InputError:
    return InputError(f"{path} has {width:,} columns, and the model needs its {len(fields):,} features, in their order")


def _by_name(field: Field, header: Sequence[str], layout: Layout) -> int | None:
    """The field's place in `header`, or None. Of several columns with one name, the n-th matches training's n-th."""
    for spelling in (str, plain):
        wanted = spelling(field.name)
        namesakes_before = sum(spelling(name) == wanted for name in layout.header[: field.position])
        places = [i for i, name in enumerate(header) if spelling(name) == wanted]
        if len(places) > namesakes_before:
            return places[namesakes_before]
    return None


def _assembled(frame: Frame, chosen: list[Column], fields: Sequence[Field], target: Field) -> Frame:
    if len(chosen) == len(fields):
        blank = np.full(len(frame), "", object) if target.is_text else np.full(len(frame), np.nan)
        chosen = [*chosen, Column(target.name, blank, target.position)]
    for field, column in zip((*fields, target), chosen, strict=True):
        if column.is_text != field.is_text:
            kind = "text" if field.is_text else "numbers"
            raise InputError(f"{frame.path}: {field.name!r} must hold {kind}, as it did in training")
        if column.unit != field.unit and (column.unit or (field.unit == "%" and not column.missing.all())):
            now = f"in {column.unit}" if column.unit else "without a unit"
            was = f"in {field.unit}" if field.unit else "without a unit"
            raise InputError(f"{frame.path}: {field.name!r} is {now}, but the model was trained on it {was}")
    return dataclasses.replace(frame, features=chosen[:-1], target=chosen[-1])
