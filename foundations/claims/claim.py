"""A claim: if the hypotheses hold, this method keeps this quantity under this bound."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

import optax

from foundations.claims.hypotheses import Hypothesis
from foundations.ensemble.sampling import SCHEMES
from foundations.errors import InputError, unknown
from foundations.measures import Quantity
from foundations.problems import Constants

Steps: TypeAlias = Any  # step numbers, as a float array
Curve: TypeAlias = Any  # one value for each of them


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
        at: The bound is claimed at "every" step, or only at the "last", for a method tuned to its horizon.
        over: The bound is claimed for the "mean" of the runs, or for every "path".
        assumes: Further hypotheses, from `foundations.hypotheses` or as functions of c that return a bool.
        sampling: How terms are drawn, as in `simulate`.
        weights: The function (c, steps) ↦ the schedule that weights the average of the iterates.
        statement: The claim in words or symbols, for reports.
        source: Where the claim comes from, for reports.
    """

    name: str
    method: Callable[[Constants, int], optax.GradientTransformation]
    quantity: Quantity
    bound: Callable[[Constants, Steps], Curve]
    _: KW_ONLY
    batch_size: int | None = 1
    at: str = "every"
    over: str = "mean"
    assumes: Sequence[Hypothesis] = ()
    sampling: str = "replacement"
    weights: Callable[[Constants, int], Callable[[Any], Any]] | None = None
    statement: str = ""
    source: str = ""

    def __post_init__(self) -> None:
        _require_functions(self, method="c, steps", quantity="problem, snapshot", bound="c, t")
        _require_choices(self, at=("every", "last"), over=("mean", "path"), sampling=SCHEMES)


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
        _require_functions(self, method="c, steps", quantity="problem, snapshot")
        _require_choices(self, sampling=("replacement", "without_replacement"))  # a step must not depend on past draws


def _require_choices(claim: Claim | StepClaim, **fields: tuple[str, ...]) -> None:
    for name, choices in fields.items():
        if getattr(claim, name) not in choices:
            raise unknown(f"value of {name}:", getattr(claim, name), choices)


def _require_functions(claim: Claim | StepClaim, **fields: str) -> None:
    for name, arguments in fields.items():
        function = getattr(claim, name)
        try:
            inspect.signature(function).bind(*arguments.split(","))
        except TypeError:
            raise InputError(f"{name} must be a function of ({arguments}), such as `lambda {arguments}: ...`") from None
