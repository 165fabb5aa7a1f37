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
    """A run after some updates, as a measure sees it.

    Attributes:
        params: The current parameters.
        average: The average of x_0 … x_{step−1}, the points where gradients were taken.
        state: The optimizer's state.
        step: The number of updates so far.
    """

    params: Tree
    average: Tree
    state: Any
    step: Scalar


Quantity: TypeAlias = Callable[[Problem, Snapshot], Any]


@dataclass(frozen=True)
class Measure:
    """A quantity, with what the judge needs to know about it. Call it with a `problem` and a `snapshot`.

    Attributes:
        function: The function (problem, snapshot) ↦ the value.
        label: What reports call it.
        needs: "minimum" or "minimizer", if the problem must know that.
        quadratic: Whether, on a quadratic problem, it is a quadratic function of the iterate and the average.
        kind: "gap", "squared_distance" or "squared_gradient", if it is one of those.
        point: The function from a snapshot to the point at which that kind is measured.
    """

    function: Quantity
    label: str
    _: KW_ONLY
    needs: str | None = None
    quadratic: bool = False
    kind: str | None = None
    point: Callable[[Snapshot], Tree] = operator.attrgetter("params")

    def __call__(self, problem: Problem, snapshot: Snapshot) -> Any:
        return self.function(problem, snapshot)


def missing(quantity: Quantity, problem: Problem) -> str | None:
    """Why the quantity cannot be measured on this problem, or None if it can."""
    needs = getattr(quantity, "needs", None)
    if needs and getattr(problem, needs) is None:
        return f"{label(quantity)} needs the {needs}, but {problem.note or 'it is unknown'}"
    return None


def require(quantity: Quantity, problem: Problem) -> None:
    reason = missing(quantity, problem)
    if reason:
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
"""The measure f(x) − f* at the current parameters. It needs the problem's minimum."""

average_gap = _at(lambda s: s.average, "gap", "f(x̄) − f*")
"""The measure f(x̄) − f* at the average of the iterates. It needs the problem's minimum."""

squared_distance = _at(lambda s: s.params, "squared_distance", "‖x − x*‖²")
"""The measure ‖x − x*‖² at the current parameters. It needs the problem's minimiser."""

squared_gradient = _at(lambda s: s.params, "squared_gradient", "‖∇f(x)‖²")
"""The measure ‖∇f(x)‖², with the full gradient at the current parameters."""

objective = Measure(lambda problem, s: problem.objective(s.params), "f(x)", quadratic=True)
"""The measure f(x) at the current parameters."""


def at_iterate(measure: Measure) -> Measure:
    """Returns `measure` taken at the x_k of Nesterov's theorem, which `optim.nesterov` keeps in its state."""

    def moved(s: Snapshot) -> Snapshot:
        iterate = optax.tree_utils.tree_get(s.state, "iterate")
        if iterate is None:
            raise InputError("at_iterate needs an optimizer whose state has an `iterate`, such as optim.nesterov")
        return s._replace(params=iterate)

    return dataclasses.replace(
        measure,
        function=lambda problem, s: measure(problem, moved(s)),
        point=lambda s: measure.point(moved(s)),
        quadratic=False,
    )
