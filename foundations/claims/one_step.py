"""Evidence for a one-step claim, E[V(x⁺) | x] ≤ ρ·V(x) + c.

One step has no heavy tail, and its expectation is a finite sum. The states tested are those that runs pass through,
from the start and from random points, and those that a search for the worst one finds.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from foundations import disturbing, measures, optim, trees
from foundations.claims import judge, rounding, shaking, states
from foundations.claims.preparing import Prepared, may_be_negative, step_factors, weighed
from foundations.claims.result import Comparison, Condition, Result, Verdict
from foundations.ensemble import doubts, engine, stepping
from foundations.ensemble.method import Method
from foundations.ensemble.sampling import Sampler
from foundations.ensemble.simulation import Progress
from foundations.measures import Snapshot
from foundations.problems import Problem, solvers

MAX_OUTCOMES = 2**16
BUDGET = 2**32  # arithmetic for one state
MAX_STARTS = 24
REPEAT_BUDGET = 2**24  # arithmetic for the states that are repeated
REPEATED_OUTCOMES = 2


class Setting(NamedTuple):
    prepared: Prepared
    problem: Problem
    method: Method
    sampler: Sampler | None
    progress: Progress


class Outcomes(NamedTuple):
    """The equally likely ways in which one step can go."""

    draws: Any
    keys: Any  # as key data, for the optimizer's own noise


def check_one_step(
    setting: Setting, steps: int, seeds: int, root_seed: int, may_be_exact: bool
) -> tuple[Result, np.ndarray]:
    """The verdict, and the flattened point of the state that decided it."""
    prepared, problem, method, sampler, progress = setting
    quantity = prepared.claim.quantity
    contraction, offset = step_factors(prepared.claim, prepared.constants)
    cost = problem.dimension * (1 if quantity is measures.squared_distance else problem.size or 1)
    count = math.exp(min(sampler.log_paths(1), 50)) if sampler else 1
    can_be_listed = count <= min(MAX_OUTCOMES + 0.5, BUDGET / cost) and (may_be_exact or count == 1)
    is_exact = can_be_listed and not method.keeps_key
    outcomes = _outcomes(sampler, None if is_exact else seeds, root_seed)

    work = cost * len(outcomes.keys)
    affordable = 16 * BUDGET // work
    starts = states.starts(problem, root_seed, int(np.clip(affordable // 8, 3, MAX_STARTS)))
    dense = max(min(affordable, 1000), 2**24 // max(work, 16))
    tested = states.visited(problem, method, sampler, starts, steps, dense, root_seed, progress)
    if is_exact:
        points = _worst_points(setting, outcomes, contraction, offset, starts, affordable)
        tested = states.joined(tested, states.fresh(problem, method, points))

    def both_sides(method: Method, problem: Problem, tested: Snapshot) -> tuple:
        given = jax.device_put((method, problem, outcomes))
        return _in_chunks(lambda part: _both_sides(*given, part), tested, method, min(work, 64 * cost))

    before, after = both_sides(method, problem, tested)
    kept = np.isfinite(before) if np.isfinite(before).any() else np.ones(len(before), bool)  # an overflow is no state
    tested, before, after = states.chosen(tested, kept), before[kept], after[kept].T
    with np.errstate(all="ignore"):
        bound, measured = contraction * before + offset, (after / len(after)).sum(axis=0)
    comparison = Comparison(None, measured, bound, (f"E[{measures.label(quantity)} after one step]", "ρ·V + c"))
    how = f"the exact mean over {len(after):,} draws" if is_exact else f"{seeds:,} draws"

    def judged_with(errors: np.ndarray) -> tuple[Result, np.ndarray]:
        allowed = weighed(quantity, method, comparison, errors, start=1.0)
        is_judged = judge.resolved(comparison, allowed, sampled=not is_exact)
        if is_exact:
            return judge.exact(comparison, allowed, how), is_judged
        return judge.mean(after, comparison, allowed, may_be_negative(quantity, problem)), is_judged

    result = None
    if shaking.can_shake(problem, method):
        random = np.random.default_rng(0)
        moved = shaking.shaken(method, random), shaking.shaken_problem(problem, random), shaking.shaken(tested, random)
        changes = _changes(before, after, *both_sides(*moved), contraction)
        if shaking.settles(comparison, changes, 0, sampled=not is_exact):
            result, is_judged = judged_with(shaking.rounding_from(changes, 0))
    if result is None or result.verdict is Verdict.REFUTED:
        result, is_judged = judged_with(_rounding(setting, outcomes, tested, before, comparison, contraction, cost))

    reason, place = result.reason, result.case or 0
    if result.verdict is Verdict.HOLDS:
        reason = f"{how}, at each of {is_judged.sum():,} states"
        if not is_judged.all():
            reason += f"; {judge.LOST} at {(~is_judged).sum():,} more"
        if not is_exact:
            reason += f". Sampling cannot see a spike that comes in under 1 of {seeds:,} draws"
    elif result.verdict is Verdict.REFUTED:
        reason = f"{reason}, at one of {len(before):,} states tested"
    with np.errstate(all="ignore"):
        vacuous = bool(np.all(before <= bound + judge.relative_slack() * np.abs(bound)))
    result = dataclasses.replace(
        result,
        reason=reason,
        judged=np.unique(tested.step[is_judged]) + 1,
        vacuous=vacuous,
        conditions=(Condition(f"ρ = {contraction:.10g}, c = {offset:.4g}", True),),
    )
    return result, trees.flatten(states.chosen(tested, place).params)


def _outcomes(sampler: Sampler | None, seeds: int | None, root_seed: int) -> Outcomes:
    """Every outcome, or `seeds` random ones."""
    if seeds is None:
        draws = sampler.outcomes()[:, 0] if sampler else None
        shape = jax.eval_shape(jax.random.key_data, jax.eval_shape(jax.random.key, 0)).shape
        return Outcomes(draws, np.zeros((1 if draws is None else len(draws), *shape), np.uint32))
    keys = jax.random.split(jax.random.key(root_seed), seeds)
    draws = jax.jit(jax.vmap(lambda key: sampler.draw(jax.random.fold_in(key, 1))[0]))(keys) if sampler else None
    return Outcomes(draws, jax.random.key_data(keys))


def _sides(method: Method, problem: Problem, seen: Problem, outcomes: Outcomes, snapshot: Snapshot) -> tuple:
    """V at a state, and V after each possible step from it. V is measured on the problem `seen`."""
    snapshot = states.with_keys(snapshot, jax.eval_shape(method.init, problem.start, {}))
    so_far = optim.averaging.AverageState(snapshot.step, 1.0 * snapshot.step, snapshot.average)
    run = engine.Run(snapshot.params, snapshot.state, so_far if method.averages else None)

    def after(outcome: Outcomes) -> jax.Array:
        state = stepping.reseeded(run.state, jax.random.wrap_key_data(outcome.keys))
        moved = engine.next_run(method, stepping.Batch(problem, outcome.draws), run._replace(state=state), {})
        return engine.measures_of(method, seen, moved, snapshot.step + 1)["value"]

    before = engine.measures_of(method, seen, run, snapshot.step)["value"]
    if len(outcomes.keys) <= 64:
        return before, jax.vmap(after)(outcomes)
    return before, jax.lax.map(jax.checkpoint(after), outcomes, batch_size=64)


@jax.jit
def _both_sides(method: Method, problem: Problem, outcomes: Outcomes, snapshots: Snapshot) -> tuple:
    return jax.vmap(lambda snapshot: _sides(method, problem, problem, outcomes, snapshot))(snapshots)


@jax.jit
def _disturbed_sides(method: Method, problem: Problem, outcomes: Outcomes, doubt: Any, snapshots: Snapshot) -> tuple:
    """Both sides as [states, salts, …], with the plain ones first."""

    def with_salt(snapshot: Snapshot, salt: jax.Array) -> tuple:
        seen = doubts.doubted(problem, doubt, salt)
        return disturbing.disturbed(_sides, salt)(method, problem, seen, outcomes, snapshot)

    salts = jnp.append(0, disturbing.salts())
    return jax.vmap(lambda snapshot: jax.vmap(lambda salt: with_salt(snapshot, salt))(salts))(snapshots)


def _in_chunks(function: Callable[[Snapshot], tuple], snapshots: Snapshot, method: Method, size: int) -> tuple:
    """`function` of all the states, in chunks of one shape. `size` is how many numbers it holds for each."""
    count = len(snapshots.step)
    width = int(np.clip(2**22 // (size + 64 * method.state_size), 1, 128))
    chunks = (np.minimum(np.arange(first, first + width), count - 1) for first in range(0, count, width))
    parts = [jax.device_get(function(states.chosen(snapshots, chunk))) for chunk in chunks]
    return tuple(np.concatenate(side).astype(float)[:count] for side in zip(*parts, strict=True))


def _changes(before: np.ndarray, after: np.ndarray, first: np.ndarray, second: np.ndarray, contraction: float) -> Any:
    """Twice the change in V⁺ − ρ·V at each state, where `first` and `second` are its two sides once shaken."""
    changes = rounding.rounding_of(after, second.T[:, None])
    return (
        changes + abs(contraction) * rounding.rounding_of(before[None], first[None, None]) if contraction else changes
    )


def _rounding(
    setting: Setting,
    outcomes: Outcomes,
    tested: Snapshot,
    before: np.ndarray,
    comparison: Comparison,
    contraction: float,
    cost: int,
) -> np.ndarray:
    """The rounding of V⁺ − ρ·V at each state.

    If not all can be repeated, those nearest to a violation are, and others spread over the sizes of V. A state that
    is not repeated gets a cautious multiple of the rounding at the next larger V.
    """
    _, problem, method, _, _ = setting
    order, count = np.argsort(np.abs(before)), max(REPEAT_BUDGET // cost, 32)
    spread = order[np.linspace(0, len(order) - 1, min(count, len(order))).round().astype(int)]
    with np.errstate(all="ignore"):
        ratios = comparison.measured / comparison.bound
    repeated = np.union1d(spread, np.argsort(-np.nan_to_num(ratios))[:16])
    few = np.unique(np.linspace(0, len(outcomes.keys) - 1, REPEATED_OUTCOMES).astype(int))
    given = method, problem, jax.tree.map(lambda a: np.asarray(a)[few], outcomes), doubts.doubt_of(problem)
    first, second = _in_chunks(
        lambda part: _disturbed_sides(*given, part), states.chosen(tested, repeated), method, 18 * cost
    )
    first, second = first.T[None], second.transpose(2, 1, 0)
    measured = rounding.rounding_of(second[:, 0], second[:, 1:])
    if contraction:
        measured = measured + abs(contraction) * rounding.rounding_of(first[:, 0], first[:, 1:])

    by_size = np.argsort(np.abs(before[repeated]))
    above = np.searchsorted(np.abs(before[repeated])[by_size], np.abs(before)).clip(max=len(repeated) - 1)
    errors = rounding.CAUTION * measured[by_size][above]
    errors[repeated] = measured
    return errors


@jax.jit
def _sides_and_slopes(method: Method, problem: Problem, outcomes: Outcomes, flat: jax.Array) -> tuple:
    """(V, E V⁺) for an optimizer that begins at a flattened point, and the gradients of both."""

    def sides(flat: jax.Array) -> jax.Array:
        x = trees.unflatten(flat, problem.start)
        before, after = _sides(
            method, problem, problem, outcomes, Snapshot(x, x, method.init(x, {}), jnp.zeros((), int))
        )
        return jnp.stack([before, after.mean()])

    values, pull_back = jax.vjp(sides, flat)
    return values, jax.vmap(pull_back)(jnp.eye(2))[0]


def _worst_points(
    setting: Setting, outcomes: Outcomes, contraction: float, offset: float, starts: np.ndarray, affordable: int
) -> np.ndarray:
    """Random points rarely face the worst direction, so it is sought in two ways.

    The top eigenvector of the Hessian of E V⁺ − ρ·V finds it on a quadratic. Elsewhere E V⁺/(ρ·V + c) is climbed.
    """
    given = jax.device_put((setting.method, setting.problem, outcomes))
    center, reach = starts[1], setting.problem.constants.radius or 1.0

    def sides(flat: np.ndarray) -> Any:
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
        limit = int(np.clip(affordable, 2, 300))
        _, vectors = solvers.eigenpairs(lambda v: slope_of_excess(center + reach * v) - at_center, len(center), limit)
        climbed = [solvers.descend(loss, (x - center) / reach, 60) for x in starts[[0, 2, len(starts) // 2]]]
    along = np.outer([-1e3, -1, -1e-3, 1e-3, 1, 1e3], vectors[-1])
    return center + reach * np.vstack([along, *climbed])
