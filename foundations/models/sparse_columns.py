"""How a predictor reads a table that is too large to be dense."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from foundations.data.splits import Splits
from foundations.data.tables.encoding import SCALINGS, Field
from foundations.data.tables.frames import Frame, Layout
from foundations.errors import InputError, require_choice
from foundations.models.describing import stored, unstored
from foundations.nn.sparse import MAX_ENTRIES, Sparse


@stored("sparse columns")
@dataclass(frozen=True, eq=False)
class SparseColumns:
    """Turns each row of a large LIBSVM file into a sparse vector. `Columns.fit` makes one for such a file."""

    layout: Layout
    indices: np.ndarray  # in the file, of the features that some training row has
    scales: np.ndarray  # by which they are divided
    notes: tuple[str, ...] = unstored(())
    fields: ClassVar[tuple[Field, ...]] = ()
    gap_rule: ClassVar[str] = "A feature that no training row has is ignored."

    @classmethod
    def fit(cls, rows: Frame, scaling: str) -> Self:
        """Learns the encoding from the training `rows`. No `scaling` centres a column, which would fill its zeros."""
        require_choice("scaling", scaling, SCALINGS)
        largest = abs(rows.matrix).max(axis=0).toarray()
        indices = np.flatnonzero(largest)
        if not len(indices):
            raise InputError(f"{rows.path}: every feature of the training rows is 0")
        if scaling == "none":
            return cls(rows.layout, indices, np.ones(len(indices)), notes=(SCALINGS["none"],))
        note = "Divided each column by its largest size, and centred none, so that the zeros stay (--config.scaling)."
        return cls(rows.layout, indices, largest[indices], notes=(note,))

    @property
    def names(self) -> list[str]:
        """The name of each feature, which is its index."""
        return list(map(str, self.indices.tolist()))

    def matched(self, splits: Splits) -> Splits:
        """The `splits` of another file, which must be sparse too. An index means the same in every file."""
        if splits.train.matrix is None:
            raise InputError(f"the model reads sparse LIBSVM data, and {splits.name} is not read as such")
        return splits

    def matrix(self, rows: Frame) -> sparse.csr_array:
        """The vectors of some `rows`, as [rows, features], with no padding."""
        matrix = rows.matrix.copy()
        matrix.resize(len(rows), self.indices[-1] + 1)
        return matrix[:, self.indices] @ sparse.diags_array(1 / self.scales)

    def encode(self, rows: Frame) -> Sparse:
        """The same vectors for a network, each padded to the length of the longest."""
        known = self.matrix(rows)
        most = int(np.diff(known.indptr).max())
        if len(rows) * most > MAX_ENTRIES:
            size = f"{len(rows):,} rows of up to {most:,} non-zeros are over a network's limit of {MAX_ENTRIES:,}"
            raise InputError(f"{rows.path}: {size} entries; leave out the longest rows, or use classify:logistic")
        return Sparse.of_rows(known)

    def gaps(self, rows: Frame) -> dict[str, np.ndarray]:
        """What `encode` leaves out, with a mask of the `rows` where it does."""
        is_new = np.isin(np.arange(rows.matrix.shape[1]), self.indices, invert=True)
        has_new = abs(rows.matrix) @ is_new.astype(float) > 0
        return {"a feature is new": has_new} if has_new.any() else {}
