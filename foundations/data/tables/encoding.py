"""From typed columns to a matrix of features, by rules that are fitted on some rows and can be applied to any."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from foundations.data.content import require_room
from foundations.data.tables import columns
from foundations.data.tables.columns import Column
from foundations.data.tables.frames import Frame
from foundations.errors import unknown

SCALINGS = {
    "standard": "Scaled each column of numbers to mean 0 and variance 1, unless it is constant.",
    "range": "Centred each column of numbers, and divided it by its standard deviation or a quarter of its range, "
    "whichever is larger.",
    "none": "Numbers are as given.",
}


@dataclass(frozen=True)
class Field:
    """A column, and how it is encoded: as one 0/1 feature for each of its `levels`, or as (x − center)/scale.

    A scale of 0 marks a column that was constant. Nothing can be learnt from it, so its feature is always 0.
    A missing number counts as `fill`, the mean of the training rows, or as the center in a model that stored none.
    """

    name: str
    position: int
    is_text: bool = False
    unit: str = ""
    levels: tuple = ()
    center: float = 0.0
    scale: float = 1.0
    fill: float | None = None

    @classmethod
    def fit(cls, column: Column, scaling: str = "none", categorical: bool = False) -> Self:
        known = column.name, column.position, column.is_text, column.unit
        given = column.values[~column.missing]
        if column.is_text or categorical:
            return cls(*known, levels=tuple(columns.distinct(given)))
        mean = float(given.mean()) if len(given) else 0.0
        spread = np.ptp(given) if len(given) else 0.0
        if scaling == "none" or not spread:
            return cls(*known, scale=float(scaling == "none"), fill=mean)
        least_scale = spread / 4 if scaling == "range" else 0
        scale = max(given.std(), least_scale) or spread
        return cls(*known, center=mean, scale=float(scale), fill=mean)

    @property
    def names(self) -> list[str]:
        return [f"{self.name} = {columns.shown(level)}" for level in self.levels] or [self.name]

    def encode(self, values: np.ndarray) -> np.ndarray:
        """The values as [rows, features]. A missing or unknown category is no level."""
        if self.levels:
            return columns.codes(values, self.levels)[:, None] == np.arange(len(self.levels))
        values = np.where(np.isnan(values), self.center if self.fill is None else self.fill, values)
        return np.nan_to_num((values[:, None] - self.center) / (self.scale or np.inf))


def fit(frame: Frame, scaling: str) -> tuple[tuple[Field, ...], list[str]]:
    """A field for each feature of a frame, and notes that say what they do."""
    if scaling not in SCALINGS:
        raise unknown("scaling", scaling, SCALINGS)
    fields = tuple(Field.fit(column, scaling) for column in frame.features)
    text = [f"{field.name!r} ({len(field.levels)})" for field in fields if field.levels]
    notes = []
    if text:
        notes.append(f"Encoded with one 0/1 feature for each value: {_some(text)}.")
    if len(text) < len(fields):
        notes.append(SCALINGS[scaling])
    gapped = [field for field, column in zip(fields, frame.features, strict=True) if column.missing.any()]
    fills = [_filling(field) for field in gapped]
    if fills:
        notes.append(f"A missing value is imputed from the training rows: {_some(fills)}.")
    return fields, notes


def encode(fields: Sequence[Field], frame: Frame) -> np.ndarray:
    require_room(frame.path, len(frame), sum(len(field.levels) or 1 for field in fields))
    blocks = [field.encode(column.values) for field, column in zip(fields, frame.features, strict=True)]
    return np.hstack(blocks, dtype=float)


def gaps(fields: Sequence[Field], frame: Frame) -> dict[str, np.ndarray]:
    """What `encode` must make up for, such as "age is missing", with the rows where it must."""
    found = {}
    for field, column in zip(fields, frame.features, strict=True):
        found[f"{field.name} is missing"] = column.missing
        if field.levels:
            is_unknown = columns.codes(column.values, field.levels) < 0
            found[f"{field.name} has a new value"] = ~column.missing & is_unknown
    return {what: rows for what, rows in found.items() if rows.any()}


def _filling(field: Field) -> str:
    return f"{field.name!r} as none of its values" if field.is_text else f"{field.name!r} as its mean, {field.fill:.6g}"


def _some(items: list[str]) -> str:
    more = f" and {len(items) - 12} more" if len(items) > 12 else ""
    return ", ".join(items[:12]) + more
