"""How a predictor reads a table."""

import dataclasses
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from foundations.data.splits import Splits
from foundations.data.tables import encoding
from foundations.data.tables.columns import Column
from foundations.data.tables.encoding import Field
from foundations.data.tables.frames import Frame, Layout
from foundations.errors import InputError
from foundations.models.describing import stored, unstored
from foundations.models.sparse_columns import SparseColumns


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
    def fit(cls, rows: Frame, scaling: str = "standard") -> Self | SparseColumns:
        """Learns the encoding. A column of text gets one 0/1 feature for each of its values.

        Args:
            rows: the training rows, such as `splits.train`.
            scaling: for numbers: "standard", "range" or "none". On sparse rows, the first two both divide each column
                by its largest size.
        """
        if rows.layout.format == "text":
            raise InputError(f"{rows.name} holds texts, and not a table; use Documents.fit")
        if rows.matrix is not None:
            return SparseColumns.fit(rows, scaling)
        fields, notes = encoding.fit(rows, scaling)
        means = encoding.encode(fields, rows).mean(axis=0)
        return cls(rows.layout, fields, tuple(means.tolist()), notes=tuple(notes))

    @property
    def names(self) -> list[str]:
        """The name of each feature."""
        return [name for field in self.fields for name in field.names]

    def matched(self, splits: Splits) -> Splits:
        """The `splits` of another table, with this encoding's columns in its order, and a note on any others."""
        rows = splits.train
        if splits.are_texts:
            raise InputError(f"{rows.name} holds texts, and the model reads a table")
        if rows.matrix is not None:
            raise InputError(f"{rows.name} is too large to be dense, and the model reads a dense table")
        if [field.name for field in self.fields] != [column.name for column in rows.features]:
            names = {field.name for field in self.fields}
            others = [repr(column.name) for column in rows.features if column.name not in names]
            notes = [f"The model has no place for these columns: {', '.join(others[:10])}."] if others else []
            train, validation, test = map(self._own_columns, (rows, splits.validation, splits.test))
            splits = splits._replace(train=train, validation=validation, test=test, notes=(*splits.notes, *notes))
        for field, column in zip(self.fields, splits.train.features, strict=True):
            require_alike(field, column, rows.name)
        return splits

    def _own_columns(self, rows: Frame) -> Frame:
        unused = list(rows.features)
        features = []
        for field in self.fields:
            place = next((i for i, column in enumerate(unused) if column.name == field.name), None)
            if place is not None:
                features.append(unused.pop(place))
            elif rows.layout.format == self.layout.format == "libsvm":  # such a file leaves its zeros out
                features.append(Column(field.name, np.zeros(len(rows)), field.position))
            else:
                found = f"{rows.name} does not have the columns that the model was made for: it lacks {field.name!r}"
                raise InputError(f"{found}, or that column was dropped (--config.keep)")
        return dataclasses.replace(rows, features=features)

    def encode(self, rows: Frame) -> np.ndarray:
        """The vectors of some `rows`, as [rows, features]."""
        return encoding.encode(self.fields, rows)

    def gaps(self, rows: Frame) -> dict[str, np.ndarray]:
        """What `encode` must make up for, such as "age is missing", with a mask of the `rows` where it must."""
        return encoding.gaps(self.fields, rows)


def require_alike(field: Field, column: Column, file: str) -> None:
    """Refuses a column that holds another kind of value than the one that `field` was fitted on."""
    if column.is_text != field.is_text:
        kind = "text" if field.is_text else "numbers"
        raise InputError(f"{file}: {field.name!r} must hold {kind}, as it did when the model was trained")
    if column.unit != field.unit and (column.unit or field.unit == "%"):
        now = f"in {column.unit}" if column.unit else "without a unit"
        was = f"in {field.unit}" if field.unit else "without a unit"
        raise InputError(f"{file}: {field.name!r} is {now}, but the model was trained on it {was}")
