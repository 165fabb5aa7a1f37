"""Which examples train, and which of them each step sees. Both follow from seeds alone, so nothing need be saved."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import jax
import numpy as np

from foundations import trees
from foundations.errors import require_count
from foundations.nn.sequences import PADDING
from foundations.trees import Tree

SHAPES = 4  # of batches of sequences, at most; each is compiled once


@dataclass(frozen=True, eq=False)
class Epochs:
    """Passes over `examples`, which lie along the first axis of every leaf, each pass in a new order.

    A `batch_size` of None is all of them. One batch of an epoch may be short. Given their `lengths`, the examples are
    padded sequences: those of like length share a batch, and its second axis is cut to one of a few widths.
    """

    examples: Tree
    batch_size: int | None = None
    lengths: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.batch_size is not None:
            require_count("batch_size", self.batch_size)
        trees.length(self.examples)

    @functools.cached_property
    def size(self) -> int:
        return min(self.batch_size or trees.length(self.examples), trees.length(self.examples))

    @functools.cached_property
    def steps(self) -> int:
        """⌈N/b⌉ for one epoch."""
        return -(-trees.length(self.examples) // self.size)

    def rows(self, step: int, seeds: int = 1, root_seed: int = 0) -> np.ndarray:
        """The rows of a step counted from 0, as [seeds, size]; or as [size] if the batch is the whole set."""
        if self.steps == 1:
            return np.arange(self.size, dtype=np.int32)
        epoch, place = divmod(step, self.steps)
        return _epoch(self, epoch, seeds, root_seed)[:, place]

    @functools.cached_property
    def widths(self) -> np.ndarray | None:
        """For each example, the width that it needs."""
        return None if self.lengths is None else rounded_up(np.asarray(self.lengths), SHAPES)

    def width(self, rows: np.ndarray) -> int | None:
        return None if self.widths is None else int(self.widths[rows[rows != PADDING]].max())

    def cut_to(self, width: int | None) -> Tree:
        return jax.tree.map(lambda leaf: leaf[:, :width] if width and np.ndim(leaf) > 1 else leaf, self.examples)


@functools.lru_cache(maxsize=1)
def _epoch(batches: Epochs, epoch: int, seeds: int, root_seed: int) -> np.ndarray:
    """Rows, as [seeds, steps, size]. All seeds take the widths in the same order."""
    rows = trees.length(batches.examples)
    orders = np.array([np.random.default_rng([root_seed, s, epoch]).permutation(rows) for s in range(seeds)], np.int32)
    places = np.arange(batches.steps)
    if batches.widths is not None:
        orders = np.take_along_axis(orders, np.argsort(batches.widths[orders], kind="stable"), axis=1)
        places = np.random.default_rng([root_seed, 0, epoch, 1]).permutation(places)
    return padded(orders, batches.size).reshape(seeds, batches.steps, batches.size)[:, places]


def rounded_up(lengths: np.ndarray, shapes: int) -> np.ndarray:
    """Each length, raised to one of a few widths. A further width must save a twentieth of the places."""
    distinct, which, counts = np.unique(lengths, return_inverse=True, return_counts=True)
    widths = np.full_like(distinct, distinct[-1])
    for _ in range(shapes - 1):
        best = min((np.where(distinct <= new, np.minimum(widths, new), widths) for new in distinct), key=counts.dot)
        widths = best if counts @ best < 0.95 * (counts @ widths) else widths
    return widths[which]


def stacked(sequences: Sequence[np.ndarray], width: int = 0) -> np.ndarray:
    """Sequences of ids as rows of one array, padded to the longest or to `width`."""
    rows = np.full((len(sequences), width or max(map(len, sequences)), *sequences[0].shape[1:]), PADDING, np.int32)
    for row, sequence in zip(rows, sequences, strict=True):
        row[: len(sequence)] = sequence
    return rows


def padded(rows: np.ndarray, multiple: int) -> np.ndarray:
    lack = -rows.shape[-1] % multiple
    return np.concatenate([rows, np.full((*rows.shape[:-1], lack), PADDING, rows.dtype)], axis=-1) if lack else rows


def split(groups: np.ndarray, share: float, root_seed: int | list[int] = 0) -> tuple[np.ndarray, np.ndarray]:
    """The rows kept and those held out. Each group, such as a class, gives up about `share` and keeps a row."""
    order = np.random.default_rng(root_seed).permutation(len(groups))
    group = np.unique(groups, return_inverse=True)[1]
    order = order[np.argsort(group[order], kind="stable")]
    quota = np.round(share * np.arange(len(order) + 1))
    held = np.diff(quota) > 0  # evenly spaced along the groups, so that the rounding does not add up
    for first, size in zip(*np.unique(group[order], return_index=True, return_counts=True)[1:], strict=True):
        held[first] &= not held[first : first + size].all()
    return np.sort(order[~held]), np.sort(order[held])
