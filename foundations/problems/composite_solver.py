"""The reference solver for F = f + h. It shares only the gradient and the proximal map with the methods under test.

x* is a fixed point of T(x) = prox(x − s·∇f(x), s). Accelerated steps bring x near it, and Newton's method on x − T(x)
finishes. Each step also gives a subgradient of F, whose length measures the doubt that is left.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from foundations import compiling, devices, trees
from foundations.problems.problem import Problem
from foundations.problems.solvers import Solution
from foundations.problems.spot_check import rounding_at

ROUNDS = 10  # of 100, 200, 400, … accelerated steps
MAX_NEWTON_DIMENSION = 2_000  # it factors a dense Jacobian
FLAT = 1e3  # a curvature under this many roundings of the largest is not resolved
MAX_PROBES = 32  # directions of each kind along which F itself is tried
MAX_DOUBT = 1e-3  # about x*, as a share of the problem's size
UNRESOLVED = (
    "the reference solver cannot resolve a minimiser of f + h: there may be none, or its curvatures are too far apart; "
    "scale the features, or add a ridge penalty"
)


class _Step(NamedTuple):
    """One step from some point."""

    end: np.ndarray
    size: float  # s, short enough for f's curvature
    residual: float  # the length of a subgradient of F at the end


def composite_minimizer(problem: Problem) -> Solution | str:
    """The flattened minimiser with its doubt, or the reason for having none."""
    c = problem.constants
    if c.strong_convexity is None:
        return "f is not known to be convex, so no solver can vouch for a minimiser of f + h; declare convex=True"
    if problem.is_estimated:
        return "f is only estimated from some keys, so no solver can vouch for a minimiser of f + h"
    if not c.strong_convexity and problem.dimension > MAX_NEWTON_DIMENSION:
        return f"over {MAX_NEWTON_DIMENSION:,} dimensions, the solver for f + h needs a positive strong_convexity"
    start = trees.flatten(problem.start)
    with devices.own_settings(), np.errstate(all="ignore"):
        placed = jax.device_put(problem)
        best = _converged(placed, _step(placed, start, 1 / c.smoothness if c.smoothness else 1.0))
        if not np.isfinite(best.residual + _value(placed, best.end)):
            return "the reference solver met values that are not finite, so f + h may be unbounded below"
        slope = best.residual + _unseen_slope(placed, best)
        gradient = problem.flat_value_and_gradient(best.end)[1]
        reach = float(max(map(np.linalg.norm, (best.end - start, best.end, best.size * gradient))))
        if c.strong_convexity > 0:
            distance = slope / c.strong_convexity
            flat_width: float | None = 0.0
        else:
            _, values, vectors = np.linalg.svd(_jacobian(placed, best))
            is_flat = values <= FLAT * devices.epsilon()
            distance = slope * best.size / float(values[~is_flat].min(initial=1.0))
            flat_width = _flat_width(placed, best, vectors[is_flat], reach or 1.0)
    if flat_width is None or distance > MAX_DOUBT * reach:
        return UNRESOLVED
    return Solution(best.end, best.residual, distance + flat_width, slope * (distance + flat_width))


def _converged(problem: Problem, best: _Step) -> _Step:
    """Rounds of both kinds of step, until the subgradient is all rounding or a round gains nothing."""
    for turn in range(ROUNDS):
        before = best
        steps = 100 * 2**turn
        best = _polished(problem, _accelerated(problem, best, steps), 4 + steps // problem.dimension)
        if not best.residual > 4 * _unseen_slope(problem, best):
            break
        level = _value(problem, before.end)
        has_fallen = level - _value(problem, best.end) > 100 * devices.epsilon() * abs(level)
        if not has_fallen and best.residual > 0.9 * before.residual:
            break
    return best


def _unseen_slope(problem: Problem, at: _Step) -> float:
    """The length of a subgradient that rounding could hide: in ∇f, or in a step too short to move x."""
    _, in_gradient = rounding_at(problem, trees.unflatten(at.end, problem.start))
    return in_gradient + 2 * devices.epsilon() * float(np.linalg.norm(at.end)) / at.size


def _step(problem: Problem, x: np.ndarray, size: float) -> _Step:
    """T(x), with s halved until the gradient changes by little more than the move over s."""
    while True:
        end, turn, rounding = (np.asarray(part, float) for part in _forward_backward(problem, x, size))
        subgradient = (x - end) / size + turn
        if not np.linalg.norm(turn) > 1.1 * np.linalg.norm(x - end) / size + rounding or size < 1e-150:
            return _Step(end, size, float(np.linalg.norm(subgradient)))
        size /= 2


def _accelerated(problem: Problem, last: _Step, steps: int) -> _Step:
    """The best of some steps with momentum, which starts again whenever it points uphill."""
    best = last
    ahead = last.end
    since_restart = 0
    for _ in range(steps):
        new = _step(problem, ahead, last.size)
        move = new.end - last.end
        since_restart = 0 if (ahead - new.end) @ move > 0 else since_restart + 1
        ahead = new.end + since_restart / (since_restart + 3) * move
        last = new
        if not new.residual > best.residual:
            best = new
        if not new.residual > 0:
            break
    return best


def _polished(problem: Problem, best: _Step, steps: int) -> _Step:
    """Damped Newton's steps on x − T(x) = 0, for as long as they lower F or, at its floor, shorten the subgradient."""
    if problem.dimension > MAX_NEWTON_DIMENSION or not best.residual > 0:
        return best
    for _ in range(steps):
        excess = best.end - _step(problem, best.end, best.size).end
        move = np.linalg.lstsq(_jacobian(problem, best), np.nan_to_num(excess), rcond=1e-13)[0]
        here = _value(problem, best.end)
        rounding = 100 * devices.epsilon() * abs(here)
        for halvings in range(40):
            new = _step(problem, best.end - move / 2**halvings, best.size)
            fall = here - _value(problem, new.end)
            if fall > rounding or (fall >= -rounding and new.residual < best.residual / 2):
                break
        else:
            return best
        best = new
    return best


