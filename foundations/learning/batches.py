"""Which examples train, and which of them each step sees. Both follow from seeds alone, so nothing need be saved."""

import functools
from dataclasses import dataclass

import jax
import numpy as np

from foundations.errors import InputError, require_count
from foundations.trees import Tree

PADDING = -1  # a place in a batch that holds no example


@dataclass(frozen=True, eq=False)
class Epochs:
    """Passes over `examples`, which lie along the first axis of every leaf, each pass in a new order.

    A `batch_size` of None is all of them. The last batch of an epoch may be short.
    """

    examples: Tree
    batch_size: int | None = None

    def __post_init__(self) -> None:
        if self.batch_size is not None:
            require_count("batch_size", self.batch_size)
        count(self.examples)

    @functools.cached_property
    def size(self) -> int:
        return min(self.batch_size or count(self.examples), count(self.examples))

    @functools.cached_property
    def steps(self) -> int:
        """⌈N/b⌉ for one epoch."""
        return -(-count(self.examples) // self.size)

    def rows(self, step: int, seeds: int = 1, root_seed: int = 0) -> np.ndarray:
        """The rows of a step counted from 0, as [seeds, size]; or as [size] if the batch is the whole set."""
        if self.steps == 1:
            return np.arange(self.size, dtype=np.int32)
        epoch, place = divmod(step, self.steps)
        order = _orders(count(self.examples), epoch, seeds, root_seed)
        return padded(order[:, place * self.size : (place + 1) * self.size], self.size)


@functools.lru_cache(maxsize=1)
def _orders(rows: int, epoch: int, seeds: int, root_seed: int) -> np.ndarray:
    return np.array([np.random.default_rng([root_seed, s, epoch]).permutation(rows) for s in range(seeds)], np.int32)


def padded(rows: np.ndarray, multiple: int) -> np.ndarray:
    lack = -rows.shape[-1] % multiple
    return np.concatenate([rows, np.full((*rows.shape[:-1], lack), PADDING, rows.dtype)], axis=-1) if lack else rows


def count(examples: Tree) -> int:
    lengths = {(np.shape(leaf) or (0,))[0] for leaf in jax.tree.leaves(examples)}
    if len(lengths) != 1 or 0 in lengths:
        raise InputError(f"every array of examples needs the same number of rows, at least 1; found {sorted(lengths)}")
    return lengths.pop()


def split(groups: np.ndarray, share: float, seed: int | list[int] = 0) -> tuple[np.ndarray, np.ndarray]:
    """The rows kept and those held out. Each group, such as a class, gives up about `share` and keeps a row."""
    order = np.random.default_rng(seed).permutation(len(groups))
    group = np.unique(groups, return_inverse=True)[1]
    order = order[np.argsort(group[order], kind="stable")]
    quota = np.round(share * np.arange(len(order) + 1))
    held = np.diff(quota) > 0  # evenly spaced along the groups, so that the rounding does not add up
    for first, size in zip(*np.unique(group[order], return_index=True, return_counts=True)[1:], strict=True):
        held[first] &= not held[first : first + size].all()
    return np.sort(order[~held]), np.sort(order[held])
