"""Measures how much of a value is rounding, by repeating the run with its arithmetic disturbed.

The rounding of a value is twice the largest change that eight repeats make in it. That depends on the method, the
problem and the measure alike, so no formula in the problem's constants could give it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foundations import disturbing

LONG_WORK = 10**8  # past this, a run is first repeated for its early steps alone
EARLY_SHARE = 16
CAUTION = 1e3  # its later steps are then given this many times the rounding seen
MAX_REPEATED = 16  # paths
PARTING = 1e3  # see `after_parting`


@dataclass(frozen=True)
class Source:
    """Equally likely paths, and three ways to compute their values at some steps, as [paths, steps]."""

    paths: int
    plain: Callable[[np.ndarray], np.ndarray]
    shaken: Callable[[np.ndarray, np.random.Generator], np.ndarray] | None  # of the first paths; see shaking.py
    disturbed: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # takes paths' numbers and salts first
    work: Callable[[int, np.ndarray], int]  # of that many paths

    def repeatable(self, steps: np.ndarray) -> int:
        """How many paths to repeat."""
        affordable = max(LONG_WORK // 64 // self.work(1, steps), self.paths // 512)
        return int(np.clip(affordable, 1, min(self.paths, MAX_REPEATED)))

    def early(self, steps: np.ndarray, repeats: int) -> int:
        """How many of the steps to try first."""
        if self.paths >= 512 or self.work(repeats, steps) < LONG_WORK:
            return len(steps)
        return max(int(np.searchsorted(steps, steps[-1] // EARLY_SHARE, "right")), min(len(steps), 4))


def by_shaking(source: Source, steps: np.ndarray, values: np.ndarray) -> np.ndarray | None:
    """Twice the largest change at each step when the run's numbers are shaken, or None if they cannot be."""
    if source.shaken is None:
        return None
    random, early = np.random.default_rng(0), source.early(steps, 2)
    repeats = np.stack([source.shaken(steps[:early], random) for _ in range(2 if source.paths == 1 else 1)], axis=1)
    return _extended(rounding_of(values[: len(repeats), :early], repeats), values)


def by_repeating(source: Source, steps: np.ndarray, values: np.ndarray, chosen: np.ndarray, count: int) -> np.ndarray:
    """The largest rounding of the `chosen` paths. It is measured at the first `count` steps, and guessed after them."""
    salts = disturbing.salts()
    repeats = source.disturbed(np.repeat(chosen, len(salts)), np.tile(salts, len(chosen)), steps[:count])
    return _extended(rounding_of(values[chosen, :count], repeats.reshape(len(chosen), len(salts), count)), values)


def rounding_of(values: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """From values[path, step] and repeats[path, repeat, step]. It is infinite where a repeat is not a number."""
    with np.errstate(all="ignore"):
        changes = np.where(repeats == values[:, None], 0.0, 2 * np.abs(repeats - values[:, None]))
    changes = np.where(np.isnan(changes), np.inf, changes)
    lost = np.isnan(values) | np.isposinf(values)  # such a path is never evidence, so its repeats say nothing
    return np.where(lost[:, None], 0.0, changes).max(axis=(0, 1))


def after_parting(steps: np.ndarray, sizes: np.ndarray, rounding: np.ndarray) -> np.ndarray:
    """The rounding, raised from any step at which the run parts from the exact one.

    An unstable run magnifies its rounding. Once that has grown a thousandfold and reached the value's third digit, the
    repeats may all settle on the same wrong course. So no later value is known to better than twice that one.
    """
    with np.errstate(all="ignore"):
        least = np.minimum.accumulate(np.where((rounding > 0) & (steps > 0), rounding, np.inf))
        has_parted = (rounding > PARTING * least) & (rounding > sizes / PARTING) & np.isfinite(sizes)
    return np.maximum(rounding, np.maximum.accumulate(np.where(has_parted, 2 * sizes, 0)))


def _extended(rounding: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The rounding of the first steps, followed by a guess that grows with the values."""
    measured = len(rounding)
    with np.errstate(all="ignore"):
        sizes = np.fmax.reduce(np.abs(values), axis=0)
        growth = np.fmax(sizes[measured:] / np.fmax.reduce(sizes[:measured]), 1)
        later = CAUTION * rounding.max() * growth if rounding.any() else np.inf * growth
    return np.append(rounding, later)
