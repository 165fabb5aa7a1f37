"""The results of a race: each optimizer's curves, its best rate, and how sure that is."""

from typing import NamedTuple

import numpy as np
from scipy import special

from foundations.problems import Problem

CONFIDENCE = 0.95


class Lap(NamedTuple):
    """One optimizer's gap f(x) − f*, or its loss where f* is unknown, summed up over seeds.

    Attributes:
        name: The optimizer's label.
        rates: The learning rates, of shape [rates].
        steps: The checkpoints, of shape [checkpoints].
        evaluations: The gradients of single terms up to each checkpoint. If they can differ between runs, they are
            means of shape [rates, checkpoints]. They are None if they cannot be known.
        mean: The mean over seeds, of shape [rates, checkpoints], like the next three.
        low: The 5% quantile.
        high: The 95% quantile.
        diverged: How many seeds are not finite. They make the mean infinite.
        finals: Each seed's last value, of shape [rates, seeds].
        floor: A gap that is no larger than this is only rounding.
        reads_values: Whether the optimizer also evaluates the loss alone, which `evaluations` leaves out.
        is_tallied: Whether each run counted for itself. Under a budget, it then stands still once that is spent.
        is_always_full: Whether every step takes a full gradient, or as many gradients, besides its smaller batch.
    """

    name: str
    rates: np.ndarray
    steps: np.ndarray
    evaluations: np.ndarray | None
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    diverged: np.ndarray
    finals: np.ndarray
    floor: float = -np.inf
    reads_values: bool = False
    is_tallied: bool = False
    is_always_full: bool = False

    def __repr__(self) -> str:
        best = f"best rate {self.rates[self.best]:g} of {len(self.rates)}"
        return f"<Lap {self.name}: {best}, final mean {self.final:.3g} after {self.steps[-1]:,} steps>"

    @property
    def best(self) -> int:
        """The place of the rate with the least final mean. Of those that end at rounding, it is the first there."""
        is_exact = self.mean[:, -1] <= self.floor
        if not is_exact.any():
            return int(self.mean[:, -1].argmin())
        arrivals = (self.mean <= self.floor).argmax(axis=1)
        return int(np.where(is_exact, arrivals, len(self.steps)).argmin())

    @property
    def final(self) -> float:
        """The last mean at the best rate."""
        return float(self.mean[self.best, -1])

    @property
    def interval(self) -> tuple[float, float] | None:
        """Student's 95% interval for `final`. It is None with one seed, or if a seed diverged."""
        margin = _margin(self.finals[self.best])
        return (self.final - margin, self.final + margin) if np.isfinite(margin) else None

    @property
    def rivals(self) -> np.ndarray:
        """The other rates that the seeds cannot tell from the best, by Student's paired test at 95%.

        Positive values are compared by their logarithms, so that one seed that blows up cannot hide a difference.
        """
        if self.final <= self.floor:
            return np.zeros(0)
        found = []
        for rate, finals in zip(self.rates, self.finals, strict=True):
            pair = np.maximum([finals, self.finals[self.best]], self.floor)
            with np.errstate(all="ignore"):
                other, best = np.log(pair) if (pair > 0).all() else pair
                is_near = (other - best).mean() <= _margin(other - best) < np.inf
            if is_near and rate != self.rates[self.best]:
                found.append(rate)
        return np.array(found)

    @property
    def edge(self) -> str | None:
        """Which end of the grid the best rate is at, "least" or "greatest". It is None too if no rate differs."""
        if (self.mean == self.mean[:1]).all() or not np.isfinite(self.final):
            return None
        return {self.rates.min(): "least", self.rates.max(): "greatest"}.get(self.rates[self.best])

    def work(self, rate: int) -> np.ndarray | None:
        """The gradients up to each checkpoint, at the rate in the place `rate`."""
        return None if self.evaluations is None else np.broadcast_to(self.evaluations, self.mean.shape)[rate]

    def reaching(self, level: float) -> tuple[float, float] | None:
        """The gradients at the checkpoint before the best rate's mean is first at most `level`, and at that one.

        It is None if the mean is never there, or if the gradients cannot be counted.
        """
        work = self.work(self.best)
        (reached,) = np.nonzero(self.mean[self.best] <= level)
        if work is None or not reached.size:
            return None
        first = reached[0]
        return float(work[first - 1]) if first else 0.0, float(work[first])

    def rises_again(self, level: float) -> bool:
        """Whether the best rate's mean is above `level` at a checkpoint after it was first at most that."""
        is_low = self.mean[self.best] <= level
        return bool(is_low.any() and not is_low[is_low.argmax() :].all())

    def rows(self) -> list[tuple]:
        rows = []
        for i, rate in enumerate(self.rates.tolist()):
            work = self.work(i)
            counts = np.full(len(self.steps), "") if work is None else work
            columns = [self.steps, counts, self.mean[i], self.low[i], self.high[i], self.diverged[i]]
            for values in zip(*(column.tolist() for column in columns), strict=True):
                rows.append((self.name, rate, *values))
        return rows


def _margin(values: np.ndarray) -> float:
    """Half the width of Student's interval for the mean of `values`."""
    if len(values) < 2:
        return np.nan
    quantile = special.stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2)
    with np.errstate(all="ignore"):
        return float(quantile * values.std(ddof=1) / len(values) ** 0.5)


class Race(NamedTuple):
    """What `race` found.

    Attributes:
        problem: What was minimised.
        seeds: The runs at each rate.
        laps: A `Lap` for each optimizer, in the order in which they were given.
        terms: The gradients of single terms in one pass over the data.
        passes: The budget, or None if every optimizer took the same steps.
        gap: The level for which the report gives the passes, or None.
        shows_smoothness: Whether a rate was given in units of 1/L or 1/Lmax.
        rates_over_lmax: The rates that were given in units of 1/Lmax.
    """

    problem: Problem
    seeds: int
    laps: list[Lap]
    terms: int = 1
    passes: float | None = None
    gap: float | None = None
    shows_smoothness: bool = False
    rates_over_lmax: tuple[float, ...] = ()

    def __repr__(self) -> str:
        length = f"{self.passes:g} passes" if self.passes else f"{self.laps[0].steps[-1]:,} steps"
        lines = [f"  {lap!r}" for lap in self.standings]
        return "\n".join([f"<Race on {self.problem.name}: {self.seeds:,} seeds, {length}, by {self.measure}>", *lines])

    @property
    def measure(self) -> str:
        """What the laps hold: the "gap", or the "loss" where f* is unknown."""
        return "loss" if self.problem.minimum is None else "gap"

    @property
    def standings(self) -> list[Lap]:
        """The laps, from the least final mean to the greatest."""
        return sorted(self.laps, key=lambda lap: lap.final)

    @property
    def content(self) -> list:
        """The rows of a CSV file, under their header."""
        measured = f"mean_{self.measure}", f"{self.measure}_05", f"{self.measure}_95"
        header = "optimizer", "learning_rate", "step", "gradient_evaluations", *measured, "diverged"
        return [header, *(row for lap in self.laps for row in lap.rows())]
