"""Frames from values that are already in memory: an array, a dict of columns, or a list of texts."""

import numbers
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from foundations.data.tables import columns, numerals
from foundations.data.tables.columns import Column
from foundations.data.tables.encoding import Field
from foundations.data.tables.frames import Frame, Layout
from foundations.data.tables.spelling import plain, tidy
from foundations.errors import InputError
from foundations.storage import checksums

NAME = "the given rows"


def labelled_frame(rows: Any, targets: Any) -> Frame:
    """A frame for training. A column holds numbers, unless it holds strings."""
    given = _cells(targets)
    if given.ndim != 1:
        raise InputError(f"the targets must be one value for each row, not an array of shape {given.shape}")
    if not _has_names(rows) and _cells(rows).ndim == 1 and _has_strings(_cells(rows)):
        features = [Column("text", texts_of(rows), 0)]
        layout = Layout("text", 2)
    else:
        named = _named_columns(rows) if _has_names(rows) else _numbered_columns(rows)
        features = [_column(name, cells, i, _has_strings(cells)) for i, (name, cells) in enumerate(named.items())]
        header = (*named, "target") if _has_names(rows) else ()
        layout = Layout("arrays", len(features) + 1, header)
    target = _column("target", given, len(features), _has_strings(given))
    checksums.note_values(NAME, [column.values for column in (*features, target)])
    return _frame(layout, features, target)


def frame_like(rows: Any, layout: Layout, fields: Sequence[Field], target: Field) -> Frame:
    """A frame with the columns that a model was trained on, and no targets."""
    if layout.format == "sparse":
        raise InputError("the model was trained on a sparse LIBSVM file, and reads new rows only from such a file")
    if layout.format == "text":
        (field,) = fields
        texts = _matched(_named_columns(rows), fields)[0] if _has_names(rows) else rows
        features = [Column(field.name, texts_of(texts), field.position)]
    else:
        cells = _table_like(rows, layout, fields)
        features = [_column(f.name, own, f.position, f.is_text) for f, own in zip(fields, cells, strict=True)]
    blanks = np.full(len(features[0].values), None)
    no_targets = _column(target.name, blanks, target.position, target.is_text)
    return _frame(Layout("arrays", len(fields) + 1), features, no_targets)


def _table_like(rows: Any, layout: Layout, fields: Sequence[Field]) -> list[np.ndarray]:
    if not _has_names(rows):
        return _in_order(rows, fields)
    named = _named_columns(rows)
    if layout.header or all(isinstance(name, str) for name, _ in rows.items()):
        return _matched(named, fields)
    # Columns with no names are numbered from 1 by us, and from 0 by pandas, so only their order can be trusted.
    return _in_order(np.array([cells.tolist() for cells in named.values()], object).T, fields)


def texts_of(texts: Any) -> np.ndarray:
    """A list of texts, or a dict with one column of them, as an array. Accents are composed, as in a file."""
    if _has_names(texts) and len(_named_columns(texts)) == 1:
        (texts,) = _named_columns(texts).values()
    cells = _cells(texts)
    if cells.ndim != 1 or not all(isinstance(cell, str) for cell in cells):
        raise InputError("this needs a list of texts, with one string for each")
    return np.array([unicodedata.normalize("NFC", cell) for cell in cells], object)


def _frame(layout: Layout, features: list[Column], target: Column) -> Frame:
    lengths = sorted({len(column.values) for column in (*features, target)})
    if len(lengths) > 1:
        raise InputError(f"every column needs the same number of rows, and these have {lengths[0]} and {lengths[-1]}")
    if not features or not lengths[0]:
        raise InputError("there are no rows")
    return Frame(NAME, Path(NAME), layout, features, target, np.arange(1, lengths[0] + 1), place="row")


def _has_names(rows: Any) -> bool:
    """Whether it is a dict of columns, or a data frame."""
    return hasattr(rows, "items") and getattr(rows, "ndim", 2) == 2


def _cells(values: Any) -> np.ndarray:
    """An array that keeps each value's own type, where NumPy would turn a number beside a string into a string."""
    if np.ma.isMaskedArray(values):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data.astype(object))
    if hasattr(values, "dtype") and np.asarray(values).dtype.kind in "biuf":
        return np.asarray(values)
    return np.array(values, object)


def _has_strings(cells: np.ndarray) -> bool:
    return cells.dtype == object and any(isinstance(cell, str) for cell in cells)


def _named_columns(rows: Any) -> dict[str, np.ndarray]:
    named = {}
    for name, values in rows.items():
        if str(name) in named:
            raise InputError(f"two columns are named {name!r}")
        named[str(name)] = _cells(values)
        if named[str(name)].ndim != 1:
            raise InputError(f"the column {name!r} must be a list, with one value for each row")
    return named


def _numbered_columns(rows: Any) -> dict[str, np.ndarray]:
    cells = _cells(rows)
    if cells.ndim < 2:
        raise InputError(f"the rows must be an array [rows, features] with rows of one length, not {cells.shape}")
    flat = cells.reshape(len(cells), int(np.prod(cells.shape[1:])))
    return {str(number): column for number, column in enumerate(flat.T, 1)}


def _in_order(rows: Any, fields: Sequence[Field]) -> list[np.ndarray]:
    if len(fields) == 1 and _cells(rows).ndim == 1:
        return [_cells(rows)]
    found = list(_numbered_columns(rows).values())
    if len(found) != len(fields):
        needed = f"its {len(fields):,} features, in their order: {_listed(fields)}"
        raise InputError(f"the rows have {len(found):,} columns, and the model needs {needed}")
    return found


def _matched(named: dict[str, np.ndarray], fields: Sequence[Field]) -> list[np.ndarray]:
    """The column of each field: the one with its exact name, or the only one that differs just in case or spacing."""
    if len({field.name for field in fields}) < len(fields):
        raise InputError("some of the model's columns share a name; give the rows as an array, in their order")
    exact = {field.name for field in fields}
    found = []
    lacking = []
    for field in fields:
        alike = [name for name in named if name not in exact and plain(name) == plain(field.name)]
        if field.name in named:
            found.append(named[field.name])
        elif len(alike) == 1:
            found.append(named[alike[0]])
        else:
            lacking.append(field)
    if lacking:
        raise InputError(f"the rows lack columns that the model needs: {_listed(lacking)}")
    return found


def _listed(fields: Sequence[Field]) -> str:
    names = ", ".join(repr(field.name) for field in fields[:8])
    return f"{names}, …" if len(fields) > 8 else names


def _column(name: str, cells: np.ndarray, position: int, is_text: bool) -> Column:
    if is_text:
        return Column(name, np.array([_as_text(cell) for cell in cells.tolist()], object), position)
    try:
        values = cells.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"the column {name!r} must hold numbers, or None where one is missing: {error}") from None
    too_large = np.abs(values) >= 1e75
    if too_large.any():
        raise InputError(f"row {too_large.argmax() + 1} of the column {name!r} is infinite or too large")
    return Column(name, values, position)


def _as_text(cell: Any) -> str:
    """A category as a file would spell it, or "" if it is missing. A string is always a value, even NA."""
    if isinstance(cell, str):
        return tidy(cell)
    is_number = isinstance(cell, numbers.Real) and not isinstance(cell, bool)
    text = columns.shown(float(cell)) if is_number else str(cell)
    return "" if cell is None or text in numerals.BLANKS else text
