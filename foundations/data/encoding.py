"""From typed columns to features and a target, with a note on everything that was dropped, encoded or scaled."""

import re
import unicodedata
from pathlib import Path

import numpy as np

from foundations.data.columns import Column
from foundations.data.content import require_room
from foundations.data.delimited import lines
from foundations.errors import InputError, unknown

MAX_CATEGORIES = 100
_IDENTIFIER = re.compile(r"|unnamed: \d+|id|index|row(_?(id|names?))?|#|.*[ _.]id", re.IGNORECASE)


def encode(
    columns: list[Column], line_numbers: np.ndarray, target: str, path: Path
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    margins = [i for i, column in enumerate(columns, 1) if _is_margin(column) and not column.missing.all()]
    columns = [column for column in columns if not _is_margin(column)] or columns
    goal = _find(columns, target, path)
    if goal.missing.all():
        raise InputError(f"{path}: the target column {goal.name!r} has no values; choose another with --config.target")
    notes, kept = [f"The target is column {goal.name!r}."], []
    notes += [f"Dropped column {i}: it has no name and few values." for i in margins]
    for column in columns:
        if column is not goal and (reason := _unusable(column)):
            notes.append(f"Dropped column {column.name!r}: {reason}.")
        elif column is not goal:
            kept.append(column)
    if not kept:
        raise InputError(f"{path} has no column to use as a feature. {' '.join(notes)}")

    whole = ~np.any([column.missing for column in (goal, *kept)], axis=0)
    if not whole.any():
        raise InputError(f"{path}: every row has a missing value; fill them in, or remove the columns that lack many")
    if lost := line_numbers[~whole].tolist():
        notes.append(f"Dropped {len(lost):,} of {len(whole):,} rows for missing values: {lines(lost)}.")
    levels = [sorted(set(column.values[whole]), key=str.casefold) if column.is_text else [] for column in kept]
    require_room(path, int(whole.sum()), sum(len(names) or 1 for names in levels))
    blocks = [
        column.values[whole, None] == np.array([names], object) if names else _standardised(column.values[whole, None])
        for column, names in zip(kept, levels, strict=True)
    ]
    if text := [f"{column.name!r} ({len(names)})" for column, names in zip(kept, levels, strict=True) if names]:
        notes.append(f"Encoded with one 0/1 feature for each value: {_some(text)}.")
    if len(text) < len(kept):
        notes.append(
            "Scaled each column of numbers to mean 0 and variance 1, unless it is constant. No intercept is added."
        )
    values = goal.values[whole]
    if not goal.is_text and len(np.unique(values)) > 2:
        notes.append(f"Subtracted its mean, {values.mean():.6g}, from the target.")
        values = values - values.mean()
    return np.hstack(blocks, dtype=float), values, notes


def _is_margin(column: Column) -> bool:
    """What a trailing delimiter leaves, or a spreadsheet's unnamed column with a few notes in it."""
    return bool(column.missing.all() if column.name.isdigit() else not column.name and column.missing.mean() > 0.5)


def _find(columns: list[Column], target: str, path: Path) -> Column:
    """The column of that name, or of that number counted from 1; by default the last."""
    if not target:
        return columns[-1]
    wanted = _plain(target)
    found = [c for c in columns if c.name == target] or [c for c in columns if _plain(c.name) == wanted]
    if len(found) > 1:
        raise InputError(f"{path} has {len(found)} columns named {target!r}; give the target's number instead")
    if found:
        return found[0]
    if target.isdecimal() and 1 <= int(target) <= len(columns):
        return columns[int(target) - 1]
    raise InputError(f"{path}: {unknown('column', target, [column.name for column in columns])}")


def _plain(name: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name)).strip().casefold()


def _unusable(column: Column) -> str | None:
    given = column.values[~column.missing]
    distinct = len(set(given.tolist()))
    if 2 * len(given) < len(column.values):
        return "most of its values are missing"
    if column.is_text:
        if distinct > min(MAX_CATEGORIES, max(20, len(given) / 2)) or distinct == len(given) > 2:
            return f"it is text with {distinct:,} different values, not a category"
    elif (
        (distinct == len(given) > 1 or not column.name)
        and np.all(given % 1 == 0)
        and _IDENTIFIER.fullmatch(column.name)
    ):
        return "it numbers the rows"
    return None


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std() if np.ptp(values) else values


def _some(items: list[str]) -> str:
    return ", ".join(items[:12]) + (f" and {len(items) - 12} more" if len(items) > 12 else "")
