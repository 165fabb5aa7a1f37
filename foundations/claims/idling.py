"""Whether a method that never moves would meet a bound too."""

import jax
import jax.numpy as jnp
import numpy as np

from foundations import compiling, trees
from foundations.claims import rule
from foundations.claims.question import Observed, Question
from foundations.claims.result import Result
from foundations.ensemble import effort, tiling
from foundations.ensemble.legs import open_legs
from foundations.ensemble.method import Method
from foundations.measures import Snapshot
from foundations.problems import Problem
from foundations.trees import Tree


def idle_values(question: Question, observed: Observed) -> np.ndarray:
    """What a method that never moves would measure at each step."""
    method = question.ensemble.method
    problem = question.ensemble.problem
    if method.reads().step:
        values = _at_starts(method, problem, question.steps)
    elif observed.steps[0] == 0 and problem.starts is None:
        values = observed.values[:1, :1]
    else:
        values = _at_starts(method, problem, question.steps[:1])
    return np.broadcast_to(question.summary(np.asarray(values, float)), question.steps.shape)


def is_vacuous(question: Question, result: Result, bound: np.ndarray, idle: np.ndarray) -> bool | None:
    """Whether the `idle` values meet the bound at the judged steps.

    It is None for a user's measure of the optimizer's state, which a motionless method does not have. It is also None
    for a lower bound, which such a method is meant to meet.
    """
    read = question.ensemble.method.reads()
    if question.sign < 0 or (question.has_own_measure and any(jax.tree.leaves(read.state))):
        return None
    covered = np.isin(question.steps, result.judged) if result.judged.size else slice(None)
    with np.errstate(all="ignore"):
        meets = idle <= bound + rule.relative_slack() * np.nan_to_num(np.abs(bound))
    return bool(meets[covered].all())


def _at_starts(method: Method, problem: Problem, steps: np.ndarray) -> np.ndarray:
    """The values as [starts, steps], from calls that are short enough for Ctrl-C to be heard."""
    starts = 1 if problem.starts is None else trees.length(problem.starts)
    measuring = effort.of_measures(method, problem, {}, starts > 1)
    work = measuring.at_step + measuring.at_checkpoint * len(steps) / max(steps[-1], 1)
    totals = None
    parts = []
    for leg in open_legs(steps, tiling.leg_length(int(starts * work))):
        totals, values = _leg(method, problem, np.append(leg.begun or 0, leg.stops), totals)
        parts.append(np.asarray(values)[:, leg.taken])
    return np.hstack(parts)


@compiling.kept
def _leg(method: Method, problem: Problem, ends: jax.Array, totals: Tree) -> tuple[Tree, jax.Array]:
    """For each start, its totals at the last of the `ends`, and its values at all but the first."""

    def idle(given: tuple) -> tuple[Tree, jax.Array]:
        x, so_far = given
        state = method.init(x, {})
        tally = method.tally

        def reach(totals: list[Tree], stretch: tuple) -> tuple[list[Tree], jax.Array]:
            first, end = stretch
            if tally:
                totals = jax.lax.fori_loop(first, end, lambda k, t: tally(problem, Snapshot(x, x, state, k), t), totals)
            return totals, method.measure(problem, Snapshot(x, x, state, end), totals)["value"]

        return jax.lax.scan(reach, so_far or method.first_totals, (ends[:-1], ends[1:]))

    starts = jax.tree.map(lambda a: jnp.asarray(a)[None], problem.start) if problem.starts is None else problem.starts
    return jax.lax.map(idle, (starts, totals), batch_size=min(trees.length(starts), 16))
