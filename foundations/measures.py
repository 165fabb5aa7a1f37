"""What a trace records. A measure is any function of (problem, snapshot); those here also describe themselves."""

import dataclasses
import operator
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, TypeAlias

import optax

from foundations import trees
from foundations.errors import InputError
from foundations.problems import Problem
from foundations.trees import Scalar, Tree

__all__ = [
    "Snapshot",
    "at_iterate",
    "average_gap",
    "gap",
    "objective",
    "squared_distance",
    "squared_gradient",
]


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
    quadratic: bool = False  # on a quadratic problem it is a quadratic function of the iterate and the average
    kind: str | None = None  # "gap", "squared_distance" or "squared_gradient", if it is one of those
    point: Callable[[Snapshot], Tree] = operator.attrgetter("params")  # at this point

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


def _at(point: Callable[[Snapshot], Tree], kind: str, label: str) -> Measure:
    """One of the three standard functions of a point."""
    function, needs = _KINDS[kind]
    return Measure(
        lambda problem, s: function(problem, point(s)), label, needs=needs, quadratic=True, kind=kind, point=point
    )


_KINDS: dict[str, tuple[Any, str | None]] = {
    "gap": (lambda problem, x: problem.objective(x) - problem.minimum, "minimum"),
    "squared_distance": (lambda problem, x: trees.squared_norm(trees.subtract(x, problem.minimizer)), "minimizer"),
    "squared_gradient": (lambda problem, x: trees.squared_norm(problem.gradient(x)), None),
}

gap = _at(lambda s: s.params, "gap", "f(x) − f*")
average_gap = _at(lambda s: s.average, "gap", "f(x̄) − f*")
squared_distance = _at(lambda s: s.params, "squared_distance", "‖x − x*‖²")
squared_gradient = _at(lambda s: s.params, "squared_gradient", "‖∇f(x)‖²")
objective = Measure(lambda problem, s: problem.objective(s.params), "f(x)", quadratic=True)


def at_iterate(measure: Measure) -> Measure:
    """The measure at the x_k of Nesterov's theorem, which `optim.nesterov` keeps in its state."""

    def moved(s: Snapshot) -> Snapshot:
        if (iterate := optax.tree_utils.tree_get(s.state, "iterate")) is None:
            raise InputError("at_iterate needs an optimizer whose state has an `iterate`, such as optim.nesterov")
        return s._replace(params=iterate)

    return dataclasses.replace(
        measure,
        function=lambda problem, s: measure(problem, moved(s)),
        point=lambda s: measure.point(moved(s)),
        quadratic=False,
    )
