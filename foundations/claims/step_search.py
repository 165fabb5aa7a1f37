"""Searches for the point at which a one-step claim comes nearest to failing."""

import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foundations import compiling, trees
from foundations.claims import step_sides
from foundations.claims.step_sides import Outcomes, Setting
from foundations.ensemble.method import Method
from foundations.measures import Snapshot
from foundations.problems import Problem, solvers

CLIMB = 60  # iterations from each of three starts


def worst_points(
    setting: Setting,
    outcomes: Outcomes,
    contraction: float,
    offset: float,
    starts: np.ndarray,
    reach: float,
    affordable: int,
) -> np.ndarray:
    """Random points rarely face the worst direction, so it is sought in two ways.

    The top eigenvector of the Hessian of E V⁺ − ρ·V finds it on a quadratic. Elsewhere E V⁺/(ρ·V + c) is climbed.
    Distances from x* are in units of `reach`.
    """
    given = jax.device_put((setting.method, setting.problem, outcomes))
    center = starts[1]
    limit = int(np.clip(affordable, 2, 300))
    calls = itertools.count()

    def sides(flat: np.ndarray) -> Any:
        if setting.progress:
            setting.progress(min(1, next(calls) / (limit + 3 * CLIMB)))
        return [np.asarray(part, float) for part in _sides_and_slopes(*given, flat)]

    def slope_of_excess(flat: np.ndarray) -> np.ndarray:
        return np.array([-contraction, 1.0]) @ sides(flat)[1]

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        (before, after), slopes = sides(center + reach * scaled)
        bound = contraction * before + offset + floor
        return -after / bound, reach * (after / bound * contraction * slopes[0] - slopes[1]) / bound

    try:
        floor = 1e-12 * abs(sides(starts[0])[0][0]) + np.finfo(float).tiny
    except (ValueError, NotImplementedError):  # a loop in the optimizer cannot be differentiated
        return starts[:1]
    with np.errstate(all="ignore"):
        at_center = np.nan_to_num(slope_of_excess(center))
        _, vectors = solvers.eigenpairs(lambda v: slope_of_excess(center + reach * v) - at_center, len(center), limit)
        climbed = [solvers.descend(loss, (x - center) / reach, CLIMB) for x in starts[[0, 2, len(starts) // 2]]]
    along = np.outer([-1e3, -1, -1e-3, 1e-3, 1, 1e3], vectors[-1])
    return center + reach * np.vstack([along, *climbed])


@compiling.kept
def _sides_and_slopes(method: Method, problem: Problem, outcomes: Outcomes, flat: jax.Array) -> tuple:
    """(V, E V⁺) for an optimizer that begins at a flattened point, and the gradients of both."""

    def sides(flat: jax.Array) -> jax.Array:
        x = trees.unflatten(flat, problem.start)
        begun = Snapshot(x, x, method.init(x, {}), jnp.zeros((), int))
        before, after = step_sides.sides(method, problem, problem, outcomes, begun)
        return jnp.stack([before, after.mean()])

    values, pull_back = jax.vjp(sides, flat)
    return values, jax.vmap(pull_back)(jnp.eye(2))[0]
