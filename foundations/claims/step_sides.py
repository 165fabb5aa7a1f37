"""The two sides of a one-step claim at some states, V(x) and V(x⁺), and their rounding."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from foundations import compiling, disturbing, optim
from foundations.claims import rounding, states
from foundations.claims.preparing import Prepared
from foundations.claims.result import Comparison
from foundations.ensemble import doubts, engine, stepping
from foundations.ensemble.method import Method
from foundations.ensemble.sampling import Sampler
from foundations.ensemble.simulation import Progress
from foundations.measures import Snapshot
from foundations.problems import Problem

REPEAT_BUDGET = 2**24  # arithmetic for the states that are repeated
REPEATED_OUTCOMES = 2


class Setting(NamedTuple):
    """A one-step claim, ready to run."""

    prepared: Prepared
    problem: Problem
    method: Method
    sampler: Sampler | None
    progress: Progress


class Outcomes(NamedTuple):
    """The ways in which one step can go. Without `odds` they are equally likely."""

    draws: Any
    keys: Any  # as key data, for the optimizer's own noise and for a batched loss
    odds: Any = None  # each one's probability, times their number


def outcomes_of(sampler: Sampler | None, seeds: int | None, root_seed: int, probabilities: Any) -> Outcomes:
    """Every outcome, or `seeds` random ones. The `probabilities` are those of the terms, or None if they are equal."""
    if seeds is None:
        draws = sampler.outcomes()[:, 0] if sampler else None
        shape = jax.eval_shape(jax.random.key_data, jax.eval_shape(jax.random.key, 0)).shape
        blank = np.zeros((1 if draws is None else len(draws), *shape), np.uint32)
        if draws is None or probabilities is None:
            return Outcomes(draws, blank)
        return Outcomes(draws, blank, np.prod(len(probabilities) * np.asarray(probabilities)[draws], axis=1))
    keys = jax.random.split(jax.random.key(root_seed), seeds)
    if sampler is None:
        return Outcomes(None, jax.random.key_data(keys))
    return Outcomes(_draws(sampler, keys, probabilities), jax.random.key_data(keys))


@functools.partial(compiling.kept, static=(0,))
def _draws(sampler: Sampler, keys: jax.Array, probabilities: Any) -> jax.Array:
    return jax.vmap(lambda key: sampler.draw(jax.random.fold_in(key, 1), probabilities)[0])(keys)


def sides(method: Method, problem: Problem, seen: Problem, outcomes: Outcomes, snapshot: Snapshot) -> tuple:
    """V at a state, and V after each possible step from it. V is measured on the problem `seen`.

    Each value after a step is multiplied by its odds, if there are any, so that their plain mean is E V⁺.
    """
    run = _run_at(method, problem, snapshot)

    def after(outcome: Outcomes) -> jax.Array:
        key = jax.random.wrap_key_data(outcome.keys)
        batch = method.batch(problem, outcome.draws, lambda: jax.random.fold_in(key, 2))
        moved = engine.next_run(method, batch, run._replace(state=stepping.reseeded(run.state, key)), {})
        value = engine.measures_of(method, seen, moved, snapshot.step + 1)["value"]
        return value if outcome.odds is None else jnp.where(outcome.odds > 0, outcome.odds * value, 0)

    before = engine.measures_of(method, seen, run, snapshot.step)["value"]
    if len(outcomes.keys) <= 64:
        return before, jax.vmap(after)(outcomes)
    return before, jax.lax.map(jax.checkpoint(after), outcomes, batch_size=64)


def _run_at(method: Method, problem: Problem, snapshot: Snapshot) -> engine.Run:
    snapshot = states.with_keys(snapshot, jax.eval_shape(method.init, problem.start, {}))
    so_far = optim.averaging.AverageState(snapshot.step, 1.0 * snapshot.step, snapshot.average)
    return engine.Run(snapshot.params, snapshot.state, so_far if method.averages else None)


@compiling.kept
def values(method: Method, problem: Problem, snapshots: Snapshot) -> jax.Array:
    """V at each state."""

    def value(snapshot: Snapshot) -> jax.Array:
        return engine.measures_of(method, problem, _run_at(method, problem, snapshot), snapshot.step)["value"]

    return jax.vmap(value)(snapshots)


def both_sides(
    method: Method, problem: Problem, outcomes: Outcomes, snapshots: Snapshot, size: int, progress: Progress
) -> tuple:
    """V at each state, and V after each outcome as [states, outcomes]. A state holds `size` numbers meanwhile."""
    given = jax.device_put((method, problem, outcomes))
    return _in_chunks(lambda part: _both_sides(*given, part), snapshots, method, size, progress)


@compiling.kept
def _both_sides(method: Method, problem: Problem, outcomes: Outcomes, snapshots: Snapshot) -> tuple:
    return jax.vmap(lambda snapshot: sides(method, problem, problem, outcomes, snapshot))(snapshots)


@compiling.kept
def _disturbed_sides(method: Method, problem: Problem, outcomes: Outcomes, doubt: Any, snapshots: Snapshot) -> tuple:
    """Both sides as [states, salts, …], with the plain ones first."""

    def with_salt(snapshot: Snapshot, salt: jax.Array) -> tuple:
        seen = doubts.doubted(problem, doubt, salt)
        return disturbing.disturbed(sides, salt)(method, problem.with_other_keys(salt), seen, outcomes, snapshot)

    salts = jnp.append(0, disturbing.salts())
    return jax.vmap(lambda snapshot: jax.vmap(lambda salt: with_salt(snapshot, salt))(salts))(snapshots)


def _in_chunks(
    function: Callable[[Snapshot], tuple], snapshots: Snapshot, method: Method, size: int, progress: Progress = None
) -> tuple:
    """`function` of all the states, in chunks of one shape. `size` is how many numbers it holds for each."""
    count = len(snapshots.step)
    width = int(np.clip(2**22 // (size + 64 * method.state_size), 1, 128))
    parts = []
    for first in range(0, count, width):
        chunk = np.minimum(np.arange(first, first + width), count - 1)
        parts.append(jax.device_get(function(states.chosen(snapshots, chunk))))
        if progress:
            progress(min(1, (first + width) / count))
    return tuple(np.concatenate(side).astype(float)[:count] for side in zip(*parts, strict=True))


def changes_of(before: np.ndarray, after: np.ndarray, first: np.ndarray, second: np.ndarray, contraction: float) -> Any:
    """Twice the change in V⁺ − ρ·V at each state, where `first` and `second` are its two sides once shaken."""
    changes = rounding.rounding_of(after, second.T[:, None])
    if contraction:
        changes = changes + abs(contraction) * rounding.rounding_of(before[None], first[None, None])
    return changes


def _repeated_outcomes(outcomes: Outcomes) -> Outcomes:
    """The few whose rounding stands for that of the mean. If they have odds, they are the likeliest and the rarest."""
    if outcomes.odds is None:
        few = np.unique(np.linspace(0, len(outcomes.keys) - 1, REPEATED_OUTCOMES).astype(int))
    else:
        few = np.array([outcomes.odds.argmax(), np.where(outcomes.odds > 0, outcomes.odds, np.inf).argmin()])
    return jax.tree.map(lambda a: np.asarray(a)[few], outcomes)


def by_repeating(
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
    order = np.argsort(np.abs(before))
    count = max(REPEAT_BUDGET // cost, 32)
    spread = order[np.linspace(0, len(order) - 1, min(count, len(order))).round().astype(int)]
    with np.errstate(all="ignore"):
        ratios = comparison.measured / comparison.bound
    repeated = np.union1d(spread, np.argsort(-np.nan_to_num(ratios))[:16])
    given = method, problem, _repeated_outcomes(outcomes), doubts.doubt_of(problem)
    first, second = _in_chunks(
        lambda part: _disturbed_sides(*given, part), states.chosen(tested, repeated), method, 18 * cost
    )
    first = first.T[None]
    second = second.transpose(2, 1, 0)
    measured = rounding.rounding_of(second[:, 0], second[:, 1:])
    if contraction:
        measured = measured + abs(contraction) * rounding.rounding_of(first[:, 0], first[:, 1:])

    by_size = np.argsort(np.abs(before[repeated]))
    above = np.searchsorted(np.abs(before[repeated])[by_size], np.abs(before)).clip(max=len(repeated) - 1)
    errors = rounding.CAUTION * measured[by_size][above]
    errors[repeated] = measured
    return errors
