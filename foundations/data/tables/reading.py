"""read_table(): from a name or a file to examples, with an account of what was read."""

import collections
import dataclasses
from pathlib import Path

import numpy as np

from foundations.data import shipped
from foundations.data.tables import cleaning, columns, encoding, frames
from foundations.errors import InputError
from foundations.problems import Table


def read_table(source: str | Path, target: str = "", decimal: str = "") -> Table:
    """Reads a table, and prepares it for least squares or for logistic regression.

    Columns that cannot be features and rows with missing values are dropped, and text becomes 0/1 features. Numbers
    are standardised, except in LIBSVM and .npz files.

    Args:
        source: a CSV, TSV, LIBSVM or .npz file, compressed or not, or the name of a data set.
        target: the target column's name or its number from 1, or an array's name. By default it is the data set's own
            target, or else the last column.
        decimal: "point" or "comma", for a file whose decimal mark is ambiguous.

    Returns:
        A `Table` with `features` [rows, features] and `target` [rows]. Its `notes` say what was read, dropped, encoded
        and scaled.
    """
    if str(source) in shipped.NAMES and not Path(source).is_file() and not target:
        table = shipped.shipped_tables()[shipped.NAMES.index(str(source))]
        told = "Its features are standardised.", f"Credit: {shipped.CREDITS[str(source)]}."
        return dataclasses.replace(table, notes=(_size(table.name, table.features), *told))
    frame = frames.read_frame(source, target, decimal)
    frame = cleaning.usable_columns(frame)
    frame = cleaning.complete_rows(frame)
    scaled = frame.layout.format == "delimited" or bool(frame.layout.header)
    fields, notes = encoding.fit(frame, "standard" if scaled else "none")
    # A constant column keeps its value, so that it can serve as an intercept.
    with_constants = [field if field.scale else dataclasses.replace(field, scale=1.0) for field in fields]
    features = encoding.encode(with_constants, frame)
    goal, binary, task = _task(frame.target.values, frame.path)
    if scaled and not binary:
        notes.append(f"Subtracted its mean, {goal.mean():.6g}, from the target.")
        goal = goal - goal.mean()
    notes = [_size(frame.name, features), task, *frame.notes, *notes, "No intercept is added."]
    return Table(frame.name, features, goal, binary, notes=tuple(notes))


def _size(name: str, features: np.ndarray) -> str:
    return f"Read {name}: {features.shape[0]:,} rows and {features.shape[1]:,} features."


def _task(values: np.ndarray, path: Path) -> tuple[np.ndarray, bool, str]:
    """The target as numbers, whether it is a class, and a sentence that says so."""
    counts = collections.Counter(values.tolist())
    is_text = values.dtype == object
    labels = columns.distinct(values)
    if len(labels) < 2:
        found = f"only one class, {_shown(labels[0])}"
        raise InputError(f"{path} has {found}; the target needs two classes or varying numbers")
    if len(labels) == 2:
        classes = " and ".join(f"{_shown(label)} ({counts[label]:,} rows)" for label in labels)
        task = f"Two classes, {classes}: logistic regression, with the second positive."
        return (values == labels[1]).astype(float), True, task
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
