"""A closer look at declared constants, along a run that seems to refute a claim."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foundations import trees
from foundations.devices import epsilon, precise
from foundations.errors import InputError
from foundations.problems import solvers, spot_check
from foundations.problems.problem import Problem

CURVATURE_POINTS = 4


def contradiction(problem: Problem, points: np.ndarray) -> str | None:
    """Names a declared constant that is wrong at one of the flattened points, or returns None."""
    declared = problem.declared
    if declared is None:
        return None
    points = np.vstack([trees.flatten(declared.start), points[np.isfinite(points).all(axis=1)]])
    try:
        spot_check.spot_check(declared, points)
        for point in points[np.unique(np.linspace(0, len(points) - 1, CURVATURE_POINTS).astype(int))]:
            _test_curvatures(declared, point)
    except InputError as error:
        return str(error)
    return None


def _test_curvatures(problem: Problem, point: np.ndarray) -> None:
    """Tests the Hessian's extreme eigenvalues, and those of every term. Random directions miss a flat one."""
    c = problem.constants
    if c.smoothness is not None or c.strong_convexity is not None:
        values, _ = solvers.eigenpairs(lambda v: _hessian_times(problem, point, v), len(point))
        _compare(c, "smoothness", "strong_convexity", np.abs(values).max(), values.min())
    if problem.data is not None and (c.max_smoothness is not None or c.term_convexity is not None):
        steepest, flattest = _term_curvatures(problem, point)
        _compare(c, "max_smoothness", "term_convexity", np.fmax.reduce(steepest), np.fmin.reduce(flattest))


def _compare(c: Any, upper: str, lower: str, steepest: float, flattest: float) -> None:
    most, least, rounding = getattr(c, upper), getattr(c, lower), 1e3 * epsilon() * steepest
    if most is not None and steepest > most + rounding:
        raise InputError(f"{upper} = {most:.10g} is too small: the curvature is {steepest:.10g} on the run")
    if least is not None and flattest < least - rounding:
        claim = f"{lower} = {least:.10g} is too large" if least else "the function is not convex"
        raise InputError(f"{claim}: the curvature is {flattest:.10g} on the run")


@precise
def _hessian_times(problem: Problem, point: jax.Array, direction: jax.Array) -> jax.Array:
    gradient = jax.grad(lambda flat: problem.objective(trees.unflatten(flat, problem.start)))
    return jax.jvp(gradient, (point,), (direction,))[1]


@precise
def _term_curvatures(problem: Problem, point: jax.Array) -> Any:
    drawn = np.random.default_rng(0).normal(size=len(point))
    direction = jnp.asarray(drawn / np.linalg.norm(drawn))

    def of_term(draw: jax.Array) -> Any:
        return spot_check.curvatures(lambda y: problem.term(trees.unflatten(y, problem.start), draw), point, direction)

    return jax.lax.map(of_term, jnp.arange(problem.size), batch_size=max(1, min(256, 2**20 // len(point))))
