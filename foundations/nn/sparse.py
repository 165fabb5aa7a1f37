"""A vector that is mostly zeros, which any layer can multiply."""

from dataclasses import dataclass, field
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

MAX_ENTRIES = 50_000_000  # of a batch: its rows × the entries of the one that has most


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Sparse:
    """`values` at `places`, and 0 elsewhere. With a first axis it is a batch, padded with zeros to one length."""

    places: Any
    values: Any
    size: int = field(metadata={"static": True})

    @classmethod
    def of_rows(cls, matrix: Any) -> Self:
        """From a SciPy CSR matrix."""
        lengths = np.diff(matrix.indptr)
        used = np.arange(max(1, lengths.max())) < lengths[:, None]
        places, values = np.zeros(used.shape, np.int32), np.zeros(used.shape)
        places[used], values[used] = matrix.indices, matrix.data
        return cls(places, values, matrix.shape[1])

    def rows(self) -> sparse.csr_array:
        """A batch as a SciPy CSR matrix, without its padding."""
        rows, slots = np.nonzero(self.values)
        return sparse.csr_array((self.values[rows, slots], (rows, self.places[rows, slots])), self.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.places.shape[:-1], self.size)

    def __rmatmul__(self, matrix: jax.Array) -> jax.Array:
        return jnp.sum(jnp.asarray(matrix).at[:, self.places].get(mode="promise_in_bounds") * self.values[None], axis=1)
