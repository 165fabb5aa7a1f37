"""How much of a measured value may be rounding. That part never counts against a bound.

A value is uncertain for two reasons. Subtracting f* leaves an absolute error. And the point itself is known only to
a distance δ, which moves the *root* of a squared quantity by a fixed amount. Taking δ² off the square is not enough:
the cross term 2δ‖x − x*‖ would refute an exactly tight linear rate whenever x* is not 0.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from foundations import trees
from foundations.devices import epsilon, float_type
from foundations.ensemble import stepping
from foundations.errors import InputError
from foundations.measures import Quantity, Snapshot
from foundations.problems import Problem

ROUNDINGS = 1e3  # a computed number is trusted to this many roundings of its largest part
NUDGES = 3
MAX_MISS = 1e-4  # the most that is ever forgiven a step, relative to where it came from


class Resolution(NamedTuple):
    value: Any = 0.0  # taken off the value
    root: Any = 0.0  # then taken off its square root

    def resolve(self, values: np.ndarray, signed: bool = False) -> np.ndarray:
        """The least that each value can truly be. Unless `signed`, what is within rounding of 0 becomes 0."""
        with np.errstate(all="ignore"):
            root = np.sqrt(np.maximum(values - self.value, 0))
            least = np.maximum(root - self.root, 0) ** 2
        return np.where(values < (self.value if signed else -self.value), values - self.value, least)

    def most(self, values: np.ndarray) -> np.ndarray:
        """The most that each value can truly be."""
        return np.where(values < -self.value, values, (np.sqrt(np.maximum(values, 0)) + self.root) ** 2) + self.value

    @property
    def floor(self) -> Any:
        return self.value + self.root**2


def relative_slack() -> float:
    return 1e-10 if float_type() is np.float64 else 1e-4


class Errors(NamedTuple):
    """How well a problem's points and minimum are known."""

    relative: float  # in each coordinate of an iterate
    point: float  # δ
    minimum: float
    cancellation: float  # the most that a step can miss its target by, relative to where it came from


def errors_of(problem: Problem, steps: int, float32: bool = False) -> Errors:
    """`float32` says that the optimizer uses some."""
    c, unit = problem.constants, max(ROUNDINGS, steps) * epsilon()  # each step rounds the iterate once
    size = float(np.linalg.norm(trees.flatten(problem.start if problem.minimizer is None else problem.minimizer)))
    if problem.minimizer is None:
        size = max(size, 1.0)
    elif c.variance_at_minimum and c.smoothness:  # ∇f(x*) = 0 is a sum of terms that are not
        size += c.variance_at_minimum**0.5 / c.smoothness
    in_minimum = ROUNDINGS * epsilon() * abs(problem.minimum or 0.0) + problem.value_error
    condition = c.smoothness / c.strong_convexity if c.smoothness and c.strong_convexity else 1.0
    most = 0.1 if float_type() is np.float64 else MAX_MISS
    return Errors(
        unit,
        unit * size + problem.uncertainty,
        in_minimum + problem.residual * problem.uncertainty,
        max(min(max(ROUNDINGS, 10 * condition) * epsilon(), most), MAX_MISS * float32),
    )


def has_formula(quantity: Quantity, problem: Problem) -> bool:
    """Whether it is a standard measure on a smooth problem."""
    return getattr(quantity, "growth", None) is not None and problem.constants.smoothness is not None


def resolution(quantity: Any, problem: Problem, errors: Errors, measured: Any = 0.0) -> Resolution:
    """`measured` holds the errors that `with_error` recorded."""
    underflow = float(np.finfo(float_type()).tiny) / epsilon()
    if not has_formula(quantity, problem):
        return Resolution(measured + underflow)
    root = quantity.growth(problem.constants.smoothness) ** 0.5 * errors.point
    return Resolution((quantity.needs == "minimum") * errors.minimum + underflow + measured, root)


