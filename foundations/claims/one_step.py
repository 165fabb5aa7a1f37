"""Evidence for a one-step claim, E[V(x⁺) | x] ≤ ρ·V(x) + c.

One step has no heavy tail, and its expectation is a finite sum. The states tested are those that runs pass through,
from the start and from random points, and those that a search for the worst one finds.
"""

import dataclasses
import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from foundations import measures, optim, problems, trees
from foundations.claims import judge, rounding
from foundations.claims.result import Comparison, Result, Verdict
from foundations.devices import precise
from foundations.ensemble import simulate, simulation, stepping
from foundations.ensemble.sampling import Sampler
from foundations.measures import Quantity, Snapshot
from foundations.problems import Problem, solvers

MAX_OUTCOMES = 2**16
BUDGET = 2**32  # arithmetic for one state
MAX_STARTS = 24
MAX_DENSE = 1000  # steps of the first run that are all tested


class Setting(NamedTuple):
    optimizer: Any
    quantity: Quantity
    sampler: Sampler | None
    progress: simulation.Progress = None
    float32: bool = False


def check_one_step(
    setting: Setting, problem: Problem, contraction: float, offset: float, steps: int, seeds: int, root_seed: int
) -> Result:
    optimizer, quantity, sampler, _, float32 = setting
    cost = problem.dimension * (1 if quantity is measures.squared_distance else problem.size or 1)
    outcomes = math.exp(min(sampler.log_paths(1), 50)) if sampler else 1
    exact = outcomes <= min(MAX_OUTCOMES + 0.5, BUDGET / cost) and not stepping.is_random(optimizer, problem.start)
    keys = jax.random.split(jax.random.key(root_seed), 1 if exact else seeds)
    draws = None
    if sampler and exact:
        draws = sampler.outcomes()[:, 0]
        keys = jnp.repeat(keys, len(draws))
    elif sampler:
        draws = jax.jit(jax.vmap(lambda key: sampler.draw(jax.random.fold_in(key, 1))[0]))(keys)
    options = draws, jax.random.key_data(keys)

    errors = rounding.errors_of(problem, 1, float32)
    setting = setting._replace(quantity=rounding.with_error(quantity, problem, errors))

    def both_sides(given: tuple, snapshot: Snapshot) -> tuple:
        return _before_and_after(setting, given[0], snapshot, *given[1])

    affordable = 16 * BUDGET // (cost * len(keys))
    starts = _starts(problem, root_seed, int(np.clip(affordable // 8, 3, MAX_STARTS)))
    given, evaluate = jax.device_put((problem, options)), precise(both_sides)
    visited = _visited(setting, problem, starts, steps, min(affordable, MAX_DENSE), root_seed)
    sides = [evaluate(given, snapshot) for snapshot in visited]
    if exact:
        fresh, floor = (
            functools.partial(_fresh, optimizer, problem),
            rounding.resolution(quantity, problem, errors).floor,
        )

        def excess(given: tuple, flat: jax.Array) -> jax.Array:
            (before, error), (after, _) = both_sides(given, fresh(flat))
            return -after.mean() / (contraction * before + offset + 1e6 * (floor + jax.lax.stop_gradient(error)))

        sides += [evaluate(given, fresh(point)) for point in _worst_points(excess, given, starts)]

    sides = [side for side in sides if np.isfinite(side[0][0])] or sides  # a run that has overflowed is at no state
    (before, before_error), (after, after_error) = jax.tree.map(lambda *parts: np.stack(parts, axis=-1), *sides)
    bound = contraction * rounding.resolution(quantity, problem, errors, before_error).most(before) + offset
    resolution = rounding.resolution(quantity, problem, errors, after_error.mean(axis=0) if exact else after_error)
    resolution, doubted = rounding.after_step(resolution, before, after.mean(axis=0), errors)
    label = measures.label(quantity)
    comparison = Comparison(None, after.mean(axis=0), bound, (f"E[{label} after one step]", "ρ·V + c"))

    def verdict_at(allowed: rounding.Resolution) -> Result:
        if exact:
            return judge.exact(comparison, allowed, f"the exact mean over {len(keys):,} draws", not problem.optimal)
        return judge.mean(after, comparison, allowed, signed=not problem.optimal)

    result = judge.despite_doubt(verdict_at, resolution, doubted, float32)
    result = judge.despite_solver(result, resolution, problem)
    if result.verdict is Verdict.HOLDS:
        how = result.reason if exact else f"{seeds:,} draws"
        return dataclasses.replace(result, reason=f"{how}, at each of {len(before):,} states")
    if result.verdict is Verdict.REFUTED:
        return dataclasses.replace(result, reason=f"{result.reason}, at one of {len(before):,} states tested")
    return result


def _before_and_after(setting: Setting, problem: Problem, snapshot: Snapshot, draws: Any, keys: jax.Array) -> tuple:
    """V at a state, and V after each possible step from it, each with its error."""
    so_far = optim.averaging.AverageState(snapshot.step, 1.0 * snapshot.step, snapshot.average)
    average = optim.average().update(None, so_far, snapshot.params)[1].average

    def after(outcome: tuple) -> jax.Array:
        state = stepping.reseeded(snapshot.state, jax.random.wrap_key_data(outcome[1]))
        params, state = stepping.step(setting.optimizer, stepping.Batch(problem, outcome[0]), snapshot.params, state)
        return setting.quantity(problem, Snapshot(params, average, state, snapshot.step + 1))

    return setting.quantity(problem, snapshot), jax.lax.map(jax.checkpoint(after), (draws, keys), batch_size=64)


def _starts(problem: Problem, root_seed: int, count: int) -> np.ndarray:
    """The start, the minimiser, and random points from a thousandth to a hundred times as far from it."""
    start = trees.flatten(problem.start)
    center = start if problem.minimizer is None else trees.flatten(problem.minimizer)
    directions = np.random.default_rng(root_seed).normal(size=(count - 2, len(start))) / len(start) ** 0.5
    reach = (problem.constants.radius or 1.0) * np.geomspace(100, 1e-3, count - 2)
    return np.vstack([start, center, center + reach[:, None] * directions])


def _visited(setting: Setting, problem: Problem, starts: np.ndarray, steps: int, dense: int, root_seed: int) -> Any:
    """Some states of one run from each start; from the first, all of the first `dense`, if they fit in memory."""
    optimizer, _, sampler, progress, _ = setting
    shapes = jax.tree.leaves(stepping.state_shapes(optimizer, problem.start))
    dense = min(dense, steps, 2**24 // (problem.dimension + sum(leaf.size for leaf in shapes)))
    sparse = np.append(0, simulation.checkpoint_steps(steps, 7))
    key_places = [stepping.is_key(leaf) for leaf in shapes]

    def convert(function: Any, snapshot: Snapshot) -> Snapshot:  # keys cannot leave as NumPy, but their data can
        leaves, structure = jax.tree.flatten(snapshot.state)
        changed = [function(leaf) if is_key else leaf for leaf, is_key in zip(leaves, key_places, strict=True)]
        return snapshot._replace(state=jax.tree.unflatten(structure, changed))

    def record(problem: Problem, snapshot: Snapshot) -> Snapshot:
        return convert(jax.random.key_data, snapshot)

    for number, start in enumerate(starts):
        checkpoints = sparse if number else np.union1d(sparse, np.arange(dense))
        trace = simulate(
            problems.with_start(problem, trees.unflatten(start, problem.start)),
            optimizer,
            steps=steps,
            root_seed=(root_seed + number) % 2**31,
            batch_size=sampler.batch_size if sampler else None,
            sampling=sampler.scheme if sampler else "replacement",
            measure=record,
            checkpoints=checkpoints,
            progress=(lambda part, done=number: progress((done + part) / len(starts))) if progress else None,  # type: ignore[misc]
        )
        for i in range(len(checkpoints)):
            yield convert(jax.random.wrap_key_data, jax.tree.map(lambda a, i=i: a[0, i], trace["value"]))


def _fresh(optimizer: Any, problem: Problem, flat: Any) -> Snapshot:
    x = trees.unflatten(flat, problem.start)
    return Snapshot(x, x, stepping.initial_state(optimizer, x), jnp.zeros((), int))


def _worst_points(loss: Any, given: tuple, starts: np.ndarray) -> list[np.ndarray]:
    """Random points rarely face the worst direction, so climb toward it from three of them."""
    value_and_gradient = precise(jax.value_and_grad(loss, argnums=1))
    try:
        return [
            solvers.descend(functools.partial(value_and_gradient, given), x, 60)
            for x in starts[[0, 2, len(starts) // 2]]
        ]
    except (ValueError, NotImplementedError):  # a loop in the optimizer cannot be differentiated
        return []
