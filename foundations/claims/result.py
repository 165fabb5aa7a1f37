"""What a check returns."""

import enum
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple

import numpy as np

from foundations.claims.rates import Rate
from foundations.problems import Problem


class Verdict(enum.StrEnum):
    HOLDS = "holds"  # on this instance; nothing is proved
    REFUTED = "refuted"
    INCONCLUSIVE = "inconclusive"
    NOT_APPLICABLE = "not-applicable"


class Evidence(enum.StrEnum):
    EXACT = "exact"
    SAMPLED = "sampled"
    WORST_CASE = "worst-case"  # over a whole class of functions, to the solver's accuracy
    NONE = "none"  # nothing was run


class Condition(NamedTuple):
    """A hypothesis, written out with its values on one problem."""

    text: str
    met: bool


@dataclass(frozen=True)
class Comparison:
    """The numbers behind a verdict."""

    steps: np.ndarray | None  # None where the cases are not steps of a run
    measured: np.ndarray
    bound: np.ndarray
    labels: tuple[str, str]
    spread: tuple[np.ndarray, np.ndarray] | None = None  # the 5% and 95% quantiles over runs


@dataclass(frozen=True)
class Result:
    """A verdict, and what it covers.

    Attributes:
        judged: the numbers of the steps that the verdict covers. Those lost in rounding are left out.
        tolerance: the relative violation, value/bound − 1, that could have passed at those steps.
        vacuous: whether a method that never moves would meet the bound there too; None where that has no meaning.
    """

    verdict: Verdict
    evidence: Evidence
    reason: str
    _: KW_ONLY
    ratio: float | None = None  # the largest measured value over its bound
    final_ratio: float | None = None  # the same at the last step
    step: int | None = None  # where a refuted bound fails
    seed: int | None = None  # the run that breaks a bound on every path
    judged: np.ndarray = field(default_factory=lambda: np.zeros(0, int), repr=False, compare=False)
    tolerance: float | None = None
    vacuous: bool | None = None
    case: int | None = field(default=None, repr=False)  # the place in `comparison` where a refuted bound fails
    rate: Rate | None = None  # how fast the measured curve falls
    conditions: tuple[Condition, ...] = ()
    counterexample: Problem | None = field(default=None, repr=False)  # from a check over a class
    comparison: Comparison | None = field(default=None, repr=False)


def coverage(result: Result) -> str:
    """What a verdict covers, in words; empty if nothing was judged."""
    parts = [f"Judged at {spans(result.judged)}."] if result.judged.size else []
    if result.verdict is Verdict.HOLDS and result.tolerance is not None:
        parts.append(f"A relative violation of up to {result.tolerance:.2g} could have passed.")
    if result.verdict is Verdict.HOLDS and result.vacuous is not None:
        parts.append(f"A method that never moves would {'pass too' if result.vacuous else 'fail'}.")
    return " ".join(parts)


def stretches(steps: np.ndarray) -> list[list[int]]:
    """Rising step numbers, as the [first, last] of each unbroken stretch."""
    if not len(steps):
        return []
    breaks = np.flatnonzero(np.diff(steps) != 1)
    return np.column_stack([steps[np.append(0, breaks + 1)], steps[np.append(breaks, -1)]]).tolist()


def spans(steps: np.ndarray) -> str:
    """Rising step numbers in words, such as "steps 1 to 40"."""
    if len(steps) == 1:
        return f"step {steps[0]:,}"
    if len(steps) == steps[-1] - steps[0] + 1:
        return f"steps {steps[0]:,} to {steps[-1]:,}"
    return f"{len(steps):,} steps from {steps[0]:,} to {steps[-1]:,}"
