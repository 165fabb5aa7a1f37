"""A claim: if the hypotheses hold, this method keeps this quantity under this bound."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

import optax

from foundations.claims.hypotheses import Hypothesis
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
        for name, choices in (("at", ("every", "last")), ("over", ("mean", "path"))):
            if getattr(self, name) not in choices:
                raise unknown(f"value of {name}:", getattr(self, name), choices)
        for name, arguments in (("method", "c, steps"), ("quantity", "problem, snapshot"), ("bound", "c, t")):
            if not callable(getattr(self, name)):
                raise InputError(f"{name} must be a function of ({arguments}), such as `lambda {arguments}: ...`")
