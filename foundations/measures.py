"""What a trace records. A measure is any function of (problem, snapshot); those here also describe themselves."""

import dataclasses
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, TypeAlias

import optax

from foundations import trees
from foundations.errors import InputError
from foundations.problems import Problem
from foundations.trees import Scalar, Tree


class Snapshot(NamedTuple):
    """A run after `step` updates."""

    params: Tree
    average: Tree  # of x_0 … x_{step−1}, the points where gradients were taken
    state: Any  # the optimizer's
    step: Scalar


Quantity: TypeAlias = Callable[[Problem, Snapshot], Any]


@dataclass(frozen=True)
class Measure:
    """A quantity, with what the judge needs to know about it."""

    function: Quantity
    label: str
    _: KW_ONLY
    needs: str | None = None  # "minimum" or "minimizer"
    growth: Callable[[Scalar], Scalar] | None = None  # near x* it is at most growth(L)·‖x − x*‖²
    quadratic: bool = False  # on a quadratic problem it is a quadratic function of the iterate and the average

    def __call__(self, problem: Problem, snapshot: Snapshot) -> Any:
        return self.function(problem, snapshot)


def missing(quantity: Quantity, problem: Problem) -> str | None:
    """Why the quantity cannot be measured on this problem, or None if it can."""
    needs = getattr(quantity, "needs", None)
    if needs and getattr(problem, needs) is None:
        return f"{label(quantity)} needs the {needs}, but {problem.note or 'it is unknown'}"
    return None


def require(quantity: Quantity, problem: Problem) -> None:
    if reason := missing(quantity, problem):
        raise InputError(reason)


def label(quantity: Quantity) -> str:
    name = getattr(quantity, "label", None) or getattr(quantity, "__name__", "<lambda>")
    return "the quantity" if name == "<lambda>" else name


def at_iterate(measure: Measure) -> Measure:
    """The measure at the x_k of Nesterov's theorem, which `optim.nesterov` keeps in its state."""

    def function(problem: Problem, s: Snapshot) -> Any:
        if (iterate := optax.tree_utils.tree_get(s.state, "iterate")) is None:
            raise InputError("at_iterate needs an optimizer whose state has an `iterate`, such as optim.nesterov")
        return measure(problem, s._replace(params=iterate))

    return dataclasses.replace(measure, function=function, quadratic=False)


gap = Measure(
    lambda problem, s: problem.objective(s.params) - problem.minimum,
    "f(x) − f*",
    needs="minimum",
    growth=lambda smoothness: smoothness / 2,
    quadratic=True,
)
average_gap = Measure(
    lambda problem, s: problem.objective(s.average) - problem.minimum,
    "f(x̄) − f*",
    needs="minimum",
    growth=lambda smoothness: smoothness / 2,
    quadratic=True,
)
squared_distance = Measure(
    lambda problem, s: trees.squared_norm(trees.subtract(s.params, problem.minimizer)),
    "‖x − x*‖²",
    needs="minimizer",
    growth=lambda smoothness: 1.0,
    quadratic=True,
)
squared_gradient = Measure(
    lambda problem, s: trees.squared_norm(problem.gradient(s.params)),
    "‖∇f(x)‖²",
    growth=lambda smoothness: smoothness**2,
    quadratic=True,
)
objective = Measure(lambda problem, s: problem.objective(s.params), "f(x)", quadratic=True)
