"""The same objective with another start, another oracle, more constants, or another point of comparison."""

import dataclasses
import operator
from collections.abc import Callable

import jax
import numpy as np

from foundations import trees
from foundations.errors import InputError
from foundations.problems import drawn_noise, networks
from foundations.problems.problem import CONSTANTS, Problem, measured_from_start
from foundations.trees import Tree


def with_start(problem: Problem, start: Tree) -> Problem:
    """Returns `problem` with every run starting at `start`, which is shaped like the problem's own start.

    Of an NNX module, only the parameters are taken.
    The constants `radius` and `initial_gap` are measured again where x* and f* are known. The minimiser stays.
    """
    start = shaped("start", start, problem.start)
    return measured_from_start(problem.replace(start=start, starts=None))


def with_random_start(problem: Problem, starts: Tree) -> Problem:
    """Returns `problem` with each run starting at one of `starts`, all equally likely.

    The starts lie along a first axis. Where x* and f* are known, `radius` becomes the root mean square of their
    distances to x*, and `initial_gap` the mean of their gaps.
    """
    rows = _rows("starts", starts, problem.start)
    first = jax.tree.map(lambda a: a[0], rows)
    return measured_from_start(problem.replace(start=first, starts=rows))


def with_noise(
    problem: Problem,
    noise: float | Tree | Callable[[jax.Array, Tree], Tree],
    *,
    bias: float | None = None,
    variance: float | None = None,
) -> Problem:
    """Returns the problem with the sampled gradient of Example 3.3.1, g = ∇f + ξ, and the constants that follow.

    Args:
        problem: The problem whose full gradient ∇f gets the noise. Its own way of sampling is replaced.
        noise: A number is the standard deviation of Gaussian noise in each coordinate. A JAX function draw(key, x)
            returns ξ, shaped like x, and is read now. Otherwise it lists equally likely vectors ξ along a first axis,
            and expectations can be computed exactly.
        bias: For a function, a bound on ‖E ξ‖ at every x, which is 0 for unbiased noise. With None it is unknown.
        variance: For a function, a bound on E‖ξ‖² at every x. With None it is unknown.

    Raises:
        InputError: Samples of the noise contradict `bias` or `variance`.
    """
    exact = _without_noise(problem)
    if callable(noise):
        return _with_drawn_noise(exact, noise, bias, variance)
    if bias is not None or variance is not None:
        raise InputError("bias and variance are declared only for a function draw(key, x); other noise has its own")
    if isinstance(noise, int | float | np.number):
        if not 0 <= noise < np.inf:
            raise InputError(f"noise must be a finite standard deviation, not {noise}")
        noisy = exact.replace(noise_scale=float(noise), terms=None)
        power = float(noise) ** 2 * problem.dimension
        bias = 0.0
    else:
        rows = _rows("noise", noise, problem.start)
        flat = np.hstack([leaf.reshape(len(leaf), -1) for leaf in jax.tree.leaves(rows)])
        noisy = exact.replace(noise=rows, terms=float(len(flat)))
        power = float(np.sum(flat**2) / len(flat))
        mean_norm = float(np.linalg.norm(flat.mean(axis=0)))
        rounding = 10 * np.finfo(float).eps * power**0.5
        bias = mean_norm if mean_norm > rounding else 0.0
    c = problem.constants
    noisy = noisy.replace(max_smoothness=c.smoothness, term_convexity=c.strong_convexity, variance_at_minimum=power)
    noisy = with_moments(noisy, bias, power)
    if not problem.optimal:
        return noisy.replace(variance_at_minimum=None)
    return noisy if problem.regularizer is None else with_variance_at_minimum(noisy)


def _without_noise(problem: Problem) -> Problem:
    """The problem with any added noise or weights removed, and with an H2 that bounds ‖∇f‖, if one is known."""
    exact = problem.replace(noise=None, noise_scale=None, noise_function=None, probabilities=None)
    c = problem.constants
    is_stationary = problem.minimizer is not None and problem.optimal and problem.regularizer is None
    may_have_lost_h2 = problem.noise_function is not None or problem.why_no_terms or problem.probabilities is not None
    if may_have_lost_h2 and c.noise_offset is None and c.smoothness is not None and is_stationary:
        return exact.replace(noise_slope=c.smoothness, noise_offset=0.0)  # ‖∇f(x)‖ ≤ L‖x − x*‖
    return exact


def _with_drawn_noise(
    problem: Problem, draw: Callable[[jax.Array, Tree], Tree], bias: float | None, variance: float | None
) -> Problem:
    """The problem with noise from `draw`. It may depend on x in any way, so nothing is known about the terms."""
    noisy = problem.replace(noise_function=drawn_noise.read_noise(draw, problem.start))
    noisy = noisy.replace(terms=None, max_smoothness=None, term_convexity=None, variance_at_minimum=None)
    noisy = with_moments(noisy, _declared_bound("bias", bias), _declared_bound("variance", variance))
    drawn_noise.check_noise(noisy)
    return noisy


def _declared_bound(name: str, value: float | None) -> float | None:
    if value is None:
        return None
    number = np.asarray(value)
    if number.shape or number.dtype.kind not in "iuf" or not 0 <= number < np.inf:
        raise InputError(f"{name} must be finite and 0 or more, not {value}")
    return float(number)


