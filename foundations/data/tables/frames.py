"""read_frame(): from a name or a file to typed columns, before anything is dropped, encoded or scaled."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from foundations.data import named, shipped
from foundations.data.rows.files import File, open_file, read_sheet
from foundations.data.rows.hints import NO_HINTS, Hints
from foundations.data.rows.sheets import listed
from foundations.data.tables import columns, libsvm, npz, numerals
from foundations.data.tables.columns import Column
from foundations.data.tables.grids import Grid, read_grid
from foundations.errors import InputError
from foundations.problems.regression import fits_densely


@dataclass(frozen=True)
class Layout:
    """How a file was laid out, so that a later one can be matched to it."""

    format: str  # "libsvm", "sparse" for a large such file, "arrays", "text", or "delimited" for any table of cells
    width: int  # with the target
    header: tuple[str, ...] = ()
    delimiter: str = ""
    mark: str = "."


@dataclass(frozen=True, eq=False)
class Frame:
    """A table as typed columns, before anything is encoded or scaled. `len(frame)` is its number of rows.

    Attributes:
        name: the name of the file or data set.
        path: the file that was read, for messages.
        layout: how the file was laid out.
        features: the input columns. Each has `values` of shape [rows]: floats with NaN where a value is missing, or
            text with "" there.
        target: the column to predict, in the same form.
        lines: [rows], the line of each row in its file; for arrays, the row's number from 1.
        notes: sentences that say what was read and what was dropped.
        place: the word for a position in its file: "line" or "row".
        kept: the positions of the columns that the user keeps as features, whatever they hold.
        matrix: for a LIBSVM file that stays sparse, a SciPy CSR array whose column j is index j. `features` is then
            empty.
    """

    name: str
    path: Path
    layout: Layout
    features: list[Column]
    target: Column
    lines: np.ndarray
    notes: tuple[str, ...] = ()
    place: str = "line"
    kept: frozenset[int] = frozenset()
    matrix: Any = None

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self, chosen: np.ndarray) -> Self:
        """The frame with only the `chosen` rows, given as a mask or as indices."""
        features = [column._replace(values=column.values[chosen]) for column in self.features]
        target = self.target._replace(values=self.target.values[chosen])
        matrix = None if self.matrix is None else self.matrix[chosen]
        return dataclasses.replace(self, features=features, target=target, lines=self.lines[chosen], matrix=matrix)

    def noting(self, *notes: str) -> Self:
        """The frame with `notes` added to its own."""
        return dataclasses.replace(self, notes=(*self.notes, *notes))

    def credited(self, data_set: named.DataSet | None) -> Self:
        """The frame with the name and the credit of a `data_set`, if there is one."""
        if not data_set:
            return self
        return dataclasses.replace(self, name=data_set.name).noting(f"Credit: {data_set.credit}.")

    def where(self, chosen: np.ndarray) -> str:
        """Names the `chosen` rows for a message, such as "lines 3, 8"."""
        return listed(self.lines[chosen].tolist(), self.place)


def read_frame(source: str | Path, target: str = "", hints: Hints = NO_HINTS, classes: bool = False) -> Frame:
    """Reads a table into typed columns, and keeps its missing values.

    Args:
        source: a file, or the name of a data set.
        target: the target column's name or its number from 1, or an array's name. By default it is the data set's own
            target, or else the last column.
        hints: what the user says about the file.
        classes: whether the target may hold class labels, so that labels such as 1 and 01 stay apart.

    Returns:
        A `Frame`, in which nothing is encoded or scaled yet.
    """
    path = named.locate_one(source, shipped.CREDITS)
    data_set = named.named_set(source)
    if path is None:
        if target:
            raise InputError(f"{source} has a fixed target; leave out --config.target")
        require_all_columns(source, hints)
        return shipped_frame(str(source))
    if data_set and not target:
        target = data_set.target
    file = open_file(path, hints)
    if has_cells(file):
        grid = read_grid(read_sheet(file, hints), hints, [target])
        return of_grid(grid, target, hints, classes).credited(data_set)
    return of_numbers(file, target, hints).credited(data_set)


def has_cells(file: File) -> bool:
    """Whether the file holds rows of cells, as every format does but LIBSVM and .npz."""
    return file.format != "npz" and not (file.format == "text" and libsvm.is_libsvm(file.text))


def require_all_columns(source: str | Path, hints: Hints) -> None:
    if hints.ignore:
        raise InputError(f"ignore chooses among the columns of a file such as CSV, and {source} is none; leave it out")


def shipped_frame(name: str) -> Frame:
    features, target = shipped.shipped_columns(name)
    return of_arrays(Path(name), features, target, f"Credit: {shipped.CREDITS[name]}.", named=True)


def of_arrays(path: Path, features: list[Column], target: Column, note: str, named: bool = False) -> Frame:
    header = tuple(column.name for column in (*features, target)) if named else ()
    layout = Layout("arrays", len(features) + 1, header)
    row_numbers = np.arange(1, len(target.values) + 1)
    return Frame(path.name, path, layout, features, target, row_numbers, (note,), "row")


def of_libsvm(text: str, path: Path, keep_sparse: bool = False) -> Frame:
    """The frame of a LIBSVM file. It is dense if it is within a dense table's limits, unless told to `keep_sparse`."""
    matrix, target, lines = libsvm.read_libsvm(text, path)
    width = matrix.shape[1] - libsvm.first_index(matrix)
    if keep_sparse or not fits_densely(len(lines), width):
        note = f"LIBSVM format, kept sparse, with {matrix.count_nonzero():,} non-zeros."
        return Frame(path.name, path, Layout("sparse", width + 1), [], target, lines, (note,), matrix=matrix)
    features = libsvm.dense_columns(matrix)
    return Frame(path.name, path, Layout("libsvm", len(features) + 1), features, target, lines, ("LIBSVM format.",))