def _value(problem: Problem, flat: np.ndarray) -> float:
    return float(problem.objective(trees.unflatten(flat, problem.start)))


def _flat_width(problem: Problem, at: _Step, flat: np.ndarray, reach: float) -> float | None:
    """How far F stays level along the directions in which T shows no curvature, or None if it falls along one.

    It falls if those directions only look flat beside a far steeper one. The axes on which a step is too short to
    move x are tried too.
    """
    x = trees.unflatten(at.end, problem.start)
    slopes = np.abs(trees.flatten(problem.gradient(x)))
    is_stuck = at.size * slopes < FLAT * devices.epsilon() * np.abs(at.end)
    stuck = np.argsort(-slopes * is_stuck)[: min(is_stuck.sum(), MAX_PROBES)]
    directions = np.vstack([flat[:MAX_PROBES], np.eye(len(at.end))[stuck]])
    lengths = np.outer([-1, 1], reach * np.geomspace(1e-6, 10, 8)).ravel()
    in_value, in_gradient = rounding_at(problem, x)
    level = _value(problem, at.end)
    rounding = 4 * in_value + 16 * devices.epsilon() * abs(level)

    width = 0.0
    for number, direction in enumerate(directions):
        for length in lengths:
            other = _step(problem, at.end + length * direction, at.size).end
            moved = float(np.linalg.norm(other - at.end))
            rise = _value(problem, other) - level
            if rise < -rounding - at.residual * moved:
                return None
            if rise <= rounding + (at.residual + in_gradient) * moved and number < min(len(flat), MAX_PROBES):
                width = max(width, moved)
    return width


def _jacobian(problem: Problem, at: _Step) -> np.ndarray:
    """The Jacobian of x − T(x)."""
    of_step = np.asarray(_step_jacobian(problem, at.end, at.size), float)
    return np.eye(len(at.end)) - np.nan_to_num(of_step, posinf=0, neginf=0)


def _flat(x: Any) -> jax.Array:
    return jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(x)])


@compiling.kept
def _forward_backward(problem: Problem, flat: jax.Array, size: float) -> tuple[jax.Array, jax.Array, jax.Array]:
    """T(x), the change in ∇f from x to there, and a size under which that change may be rounding."""
    x = trees.unflatten(flat, problem.start)
    gradient = problem.gradient(x)
    end = problem.regularizer.prox(trees.add(x, gradient, -size), size)
    turn = trees.subtract(problem.gradient(end), gradient)
    rounding = jnp.finfo(flat.dtype).eps ** 0.5 * (trees.norm(gradient) + trees.norm(x) / size)
    return _flat(end), _flat(turn), rounding


@compiling.kept
def _step_jacobian(problem: Problem, flat: jax.Array, size: float) -> jax.Array:
    def column(direction: jax.Array) -> jax.Array:
        return jax.jvp(lambda x: _forward_backward(problem, x, size)[0], (flat,), (direction,))[1]

    return jax.lax.map(column, jnp.eye(len(flat)), batch_size=min(len(flat), 16)).T