def with_moments(problem: Problem, bias: float | None, variance: float | None) -> Problem:
    """Sets the `bias` and `variance` of added noise, and the H2 that follows from the problem's bound on ‖∇f‖."""
    c = problem.constants
    slope = None
    offset = None
    if variance is not None and c.noise_offset is not None and bias == 0:  # E‖g‖² = ‖∇f‖² + E‖ξ‖²
        slope = c.noise_slope
        offset = (c.noise_offset**2 + variance) ** 0.5
    elif variance is not None and c.noise_slope == 0:
        slope = 0.0
        offset = c.noise_offset + variance**0.5
    return problem.replace(bias=bias, variance=variance, noise_slope=slope, noise_offset=offset)


def with_variance_at_minimum(problem: Problem) -> Problem:
    """Sets E‖g(x*)‖² where it is not the noise alone, as at a composite problem's minimiser."""
    c = problem.constants
    if problem.minimizer is None or problem.noise_function is not None or problem.why_no_terms or problem.is_estimated:
        return problem.replace(variance_at_minimum=None)
    if problem.size is None:
        slope = trees.flatten(problem.gradient(problem.minimizer))
        return problem.replace(variance_at_minimum=float(slope @ slope + c.variance))
    if problem.is_sparse:
        squares = problem.squared_term_gradients(problem.minimizer)
        return problem.replace(variance_at_minimum=float(np.average(squares, weights=problem.probabilities)))
    if problem.probabilities is not None:
        leaves = jax.tree.leaves(problem.term_gradients(problem.minimizer))
        squares = sum(np.sum(leaf.reshape(problem.size, -1) ** 2, axis=1) for leaf in leaves)
        return problem.replace(variance_at_minimum=float(problem.probabilities @ squares))
    gradients = trees.flatten(problem.term_gradients(problem.minimizer))
    return problem.replace(variance_at_minimum=float(gradients @ gradients / problem.size))


def with_constants(problem: Problem, /, **constants: float) -> Problem:
    """Returns `problem` with `constants` of your own, such as pl=0.03, which a claim reads as `c.pl`.

    They are taken at your word, and every variation of the problem keeps them. To have one tested, state what it means
    with `hypotheses.pointwise`.
    """
    own = dict(problem.constants.own)
    for name, value in constants.items():
        if name in (*CONSTANTS, "own"):
            raise InputError(f"{name} is a constant of the library's: declare it as {name}=…, or choose another name")
        if not name.isidentifier() or name.startswith("_"):
            raise InputError(f"a constant is read as c.NAME, so {name!r} must be a Python name with no leading _")
        number = np.asarray(value)
        if number.shape or number.dtype.kind not in "iuf" or not np.isfinite(number):
            raise InputError(f"the constant {name} must be one finite number, not {value!r}")
        own[name] = float(number)
    return problem.replace(constants=dataclasses.replace(problem.constants, own=own))


def against(problem: Problem, point: Tree) -> Problem:
    """Returns `problem` with a fixed `point` u, shaped like its start, standing in for the minimiser.

    Gaps become f(x) − f(u), and may be negative. Constants that hold only at a true minimiser become unknown.
    """
    u = shaped("point", point, problem.start)
    level = float(problem.objective(u))
    if not np.isfinite(level):
        raise InputError(
            f"the objective is {level} at the comparison point; it must be finite, and meet any constraint"
        )
    moved = problem.replace(minimizer=u, minimum=level, optimal=False, variance_at_minimum=None)
    if problem.constants.noise_slope != 0:  # H2 is stated about x*, unless its slope is 0
        moved = moved.replace(noise_slope=None, noise_offset=None)
    return measured_from_start(moved.replace(residual=0.0, uncertainty=0.0, value_error=0.0))


def shaped(name: str, point: Tree, like: Tree) -> Tree:
    """`point` as float64, if it is finite and has the structure and shapes of `like`."""
    x = trees.as_float64(networks.as_point(point))
    if isinstance(x, np.ndarray) and isinstance(like, np.ndarray) and x.size == like.size == 1:
        x = x.reshape(like.shape)
    if jax.tree.map(np.shape, x) != jax.tree.map(np.shape, like):
        raise InputError(f"{name} has shape {jax.tree.map(np.shape, x)}, not {jax.tree.map(np.shape, like)}")
    if not np.isfinite(trees.flatten(x)).all():
        raise InputError(f"{name} must be finite")
    return x


def _rows(name: str, rows: Tree, like: Tree) -> Tree:
    trees.require_real(rows, name)
    rows = np.asarray(rows, float) if isinstance(like, np.ndarray) else trees.as_float64(rows)
    if any(np.ndim(leaf) == 0 or len(leaf) == 0 for leaf in jax.tree.leaves(rows)):
        raise InputError(f"{name} must list at least one vector along a first axis")
    points = []
    for i in range(trees.length(rows)):
        point = jax.tree.map(operator.itemgetter(i), rows)
        points.append(shaped(f"each of {name}", point, like))
    return jax.tree.map(lambda *leaves: np.stack(leaves), *points)
