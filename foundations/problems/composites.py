"""Composite and constrained problems: F = f + h, for a smooth f and a convex h."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foundations import compiling, programs, trees
from foundations.devices import epsilon
from foundations.errors import InputError
from foundations.optim.regularizers import Regularizer, RegularizerOrProjection, as_regularizer
from foundations.problems.composite_solver import composite_minimizer
from foundations.problems.frozen_loss import in_both_precisions
from foundations.problems.problem import Problem, measured_from_start
from foundations.problems.variations import with_variance_at_minimum
from foundations.programs import Frozen
from foundations.trees import Scalar, Tree

POINTS = 64


def composite(problem: Problem, regularizer: RegularizerOrProjection) -> Problem:
    """Returns the problem of minimising F = f + h, where f is the objective of `problem`.

    The objective, x*, the gap and the radius are those of F. Gradients, smoothness, convexity and noise are those of f.
    If f is known to be convex, a reference solver finds x* and says how far off it may be.

    Args:
        problem: The problem that gives f, its sampled gradients and the start.
        regularizer: The function h. It is `l1(weight)`, a `Regularizer` of your own, or a projection onto a convex
            set, such as `optim.box` or `optim.ball`. For a projection, F is infinite outside the set.

    Raises:
        InputError: At some test point, the regularizer's prox is not that of its value, or h is not convex.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"composite needs a problem first and a regularizer second; got {type(problem).__name__}")
    if problem.regularizer is not None:
        raise InputError("the problem has a regularizer already; give both as one problems.Regularizer(value, prox)")
    if not problem.optimal:
        raise InputError("the problem has a comparison point for f alone; call composite first, and against after it")
    h = _frozen(as_regularizer(regularizer, _size_of_points(problem)), problem.start)
    _require_true_prox(h, problem)
    suffix = " with a regularizer" if isinstance(regularizer, Regularizer) else " with a constraint"
    whole = problem.replace(regularizer=h, name=problem.name + suffix, quadratic=False, comparison=None)
    whole = whole.replace(minimizer=None, minimum=None, radius=None, initial_gap=None)

    found = composite_minimizer(whole)
    if isinstance(found, str):
        whole = whole.replace(note=found, residual=0.0, uncertainty=0.0, value_error=0.0)
    else:
        minimizer = trees.unflatten(found.minimizer, problem.start)
        whole = whole.replace(**found._asdict())
        whole = whole.replace(minimizer=minimizer, minimum=float(whole.objective(minimizer)), note="")
    return with_variance_at_minimum(_with_h2_moved(measured_from_start(whole), problem.minimizer))


def _size_of_points(problem: Problem) -> float:
    """The size of the start and of a first step. A projection may round at that size, even if it lands near 0."""
    start = trees.flatten(problem.start)
    gradient = np.nan_to_num(trees.flatten(problem.gradient(problem.start)), posinf=0, neginf=0)
    return float(np.linalg.norm(start) + np.linalg.norm(gradient) / (problem.constants.smoothness or np.inf))


def _with_h2_moved(whole: Problem, old_minimizer: Tree) -> Problem:
    """H2 about the new x*, which is δ from the old one: M²(r + δ)² ≤ 2M²r² + 2M²δ²."""
    c = whole.constants
    if not c.noise_slope:
        return whole
    if whole.minimizer is None or old_minimizer is None:
        return whole.replace(noise_slope=None, noise_offset=None)
    moved = float(np.linalg.norm(trees.flatten(whole.minimizer) - trees.flatten(old_minimizer)))
    slope = 2**0.5 * c.noise_slope
    return whole.replace(noise_slope=slope, noise_offset=float(np.hypot(c.noise_offset, slope * moved)))


def _frozen(h: Regularizer, x: Tree) -> Regularizer:
    """The regularizer, read once as a loss is."""

    def read_value() -> Frozen:
        frozen, value = programs.freeze(lambda x: 1.0 * h.value(x), x)
        if getattr(value, "shape", None) != ():
            raise InputError(f"a regularizer's value must be one number; it is {value}")
        return frozen

    def read_prox() -> Frozen:
        frozen, point = programs.freeze(h.prox, x, np.ones(()))
        if jax.tree.map(np.shape, point) != jax.tree.map(np.shape, x):
            raise InputError(f"a regularizer's prox must return a point shaped like x; it returns {point}")
        return frozen

    readings: Any = in_both_precisions(read_value), in_both_precisions(read_prox)
    return Regularizer(*readings)


def _require_true_prox(h: Regularizer, problem: Problem) -> None:
    """p = prox(v, s) exactly if h(q) ≥ h(p) + ⟨v − p, q − p⟩/s for every q. It is tested at many scales."""
    random = np.random.default_rng(0)
    start = trees.flatten(problem.start)
    reach = problem.constants.radius or float(np.linalg.norm(start)) or 1.0
    directions = random.normal(size=(2, POINTS, len(start))) / len(start) ** 0.5
    points = reach * np.geomspace(1e-3, 1e3, POINTS)[:, None] * directions[0]
    points[::2] += start
    steps = 10 ** random.uniform(-3, 1, POINTS) / (problem.constants.smoothness or 1.0)
    shortfall, size = _shortfalls(h, problem.start, points, steps, directions[1])
    if not np.all(shortfall <= epsilon() ** 0.5 * size):
        raise InputError(
            "the regularizer's prox does not belong to its value, or that value is not convex: at a test point, "
            "prox(x, step) is not the y that minimises h(y) + ‖y − x‖²/(2·step). "
            "For a constraint, pass its projection alone"
        )


@compiling.precise
def _shortfalls(h: Regularizer, like: Tree, points: jax.Array, steps: jax.Array, directions: jax.Array) -> tuple:
    """By how much h(q) lies under that plane, and the size of the terms, for some q around each point."""

    def around(flat: jax.Array, step: Scalar, direction: jax.Array) -> tuple:
        v = trees.unflatten(flat, like)
        p = h.prox(v, step)
        slope = trees.scale(1 / step, trees.subtract(v, p))
        rounding = (trees.norm(v) + trees.norm(p)) ** 2 / step * jnp.finfo(flat.dtype).eps ** 0.4

        def against(move: Scalar) -> tuple:
            other = trees.unflatten(flat + move * jnp.linalg.norm(flat) * direction, like)
            shortfalls = []
            for q in (h.prox(other, step), other):
                shortfalls.append(h.value(p) + trees.dot(slope, trees.subtract(q, p)) - h.value(q))
            return jnp.maximum(*shortfalls), jnp.abs(h.value(p)) + rounding

        return jax.vmap(against)(jnp.array([-1, -0.01, 0, 0.01, 1]))

    return jax.vmap(around)(points, steps, directions)
