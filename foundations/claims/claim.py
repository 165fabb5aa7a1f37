"""A claim: if the hypotheses hold, this method keeps this quantity under this bound."""

import dataclasses
import numbers
import reprlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

import numpy as np
import optax

from foundations.claims.classes import CLASSES
from foundations.claims.hypotheses import Hypothesis, require_hypotheses
from foundations.ensemble.sampling import SCHEMES
from foundations.errors import InputError, require_count, require_function, unknown
from foundations.measures import Quantity, label
from foundations.problems import Constants

Steps: TypeAlias = Any  # step numbers, as a float array
Curve: TypeAlias = Any  # one value for each of them

NEEDS_A_PATH = "the quantity of a StepClaim is a function of one state, and a running measure is not; use a Claim"


@dataclass(frozen=True)
class Claim:
    """The claim that E quantity(x_t) ≤ bound(c, t) after t steps of method(c, steps).

    Here c holds the problem's `Constants`. Each constant that the claim reads must be known, and `strong_convexity`
    and `term_convexity` must then be positive.

    Attributes:
        name: What reports call the claim.
        method: The function (c, steps) ↦ an optax optimizer.
        quantity: A function (problem, snapshot) ↦ one number, such as `measures.gap`.
        bound: The function (c, t) ↦ the bound at each step number in the float array t.
        batch_size: The number of terms drawn at each step. None is the full gradient.
        at: The bound is claimed at "every" step, at a list of steps, or only at the "last", for a method tuned to its
            horizon.
        over: The bound is claimed for the "mean" of the runs, or for every "path".
        assumes: Further hypotheses, from `foundations.hypotheses` or as functions of c that return a bool.
        sampling: How terms are drawn, as in `simulate`.
        weights: The function (c, steps) ↦ the schedule that weights the average of the iterates.
        statement: The claim in words or symbols, for reports.
        source: Where the claim comes from, for reports.
        probability: If given, the quantity itself meets the bound with at least this probability, at each step. With
            over="path", it meets the bound at all steps together with this probability.
        side: The quantity is "at_most" the bound, or "at_least".
        from_step: The first step at which the bound is claimed.
        functions: The class that the claim is about: "quadratic", "smooth-convex", "composite", "lipschitz" or
            "nonconvex". On a problem that is not known to be in it, the claim is not applicable.
    """

    name: str
    method: Callable[[Constants, int], optax.GradientTransformation]
    quantity: Quantity
    bound: Callable[[Constants, Steps], Curve]
    _: KW_ONLY
    batch_size: int | None = 1
    at: str | Sequence[int] = "every"
    over: str = "mean"
    assumes: Sequence[Hypothesis] = ()
    sampling: str = "replacement"
    weights: Callable[[Constants, int], Callable[[Any], Any]] | None = None
    statement: str = ""
    source: str = ""
    probability: float | None = None
    side: str = "at_most"
    from_step: int = 1
    functions: str | None = None

    def __post_init__(self) -> None:
        _require_shared_fields(self)
        require_function("bound", self.bound, "c, t")
        if self.weights is not None:
            require_function("weights", self.weights, "c, steps")
        _require_choices(self, over=("mean", "path"), sampling=SCHEMES)
        _require_choices(self, side=("at_most", "at_least"), functions=(None, *CLASSES))
        _require_probability(self.probability)
        require_count("from_step", self.from_step)
        if isinstance(self.at, str):
            _require_choices(self, at=("every", "last"))
        else:
            object.__setattr__(self, "at", _listed_steps(self.at))
        if self.from_step > 1 and self.at != "every":
            raise InputError('from_step goes only with at="every", since any other `at` names its steps; leave one out')

    def __repr__(self) -> str:
        return _summary(self)


