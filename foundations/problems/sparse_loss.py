"""A linear model's loss on a sparse matrix, in JAX. Rows may differ in length as much as they like."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from foundations import trees
from foundations.trees import Scalar, Tree

PIECE = 8  # entries
BLOCK = 2**16  # entries that a product takes at once, or as many as the dimension if that is more


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class SparseRows:
    """A matrix whose rows are cut into pieces of one length. Only the last piece of a row is padded with zeros.

    Attributes:
        places: The column of each entry, as [pieces, PIECE].
        values: The entries, in the same shape.
        owners: The row of each piece.
        starts: Row i has the pieces from starts[i] up to starts[i + 1].
        longest: The most pieces in one row.
        blocks: The number of equal blocks that the pieces form.
    """

    places: Any
    values: Any
    owners: Any
    starts: Any
    longest: int = field(metadata={"static": True})
    blocks: int = field(metadata={"static": True})

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """Cuts up a SciPy CSR matrix."""
        rows, width = matrix.shape
        lengths = np.diff(matrix.indptr)
        counts = -(-lengths // PIECE)
        starts = np.append(0, np.cumsum(counts))
        used = max(int(starts[-1]), 1)
        blocks = math.ceil(used * PIECE / max(BLOCK, width))
        pieces = blocks * math.ceil(used / blocks)

        slots = np.arange(matrix.nnz) + np.repeat(PIECE * starts[:-1] - matrix.indptr[:-1], lengths)
        places = np.zeros((pieces, PIECE), np.int32)
        values = np.zeros((pieces, PIECE))
        places.ravel()[slots] = matrix.indices
        values.ravel()[slots] = matrix.data
        owners = np.full(pieces, rows - 1, np.int32)
        owners[: starts[-1]] = np.repeat(np.arange(rows), counts)
        return cls(places, values, owners, starts.astype(np.int32), max(int(counts.max()), 1), blocks)

    def row(self, number: Scalar) -> tuple[jax.Array, jax.Array]:
        """The places and the values of one row, padded with zeros to the length of the longest."""
        pieces = trees.take(self.starts, number) + jnp.arange(self.longest, dtype=jnp.int32)
        is_own = pieces < trees.take(self.starts, number + 1)
        places, values = trees.take((self.places, self.values), jnp.where(is_own, pieces, 0))
        return places.ravel(), jnp.where(is_own[:, None], values, 0).ravel()

    def times(self, x: jax.Array) -> jax.Array:
        """The product Ax. It goes a block at a time, so that many points at once need no copy of A each."""

        def sums(block: tuple) -> jax.Array:
            places, values = block
            return jnp.sum(values * trees.take(x, places), axis=1)

        shape = self.blocks, -1, PIECE
        of_pieces = jax.lax.map(sums, (self.places.reshape(shape), self.values.reshape(shape))).ravel()
        rows = len(self.starts) - 1
        return jax.ops.segment_sum(of_pieces, self.owners, rows, indices_are_sorted=True, mode="promise_in_bounds")

    def squared_norms(self) -> np.ndarray:
        """‖a_i‖² for each row, on the host."""
        return np.bincount(self.owners, np.sum(np.square(self.values), axis=1), len(self.starts) - 1)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class SparseLoss:
    """The terms f_i(x) = misfit(⟨a_i, x⟩, b_i) + (l2/2)‖x‖². An example is the pair of the number i and b_i.

    These are the coefficients of a sparse problem. An `l2` of None is no penalty.
    """

    rows: SparseRows
    l2: Scalar
    misfit: Callable[[Scalar, Scalar], Scalar] = field(metadata={"static": True})

    def term(self, x: jax.Array, example: Tree) -> Scalar:
        """The loss of one example."""
        number, target = example
        places, values = self.rows.row(number)
        return self.misfit(values @ trees.take(x, places), target) + ridge(self.l2, x)

    def mean(self, x: jax.Array, examples: Tree) -> Scalar:
        """The mean loss of the examples, at the cost of the matrix's non-zeros."""
        numbers, targets = examples
        return jnp.mean(self.misfit(trees.take(self.rows.times(x), numbers), targets)) + ridge(self.l2, x)

    def slopes(self, x: jax.Array, examples: Tree) -> jax.Array:
        """The numbers s_i in ∇f_i(x) = s_i·a_i + l2·x."""
        numbers, targets = examples
        return jax.vmap(jax.grad(self.misfit))(trees.take(self.rows.times(x), numbers), targets)

    def squared_gradients(self, x: jax.Array, examples: Tree) -> jax.Array:
        """‖∇f_i(x)‖² for each example, without the gradients themselves, which would fill a dense matrix."""
        numbers, _ = examples
        rows = self.rows
        squares = jax.ops.segment_sum(jnp.sum(rows.values**2, axis=1), rows.owners, len(rows.starts) - 1)
        slopes = self.slopes(x, examples)
        found = slopes**2 * trees.take(squares, numbers)
        if self.l2 is None:
            return found
        crossed = 2 * self.l2 * slopes * trees.take(rows.times(x), numbers)
        return jnp.maximum(found + crossed + self.l2**2 * jnp.sum(x**2), 0)


def ridge(l2: Scalar | None, x: Tree) -> Scalar:
    """The penalty (l2/2)‖x‖², or 0 if `l2` is None."""
    return 0.0 if l2 is None else l2 / 2 * jnp.sum(x**2)
