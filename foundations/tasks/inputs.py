"""How a model reads a table. It is fitted on training rows, and saved with the model."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from foundations.data.tables import encoding
from foundations.data.tables.encoding import Field
from foundations.data.tables.frames import Frame, Layout
from foundations.data.tables.matching import read_like


@dataclass(frozen=True)
class Columns:
    """A row of a table, as a vector."""

    layout: Layout
    fields: tuple[Field, ...]
    means: tuple[float, ...]  # of the features, over the training rows
    gap_rule: ClassVar[str] = "A missing number counts as its column's center, and a missing or new value as none."

    @classmethod
    def fit(cls, frame: Frame, scaling: str) -> tuple[Self, list[str]]:
        fields, notes = encoding.fit(frame, scaling)
        return cls(frame.layout, fields, tuple(encoding.encode(fields, frame).mean(axis=0).tolist())), notes

    @property
    def names(self) -> list[str]:
        return [name for field in self.fields for name in field.names]

    def read(self, source: str | Path, target: Field, decimal: str = "", every_row: bool = False) -> Frame:
        return read_like(source, self.layout, self.fields, target, decimal, every_row)

    def encode(self, frame: Frame) -> np.ndarray:
        return encoding.encode(self.fields, frame)

    def gaps(self, frame: Frame) -> dict[str, np.ndarray]:
        return encoding.gaps(self.fields, frame)