@dataclass(frozen=True)
class StepClaim:
    """The claim that E[V(x⁺) | x] ≤ ρ·V(x) + c at every state x, where x⁺ is the state one step later.

    It implies E V(x_t) ≤ ρᵗ·V(x₀) + c·(1 + ρ + … + ρᵗ⁻¹), and can be checked where heavy tails hide that mean.

    Attributes:
        name: What reports call the claim.
        method: The function (constants, steps) ↦ an optax optimizer.
        quantity: V, a function (problem, snapshot) ↦ one number.
        contraction: ρ, as a number or a function of the problem's constants.
        offset: c, as a number or a function of the problem's constants.
        batch_size: The number of terms drawn at each step. None is the full gradient.
        assumes: Further hypotheses, as in `Claim`.
        sampling: "replacement" or "without_replacement", under which a step does not depend on past draws.
        statement: The claim in words or symbols, for reports.
        source: Where the claim comes from, for reports.
    """

    name: str
    method: Callable[[Constants, int], optax.GradientTransformation]
    quantity: Quantity
    contraction: float | Callable[[Constants], float]
    offset: float | Callable[[Constants], float] = 0.0
    _: KW_ONLY
    batch_size: int | None = 1
    assumes: Sequence[Hypothesis] = ()
    sampling: str = "replacement"
    statement: str = ""
    source: str = ""

    def __post_init__(self) -> None:
        _require_shared_fields(self)
        for name in ("contraction", "offset"):
            factor = getattr(self, name)
            if callable(factor) or factor is None:
                require_function(f"{name}, if it is not a number,", factor, "c")
        if getattr(self.quantity, "is_running", False):
            raise InputError(NEEDS_A_PATH)
        _require_choices(self, sampling=("replacement", "without_replacement"))  # a step must not depend on past draws

    def __repr__(self) -> str:
        return _summary(self)


def _summary(claim: Claim | StepClaim) -> str:
    """The claim's name and quantity, and those of its plain settings that are not the defaults."""
    parts = [repr(claim.name), f"quantity={label(claim.quantity)!r}"]
    for field in dataclasses.fields(claim):
        value = getattr(claim, field.name)
        is_plain = isinstance(value, str | numbers.Real | None) or field.name == "at"
        if is_plain and value != field.default and field.name not in ("name", "statement", "source"):
            parts.append(f"{field.name}={reprlib.repr(value)}")
    return f"{type(claim).__name__}({', '.join(parts)})"


def claimed_steps(claim: Claim, steps: int) -> Sequence[int]:
    """The steps of a run of that length about which the claim says something."""
    if claim.at == "last":
        return [steps]
    first = claim.from_step if isinstance(claim.at, str) else claim.at[0]
    if first > steps:
        raise InputError(f"the claim begins at step {first:,}, and the run has {steps:,} steps; ask for more steps")
    return range(first, steps + 1) if isinstance(claim.at, str) else [t for t in claim.at if t <= steps]


def _require_shared_fields(claim: Claim | StepClaim) -> None:
    require_function("method", claim.method, "c, steps")
    require_function("quantity", claim.quantity, "problem, snapshot")
    if claim.batch_size is not None:
        require_count("batch_size", claim.batch_size)
    if isinstance(claim.assumes, Iterator):  # the first check would use it up
        object.__setattr__(claim, "assumes", tuple(claim.assumes))
    require_hypotheses(claim.assumes)


def _require_choices(claim: Claim | StepClaim, **fields: tuple[str | None, ...]) -> None:
    for name, choices in fields.items():
        if getattr(claim, name) not in choices:
            raise unknown(f"value of {name}:", getattr(claim, name), filter(None, choices))


def _require_probability(probability: Any) -> None:
    if probability is None:
        return
    if not (isinstance(probability, numbers.Real) and 0 < float(probability) < 1):
        raise InputError(
            f"probability must lie strictly between 0 and 1, such as 0.95, not {probability!r}; "
            'for a bound on every run, leave it out and write over="path"'
        )


def _listed_steps(at: Any) -> tuple[int, ...]:
    steps = np.asarray(at)
    if steps.ndim != 1 or not steps.size or steps.dtype.kind not in "iu" or steps.min() < 1:
        raise InputError(
            f'at must be "every", "last", or a list of whole steps from 1 up, such as [1, 3, 7]; got {at!r}'
        )
    return tuple(np.unique(steps).tolist())
