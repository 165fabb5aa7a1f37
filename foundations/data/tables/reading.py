"""read_table(): from a name or a file to examples, with an account of what was read."""

import collections
import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from foundations.data import shipped
from foundations.data.rows.hints import Header, Hints, Names
from foundations.data.tables import cleaning, columns, frames, libsvm
from foundations.data.tables.encoding import SCALINGS, encode, fit
from foundations.errors import InputError, require_choice
from foundations.problems import Table


def read_table(
    source: str | Path,
    target: str = "",
    decimal: str = "",
    *,
    encoding: str = "",
    separator: str = "",
    sheet: str = "",
    header: Header = "",
    ignore: Names = "",
    keep: Names = "",
    missing: str = "drop",
) -> Table:
    """Reads a table, and prepares it for least squares or for logistic regression.

    Columns that cannot be features are dropped, and text becomes 0/1 features. Numbers are standardised, except in
    LIBSVM and .npz files. Where an argument is empty, the file's content decides. A LIBSVM file with over 2,000
    features or 20 million cells stays sparse, and its `features` are a SciPy CSR array.

    Args:
        source: a CSV, TSV, .xlsx, Parquet, JSON Lines, ARFF, LIBSVM or .npz file, compressed or not, or the name of a
            data set.
        target: the target column's name or its number from 1, or an array's name. By default it is the data set's own
            target, or else the last column.
        decimal: "point" or "comma", for a file whose decimal mark is ambiguous.
        encoding: such as "cp1251", for a file that is not in UTF-8, UTF-16 or Windows-1252.
        separator: "comma", "semicolon", "tab", "bar", "space", or the character.
        sheet: the name of a workbook's sheet, or its number from 1.
        header: "yes" or True, "no" or False, or the number of the header's line from 1.
        ignore: columns to leave out, by name or by number from 1, as a list or with commas between them.
        keep: columns to use whatever they hold, in the same form. The entry "rows" keeps rows that look like totals.
        missing: "drop" leaves out a row that lacks a feature, and "impute" gives a missing number its column's mean.

    Returns:
        A `Table` with `features` [rows, features] and `target` [rows]. Its `notes` say what was read, dropped, encoded
        and scaled.
    """
    form = {"encoding": encoding, "separator": separator, "sheet": sheet, "decimal": decimal}
    hints = Hints.of(header=header, ignore=ignore, keep=keep, **form)
    require_choice("missing", missing, cleaning.MISSING)
    if str(source) in shipped.NAMES and not Path(source).is_file() and not (target or ignore):
        table = shipped.shipped_table(str(source))
        told = "Its features are standardised.", f"Credit: {shipped.CREDITS[str(source)]}."
        return dataclasses.replace(table, notes=(_size(table.name, table.features), *told))
    frame = frames.read_frame(source, target, hints)
    frame = cleaning.usable_columns(frame)
    frame, _ = cleaning.usable_rows(frame, missing)
    scaled = frame.layout.format == "delimited" or bool(frame.layout.header)
    features, notes = _features(frame, "standard" if scaled else "none")
    goal, binary, task = _task(frame.target.values, frame.path)
    if scaled and not binary:
        notes.append(f"Subtracted its mean, {goal.mean():.6g}, from the target.")
        goal = goal - goal.mean()
    notes += cleaning.spelling_notes(frame.target)
    notes = [_size(frame.name, features), task, *frame.notes, *notes, "No intercept is added."]
    return Table(frame.name, features, goal, binary, notes=tuple(notes))


def _features(frame: frames.Frame, scaling: str) -> tuple[Any, list[str]]:
    """The matrix of features, and notes on how it was made. A sparse one is never scaled."""
    if frame.matrix is not None:
        return frame.matrix[:, libsvm.first_index(frame.matrix) :], [SCALINGS["none"]]
    fields, notes = fit(frame, scaling)
    # A constant column keeps its value, so that it can serve as an intercept.
    with_constants = [field if field.scale else dataclasses.replace(field, scale=1.0) for field in fields]
    return encode(with_constants, frame), notes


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
