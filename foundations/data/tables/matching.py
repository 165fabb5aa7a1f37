"""read_like(): reads a later file, a test set or new cases, into the columns that a model was trained on."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from foundations.data import named, shipped
from foundations.data.content import require_room
from foundations.data.rows.files import File, open_file, read_sheet
from foundations.data.rows.hints import NO_HINTS, Hints
from foundations.data.rows.sheets import Row, listed, usual_width
from foundations.data.tables import columns, frames, grids, npz, numerals
from foundations.data.tables.columns import Column
from foundations.data.tables.encoding import Field
from foundations.data.tables.frames import Frame, Layout
from foundations.data.tables.grids import Grid
from foundations.data.tables.spelling import folded, plain
from foundations.errors import InputError


def read_like(
    source: str | Path,
    layout: Layout,
    fields: Sequence[Field],
    target: Field,
    hints: Hints = NO_HINTS,
    every_row: bool = False,
) -> Frame:
    """A frame with one feature for each field. Where the file has no target, every value of it is missing.

    Columns are found by name if both files have a header, and otherwise by position. Others are ignored.
    `every_row` is for predictions, which should line up with the file: it keeps blank rows and totals.
    """
    path = named.locate_one(source, shipped.CREDITS)
    if layout.format == "sparse":
        return _sparse(source, path, hints)
    if path is None:
        frame = frames.shipped_frame(str(source))
        return _from_arrays(frame, layout, fields, target)
    file = open_file(path, hints)
    if frames.has_cells(file):
        grid = _grid(file, layout, fields, target, dataclasses.replace(hints, keep_rows=hints.keep_rows or every_row))
        grid = grids.with_blank_rows(grid) if every_row else grid
        return _from_grid(grid.without(hints.ignore), layout, fields, target, hints)
    if file.format == "npz":
        frame = frames.of_arrays(path, *npz.read_npz(file.raw, path, target.name, later=True))
        return _from_arrays(frame, layout, fields, target)
    if layout.format != "libsvm":
        raise InputError(f"{path} is a LIBSVM file, and the model's training data were not")
    frame = frames.of_libsvm(file.text, path)
    if frame.matrix is not None:  # the model's columns are dense, so these would have to be
        require_room(path, len(frame), frame.layout.width - 1)
    return _by_index(frame, fields)


def _sparse(source: str | Path, path: Path | None, hints: Hints) -> Frame:
    """A later file for a model of sparse data. However small it is, it stays sparse too."""
    file = open_file(path, hints) if path else None
    if file is None or file.format == "npz" or frames.has_cells(file):
        form = "each line needs a label, which may be any number, before its index:value pairs"
        raise InputError(f"{source} is no LIBSVM file, and the model's training data were a sparse one; {form}")
    return frames.of_libsvm(file.text, file.path, keep_sparse=True)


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
    notes = [f"Ignored {listed(extra, 'feature')}, which training never saw."] if extra else []
    return dataclasses.replace(frame, features=features).noting(*notes)


def _grid(file: File, layout: Layout, fields: Sequence[Field], target: Field, hints: Hints) -> Grid:
    """Cuts a later file into rows. The names and the levels that training saw settle where its table begins."""
    names = {plain(name) for name in layout.header if name}
    levels = {folded(level) for field in (*fields, target) if field.is_text for level in field.levels}

    def words(row: Row) -> list[str]:
        return [cell for cell in row.cells if not (numerals.is_number(cell) or numerals.is_missing(cell))]

    def top(rows: list[Row]) -> tuple[int, bool] | None:
        if hints.has_header is False:
            return None
        for index, row in enumerate(rows[:20]):
            known = sum(plain(word) in names and folded(word) not in levels for word in words(row))
            has_known_names = known >= len(fields) or (row.filled > 1 and 2 * known > len(words(row)))
            if tuple(row.cells) == layout.header or has_known_names:
                return index, True
        strange = [word for word in words(rows[0]) if folded(word) not in levels]
        has_width = len(rows[0].cells) == usual_width(rows[:100])
        if rows[0].cells[:2] == ["0", "1"] and len(rows) > 1:
            return None  # these may be pandas' names for columns
        starts_with_data = hints.has_header is None and has_width and 2 * len(strange) < rows[0].filled
        return (0, False) if starts_with_data else None

    if len(fields) > 1:
        sheet = read_sheet(file, hints)
    else:  # the file may have one column, whose cells hold spaces or decimal commas
        is_named = plain(file.text.lstrip().partition("\n")[0].strip('"')) in names
        separators = {"\t", ";", "|", layout.delimiter or ","} - {hints.mark}
        sheet = read_sheet(file, hints, "" if is_named else "".join(sorted(separators)))
    return grids.read_grid(sheet, hints, top=top)


def _from_grid(grid: Grid, layout: Layout, fields: Sequence[Field], target: Field, hints: Hints) -> Frame:
    path = grid.sheet.path
    is_numbered = grid.header == tuple(map(str, range(grid.width))) and grid.header[0] not in layout.header
    header = () if is_numbered else grid.header
    places = _places(path, header, grid.width, layout, fields, target)
    wanted = [(field, place) for field, place in zip((*fields, target), places, strict=True) if place is not None]
    has_other_dialect = grid.sheet.separator == "," != layout.delimiter
    usual_mark = "." if has_other_dialect else layout.mark
    chosen = columns.read_columns(grid, {place: field.is_text for field, place in wanted}, hints, usual_mark)
    how = "Columns were matched by " + ("name." if header and layout.header else "position.")
    lines = np.array([row.line for row in grid.rows])
    notes = (*grid.notes, *columns.mark_notes(chosen[0]), how)
    frame = Frame(path.name, path, Layout("delimited", len(wanted)), [], chosen[-1], lines, notes, grid.sheet.place)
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
    notes = [note for field, column in zip((*fields, target), chosen, strict=True) for note in respelt(field, column)]
    return dataclasses.replace(frame, features=chosen[:-1], target=chosen[-1]).noting(*notes)


def respelt(field: Field, column: Column) -> list[str]:
    """A note if the column spells some of the field's values otherwise than training did."""
    found = list(columns.respellings(column.values, field.levels).items())
    examples = ", ".join(f"{value!r} as {level!r}" for value, level in found[:3])
    return [f"In column {field.name!r}, read {examples}{', and so on' if found[3:] else ''}."] if found else []
