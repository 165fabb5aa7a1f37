"""Drops the columns and rows that cannot be used, with a note on each."""

import dataclasses
import re

import numpy as np

from foundations.data.tables import numerals
from foundations.data.tables.columns import Column
from foundations.data.tables.frames import Frame
from foundations.errors import InputError

MAX_CATEGORIES = 100
_IDENTIFIER = re.compile(r"|unnamed: \d+|id|index|row(_?(id|names?))?|#|.*[ _.]id", re.IGNORECASE)


def usable_columns(frame: Frame, judged_on: np.ndarray | slice = slice(None)) -> Frame:
    """The frame without the columns that cannot be features.

    Only the rows `judged_on` decide, so that test rows can be kept out of the decision.
    """
    if frame.layout.format == "libsvm" and not isinstance(judged_on, slice):
        used = [i for i, column in enumerate(frame.features) if column.values[judged_on].any()] or [0]
        return dataclasses.replace(frame, features=frame.features[used[0] : used[-1] + 1])
    if frame.layout.format != "delimited":
        return frame
    typed = [_retyped(column, judged_on) for column in frame.features]
    kept = []
    notes = []
    for column in typed:
        judged = column._replace(values=column.values[judged_on])
        reason = _unusable(judged)
        if reason:
            notes.append(f"Dropped column {column.name!r}: {reason}.")
        else:
            kept.append(column)
    if not kept:
        account = " ".join([*frame.notes[-1:], *notes])
        raise InputError(f"{frame.path} has no column to use as a feature. {account}")
    return dataclasses.replace(frame, features=kept).noting(*notes)


def is_complete(frame: Frame) -> np.ndarray:
    return ~np.any([column.missing for column in (frame.target, *frame.features)], axis=0)


def complete_rows(frame: Frame) -> Frame:
    whole = is_complete(frame)
    if not whole.any():
        advice = "fill them in, or remove the columns that lack many"
        raise InputError(f"{frame.path}: every row has a missing value; {advice}")
    if whole.all():
        return frame
    note = f"Dropped {np.sum(~whole):,} of {len(whole):,} rows for missing values: {frame.where(~whole)}."
    return frame.rows(whole).noting(note)


def _retyped(column: Column, judged_on: np.ndarray | slice) -> Column:
    """Turns a text column into numbers if all its words lie outside the rows `judged_on`. They become missing."""
    if not column.is_text:
        return column
    judged_cells = set(column.values[judged_on]) - {""}
    if any(numerals.parse(cell, column.mark) is None for cell in judged_cells):
        return column
    numbers = [numerals.parse(cell, column.mark) for cell in column.values]
    return column._replace(values=np.array(numbers, float))


def _unusable(column: Column) -> str | None:
    given = column.values[~column.missing]
    distinct = len(set(given.tolist()))
    if 2 * len(given) < len(column.values):
        return "most of its values are missing"
    all_differ = distinct == len(given)
    if column.is_text:
        most_categories = min(MAX_CATEGORIES, max(20, len(given) / 2))
        if distinct > most_categories or (all_differ and distinct > 2):
            return f"it is text with {distinct:,} different values, not a category"
        return None
    may_number_rows = (all_differ and distinct > 1) or not column.name
    if may_number_rows and np.all(given % 1 == 0) and _IDENTIFIER.fullmatch(column.name):
        return "it numbers the rows"
    return None
