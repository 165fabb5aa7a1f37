"""The same objective with another start, another oracle, or another point of comparison."""

import jax
import numpy as np

from foundations import trees
from foundations.errors import InputError
from foundations.problems.problem import Problem, measured_from_start
from foundations.trees import Tree


def with_start(problem: Problem, start: Tree) -> Problem:
    return measured_from_start(problem.replace(start=shaped("start", start, problem.start), starts=None))


def with_random_start(problem: Problem, starts: Tree) -> Problem:
    """Each run starts at one of `starts`, all equally likely. They lie along a first axis."""
    rows = _rows("starts", starts, problem.start)
    return measured_from_start(problem.replace(start=jax.tree.map(lambda a: a[0], rows), starts=rows))


def with_noise(problem: Problem, noise: float | Tree) -> Problem:
    """Example 3.3.1: g = ∇f + ξ.

    A number is the standard deviation of Gaussian noise in each coordinate. Otherwise `noise` lists equally likely
    vectors along a first axis, and expectations can be computed exactly.
    """
    if callable(noise):
        raise InputError("noise must be a standard deviation or a list of equally likely vectors, and not a function")
    if isinstance(noise, int | float):
        if not 0 <= noise < np.inf:
            raise InputError(f"noise must be a finite standard deviation, not {noise}")
        noisy = problem.replace(noise=None, noise_scale=float(noise), terms=None)
        power, bias = noise**2 * problem.dimension, 0.0
    else:
        rows = _rows("noise", noise, problem.start)
        flat = np.hstack([leaf.reshape(len(leaf), -1) for leaf in jax.tree.leaves(rows)])
        noisy = problem.replace(noise=rows, noise_scale=None, terms=float(len(flat)))
        power, bias = float(np.sum(flat**2) / len(flat)), float(np.linalg.norm(flat.mean(axis=0)))
        bias = bias if bias > 10 * np.finfo(float).eps * power**0.5 else 0.0
    c = problem.constants
    slope = offset = None
    if c.noise_offset is not None and not bias:  # E‖g‖² = ‖∇f‖² + E‖ξ‖²
        slope, offset = c.noise_slope, (c.noise_offset**2 + power) ** 0.5
    elif c.noise_slope == 0:
        slope, offset = 0.0, c.noise_offset + power**0.5
    noisy = noisy.replace(max_smoothness=c.smoothness, term_convexity=c.strong_convexity)
    return noisy.replace(bias=bias, variance=power, variance_at_minimum=power, noise_slope=slope, noise_offset=offset)


def against(problem: Problem, point: Tree) -> Problem:
    """Lets a fixed point u stand in for the minimiser: gaps become f(x) − f(u), and may be negative."""
    u = shaped("point", point, problem.start)
    moved = problem.replace(minimizer=u, minimum=float(problem.objective(u)), optimal=False, variance_at_minimum=None)
    if problem.constants.noise_slope != 0:  # H2 is stated about x*, unless its slope is 0
        moved = moved.replace(noise_slope=None, noise_offset=None)
    return measured_from_start(moved.replace(residual=0.0, uncertainty=0.0, value_error=0.0))


def shaped(name: str, point: Tree, like: Tree) -> Tree:
    """`point` as float64, if it is finite and has the structure and shapes of `like`."""
    x = trees.as_float64(point)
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
    points = [
        shaped(f"each of {name}", jax.tree.map(lambda a, i=i: a[i], rows), like) for i in range(trees.length(rows))
    ]
    return jax.tree.map(lambda *leaves: np.stack(leaves), *points)
