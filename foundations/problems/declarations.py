"""A closer look at declared constants, along a run that seems to refute a claim."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foundations import compiling, trees
from foundations.devices import epsilon
from foundations.errors import InputError
from foundations.problems import batch_loss, drawn_noise, solvers, spot_check
from foundations.problems.problem import Problem

CURVATURE_POINTS = 4
ITERATIONS = 1000
AGREEMENT = 1e-6  # of the fall in f from the start


def has_declarations(problem: Problem) -> bool:
    """Whether any constant of `problem` may rest on the user's word."""
    return problem.declared is not None or problem.noise_function is not None


def contradiction(problem: Problem, points: np.ndarray) -> str | None:
    """Names a declared constant that is wrong at one of the flattened points, or returns None."""
    points = points[np.isfinite(points).all(axis=1)]
    try:
        if problem.declared is not None:
            _test_objective(problem.declared, np.vstack([trees.flatten(problem.declared.start), points]))
        if problem.noise_function is not None:
            drawn_noise.check_noise(problem, np.vstack([trees.flatten(problem.start), points]))
    except InputError as error:
        return str(error)
    return None


def _test_objective(declared: Problem, points: np.ndarray) -> None:
    spot_check.spot_check(declared, points)
    if declared.is_batched and not declared.why_no_terms:
        loss = declared.coefficients
        if not batch_loss.is_mean_of_terms(loss.whole, loss.one, declared.data, declared.start, points):
            raise InputError("on the run, the loss of a batch is not the mean of its examples' own losses")
    for point in points[np.unique(np.linspace(0, len(points) - 1, CURVATURE_POINTS).astype(int))]:
        _test_curvatures(declared, point)
    if declared.minimizer is None:
        _test_against_solver(declared, points[-1])


def _test_curvatures(problem: Problem, point: np.ndarray) -> None:
    """Tests the Hessian's extreme eigenvalues, and those of every term. Random directions miss a flat one."""
    c = problem.constants
    if c.smoothness is not None or c.strong_convexity is not None:
        values, _ = solvers.eigenpairs(lambda v: _hessian_times(problem, point, v), len(point))
        error = spot_check.curvature_error(problem, point[None])
        _compare(c, "smoothness", "strong_convexity", np.abs(values).max() - error, values.min() + error)
    if problem.data is not None and (c.max_smoothness is not None or c.term_convexity is not None):
        steepest, flattest = _term_curvatures(problem, point)
        _compare(c, "max_smoothness", "term_convexity", np.fmax.reduce(steepest), np.fmin.reduce(flattest))


def _test_against_solver(problem: Problem, reached: np.ndarray) -> None:
    """Tests what was declared about an unknown minimiser, by descents from the start, the run's end and at random."""
    c = problem.constants
    if problem.minimum is None and c.radius is None and c.initial_gap is None:
        return
    function = problem.flat_value_and_gradient
    start = trees.flatten(problem.start)
    with np.errstate(all="ignore"):
        ends = [solvers.descend(function, x, ITERATIONS) for x in (start, reached)]
        reach = np.linalg.norm(ends[0] - start) * np.array([[0.5], [1], [2], [4]])
        scattered = start + reach * np.random.default_rng(0).normal(size=(4, len(start))) / len(start) ** 0.5
        ends += [solvers.descend(function, x, ITERATIONS) for x in scattered]
        values = np.array([function(x)[0] for x in ends])
        lowest = np.fmin.reduce(values)
        fall = function(start)[0] - lowest
        is_lowest = values <= lowest + AGREEMENT * fall
    if not is_lowest.any():
        return
    best = ends[np.nanargmin(values)]
    error = problem.estimation_error(
        lambda other: np.array([other.flat_value_and_gradient(x)[0] for x in (start, best)])
    )
    if c.initial_gap is not None and fall - error > (1 + AGREEMENT) * c.initial_gap:
        raise InputError(f"initial_gap = {c.initial_gap:.6g} is too small: f falls by {fall:.6g} from the start")

    def descended_again(other: Problem) -> np.ndarray:
        return solvers.descend(other.flat_value_and_gradient, best, ITERATIONS)

    nearest = np.linalg.norm(np.array(ends)[is_lowest] - start, axis=1).min()
    if c.radius is not None and nearest - problem.estimation_error(descended_again) > (1 + AGREEMENT) * c.radius:
        raise InputError(f"radius = {c.radius:.6g} is too small: the nearest minimiser found is {nearest:.6g} away")
    # Descents that end at different heights have met local minima, so a lower one may well exist.
    agree = is_lowest[np.isfinite(values)].all()
    if problem.minimum is not None and agree and lowest - error - problem.minimum > AGREEMENT * fall:
        raise InputError(f"minimum = {problem.minimum:.6g} is too low: a solver ends at {lowest:.6g} from every start")


def _compare(c: Any, upper: str, lower: str, steepest: float, flattest: float) -> None:
    most, least, rounding = getattr(c, upper), getattr(c, lower), 1e3 * epsilon() * steepest
    if most is not None and steepest > most + rounding:
        raise InputError(f"{upper} = {most:.10g} is too small: the curvature is {steepest:.10g} on the run")
    if least is not None and flattest < least - rounding:
        claim = f"{lower} = {least:.10g} is too large" if least else "the function is not convex"
        raise InputError(f"{claim}: the curvature is {flattest:.10g} on the run")


@compiling.precise
def _hessian_times(problem: Problem, point: jax.Array, direction: jax.Array) -> jax.Array:
    gradient = jax.grad(lambda flat: problem.objective(trees.unflatten(flat, problem.start)))
    return jax.jvp(gradient, (point,), (direction,))[1]


@compiling.precise
def _term_curvatures(problem: Problem, point: jax.Array) -> Any:
    drawn = np.random.default_rng(0).normal(size=len(point))
    direction = jnp.asarray(drawn / np.linalg.norm(drawn))

    def of_term(draw: jax.Array) -> Any:
        return spot_check.curvatures(lambda y: problem.term(trees.unflatten(y, problem.start), draw), point, direction)

    return jax.lax.map(of_term, jnp.arange(problem.size), batch_size=max(1, min(256, 2**20 // len(point))))
