"""Evidence for a one-step claim, E[V(x⁺) | x] ≤ ρ·V(x) + c.

One step has no heavy tail, and its expectation is a finite sum. The states tested are those that runs pass through,
from the start and from random points, and those that a search for the worst one finds.
"""

import dataclasses
import math

import numpy as np

from foundations import measures, trees
from foundations.claims import concluding, judge, point_tests, rule, shaking, states, step_search, step_sides
from foundations.claims.preparing import may_be_negative, step_factors, weighed
from foundations.claims.result import Comparison, Condition, Result, Verdict
from foundations.claims.step_sides import Setting
from foundations.ensemble import tiling
from foundations.measures import Snapshot

MAX_OUTCOMES = 2**16
BUDGET = 2**32  # arithmetic for one state
MAX_STARTS = 24
MAX_DECADES = 150  # of distance beyond the start; a square of more would overflow


def check_one_step(
    setting: Setting, steps: int, seeds: int, root_seed: int, may_be_exact: bool
) -> tuple[Result, np.ndarray]:
    """The verdict, and the flattened point of the state that decided it."""
    prepared, problem, method, sampler, progress = setting
    quantity = prepared.claim.quantity
    contraction, offset = step_factors(prepared.claim, prepared.constants)
    cost = problem.dimension * (1 if quantity is measures.squared_distance else problem.size or 1)
    if problem.is_sparse:
        cost = min(cost, tiling.work_of_step(None, problem))
    most_outcomes = min(MAX_OUTCOMES + 0.5, BUDGET / cost)
    count = math.exp(min(sampler.log_paths(1), 50)) if sampler else 1
    can_be_listed = count <= most_outcomes and (may_be_exact or count == 1)
    is_exact = can_be_listed and not method.keeps_key
    outcomes = step_sides.outcomes_of(sampler, None if is_exact else seeds, root_seed, problem.probabilities)
    work = cost * len(outcomes.keys)
    size = min(work, 64 * cost)

    reach = _reach(setting, offset, root_seed)
    starts, tested = _visited(setting, reach, work, steps, root_seed)
    if is_exact:
        points = step_search.worst_points(setting, outcomes, contraction, offset, starts, reach, 16 * BUDGET // work)
        tested = states.joined(tested, states.fresh(problem, method, points))
    before, after = step_sides.both_sides(method, problem, outcomes, tested, size, progress)
    kept = np.isfinite(before) if np.isfinite(before).any() else np.ones(len(before), bool)  # an overflow is no state
    tested = states.chosen(tested, kept)
    before = before[kept]
    after = after[kept].T
    with np.errstate(all="ignore"):
        bound = contraction * before + offset
        measured = (after / len(after)).sum(axis=0)
        vacuous = bool(np.all(before <= bound + rule.relative_slack() * np.abs(bound)))
    comparison = Comparison(None, measured, bound, (f"E[{measures.label(quantity)} after one step]", "ρ·V + c"))

    def judged_with(errors: np.ndarray) -> Result:
        allowed = weighed(quantity, method, comparison, errors, start=1.0)
        if is_exact:
            result = judge.exact(comparison, allowed, "")
        else:
            result = judge.mean(after, comparison, allowed, may_be_negative(quantity, problem))
        is_judged = rule.resolved(comparison, allowed, sampled=not is_exact)
        reason = _reason(result, is_judged, len(after), is_exact)
        return dataclasses.replace(result, reason=reason, judged=np.unique(tested.step[is_judged]) + 1)

    result = None
    if shaking.can_shake(problem, method):
        random = np.random.default_rng(0)
        moved = shaking.shaken(method, random), shaking.shaken_problem(problem, random)
        first, second = step_sides.both_sides(*moved, outcomes, shaking.shaken(tested, random), size, progress)
        changes = step_sides.changes_of(before, after, first, second, contraction)
        if shaking.settles(comparison, changes, 0, sampled=not is_exact):
            result = judged_with(shaking.rounding_from(changes, 0))
    if result is None or result.verdict is Verdict.REFUTED:
        result = judged_with(step_sides.by_repeating(setting, outcomes, tested, before, comparison, contraction, cost))

    factors = Condition(f"ρ = {contraction:.10g}, c = {offset:.4g}", True)
    pointwise = [point_tests.at_points(test, problem, tested.params) for test in prepared.pointwise]
    deciding = states.chosen(tested, result.case or 0)
    result = dataclasses.replace(result, vacuous=vacuous, conditions=(factors,))
    return point_tests.concluded(result, pointwise), trees.flatten(deciding.params)


def _reach(setting: Setting, offset: float, root_seed: int) -> float:
    """The distance from x* around which states are tested: that of the start, times ten until V is at least c.

    Where V is far below c, the offset would hide a contraction that is too small.
    """
    _, problem, method, _, _ = setting
    radius = states.radius(problem)
    if offset <= 0:
        return radius
    for reach in radius * 10.0 ** np.arange(MAX_DECADES):
        state = states.fresh(problem, method, states.around(problem, np.array([reach]), root_seed))
        if offset <= abs(step_sides.values(method, problem, state).item()) < np.inf:
            return float(reach)
    return radius


def _visited(setting: Setting, reach: float, work: int, steps: int, root_seed: int) -> tuple[np.ndarray, Snapshot]:
    """The starts of some runs, and as many of their states as can be tested at `work` for each."""
    _, problem, method, sampler, progress = setting
    affordable = 16 * BUDGET // work
    starts = states.starts(problem, reach, root_seed, int(np.clip(affordable // 8, 3, MAX_STARTS)))
    dense = max(min(affordable, 1000), 2**24 // max(work, 16))
    return starts, states.visited(problem, method, sampler, starts, steps, dense, root_seed, progress)


def _reason(result: Result, is_judged: np.ndarray, draws: int, is_exact: bool) -> str:
    """The judge's reason, in terms of states and draws."""
    if result.verdict is Verdict.REFUTED:
        return f"{result.reason}, at one of {len(is_judged):,} states tested"
    if result.verdict is not Verdict.HOLDS:
        return result.reason
    how = f"the exact mean over {draws:,} draws" if is_exact else f"{draws:,} draws"
    if is_exact and draws == 1:
        how = "a deterministic step"
    reason = f"{how}, at each of {is_judged.sum():,} states"
    if not is_judged.all():
        reason += f"; {concluding.LOST} at {(~is_judged).sum():,} more"
    if not is_exact:
        reason += f". Sampling cannot see a spike that comes in under 1 of {draws:,} draws"
    return reason
