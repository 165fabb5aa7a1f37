"""Drops the columns and rows that cannot be used, with a note on each."""

import dataclasses
import re

import numpy as np

from foundations.data.tables import numerals
from foundations.data.tables.columns import Column
from foundations.data.tables.frames import Frame
from foundations.data.tables.spelling import folded
from foundations.errors import InputError

MAX_CATEGORIES = 100
MISSING = ("impute", "drop")  # what may be done with a row that lacks a feature
YEARS = (1700, 2100)
_INDEX = re.compile(r"|Unnamed: [\d.]+|\.\.\.\d+|__index_level_\d__")  # what pandas and R call a column of row names
_IDENTIFIER = re.compile(r"(?i:idx?|index|row(_?(id|names?))?|#|.*[ _.]id)|.*[a-z]I[dD]")
_COUNTS = "it numbers the rows"
_YEAR = re.compile(r"\b(year|yr|año|anno|ano|jahr|année)s?\b", re.IGNORECASE)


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
    doubted = [column for column in typed if column.position not in frame.kept]
    reasons = {column.position: _unusable(column._replace(values=column.values[judged_on])) for column in doubted}
    if len(typed) > 1:
        reasons |= {column.position: _COUNTS for column in doubted if _is_identifier(column)}
    usable = [column for column in typed if not reasons.get(column.position)]
    counters = [column for column in usable if column.position not in frame.kept and _counts_rows(column)]
    notes = []
    if counters and len(counters) == len(usable):
        notes.append(f"Column {counters.pop().name!r} counts the rows, and stays because it is the only feature.")
    reasons |= {column.position: _COUNTS for column in counters}

    kept = []
    for column in typed:
        if reasons.get(column.position):
            name = repr(column.name) if column.name else column.position + 1
            notes.append(f"Dropped column {name}: {reasons[column.position]} (--config.keep).")
        else:
            kept.append(column)
    if not kept:
        target = f"Its target is column {frame.target.name!r}."
        raise InputError(f"{frame.path} has no column to use as a feature. {target} {' '.join(notes)}")
    notes += [note for column in kept for note in spelling_notes(column)]
    return dataclasses.replace(frame, features=kept).noting(*notes)


def spelling_notes(column: Column) -> list[str]:
    """A note if some of the column's values differ only in case or a final full stop, which may be a slip."""
    first: dict[str, str] = {}
    for value in sorted(set(column.values.tolist())) if column.is_text else ():
        other = first.setdefault(folded(value), value)
        if other != value:
            return [f"In column {column.name!r}, values such as {other!r} and {value!r} count as different."]
    return []


def usable_rows(frame: Frame, missing: str = "drop") -> tuple[Frame, np.ndarray]:
    """The frame without the rows that lack a target, or under "drop" any value; and the mask of those that stay."""
    labelled = ~frame.target.missing
    complete = ~np.any([column.missing for column in frame.features], axis=0)
    stays = labelled & complete if missing == "drop" else labelled
    if not stays.any():
        advice = "fill them in, leave out columns with --config.ignore, or set --config.missing=impute"
        raise InputError(f"{frame.path}: every row has a missing value; {advice}")

    def count(rows: np.ndarray) -> str:
        return f"{rows.sum():,} of {len(rows):,} rows"

    notes = []
    if not labelled.all():
        notes.append(f"Dropped {count(~labelled)} for having no target: {frame.where(~labelled)}.")
    partial = labelled & ~complete
    if partial.any():
        done = f"Dropped {count(partial)} for" if missing == "drop" else f"Kept {count(partial)} despite"
        notes.append(f"{done} missing values: {frame.where(partial)} (--config.missing).")
    return (frame if stays.all() else frame.rows(stays)).noting(*notes), stays


def _retyped(column: Column, judged_on: np.ndarray | slice) -> Column:
    """Turns a text column into numbers if all its words lie outside the rows `judged_on`. They become missing."""
    if not column.is_text or not _has_words(column.values, column.mark):
        return column
    if _has_words(column.values[judged_on], column.mark):
        return column
    numbers = [numerals.parse(cell, column.mark) for cell in column.values]
    return column._replace(values=np.array(numbers, float))


def _has_words(cells: np.ndarray, mark: str) -> bool:
    return any(numerals.parse(cell, mark) is None for cell in set(cells) - {""})


def _unusable(column: Column) -> str | None:
    given = column.values[~column.missing]
    distinct = len(set(given.tolist()))
    if 2 * len(given) < len(column.values):
        return "most of its values are missing"
    most_categories = min(MAX_CATEGORIES, max(20, len(given) / 2))
    if column.is_text and (distinct > most_categories or distinct == len(given) > 2):
        return f"it is text with {distinct:,} different values, not a category"
    return None


def _is_identifier(column: Column) -> bool:
    """Whether a column's whole numbers are a program's row names, or all differ under a name such as id."""
    given = column.values[~column.missing]
    if column.is_text or np.any(given % 1):
        return False
    if _IDENTIFIER.fullmatch(column.name):
        return len(np.unique(given)) == len(given) > 1
    return _INDEX.fullmatch(column.name) is not None


def _counts_rows(column: Column) -> bool:
    """Whether whole numbers go up or down by one from row to row, and are not years.

    In a longer table, where it cannot be chance, the rows may be shuffled and up to half of them removed.
    """
    if column.is_text or column.unit:
        return False
    given = column.values[~column.missing]
    if len(given) < 5 or np.any(given % 1):
        return False
    are_years = YEARS[0] <= given.min() and given.max() <= YEARS[1]
    if are_years or _YEAR.search(column.name.replace("_", " ")):
        return False
    steps = np.diff(np.sort(given) if len(given) >= 20 else given)
    steps = steps * np.sign(steps[0])
    return bool(steps.min() > 0 and np.mean(steps == 1) >= (0.5 if len(given) >= 30 else 0.9))
