"""What a check returns."""

import dataclasses
import enum
import textwrap
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from foundations.claims.rates import Rate
from foundations.problems import Problem
from foundations.worst_case.proofs import Proof


class Verdict(enum.StrEnum):
    """What a check concludes about a claim.

    Attributes:
        HOLDS: The claim holds on this instance, at the steps judged. It is proved only if the evidence says so.
        REFUTED: The evidence shows a violation that neither rounding nor chance explains.
        INCONCLUSIVE: The evidence decides neither way.
        NOT_APPLICABLE: The claim does not apply, as when a hypothesis fails or a constant is unknown.
    """

    HOLDS = "holds"
    REFUTED = "refuted"
    INCONCLUSIVE = "inconclusive"
    NOT_APPLICABLE = "not-applicable"


class Evidence(enum.StrEnum):
    """What a verdict rests on.

    Attributes:
        EXACT: The values were computed with no sampling error.
        SAMPLED: The values come from random runs or draws.
        WORST_CASE: The values are the worst over a whole class of functions, to the solver's accuracy.
        NONE: Nothing was run.
        PROVED: The bound was proved for a whole class, in exact arithmetic, for the method's table of coefficients.
    """

    EXACT = "exact"
    SAMPLED = "sampled"
    WORST_CASE = "worst-case"
    NONE = "none"
    PROVED = "proved"


class Condition(NamedTuple):
    """A hypothesis on one problem: its `text`, written out with its values, and whether it is `met`."""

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
    sign: int = 1  # −1 where the bound is a lower one

    def __repr__(self) -> str:
        return f"Comparison({self.labels[0]!r} against {self.labels[1]!r}, cases={len(self.bound)})"

    def as_upper(self) -> "Comparison":
        """The same comparison with an upper bound: v ≥ b becomes −v ≤ −b."""
        return dataclasses.replace(self, measured=self.sign * self.measured, bound=self.sign * self.bound, sign=1)


@dataclass(frozen=True)
class Result:
    """A verdict, and what it covers. A field is None where it has no meaning.

    Attributes:
        verdict: The `Verdict`.
        evidence: What it rests on: "exact", "sampled", "worst-case", "proved" or "none".
        reason: Why the verdict was given, in words.
        ratio: The largest ratio of a measured value to its bound, or of a lower bound to its value.
        final_ratio: That ratio at the last step that was judged.
        step: The step at which a refuted bound fails.
        seed: The run that breaks a bound that was claimed for every path, or with a probability.
        judged: The numbers of the steps that the verdict covers. Those lost in rounding are left out.
        tolerance: The relative violation, value/bound − 1, that could have passed at those steps. For a sampled
            probability, it also bounds the relative excess in the chance of failing.
        vacuous: Whether a method that never moves would meet the bound there too.
        case: The place in `comparison` where a refuted bound fails.
        rate: How fast the measured curve falls.
        conditions: The hypotheses and the constants that the claim read, each with its `text` and whether it is `met`.
        counterexample: The problem that refutes the claim, from a check over a class.
        comparison: The measured values and the bounds behind the verdict.
        proofs: The exact proof for each step, from a check over a class with prove=True.
    """

    verdict: Verdict
    evidence: Evidence
    reason: str
    _: KW_ONLY
    ratio: float | None = None
    final_ratio: float | None = None
    step: int | None = None
    seed: int | None = None
    judged: np.ndarray = field(default_factory=lambda: np.zeros(0, int), repr=False, compare=False)
    tolerance: float | None = None
    vacuous: bool | None = None
    case: int | None = field(default=None, repr=False)
    rate: Rate | None = None
    conditions: tuple[Condition, ...] = ()
    counterexample: Problem | None = field(default=None, repr=False)
    comparison: Comparison | None = field(default=None, repr=False)
    proofs: dict[int, Proof] = field(default_factory=dict, repr=False, compare=False)

    def __repr__(self) -> str:
        parts = [str(self.verdict), f"evidence={self.evidence}"]
        if self.ratio is not None:
            parts.append(f"ratio={self.ratio:.4g}")
        parts += [f"{name}={value}" for name, value in (("step", self.step), ("seed", self.seed)) if value is not None]
        if self.vacuous and self.verdict is Verdict.HOLDS:
            parts.append("vacuous")
        parts.append(f"reason={textwrap.shorten(self.reason, 200, placeholder='…')!r}")
        return f"Result({', '.join(parts)})"

    def plot(self, ax: Any = None) -> Any:
        """Draws the measured values, their spread over the runs and the bound, and returns the matplotlib axes.

        A one-step claim shows each tested state against its bound. A result with no values shows its reason.

        Args:
            ax: The axes to draw on. By default they are those of a new figure.
        """
        from foundations.claims.plotting import plot

        return plot(self, ax)


def coverage(result: Result) -> str:
    """What a verdict covers, in words; empty if nothing was judged."""
    parts = []
    if result.judged.size:
        parts.append(f"Judged at {spans(result.judged)}.")
    if result.verdict is Verdict.HOLDS and result.tolerance is not None and result.evidence is not Evidence.PROVED:
        parts.append(f"A relative violation of up to {result.tolerance:.2g} could have passed.")
    if result.verdict is Verdict.HOLDS and result.vacuous is not None:
        parts.append(f"A method that never moves would {'pass too' if result.vacuous else 'fail'}.")
    return " ".join(parts)


def stretches(steps: np.ndarray) -> list[list[int]]:
    """Rising step numbers, as the [first, last] of each unbroken stretch."""
    if not len(steps):
        return []
    breaks = np.flatnonzero(np.diff(steps) != 1)
    firsts = steps[np.append(0, breaks + 1)]
    lasts = steps[np.append(breaks, -1)]
    return np.column_stack([firsts, lasts]).tolist()


def spans(steps: np.ndarray) -> str:
    """Rising step numbers in words, such as "steps 1 to 40"."""
    if len(steps) == 1:
        return f"step {steps[0]:,}"
    if len(steps) == steps[-1] - steps[0] + 1:
        return f"steps {steps[0]:,} to {steps[-1]:,}"
    return f"{len(steps):,} steps from {steps[0]:,} to {steps[-1]:,}"
