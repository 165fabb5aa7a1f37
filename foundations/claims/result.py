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
    verdict: Verdict
    evidence: Evidence
    reason: str
    _: KW_ONLY
    ratio: float | None = None  # the largest measured value over its bound
    final_ratio: float | None = None  # the same at the last step
    step: int | None = None  # where a refuted bound fails
    seed: int | None = None  # the run that breaks a bound on every path
    rate: Rate | None = None  # how fast the measured curve falls
    conditions: tuple[Condition, ...] = ()
    counterexample: Problem | None = field(default=None, repr=False)  # from a check over a class
    comparison: Comparison | None = field(default=None, repr=False)
