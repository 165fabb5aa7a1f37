"""Tests declared constants at random points. That catches most wrong declarations, and proves none right."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from foundations import compiling, disturbing, trees
from foundations.devices import epsilon, own_settings
from foundations.errors import InputError
from foundations.problems import solvers
from foundations.problems.problem import Problem, measured_from_start
from foundations.trees import Scalar, Tree

POINTS = 48
ITERATIONS = 30

Part: TypeAlias = Callable[[Problem, Tree, Scalar], Scalar]  # of f, which the last argument chooses


@np.errstate(all="ignore")
def spot_check(problem: Problem, visited: np.ndarray | None = None) -> None:
    """Raises InputError, naming the constant and the value seen, if a declaration is contradicted.

    The last of the flattened points in `visited`, if any are given, take the place of random ones. The variance
    must then be right to rounding, and not only to the few digits that people type. Where f is only estimated, a
    declaration must be wrong by more than that estimate's error.
    """
    c = problem.constants
    slack = epsilon() ** 0.4
    variance_slack = slack if visited is None else 1e3 * epsilon()
    start = trees.flatten(problem.start)
    center = start if problem.minimizer is None else trees.flatten(problem.minimizer)
    reach = float(np.linalg.norm(start - center)) or max(float(np.linalg.norm(start)), 1.0)
    points = functools.partial(_test_points, center, start, reach, visited)
    seen = _observe(problem, points(), center)
    if not np.isfinite(seen["value"][:2]).all():
        raise InputError("the function is not finite at its start or at its declared minimizer")

    def at_least(name: str, values: Any, size: float = 0.0, slack: float = slack) -> None:
        declared, top = getattr(c, name), _largest(values)
        if declared is not None and top > declared + slack * (declared + size):
            raise InputError(f"{name} = {declared:.10g} is too small: it is at least {top:.10g} at a test point")

    def at_most(name: str, values: Any, size: float) -> None:
        declared, bottom = getattr(c, name), -_largest(-values)
        if declared is not None and bottom < declared - slack * (declared + size):
            claim = f"{name} = {declared:.6g} is too large" if declared else "the function is not convex"
            raise InputError(f"{claim}: the curvature is {bottom:.6g} at a test point")

    # Secants see the kinks that Hessians miss.
    secant_size, secant_slope = seen["secant_size"][1:], seen["secant_slope"][1:]
    too_short = seen["move"][1:] < 10 * slack * (reach + seen["norm"][1:])
    too_short |= problem.is_estimated  # an estimate may have kinks that the mean over all keys has not
    error = curvature_error(problem, points())
    secant_size[too_short] = secant_slope[too_short] = np.nan  # rounding would decide them
    steepest = np.append(seen["steepest"], secant_size)
    at_least("smoothness", steepest - error)
    at_least("max_smoothness", np.append(seen["term_steepest"], steepest))
    at_most("strong_convexity", np.append(seen["flattest"], secant_slope) + error, _largest(steepest))
    at_most("term_convexity", seen["term_flattest"], _largest(seen["term_steepest"]))
    squared_gradient = seen["squared_gradient"]
    at_least("variance", seen["second_moment"] - squared_gradient * (1 + variance_slack), slack=variance_slack)
    follows_from_smoothness = problem.data is None and (c.noise_slope, c.noise_offset) == (c.smoothness, 0)
    if (
        c.noise_offset is not None
        and not follows_from_smoothness
        and (problem.minimizer is not None or c.noise_slope == 0)
    ):
        excess = seen["second_moment"] - (1 + slack) * c.noise_slope**2 * seen["squared_distance"]
        at_least("noise_offset", np.sqrt(np.maximum(excess, 0)), float(np.sqrt(squared_gradient[1])))
    if problem.is_estimated:
        lowest = int(np.argmin(np.nan_to_num(seen["value"], nan=np.inf)))
        _check_estimated_minimum(problem, next(itertools.islice(points(), lowest, None)), slack)
        return
    implied = measured_from_start(problem).constants
    for name in ("radius", "initial_gap"):
        at_least(name, np.array([getattr(implied, name) or 0.0]))
    _check_minimum(problem, seen["value"], np.sqrt(squared_gradient), reach * _largest(seen["steepest"][:2]), slack)


def _test_points(
    center: np.ndarray, start: np.ndarray, reach: float, visited: np.ndarray | None
) -> Iterator[np.ndarray]:
    """The centre, the start, and points ever further from the centre. Together they might not fit in memory."""
    random = np.random.default_rng(0)
    last = np.zeros(0) if visited is None else visited[-POINTS:]
    for place, distance in enumerate(np.geomspace(1e-3, 10, POINTS)):
        point = center + reach * distance * _unit(random.normal(size=len(start)))
        if place < 2:
            yield (center, start)[place]
        elif POINTS - place <= len(last):
            yield last[place - POINTS]
        else:
            yield point


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)


def _check_minimum(problem: Problem, values: Any, slopes: Any, typical_slope: float, slack: float) -> None:
    if problem.minimum is None:
        return
    allowance = (
        1e3 * epsilon() * abs(problem.minimum) + slack**2 * abs(values[1] - problem.minimum) + problem.value_error
    )

    def is_beyond_rounding(difference: float) -> bool:
        point = problem.start if problem.minimizer is None else problem.minimizer
        return difference > allowance and difference > allowance + 2 * rounding_at(problem, point)[0]

    if problem.minimizer is not None:
        # A kink may have any slope at its minimum, but then f is not lower next to it.
        if problem.constants.smoothness is not None and slopes[0] > slack * max(slopes[1], typical_slope):
            raise InputError(f"minimizer is not a minimiser: the gradient there has norm {slopes[0]:.3g}")
        if is_beyond_rounding(abs(values[0] - problem.minimum)):
            raise InputError(f"minimum = {problem.minimum:.12g}, but f(minimizer) = {values[0]:.12g}")
    descended = solvers.descend(problem.flat_value_and_gradient, trees.flatten(problem.start), iterations=50)
    values = np.append(values, problem.flat_value_and_gradient(descended)[0])
    lowest = -_largest(-values)
    if is_beyond_rounding(problem.minimum - lowest):
        name = "minimum" if problem.minimizer is None else "minimizer"
        raise InputError(f"{name} is wrong: f is {lowest:.6g} at a test point, which is below {problem.minimum:.6g}")


def _check_estimated_minimum(problem: Problem, lowest: np.ndarray, slack: float) -> None:
    """Tests f* against f at the minimiser, at the flattened point `lowest`, and where a descent ends."""
    if problem.minimum is None:
        return
    allowance = slack * abs(problem.objective(problem.start) - problem.minimum) + 1e3 * epsilon() * abs(problem.minimum)
    if problem.minimizer is not None:
        value = problem.objective(problem.minimizer)
        if abs(value - problem.minimum) > allowance + problem.value_error + rounding_at(problem, problem.minimizer)[0]:
            raise InputError(f"minimum = {problem.minimum:.6g}, but f(minimizer) is about {value:.6g}")
        problem = problem.replace(minimum=value)
    descended = solvers.descend(problem.flat_value_and_gradient, trees.flatten(problem.start), iterations=50)

    def gap_at(flat: np.ndarray, estimate: Problem) -> float:
        return estimate.objective(trees.unflatten(flat, problem.start)) - estimate.minimum

    for point in (lowest, descended):
        gap = gap_at(point, problem)
        if -gap > allowance + problem.estimation_error(functools.partial(gap_at, point)):
            name = "minimum" if problem.minimizer is None else "minimizer"
            raise InputError(f"{name} is wrong: f is about {-gap:.6g} lower at a test point")


def curvature_error(problem: Problem, points: Iterable[np.ndarray]) -> float:
    """How far the Hessian of an estimated f may be from the true one, at the flattened `points`. It is 0 otherwise."""
    c = problem.constants
    if not problem.is_estimated or (c.smoothness is None and c.strong_convexity is None):
        return 0.0
    random = np.random.default_rng(0)
    changes = []
    for salt, point in zip(range(1, POINTS + 1), itertools.cycle(points)):
        _, image = _power_steps(_change_with_keys, problem, point, random.normal(size=len(point)), 0.0, salt)
        changes.append(np.linalg.norm(image))
    return max(_largest(np.array(changes)), 0.0)


def _change_with_keys(problem: Problem, x: Tree, salt: Scalar) -> Scalar:
    return problem.with_other_keys(salt).smooth_part(x) - problem.smooth_part(x)


@compiling.precise
def _value_and_gradient_rounding(problem: Problem, x: Tree) -> tuple[Scalar, Tree]:
    function = jax.value_and_grad(Problem.smooth_part, 1)
    repeats = jax.vmap(lambda salt: disturbing.disturbed(function, salt)(problem, x))(disturbing.salts())
    return jax.tree.map(lambda many, one: jnp.abs(many - one[None]).max(axis=0), repeats, function(problem, x))


def rounding_at(problem: Problem, x: Tree) -> tuple[float, float]:
    """How much of f(x), and of ‖∇f(x)‖, may be rounding. Where terms cancel, that is far above their own size.

    The error of an estimated f counts as rounding.
    """
    of_value, of_gradient = _value_and_gradient_rounding(problem, x)
    in_value = problem.estimation_error(lambda estimate: estimate.smooth_part(x))
    in_gradient = problem.estimation_error(lambda estimate: trees.flatten(estimate.gradient(x)))
    return float(of_value) + in_value, float(np.linalg.norm(trees.flatten(of_gradient))) + in_gradient


def _largest(values: Any) -> float:
    return float(np.max(values, where=np.isfinite(values), initial=-np.inf))


def _observe(problem: Problem, points: Iterable[np.ndarray], center: np.ndarray) -> dict[str, np.ndarray]:
    """What is seen at each point, and on the secant from the one before.

    The points go one at a time, so that few vectors are held and Ctrl-C is heard.
    """
    c = problem.constants
    of_whole = c.smoothness is not None or c.strong_convexity is not None
    of_terms = problem.data is not None and (c.max_smoothness is not None or c.term_convexity is not None)
    is_sampled = problem.data is not None or problem.has_added_noise
    random = np.random.default_rng(1)
    placed = _on_device(problem)
    rows = []
    last_point = last_gradient = np.array(np.nan)
    for point in points:
        value, gradient = placed.flat_value_and_gradient(point)
        move = point - last_point
        turn = gradient - last_gradient
        row = {
            "value": value,
            "squared_gradient": gradient @ gradient,
            "squared_distance": np.sum((point - center) ** 2),
            "norm": np.linalg.norm(point),
            "move": np.linalg.norm(move),
            "secant_size": np.linalg.norm(turn) / np.linalg.norm(move),
            "secant_slope": turn @ move / (move @ move),
        }
        if of_whole or of_terms:
            direction = _unit(random.normal(size=len(point)))
        if of_whole:
            row["steepest"], row["flattest"] = _extremes(_whole, placed, point, direction, 0)
        if of_terms:
            draw = random.integers(problem.size or 1)
            row["term_steepest"], row["term_flattest"] = _extremes(Problem.term, placed, point, direction, draw)
        if not is_sampled:
            row["second_moment"] = row["squared_gradient"]
        elif c.variance is not None or c.noise_offset is not None:
            row["second_moment"] = _second_moment(placed, trees.unflatten(point, problem.start))
        rows.append(row)
        last_point, last_gradient = point, gradient
    names = {*rows[0], "steepest", "flattest", "term_steepest", "term_flattest", "second_moment"}
    return {name: np.array([row.get(name, np.nan) for row in rows], float) for name in names}


def _on_device(problem: Problem) -> Problem:
    """The problem with the numbers of f on the device, or each call would copy them there."""
    with own_settings():
        coefficients, data = jax.device_put((problem.coefficients, problem.data))
    return problem.replace(coefficients=coefficients, data=data)


@compiling.precise
def _second_moment(problem: Problem, x: Tree) -> Scalar:
    def squared_norm(draw: jax.Array) -> Scalar:
        return trees.squared_norm(jax.grad(problem.term)(x, draw))

    at_once = max(1, min(256, 2**22 // problem.dimension))
    return jax.lax.map(squared_norm, jnp.arange(problem.size), batch_size=at_once).mean()


def _whole(problem: Problem, x: Tree, unused: Scalar) -> Scalar:
    return problem.smooth_part(x)


def _extremes(function: Part, problem: Problem, point: np.ndarray, direction: np.ndarray, choice: Scalar) -> tuple:
    """`curvatures` of function(problem, ·, choice), in two calls of one small program."""
    _, image = _power_steps(function, problem, point, direction, 0.0, choice)
    steepest = float(np.linalg.norm(image))
    flattest, image = _power_steps(function, problem, point, direction, steepest, choice)
    return steepest, flattest @ image


@functools.partial(compiling.precise, static=(0,))
def _power_steps(
    function: Part, problem: Problem, point: jax.Array, direction: jax.Array, shift: Scalar, choice: Scalar
) -> tuple[jax.Array, jax.Array]:
    """`_dominant` for the Hessian of function(problem, ·, choice) at the flattened point."""
    _, times = jax.linearize(jax.grad(lambda x: function(problem, x, choice)), trees.unflatten(point, problem.start))

    def hessian_times(v: jax.Array) -> jax.Array:
        return jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(times(trees.unflatten(v, problem.start)))])

    return _dominant(hessian_times, direction, shift)


def curvatures(f: Callable[[jax.Array], Scalar], x: jax.Array, direction: jax.Array) -> tuple[Scalar, Scalar]:
    """Estimates from inside of ‖∇²f(x)‖ and of its least eigenvalue, by power iteration."""
    _, hessian_times = jax.linearize(jax.grad(f), x)
    steepest = jnp.linalg.norm(_dominant(hessian_times, direction, 0.0)[1])
    flattest, image = _dominant(hessian_times, direction, steepest)
    return steepest, flattest @ image


def _dominant(times: Callable[[jax.Array], jax.Array], direction: jax.Array, shift: Scalar) -> tuple:
    """The vector v that power iteration on H − shift·I reaches, and H·v, where `times` multiplies by H."""

    def iterate(turn: jax.Array, pair: tuple) -> tuple:
        v, image = pair
        w = image - shift * v
        v = jnp.where((turn > 0) & (jnp.linalg.norm(w) > 0), w / jnp.linalg.norm(w), v)
        return v, times(v)

    # The first turn only multiplies, so that `times` is compiled once.
    return jax.lax.fori_loop(0, ITERATIONS + 1, iterate, (direction, direction))