def with_error(quantity: Quantity, problem: Problem, errors: Errors) -> Quantity:
    """A measure of (the quantity, its error). Without a formula, the error is how far the quantity moves, at this very
    iterate, when the iterate, the optimizer's state and f* move by theirs."""
    if has_formula(quantity, problem):
        return _Standard(quantity, 0.0 if problem.constants.strong_convexity else errors.relative)
    directions = np.random.default_rng(0).normal(size=(NUDGES, problem.dimension))
    directions *= errors.point / np.linalg.norm(directions, axis=1, keepdims=True)

    def measure(problem: Problem, s: Snapshot) -> Any:
        value = _one_number(quantity(problem, s))

        def nudged(direction: Any, sign: Any) -> Any:
            move = trees.unflatten(direction, s.params)
            state = jax.tree.map(lambda a: a * (1 + sign * errors.relative) if _is_float(a) else a, s.state)
            return quantity(problem, Snapshot(trees.add(s.params, move), trees.add(s.average, move), state, s.step))

        def snapped(x: Any) -> Any:
            near = trees.squared_norm(trees.subtract(x, problem.minimizer)) <= errors.point**2
            return jax.tree.map(lambda a, b: jnp.where(near, b, a), x, problem.minimizer)

        # Half a nudge against a whole one: a count of zeros jumps at both, and that jump is not rounding.
        signs = (-1.0) ** np.arange(NUDGES)
        moved = jax.vmap(nudged)(np.vstack([directions, directions / 2]), np.append(signs, signs / 2)).astype(float)
        error = 2 * jnp.abs(moved[:NUDGES] - moved[NUDGES:]).max()
        if problem.minimizer is not None:  # a point within δ of x* may be x*, where a logarithm has no floor
            at_minimizer = quantity(problem, s._replace(params=snapped(s.params), average=snapped(s.average)))
            error = jnp.fmax(error, jnp.minimum(value - at_minimizer, 1e30))
        if problem.minimum is not None:
            error += jnp.abs(quantity(problem.replace(minimum=problem.minimum - errors.minimum), s) - value)
        return value, jnp.nan_to_num(error, posinf=0)

    return measure


@dataclass(frozen=True)
class _Standard:
    """Equal for equal quantities, so that their runs share a program.

    Without strong convexity a run may settle far from x*, and is rounded at the size that it has there.
    """

    quantity: Any
    relative: float  # the error of a coordinate; 0 where x* is the only place to settle

    def __call__(self, problem: Problem, s: Snapshot) -> Any:
        value = _one_number(self.quantity(problem, s))
        if not self.relative:
            return value, 0.0
        x, growth = self.quantity.point(s), self.quantity.growth(problem.constants.smoothness)
        reach = 1e12 * jnp.maximum(trees.squared_norm(problem.start), 1)  # past this it has diverged, and not settled
        root = self.relative * jnp.sqrt(growth * jnp.minimum(trees.squared_norm(x), reach))
        error = root * (2 * jnp.sqrt(jnp.abs(value)) + root)
        if problem.minimizer is not None:  # terms of this size cancel
            away = jnp.minimum(
                trees.squared_norm(trees.subtract(x, problem.minimizer)), 100 * problem.constants.radius**2
            )
            error += (10 + problem.dimension) * epsilon() * growth * away
        return value, jax.lax.stop_gradient(jnp.nan_to_num(error, posinf=0))


def _one_number(value: Any) -> jax.Array:
    if isinstance(value, dict | list | tuple) or value is None or jnp.ndim(value):
        raise InputError("the quantity of a claim must be one number")
    return jnp.asarray(value, float)


def _is_float(leaf: Any) -> bool:
    return jnp.issubdtype(jnp.result_type(leaf), jnp.floating) if not stepping.is_key(leaf) else False


def after_step(base: Resolution, previous: np.ndarray, values: np.ndarray, errors: Errors) -> tuple[Resolution, ...]:
    """A step misses its target by the rounding of the point it came from. Gives what is forgiven, and what is in doubt.

    A Newton step multiplies that by the condition number, and a gradient step does not. So the larger amount is
    forgiven only where the step lands on x*: elsewhere it could hide a false rate.
    """
    size = np.sqrt(np.abs(np.nan_to_num(previous, posinf=0, neginf=0)))
    usual, landing, doubted = (
        base._replace(root=base.root + min(errors.cancellation, most) * size)
        for most in (ROUNDINGS * epsilon(), MAX_MISS, np.inf)
    )
    return base._replace(root=np.where(landing.resolve(values) == 0, landing.root, usual.root)), doubted
