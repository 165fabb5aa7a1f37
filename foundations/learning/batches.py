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
    """The batches for `train`: passes over the examples, each pass in a new order. One batch of a pass may be short.

    Attributes:
        examples: a tree of arrays, each with the examples along its first axis.
        batch_size: the number of examples in a batch. None puts them all in one.
        lengths: [examples], the true length of each, if they are padded sequences. Those of like length then share a
            batch, whose second axis is cut to one of a few widths.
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
        """The number of examples in a full batch."""
        count = trees.length(self.examples)
        return min(self.batch_size or count, count)

    @functools.cached_property
    def steps(self) -> int:
        """The number of steps in one epoch: ⌈N/b⌉ for N examples in batches of b."""
        return -(-trees.length(self.examples) // self.size)

    def rows(self, step: int, seeds: int = 1, root_seed: int = 0) -> np.ndarray:
        """The examples' indices at `step`, counted from 0, as [seeds, size]; or as [size] if one batch holds them all.

        The order follows from `root_seed` and each of the `seeds`. A short batch is filled up with PADDING.
        """
        if self.steps == 1:
            return np.arange(self.size, dtype=np.int32)
        epoch, place = divmod(step, self.steps)
        return _epoch(self, epoch, seeds, root_seed)[:, place]

    @functools.cached_property
    def widths(self) -> np.ndarray | None:
        """The width to which each example is cut, as [examples]; None if there are no `lengths`."""
        return None if self.lengths is None else rounded_up(np.asarray(self.lengths), SHAPES)

    def width(self, rows: np.ndarray) -> int | None:
        """The width that a batch of these `rows` needs; None if there are no `lengths`."""
        if self.widths is None:
            return None
        real_rows = rows[rows != PADDING]
        return int(self.widths[real_rows].max())

    def cut_to(self, width: int | None) -> Tree:
        """The examples with their second axis cut to `width`. None leaves them whole."""
        return jax.tree.map(lambda leaf: leaf[:, :width] if width and np.ndim(leaf) > 1 else leaf, self.examples)


@functools.lru_cache(maxsize=1)
def _epoch(batches: Epochs, epoch: int, seeds: int, root_seed: int) -> np.ndarray:
    """The rows of one epoch, as [seeds, steps, size]. All seeds take the widths in the same order."""
    rows = trees.length(batches.examples)
    generators = [np.random.default_rng([root_seed, seed, epoch]) for seed in range(seeds)]
    orders = np.array([random.permutation(rows) for random in generators], np.int32)
    places = np.arange(batches.steps)
    if batches.widths is not None:
        by_width = np.argsort(batches.widths[orders], kind="stable")
        orders = np.take_along_axis(orders, by_width, axis=1)
        places = np.random.default_rng([root_seed, 0, epoch, 1]).permutation(places)
    return padded(orders, batches.size).reshape(seeds, batches.steps, batches.size)[:, places]


def rounded_up(lengths: np.ndarray, shapes: int) -> np.ndarray:
    """Rounds each length up to one of at most `shapes` widths. Each further width must save 5% of the cells."""
    distinct, which, counts = np.unique(lengths, return_inverse=True, return_counts=True)
    widths = np.full_like(distinct, distinct[-1])
    for _ in range(shapes - 1):
        candidates = (np.where(distinct <= new, np.minimum(widths, new), widths) for new in distinct)
        best = min(candidates, key=counts.dot)
        if counts @ best < 0.95 * (counts @ widths):
            widths = best
    return widths[which]


def stacked(sequences: Sequence[np.ndarray], width: int = 0) -> np.ndarray:
    """Stacks sequences of ids into one array, with PADDING (−1) after the end of each.

    Args:
        sequences: arrays of shape [length, ...], which may differ in length.
        width: the length to pad to, at least that of the longest sequence. 0 means just that length.

    Returns:
        An int32 array [sequences, width, ...].
    """
    width = width or max(map(len, sequences))
    shape = (len(sequences), width, *sequences[0].shape[1:])
    rows = np.full(shape, PADDING, np.int32)
    for row, sequence in zip(rows, sequences, strict=True):
        row[: len(sequence)] = sequence
    return rows


def padded(rows: np.ndarray, multiple: int) -> np.ndarray:
    lack = -rows.shape[-1] % multiple
    if not lack:
        return rows
    padding = np.full((*rows.shape[:-1], lack), PADDING, rows.dtype)
    return np.concatenate([rows, padding], axis=-1)


def split(groups: np.ndarray, share: float, root_seed: int | list[int] = 0) -> tuple[np.ndarray, np.ndarray]:
    """Holds out a random share of the rows, in like proportion from each group.

    Args:
        groups: [rows], the group of each row, such as its class.
        share: about what fraction of each group to hold out. Every group keeps at least one row.
        root_seed: the seed of the random choice.

    Returns:
        The indices of the rows that are kept, and of those that are held out, each sorted.
    """
    order = np.random.default_rng(root_seed).permutation(len(groups))
    _, group = np.unique(groups, return_inverse=True)
    order = order[np.argsort(group[order], kind="stable")]
    quota = np.round(share * np.arange(len(order) + 1))
    held = np.diff(quota) > 0  # evenly spaced along the groups, so that the rounding does not add up
    _, firsts, sizes = np.unique(group[order], return_index=True, return_counts=True)
    for first, size in zip(firsts, sizes, strict=True):
        if held[first : first + size].all():
            held[first] = False
    return np.sort(order[~held]), np.sort(order[held])
