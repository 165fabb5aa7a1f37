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
    name: str
    path: Path
    layout: Layout
    features: list[Column]
    target: Column
    lines: np.ndarray  # where each row is: its line, or in arrays its number from 1
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def place(self) -> str:
        return "row" if self.layout.format == "arrays" else "line"

    def rows(self, chosen: np.ndarray) -> Self:
        *features, target = (column._replace(values=column.values[chosen]) for column in (*self.features, self.target))
        return dataclasses.replace(self, features=features, target=target, lines=self.lines[chosen])

    def noting(self, *notes: str) -> Self:
        return dataclasses.replace(self, notes=(*self.notes, *notes))

    def credited(self, listed: named.DataSet | None) -> Self:
        return dataclasses.replace(self, name=listed.name).noting(f"Credit: {listed.credit}.") if listed else self

    def where(self, chosen: np.ndarray) -> str:
        return delimited.lines(self.lines[chosen].tolist(), self.place)


def read_frame(source: str | Path, target: str = "", decimal: str = "", classes: bool = False) -> Frame:
    """Reads a CSV, TSV, LIBSVM or .npz file, compressed or not, or a named data set. The target may name `classes`."""
    path, listed = named.locate_one(source, shipped.CREDITS), named.named_set(source)
    if path is None:
        if target:
            raise InputError(f"{source} has a fixed target; leave out --config.target")
        return shipped_frame(str(source))
    return _from_file(path, target or (listed.target if listed else ""), decimal, classes).credited(listed)


def shipped_frame(name: str) -> Frame:
    features, target = shipped.shipped_columns(name)
    return of_arrays(Path(name), features, target, f"Credit: {shipped.CREDITS[name]}.", named=True)


def of_arrays(path: Path, features: list[Column], target: Column, note: str, named: bool = False) -> Frame:
    header = tuple(column.name for column in (*features, target) if named)
    layout = Layout("arrays", len(features) + 1, header)
    return Frame(path.name, path, layout, features, target, np.arange(1, len(target.values) + 1), (note,))


def of_libsvm(text: str, path: Path) -> Frame:
    features, target, lines = libsvm.read_libsvm(text, path)
    return Frame(path.name, path, Layout("libsvm", len(features) + 1), features, target, lines, ("LIBSVM format.",))


def _from_file(path: Path, target: str, decimal: str, classes: bool) -> Frame:
    raw = content.read_bytes(path)
    if content.is_zip(raw):
        frame = of_arrays(path, *npz.read_npz(raw, path, target))
        return frame.noting(f"The target is array {frame.target.name!r}.")
    if libsvm.is_libsvm(text := content.decode(raw, path)):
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
    features, lines = [column for column in inner if column is not goal], np.array([row.line for row in grid.rows])
    if classes:
        goal = columns.as_classes(goal, [row.cells[goal.position] for row in grid.rows])
    return Frame(path.name, path, layout, features, goal, lines, tuple(notes))


def _is_margin(column: Column) -> bool:
    """What a trailing delimiter leaves, or a spreadsheet's unnamed column with a few notes in it."""
    return bool(column.missing.all() if column.name.isdigit() else not column.name and column.missing.mean() > 0.5)


def _find(found: list[Column], target: str, path: Path) -> Column:
    """The column of that name, or of that number counted from 1; by default the last."""
    if not target:
        return found[-1]
    alike = [c for c in found if c.name == target] or [
        c for c in found if columns.plain(c.name) == columns.plain(target)
    ]
    if len(alike) > 1:
        raise InputError(f"{path} has {len(alike)} columns named {target!r}; give the target's number instead")
    if alike:
        return alike[0]
    if target.isdecimal() and 1 <= int(target) <= len(found):
        return found[int(target) - 1]
    raise InputError(f"{path}: {unknown('column', target, [column.name for column in found])}")
