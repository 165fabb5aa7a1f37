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
    """E quantity(x_t) ≤ bound(c, t) after t steps of method(c, steps), where c holds the problem's constants.

    Each constant that the claim reads must be known, and `strong_convexity` must then be positive.

    Attributes:
        batch_size: the terms drawn at each step; None is the full gradient.
        at: "every" step, or only the "last", for a method tuned to its horizon.
        over: the "mean" of the runs, or every "path".
        assumes: further hypotheses, from `foundations.hypotheses` or as functions of c that return a bool.
        sampling: as in `simulate`.
        weights: (c, steps) ↦ the schedule that weights the average of the iterates.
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
    """E[V(x⁺) | x] ≤ ρ·V(x) + c at every state x, where V is the quantity, ρ the contraction and c the offset.

    It implies E V(x_t) ≤ ρᵗ·V(x₀) + c·(1 + ρ + … + ρᵗ⁻¹), and can be checked where heavy tails hide that mean.
    `contraction` and `offset` are numbers, or functions of the problem's constants. The rest is as in `Claim`.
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
