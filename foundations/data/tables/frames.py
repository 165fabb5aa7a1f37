"""read_frame(): from a name or a file to typed columns, before anything is dropped, encoded or scaled."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from foundations.data import content, named, shipped
from foundations.data.tables import columns, delimited, libsvm, npz
from foundations.data.tables.columns import Column
from foundations.errors import InputError, unknown


@dataclass(frozen=True)
class Layout:
    """How a file was laid out, so that a later one can be matched to it."""

    format: str  # "delimited", "libsvm", "arrays" or "text"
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
    """

    name: str
    path: Path
    layout: Layout
    features: list[Column]
    target: Column
    lines: np.ndarray
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def place(self) -> str:
        """The word for a position in this frame's file: "row" or "line"."""
        return "row" if self.layout.format == "arrays" else "line"

    def rows(self, chosen: np.ndarray) -> Self:
        """The frame with only the `chosen` rows, given as a mask or as indices."""
        features = [column._replace(values=column.values[chosen]) for column in self.features]
        target = self.target._replace(values=self.target.values[chosen])
        return dataclasses.replace(self, features=features, target=target, lines=self.lines[chosen])

    def noting(self, *notes: str) -> Self:
        """The frame with `notes` added to its own."""
        return dataclasses.replace(self, notes=(*self.notes, *notes))

    def credited(self, listed: named.DataSet | None) -> Self:
        """The frame with the name and the credit of the data set `listed`, if there is one."""
        if not listed:
            return self
        return dataclasses.replace(self, name=listed.name).noting(f"Credit: {listed.credit}.")

    def where(self, chosen: np.ndarray) -> str:
        """Names the `chosen` rows for a message, such as "lines 3, 8"."""
        return delimited.lines(self.lines[chosen].tolist(), self.place)


def read_frame(source: str | Path, target: str = "", decimal: str = "", classes: bool = False) -> Frame:
    """Reads a table into typed columns, and keeps its missing values.

    Args:
        source: a CSV, TSV, LIBSVM or .npz file, compressed or not, or the name of a data set.
        target: the target column's name or its number from 1, or an array's name. By default it is the data set's own
            target, or else the last column.
        decimal: "point" or "comma", for a file whose decimal mark is ambiguous.
        classes: whether the target may hold class labels, so that labels such as 1.1 and 1.10 stay apart.

    Returns:
        A `Frame`, in which nothing is encoded or scaled yet.
    """
    path = named.locate_one(source, shipped.CREDITS)
    listed = named.named_set(source)
    if path is None:
        if target:
            raise InputError(f"{source} has a fixed target; leave out --config.target")
        return shipped_frame(str(source))
    if listed and not target:
        target = listed.target
    return _from_file(path, target, decimal, classes).credited(listed)


def shipped_frame(name: str) -> Frame:
    features, target = shipped.shipped_columns(name)
    return of_arrays(Path(name), features, target, f"Credit: {shipped.CREDITS[name]}.", named=True)


def of_arrays(path: Path, features: list[Column], target: Column, note: str, named: bool = False) -> Frame:
    header = tuple(column.name for column in (*features, target)) if named else ()
    layout = Layout("arrays", len(features) + 1, header)
    row_numbers = np.arange(1, len(target.values) + 1)
    return Frame(path.name, path, layout, features, target, row_numbers, (note,))


def of_libsvm(text: str, path: Path) -> Frame:
    features, target, lines = libsvm.read_libsvm(text, path)
    return Frame(path.name, path, Layout("libsvm", len(features) + 1), features, target, lines, ("LIBSVM format.",))


def _from_file(path: Path, target: str, decimal: str, classes: bool) -> Frame:
    raw = content.read_bytes(path)
    if content.is_zip(raw):
        frame = of_arrays(path, *npz.read_npz(raw, path, target))
        return frame.noting(f"The target is array {frame.target.name!r}.")
    text = content.decode(raw, path)
    if libsvm.is_libsvm(text):
        if target:
            raise InputError(f"{path} is a LIBSVM file, whose target starts each line; leave out --config.target")
        return of_libsvm(text, path)
    grid = delimited.read_grid(text, path, target)
    typed = columns.read_columns(grid, path, decimal)
    inner = [column for column in typed if not _is_margin(column)] or typed
    goal = _find(inner, target, path)
    if goal.missing.all():
        raise InputError(f"{path}: the target column {goal.name!r} has no values; choose another with --config.target")
    notes = [*grid.notes, f"The target is column {goal.name!r}."]
    notes += [
        f"Dropped column {column.position + 1}: it has no name and few values."
        for column in typed
        if _is_margin(column) and not column.missing.all()
    ]
    layout = Layout("delimited", len(typed), tuple(grid.names), grid.delimiter, goal.mark)
    features = [column for column in inner if column is not goal]
    lines = np.array([row.line for row in grid.rows])
    if classes:
        goal = columns.as_classes(goal, [row.cells[goal.position] for row in grid.rows])
    return Frame(path.name, path, layout, features, goal, lines, tuple(notes))


def _is_margin(column: Column) -> bool:
    """Whether a column is only what a trailing delimiter leaves, or a spreadsheet's unnamed column of a few notes."""
    if column.name.isdigit():
        return bool(column.missing.all())
    return not column.name and bool(column.missing.mean() > 0.5)


def _find(found: list[Column], target: str, path: Path) -> Column:
    """The column whose name, or number counted from 1, is `target`; by default the last column."""
    if not target:
        return found[-1]
    alike = [column for column in found if column.name == target]
    if not alike:
        alike = [column for column in found if columns.plain(column.name) == columns.plain(target)]
    if len(alike) > 1:
        raise InputError(f"{path} has {len(alike)} columns named {target!r}; give the target's number instead")
    if alike:
        return alike[0]
    if target.isdecimal() and 1 <= int(target) <= len(found):
        return found[int(target) - 1]
    raise InputError(f"{path}: {unknown('column', target, [column.name for column in found])}")