def of_numbers(file: File, target: str, hints: Hints) -> Frame:
    """The frame of a LIBSVM or .npz file."""
    require_all_columns(file.path, hints)
    if file.format == "npz":
        frame = of_arrays(file.path, *npz.read_npz(file.raw, file.path, target))
        return frame.noting(f"The target is array {frame.target.name!r} (--config.target).")
    if target:
        raise InputError(f"{file.path} is a LIBSVM file, whose target starts each line; leave out --config.target")
    return of_libsvm(file.text, file.path).noting(*file.notes)


def of_grid(grid: Grid, target: str, hints: Hints, classes: bool) -> Frame:
    """The frame of a table of cells. The arguments are as in `read_frame`."""
    path = grid.sheet.path
    if grid.width == 1:
        advice = "if it has more, name their separator with --config.separator"
        raise InputError(f"{path} has one column, and a table needs features and a target; {advice}")
    ignored = {grid.find(name) for name in hints.ignore}
    kept = frozenset(grid.find(name) for name in hints.keep)
    goal_place = grid.find(target) if target else None
    margins = {place for place in range(grid.width) if _is_margin(grid, place)} - kept - {goal_place}
    places = [place for place in range(grid.width) if place not in ignored | margins]
    contested = ignored & {*kept, goal_place}
    if contested:
        name = grid.names[min(contested)]
        raise InputError(f"{path}: column {name!r} is in --config.ignore, and is also asked for")
    if len(places) < 2:
        raise InputError(f"{path} needs a column of features beside its target; see --config.ignore and --config.keep")
    if goal_place is None:
        if not grid.sheet.has_last_column and places[-1] == grid.width - 1:
            raise InputError(f"{path}: some records lack {grid.names[-1]!r}; name the target with --config.target")
        goal_place = places[-1]

    categories = grid.sheet.categories - {goal_place}
    typed = columns.read_columns(grid, {place: place in categories or None for place in places}, hints, mixed=kept)
    goal = typed.pop(places.index(goal_place))
    if goal.missing.all():
        raise InputError(f"{path}: the target column {goal.name!r} has no values; choose another with --config.target")
    if classes:
        goal = columns.as_classes(goal, grid.column(goal_place))

    notes = [*grid.notes, *columns.mark_notes(goal), f"The target is column {goal.name!r} (--config.target)."]
    notes += [f"Dropped column {grid.names[place]!r}, as asked (--config.ignore)." for place in sorted(ignored)]
    for place in sorted(margins - ignored):
        if any(grid.column(place)):
            notes.append(f"Dropped column {place + 1}: it has no name and few values (--config.keep).")
    layout = Layout("delimited", grid.width, grid.header, grid.sheet.separator, goal.mark)
    lines = np.array([row.line for row in grid.rows])
    return Frame(path.name, path, layout, typed, goal, lines, tuple(notes), grid.sheet.place, kept)


def _is_margin(grid: Grid, place: int) -> bool:
    """Whether a column is only what a trailing separator leaves, or a spreadsheet's unnamed column of a few notes."""
    if not grid.header:
        return all(numerals.is_missing(row.cells[place]) for row in grid.rows)
    return not grid.header[place] and 2 * sum(map(numerals.is_missing, grid.column(place))) > len(grid.rows)
