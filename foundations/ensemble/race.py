"""Races optimizers on one problem, over a grid of learning rates."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from foundations import measures
from foundations.ensemble import stepping
from foundations.ensemble.simulation import make_sampler, simulate
from foundations.errors import InputError
from foundations.figures import Curves, Series
from foundations.optim.by_name import Method
from foundations.problems import Problem

HEADER = ("optimizer", "learning_rate", "step", "gradient_evaluations", "mean_gap", "gap_05", "gap_95", "diverged")


class Lap(NamedTuple):
    """One optimizer's true gap f(x) − f*, summed up over seeds: arrays are [learning rates, checkpoints]."""

    name: str
    rates: np.ndarray
    steps: np.ndarray
    evaluations: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    diverged: np.ndarray  # how many seeds are not finite; they make the mean infinite

    @property
    def best(self) -> int:
        """The learning rate with the least mean gap at the end."""
        return int(self.mean[:, -1].argmin())

    def rows(self) -> list[tuple]:
        return [
            (self.name, rate, *values)
            for i, rate in enumerate(self.rates.tolist())
            for values in zip(
                *(a.tolist() for a in (self.steps, self.evaluations, *(b[i] for b in self[4:]))), strict=True
            )
        ]


def require_runnable(problem: Problem, methods: Sequence[Method], batch_size: int, sampling: str) -> None:
    """Refuses a method that cannot run, before any other has taken time."""
    make_sampler(problem, batch_size, sampling)
    if batch_size > 1 and any(method.name == "saga" for method in methods):
        raise InputError("saga takes one term at each step; set batch_size=1, or leave saga out of optimizers")
    for method in methods:
        stepping.state_shapes(method.make(1.0), problem.start)


def run_lap(problem: Problem, method: Method, rates: Sequence[float], **options: Any) -> Lap:
    """Every rate and seed, in one compiled run. Options go to `simulate`."""
    trace = simulate(problem, lambda rate: method.make(rate), sweep={"rate": rates}, measure=measures.gap, **options)
    gaps = np.where(np.isfinite(trace["gap"]), trace["gap"], np.inf)
    low, high = np.quantile(gaps, [0.05, 0.95], axis=1, method="nearest")
    with np.errstate(over="ignore"):
        mean = gaps.mean(axis=1)
    steps = trace.steps
    return Lap(
        method.name, np.array(rates), steps, method.evaluations(steps), mean, low, high, np.isinf(gaps).sum(axis=1)
    )


def pictures(laps: Sequence[Lap], problem: Problem) -> list[Curves]:
    start = problem.constants.initial_gap or 1.0
    floor = np.finfo(float).eps * max(abs(problem.minimum), 1e-16 * start)

    def shown(gaps: np.ndarray) -> np.ndarray:
        return np.where(gaps < 1e3 * start, np.maximum(gaps, floor), np.nan)

    def at_best_rate(title: str, x_label: str, axis: str) -> Curves:
        series = [
            Series(
                f"{lap.name}, {lap.rates[lap.best]:g}",
                getattr(lap, axis),
                shown(lap.mean[lap.best]),
                band=(shown(lap.low[lap.best]), shown(lap.high[lap.best])),
            )
            for lap in laps
        ]
        caption = "Each at its best learning rate. A band holds the middle 90% of the seeds."
        return Curves(title, x_label, "E f(x) − f*", series, log_x=axis == "steps", log_y=True, caption=caption)

    final = [Series(lap.name, lap.rates, shown(lap.mean[:, -1]), style="marked") for lap in laps]
    caption = "A point is left out where the gap has grown a thousandfold."
    return [
        at_best_rate("The gap against steps", "step", "steps"),
        at_best_rate("The gap against work", "gradients of single terms", "evaluations"),
        Curves(
            "Sensitivity to the learning rate",
            "learning rate",
            "final E f(x) − f*",
            final,
            log_x=True,
            log_y=True,
            caption=caption,
        ),
    ]


def standings(laps: Sequence[Lap]) -> list[list[str]]:
    table = [["optimizer", "best rate", "final gap", "middle 90% of seeds", "gradients", "remark"]]
    for lap in sorted(laps, key=lambda lap: lap.mean[lap.best, -1]):
        i, remarks = lap.best, []
        if len(lap.rates) > 1 and i in (0, len(lap.rates) - 1) and np.isfinite(lap.mean[i, -1]):
            remarks.append("at the edge of the grid")
        if (broken := lap.diverged[:, -1] > 0).any():
            remarks.append("diverges at " + ", ".join(f"{rate:g}" for rate in lap.rates[broken]))
        spread = f"{lap.low[i, -1]:.3g} to {lap.high[i, -1]:.3g}"
        table.append(
            [
                lap.name,
                f"{lap.rates[i]:g}",
                f"{lap.mean[i, -1]:.3g}",
                spread,
                f"{lap.evaluations[-1]:,}",
                "; ".join(remarks),
            ]
        )
    return table
