"""Noise from a user's own function draw(key, x): reading it, and testing what was declared about it."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from foundations import compiling, programs, trees
from foundations.devices import epsilon, own_settings
from foundations.errors import InputError, require_function
from foundations.problems.frozen_loss import Readings, in_both_precisions
from foundations.problems.problem import Problem
from foundations.programs import Frozen
from foundations.trees import Tree

POINTS = 6
NUMBERS = 2**17  # drawn at each point when a problem is built
POINTS_ON_A_RUN = 48
NUMBERS_ON_A_RUN = 2**19  # and before a refutation stands
FEWEST_DRAWS = 2**12
CHUNK = 2**14  # numbers drawn at once
STANDARD_ERRORS = 20  # Centred Pareto noise of index 1.2 stays below this, though it has no variance.
CLIPS = (4, 32, 256)  # in declared variances
LOG_ODDS = 21  # against refusing a true variance, at one point and clip


def read_noise(draw: Callable[[jax.Array, Tree], Tree], start: Tree) -> Readings:
    """Reads draw(key, x) for points like `start`. The reading takes a key's data in place of the key."""
    require_function("noise", draw, "key, x")

    def from_key_data(key_data: jax.Array, x: Tree) -> Tree:
        noise = draw(jax.random.wrap_key_data(key_data), x)
        trees.require_real(noise, "noise")
        if isinstance(start, np.ndarray) and start.size == 1 and getattr(noise, "size", None) == 1:
            noise = noise.reshape(start.shape)
        shapes = jax.tree.map(np.shape, noise)
        if shapes != jax.tree.map(np.shape, start):
            raise InputError(f"draw(key, x) must return noise shaped like x, {jax.tree.map(np.shape, x)}; not {shapes}")
        return jax.tree.map(lambda leaf: jnp.asarray(leaf, float), noise)

    def read() -> Frozen:
        return programs.freeze(from_key_data, jax.random.key_data(jax.random.key(0)), start)[0]

    with own_settings():
        if not read().same_as(read()):
            raise InputError(
                "draw(key, x) is read once, so it cannot draw in NumPy or Python; use jax.random and the key"
            )
    return in_both_precisions(read)


def check_noise(problem: Problem, visited: np.ndarray | None = None) -> None:
    """Raises InputError if samples contradict the bias or the variance declared for the noise of `problem`.

    The noise is sampled at some of the flattened points in `visited`, or with None at points around the start.
    """
    c = problem.constants
    if c.bias is None and c.variance is None:
        return
    if visited is None:
        points = _test_points(problem)
        numbers = NUMBERS
    else:
        points = visited[np.unique(np.linspace(0, len(visited) - 1, POINTS_ON_A_RUN).astype(int))]
        numbers = NUMBERS_ON_A_RUN
    width = max(1, CHUNK // problem.dimension)
    chunks = -(-max(FEWEST_DRAWS, numbers // problem.dimension) // width)
    seeds = np.arange(len(points) * chunks).reshape(len(points), chunks)
    for point, own_seeds in zip(points, seeds, strict=True):
        x = trees.unflatten(point, problem.start)
        mean, squares = _sample(problem.noise_function, x, own_seeds, np.arange(width))
        if np.isfinite(squares).all():
            _test_variance(c.variance, squares.astype(float))
            _test_bias(c.bias, c.variance, trees.flatten(mean), squares.astype(float))


def _test_points(problem: Problem) -> np.ndarray:
    """The start, the minimiser and random points around it, inside the problem's constraint if it has one."""
    start = trees.flatten(problem.start)
    center = start if problem.minimizer is None else trees.flatten(problem.minimizer)
    reach = float(np.linalg.norm(start - center)) or max(float(np.linalg.norm(start)), 1.0)
    directions = np.random.default_rng(0).normal(size=(POINTS - 2, len(start)))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    points = np.vstack([start, center, center + reach * np.geomspace(0.1, 10, POINTS - 2)[:, None] * directions])
    if problem.regularizer is None:
        return points
    return np.array([trees.flatten(_feasible(problem, trees.unflatten(point, problem.start))) for point in points])


@compiling.precise
def _feasible(problem: Problem, x: Tree) -> Tree:
    return problem.regularizer.prox(x, epsilon())


@compiling.precise
def _sample(draw: Readings, x: Tree, seeds: jax.Array, lanes: jax.Array) -> tuple[Tree, jax.Array]:
    """The mean of the noise at x, and each draw's squared norm, with a draw for every seed and lane."""

    def add_chunk(total: Tree, seed: jax.Array) -> tuple[Tree, jax.Array]:
        keys = jax.random.split(jax.random.key(seed), len(lanes))
        noise = jax.vmap(lambda key: draw(jax.random.key_data(key), x))(keys)
        mean = jax.tree.map(lambda leaf: leaf.mean(axis=0), noise)
        return trees.add(total, mean, 1 / len(seeds)), jax.vmap(trees.squared_norm)(noise)

    mean, squares = jax.lax.scan(add_chunk, trees.zeros_like(x), seeds)
    return mean, squares.ravel()


def _test_bias(bias: float | None, variance: float | None, mean: np.ndarray, squares: np.ndarray) -> None:
    """A self-normalised mean. A declared variance also accounts for rare draws that the sample missed."""
    if bias is None:
        return
    standard_error = (max(squares.mean(), variance or 0.0) / len(squares)) ** 0.5
    seen = float(np.linalg.norm(mean))
    if seen > bias + STANDARD_ERRORS * standard_error:
        advice = "; if rare large draws make up for that, declare the variance too" if variance is None else ""
        raise InputError(
            f"bias = {bias:.6g} is too small: the mean of {len(squares):,} draws of the noise has norm {seen:.3g} "
            f"at a test point{advice}"
        )


def _test_variance(variance: float | None, squares: np.ndarray) -> None:
    """Clipping only lowers a mean, and lets the empirical Bernstein bound (Maurer and Pontil) hold for any tails."""
    if variance is None:
        return
    count = len(squares)
    for clip in CLIPS:
        top = clip * (variance or squares.mean())
        clipped = np.minimum(squares, top)
        margin = clipped.std(ddof=1) * (2 * LOG_ODDS / count) ** 0.5 + 7 * top * LOG_ODDS / (3 * (count - 1))
        if clipped.mean() - margin > variance:
            raise InputError(
                f"variance = {variance:.6g} is too small: ‖g − ∇f‖² has mean {squares.mean():.4g} "
                f"over {count:,} draws at a test point"
            )
