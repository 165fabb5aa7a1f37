"""How a model reads its inputs. It is fitted on training rows, and saved with the model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from foundations.data import encoding
from foundations.data.encoding import Field
from foundations.data.frames import Frame, Layout
from foundations.data.matching import read_like


@dataclass(frozen=True)
class Columns:
    """A row of a table, as a vector."""

    layout: Layout
    fields: tuple[Field, ...]

    @classmethod
    def fit(cls, frame: Frame, scaling: str) -> tuple[Self, list[str]]:
        fields, notes = encoding.fit(frame, scaling)
        return cls(frame.layout, fields), notes

    @property
    def names(self) -> list[str]:
        return [name for field in self.fields for name in field.names]

    def read(self, source: str | Path, target: Field, decimal: str = "") -> Frame:
        return read_like(source, self.layout, self.fields, target, decimal)

    def encode(self, frame: Frame) -> np.ndarray:
        return encoding.encode(self.fields, frame)

    def gaps(self, frame: Frame) -> dict[str, np.ndarray]:
        return encoding.gaps(self.fields, frame)
