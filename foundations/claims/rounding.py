"""Measures how much of a value is rounding, by repeating the run with its arithmetic disturbed.

The rounding of a value is twice the largest change that eight repeats make in it. That depends on the method, the
problem and the measure alike, so no formula in the problem's constants could give it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foundations.ensemble import disturbing

LIGHT_WORK = 2 * 10**7  # below this, running costs less than compiling a second program
MAX_REPEATED = 16  # paths
EARLY_SHARE = 64  # a long run is first repeated for this fraction of its steps
CAUTION = 1e3  # its later steps are then given this many times the rounding seen


@dataclass(frozen=True)
class Source:
    """Equally likely paths, and two ways to compute their values at some steps, as [paths, steps]."""

    paths: int
    plain: Callable[[np.ndarray], np.ndarray]
    disturbed: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # takes paths' numbers and salts first
    work: Callable[[int, np.ndarray], int]  # of that many paths

    def is_light(self, steps: np.ndarray) -> bool:
        return self.work(self.paths + len(disturbing.SALTS), steps) < LIGHT_WORK


class Observed(NamedTuple):
    steps: np.ndarray
    values: np.ndarray  # [paths, steps]
    rounding: np.ndarray  # at each step, the largest among the repeated paths
    repeated: np.ndarray  # their numbers


def observe(source: Source, steps: np.ndarray, is_settled: Callable[[Observed, int], bool]) -> Observed:
    """Computes all paths, and repeats the first few.

    A long run is repeated to its end only if `is_settled(observed, measured)` is false, where the rounding is
    measured at the first `measured` steps and is a cautious guess at the others.
    """
    if source.is_light(steps):
        chosen = np.arange(min(source.paths, MAX_REPEATED))
        return Observed(steps, *_together(source, steps, chosen), chosen)
    values = source.plain(steps)
    chosen = np.arange(np.clip(source.paths // 512, 1, MAX_REPEATED))
    early = int(np.searchsorted(steps, max(steps[-1] // EARLY_SHARE, 16), "right"))
    if source.paths < 512 and 1 < early < len(steps):
        rounding = _repeat(source, steps[:early], values[:, :early], chosen)
        guessed = Observed(steps, values, _extended(rounding, values), chosen)
        if is_settled(guessed, early):
            return guessed
    return Observed(steps, values, _repeat(source, steps, values, chosen), chosen)


def with_deciding_paths(source: Source, observed: Observed, step: int) -> Observed:
    """Also repeats the paths with the largest values at `step`, since they may round as the first few did not."""
    steps, values, rounding, repeated = observed
    column = int(np.searchsorted(steps, step))
    count = min(source.paths, MAX_REPEATED) if source.is_light(steps) else np.clip(source.paths // 512, 1, MAX_REPEATED)
    chosen = np.argsort(-np.nan_to_num(values[:, column], nan=-np.inf, posinf=-np.inf), kind="stable")[:count]
    if np.isin(chosen, repeated).all():
        return observed
    more = _together(source, steps, chosen)[1] if source.is_light(steps) else _repeat(source, steps, values, chosen)
    return Observed(steps, values, np.maximum(rounding, more), np.union1d(repeated, chosen))


def rounding_of(values: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """From values[path, …] and repeats[path, salt, …]. It is infinite where a repeat is not a number."""
    with np.errstate(all="ignore"):
        changes = np.where(repeats == values[:, None], 0.0, 2 * np.abs(repeats - values[:, None]))
    changes = np.where(np.isnan(changes), np.inf, changes)
    lost = np.isnan(values) | np.isposinf(values)  # such a path is never evidence, so its repeats say nothing
    return np.where(lost[:, None], 0.0, changes).max(axis=(0, 1))


def _together(source: Source, steps: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values and their rounding from one program, in which salt 0 gives the plain run."""
    numbers, salts = _lanes(chosen)
    plain = np.arange(source.paths)
    lanes = source.disturbed(np.append(plain, numbers), np.append(np.zeros_like(plain, salts.dtype), salts), steps)
    values, repeats = lanes[: source.paths], lanes[source.paths :]
    return values, rounding_of(values[chosen], repeats.reshape(len(chosen), -1, len(steps)))


def _repeat(source: Source, steps: np.ndarray, values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    repeats = source.disturbed(*_lanes(chosen), steps)
    return rounding_of(values[chosen], repeats.reshape(len(chosen), -1, len(steps)))


def _lanes(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    salts = disturbing.salts()
    return np.repeat(chosen, len(salts)), np.tile(salts, len(chosen))


def _extended(rounding: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The rounding of the first steps, followed by a guess that grows with the values."""
    measured = len(rounding)
    with np.errstate(all="ignore"):
        sizes = np.fmax.reduce(np.abs(values), axis=0)
        growth = np.fmax(sizes[measured:] / np.fmax.reduce(sizes[:measured]), 1)
        later = CAUTION * rounding.max() * growth if rounding.any() else np.inf * growth
    return np.append(rounding, later)
