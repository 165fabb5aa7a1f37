"""How much of a measured value may be rounding. That part never counts against a bound.

A value is uncertain for two reasons. Subtracting f* leaves an absolute error. And the point itself is known only to
a distance δ, which moves the *root* of a squared quantity by a fixed amount. Taking δ² off the square is not enough:
the cross term 2δ‖x − x*‖ would refute an exactly tight linear rate whenever x* is not 0.
"""

from typing import Any, NamedTuple

import jax
import numpy as np

from foundations import trees
from foundations.devices import epsilon, float_type, precise
from foundations.ensemble import stepping
from foundations.measures import Quantity, Snapshot
from foundations.problems import Problem

ROUNDINGS = 1e3  # a computed number is trusted to this many roundings of its largest part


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
        return np.where(values < 0, values, (np.sqrt(np.abs(values)) + self.root) ** 2) + self.value

    @property
    def floor(self) -> Any:
        return self.value + self.root**2


def relative_slack() -> float:
    return 1e-10 if float_type() is np.float64 else 1e-4


def resolution(quantity: Quantity, problem: Problem, optimizer: Any, steps: int) -> Resolution:
    c, unit = problem.constants, max(ROUNDINGS, steps) * epsilon()  # each step rounds the iterate once
    center = problem.start if problem.minimizer is None else problem.minimizer
    size = float(np.linalg.norm(trees.flatten(center)))
    if problem.minimizer is None:
        size = max(size, 1.0)
    elif c.variance_at_minimum and c.smoothness:  # ∇f(x*) = 0 is a sum of terms that are not
        size += c.variance_at_minimum**0.5 / c.smoothness
    distance = unit * size + problem.uncertainty
    in_minimum = ROUNDINGS * epsilon() * abs(problem.minimum or 0.0) + problem.residual * problem.uncertainty
    underflow = float(np.finfo(float_type()).tiny) / epsilon()

    growth = getattr(quantity, "growth", None)
    if growth and c.smoothness is not None:
        subtracts_minimum = getattr(quantity, "needs", None) == "minimum"
        return Resolution(subtracts_minimum * in_minimum + underflow, growth(c.smoothness) ** 0.5 * distance)

    # Otherwise see how far the quantity moves when x and f* move by their errors.
    directions = np.random.default_rng(0).normal(size=(16, problem.dimension))
    points = trees.flatten(center) + distance * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    points[:2] = trees.flatten(center)
    lowered = np.where(np.arange(len(points)) == 1, in_minimum, 0.0)

    def at(problem: Problem, point: jax.Array, lowered: jax.Array) -> Any:
        x = trees.unflatten(point, problem.start)
        problem = problem if problem.minimum is None else problem.replace(minimum=problem.minimum - lowered)
        return quantity(problem, Snapshot(x, x, stepping.initial_state(optimizer, x), jax.numpy.ones((), int)))

    seen = np.nan_to_num(precise(jax.vmap(at, in_axes=(None, 0, 0)))(problem, points, lowered), posinf=0, neginf=0)
    value = abs(float(seen[1]) - float(seen[0])) + underflow
    roots = np.sqrt(np.maximum(np.abs(seen) - value, 0))
    return Resolution(value, float(np.abs(roots[2:] - roots[0]).max()))


def after_cancellation(base: Resolution, previous: np.ndarray) -> Resolution:
    """A step that lands on x* = 0 misses it by the rounding of the point it came from."""
    size = np.sqrt(np.abs(np.nan_to_num(previous, posinf=0, neginf=0)))
    return base._replace(root=base.root + ROUNDINGS * epsilon() * size)
