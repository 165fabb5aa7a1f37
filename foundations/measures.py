"""What a trace records. A measure is any function of (problem, snapshot); those here also describe themselves."""

import dataclasses
import functools
import operator
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import optax

from foundations import running, trees
from foundations.errors import InputError, require_function
from foundations.problems import Problem
from foundations.trees import Scalar, Tree

__all__ = [
    "Snapshot",
    "at",
    "at_iterate",
    "average_gap",
    "gap",
    "least_squared_gradient",
    "objective",
    "running_mean",
    "running_min",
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
Weights: TypeAlias = Callable[[Scalar], Scalar] | None


@dataclass(frozen=True)
class Measure:
    """A quantity, with what the judge needs to know about it. Call it with a `problem` and a `snapshot`.

    Attributes:
        function: The function (problem, snapshot) ↦ the value.
        label: What reports call it.
        needs: "minimum" or "minimizer", if the problem must know that.
        quadratic: Whether, on a quadratic problem, it is a quadratic function of its `point` and the average.
        kind: "gap", "squared_distance" or "squared_gradient", if its values are those or their mean or least.
        point: The function from a snapshot to the point at which it is measured.
        is_running: Whether it is a mean or a minimum over the steps so far.
        mean_of: For a running mean, the quantity that is averaged and its weights.
        least_of: For a running minimum, the quantity that is compared, and whether the current step counts too.
    """

    function: Quantity
    label: str
    _: KW_ONLY
    needs: str | None = None
    quadratic: bool = False
    kind: str | None = None
    point: Callable[[Snapshot], Tree] = operator.attrgetter("params")
    is_running: bool = False
    mean_of: tuple[Quantity, Weights] | None = None
    least_of: tuple[Quantity, bool] | None = None

    def __call__(self, problem: Problem, snapshot: Snapshot) -> Any:
        return self.function(problem, snapshot)

    def __repr__(self) -> str:
        return f"Measure({self.label!r})"

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A measure of this module is copied and pickled by its name, so that it stays the same object."""
        names = (name for name in __all__ if globals()[name] is self)
        return next(names, None) or super().__reduce_ex__(protocol)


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
    at_point = functools.partial(_at_point, function, point)
    return Measure(at_point, label, needs=needs, quadratic=True, kind=kind, point=point)


def _at_point(function: Callable, point: Callable[[Snapshot], Tree], problem: Problem, s: Snapshot) -> Scalar:
    return function(problem, point(s))


def _gap(problem: Problem, x: Tree) -> Scalar:
    return problem.objective(x) - problem.minimum


def _squared_distance(problem: Problem, x: Tree) -> Scalar:
    return trees.squared_norm(trees.subtract(x, problem.minimizer))


def _squared_gradient(problem: Problem, x: Tree) -> Scalar:
    return trees.squared_norm(problem.gradient(x))


_KINDS: dict[str, tuple[Any, str | None]] = {
    "gap": (_gap, "minimum"),
    "squared_distance": (_squared_distance, "minimizer"),
    "squared_gradient": (_squared_gradient, None),
}
_params = operator.attrgetter("params")

gap = _at(_params, "gap", "f(x) − f*")
"""The measure f(x) − f* at the current parameters. It needs the problem's minimum."""

average_gap = _at(operator.attrgetter("average"), "gap", "f(x̄) − f*")
"""The measure f(x̄) − f* at the average of the iterates. It needs the problem's minimum."""

squared_distance = _at(_params, "squared_distance", "‖x − x*‖²")
"""The measure ‖x − x*‖² at the current parameters. It needs the problem's minimiser."""

squared_gradient = _at(_params, "squared_gradient", "‖∇f(x)‖²")
"""The measure ‖∇f(x)‖², with the full gradient at the current parameters."""

objective = Measure(functools.partial(_at_point, Problem.objective, _params), "f(x)", quadratic=True)
"""The measure f(x) at the current parameters."""


def at(point: Callable[[Snapshot], Tree], measure: Quantity) -> Measure:
    """Returns `measure` taken at point(snapshot), which it sees in place of the snapshot's `params`.

    Args:
        point: A function from a `Snapshot` to a point, such as `lambda s: s.average`.
        measure: Any function of (problem, snapshot).
    """
    require_function("point", point, "snapshot")
    inner = _described(measure)
    if measure is average_gap:
        raise InputError("average_gap is measured at the average, wherever the point is; use at(point, measures.gap)")
    name = getattr(point, "__name__", "<lambda>").replace("<lambda>", "the chosen point")
    return dataclasses.replace(_moved(point, inner), label=f"{inner.label} at {name}")


def at_iterate(measure: Measure) -> Measure:
    """Returns `measure` taken at the theorem's point, which `optim.nesterov` and the like keep as `state.iterate`."""
    return dataclasses.replace(_moved(_iterate, _described(measure)), quadratic=False)


def _iterate(s: Snapshot) -> Tree:
    kept = optax.tree_utils.tree_get(s.state, "iterate")
    if kept is None:
        raise InputError("at_iterate needs an optimizer whose state has an `iterate`, such as optim.nesterov")
    return kept


def running_mean(measure: Quantity, weights: Weights = None) -> Measure:
    """Returns the mean of `measure` over x_0 … x_{t−1}. Every step counts, whichever are checkpoints.

    At step 0 it is the value at x_0.

    Args:
        measure: Any function of (problem, snapshot). It is computed at every step.
        weights: A schedule of k = 0, 1, … that gives the weight of x_k. By default all are equal. Once a weight is
            negative or their sum overflows, the mean is NaN.
    """
    inner = _described(measure)
    if weights is not None:
        require_function("weights", weights, "k")
    mean = functools.partial(_mean, inner, weights)
    label = f"mean {inner.label} so far"
    return Measure(mean, label, needs=inner.needs, kind=inner.kind, is_running=True, mean_of=(inner, weights))


def _mean(inner: Measure, weights: Weights, problem: Problem, s: Snapshot) -> Tree:
    value = _as_floats(inner(problem, s))
    weight = jnp.asarray(1.0 if weights is None else weights(s.step), float)
    weight = jnp.where(weight < 0, jnp.nan, weight)
    term = jax.tree.map(lambda leaf: jnp.where(weight == 0, 0, weight * leaf), value)
    sums, total_weight = running.total((term, weight), jnp.add)
    total_weight = jnp.where(jnp.isinf(total_weight), jnp.nan, total_weight)
    return trees.select(total_weight == 0, value, jax.tree.map(lambda leaf: leaf / total_weight, sums))


def running_min(measure: Quantity) -> Measure:
    """Returns the least value of `measure` over x_0 … x_{t−1}. Every step counts, whichever are checkpoints.

    At step 0 it is the value at x_0. Each run has its own minimum, so a claim on the mean is about E min, which is
    at most min E. `measure` is any function of (problem, snapshot), and is computed at every step.
    """
    inner = _described(measure)
    least = functools.partial(_least, inner)
    label = f"least {inner.label} so far"
    return Measure(least, label, needs=inner.needs, kind=inner.kind, is_running=True, least_of=(inner, False))


def _least(inner: Measure, problem: Problem, s: Snapshot) -> Tree:
    def lower(so_far: jax.Array, value: jax.Array) -> jax.Array:
        return jnp.where(s.step == 0, value, jnp.minimum(so_far, value))

    value = _as_floats(inner(problem, s))
    return trees.select(s.step == 0, value, running.total(value, lower))


def _least_squared_gradient(problem: Problem, s: Snapshot) -> Scalar:
    return jnp.minimum(running_min(squared_gradient)(problem, s), squared_gradient(problem, s))


least_squared_gradient = Measure(
    _least_squared_gradient,
    "least ‖∇f(x)‖²",
    kind="squared_gradient",
    is_running=True,
    least_of=(squared_gradient, True),
)
"""The least ‖∇f(x)‖² over x_0 … x_t. Unlike in `running_min`, the current point counts."""


def _described(measure: Quantity) -> Measure:
    require_function("a measure", measure, "problem, snapshot")
    return measure if isinstance(measure, Measure) else Measure(measure, label(measure))


def _as_floats(value: Tree) -> Tree:
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, float), value)


def _moved(point: Callable[[Snapshot], Tree], measure: Measure) -> Measure:
    """The measure, with point(snapshot) as the parameters."""

    def inner_moved(running_over: tuple[Quantity, Any] | None) -> Any:
        return running_over and (_moved(point, _described(running_over[0])), running_over[1])

    return dataclasses.replace(
        measure,
        function=functools.partial(_measured_at, point, measure),
        point=functools.partial(_point_of, point, measure),
        mean_of=inner_moved(measure.mean_of),
        least_of=inner_moved(measure.least_of),
    )


def _measured_at(point: Callable[[Snapshot], Tree], measure: Measure, problem: Problem, s: Snapshot) -> Any:
    return measure(problem, _with_params(point(s), s))


def _point_of(point: Callable[[Snapshot], Tree], measure: Measure, s: Snapshot) -> Tree:
    return measure.point(_with_params(point(s), s))


def _with_params(x: Tree, s: Snapshot) -> Snapshot:
    wanted = jax.tree.map(jnp.shape, s.params)
    found = jax.tree.map(jnp.shape, x)
    if found != wanted:
        raise InputError(f"the point must have the shape of the parameters, {wanted}; it has {found}")
    return s._replace(params=x)
