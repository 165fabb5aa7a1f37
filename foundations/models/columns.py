"""How a predictor reads a table."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from foundations.data.tables import encoding
from foundations.data.tables.encoding import Field
from foundations.data.tables.frames import Frame, Layout
from foundations.errors import InputError
from foundations.models.describing import stored, unstored


@stored("columns")
@dataclass(frozen=True)
class Columns:
    """Turns each row of a table into a vector. Make one with `Columns.fit`; it is saved with its predictor."""

    layout: Layout
    fields: tuple[Field, ...]
    means: tuple[float, ...]  # of the features, over the training rows
    notes: tuple[str, ...] = unstored(())
    gap_rule: ClassVar[str] = "A missing number counts as its training mean, and a missing or new value as none."

    @classmethod
    def fit(cls, rows: Frame, scaling: str = "standard") -> Self:
        """Learns the encoding. A column of text gets one 0/1 feature for each of its values.

        Args:
            rows: the training rows, such as `splits.train`.
            scaling: for numbers: "standard", "range" or "none".
        """
        if rows.layout.format == "text":
            raise InputError(f"{rows.name} holds texts, and not a table; use Documents.fit")
        fields, notes = encoding.fit(rows, scaling)
        means = encoding.encode(fields, rows).mean(axis=0)
        return cls(rows.layout, fields, tuple(means.tolist()), notes=tuple(notes))

    @property
    def names(self) -> list[str]:
        """The name of each feature."""
        return [name for field in self.fields for name in field.names]

    def encode(self, rows: Frame) -> np.ndarray:
        """The vectors of some `rows`, as [rows, features]."""
        return encoding.encode(self.fields, rows)

    def gaps(self, rows: Frame) -> dict[str, np.ndarray]:
        """What `encode` must make up for, such as "age is missing", with a mask of the `rows` where it must."""
        return encoding.gaps(self.fields, rows)
