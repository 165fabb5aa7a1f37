"""read_table(): from a name or a file to examples, with an account of what was read."""

import collections
import dataclasses
from pathlib import Path

import numpy as np

from foundations.data import columns, content, delimited, encoding, libsvm, named, npz, shipped
from foundations.errors import InputError, unknown
from foundations.theorems import Table


def read_table(source: str | Path, target: str = "", decimal: str = "") -> Table:
    """Reads a CSV, TSV, LIBSVM or .npz file, compressed or not, or a named data set.

    `target` is a column's name or number, by default the last. `decimal` is "point" or "comma", for a file in which
    that is ambiguous. The table's `notes` say what was read, dropped, encoded and scaled.
    """
    path, name = Path(source).expanduser(), str(source)
    if path.exists() and not (path.is_dir() and name in (*shipped.NAMES, *named.SETS)):
        return _from_file(path, path.name, target, decimal)
    if name in named.SETS:
        table = _from_file(named.fetch(named.SETS[name]), name, target or named.SETS[name].target, decimal)
        return dataclasses.replace(table, notes=(*table.notes, f"Credit: {named.SETS[name].credit}."))
    if name in shipped.NAMES:
        if target:
            raise InputError(f"{name} has a fixed target; leave out --config.target")
        table = shipped.shipped_tables()[shipped.NAMES.index(name)]
        return dataclasses.replace(table, notes=(_size(table.name, table.features), "Its features are standardised."))
    if path.name != name or path.suffix:
        raise InputError(f"there is no file {path}")
    raise unknown("file or data set", name, [*shipped.NAMES, *named.SETS])


def _from_file(path: Path, name: str, target: str, decimal: str) -> Table:
    raw = content.read_bytes(path)
    if content.is_zip(raw):
        features, values, notes = npz.read_npz(raw, path, target)
    elif libsvm.is_libsvm(text := content.decode(raw, path)):
        if target:
            raise InputError(f"{path} is a LIBSVM file, whose target starts each line; leave out --config.target")
        ((features, values),) = libsvm.read_libsvm({path: text})
        notes = ["LIBSVM format; the features are as given."]
    else:
        grid = delimited.read_grid(text, path, target)
        typed, line_numbers = columns.read_columns(grid, path, decimal), np.array([row.line for row in grid.rows])
        features, values, notes = encoding.encode(typed, line_numbers, target, path)
        notes = grid.notes + notes
    goal, binary, task = _task(values, path)
    return Table(name, features, goal, binary, notes=(_size(name, features), task, *notes))


def _size(name: str, features: np.ndarray) -> str:
    return f"Read {name}: {features.shape[0]:,} rows and {features.shape[1]:,} features."


def _task(values: np.ndarray, path: Path) -> tuple[np.ndarray, bool, str]:
    """The target as numbers, whether it is a class, and a sentence that says so."""
    counts = collections.Counter(values.tolist())
    is_text = values.dtype == object
    labels = sorted(counts, key=str.casefold if is_text else None)
    if len(labels) < 2:
        found = f"only one class, {_shown(labels[0])}" if labels else "no complete row"
        raise InputError(f"{path} has {found}; the target needs two classes or varying numbers")
    if len(labels) == 2:
        classes = " and ".join(f"{_shown(label)} ({counts[label]:,} rows)" for label in labels)
        return (
            (values == labels[1]).astype(float),
            True,
            f"Two classes, {classes}: logistic regression, with the second positive.",
        )
    if not is_text:
        return values, False, f"The target has {len(labels):,} different numbers: least squares."
    if len(labels) > min(20, len(values) / 2):
        raise InputError(
            f"{path}: the target is text with {len(labels):,} different values; choose another with --config.target"
        )
    commonest = max(labels, key=counts.__getitem__)
    task = f"{len(labels)} classes: logistic regression of the commonest, {_shown(commonest)}, against the rest."
    return (values == commonest).astype(float), True, task


def _shown(label: str | float) -> str:
    return repr(label) if isinstance(label, str) else f"{label:g}"
