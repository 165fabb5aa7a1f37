"""From the values along some runs, and their rounding, to the verdict on a `Claim`."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from foundations import measures, programs, trees
from foundations.claims import judge, rates, rounding, shaking, sources, tails
from foundations.claims.preparing import Prepared, bound_at, may_be_negative, weighed
from foundations.claims.result import Comparison, Evidence, Result, Verdict
from foundations.claims.rounding import Source
from foundations.ensemble import tiling
from foundations.ensemble.method import Method
from foundations.ensemble.simulation import Ensemble, checkpoint_steps
from foundations.measures import Snapshot
from foundations.problems import Problem

DETERMINISTIC = "a deterministic run"
SCOUTS = 256  # the fewest seeds that look for a growing tail


class Question(NamedTuple):
    prepared: Prepared
    ensemble: Ensemble
    steps: np.ndarray  # those to judge
    evidence: Evidence
    how: str = ""  # where exact values come from

    @property
    def on_paths(self) -> bool:
        return self.prepared.claim.over == "path" and self.how != DETERMINISTIC

    @property
    def is_sampled_mean(self) -> bool:
        return self.evidence is Evidence.SAMPLED and not self.on_paths

    def summary(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.fmax.reduce(values, axis=0) if self.on_paths else (values / len(values)).sum(axis=0)


class Observed(NamedTuple):
    steps: np.ndarray
    values: np.ndarray  # [paths, steps]
    rounding: np.ndarray  # at each step


def verdict(question: Question, source: Source) -> Result:
    bound = bound_at(question.prepared.claim, question.prepared.constants, question.steps)
    recorded = _recorded_steps(question, source)
    observed = Observed(recorded, source.plain(recorded), np.zeros(len(recorded)))
    idle = _idle_values(question, observed)
    observed, result = _with_rounding(question, source, observed, bound, idle)
    if result.verdict is Verdict.HOLDS and question.is_sampled_mean and not _is_event(question, observed):
        reason = _hidden_growth(question, observed, result.judged, bound[np.isin(question.steps, result.judged)])
        if reason:
            result = dataclasses.replace(result, verdict=Verdict.INCONCLUSIVE, reason=reason)

    steps, values, errors = _at(observed, question.steps)
    rate = rates.fit_rate(steps, values if question.evidence is Evidence.SAMPLED else question.summary(values), errors)
    return dataclasses.replace(result, rate=rate, vacuous=_is_vacuous(question, result, bound, idle))


def deciding_points(ensemble: Ensemble, result: Result) -> np.ndarray:
    """Flattened points of the run that refutes a claim: some on the way, and all of the last few."""
    last = max(result.step or 1, 1)
    steps = np.union1d(checkpoint_steps(last, 32), np.arange(max(last - 8, 1), last + 1))
    problem = ensemble.problem
    x = problem.start
    example = Snapshot(x, x, jax.eval_shape(ensemble.method.init, x, {}), np.zeros((), int))
    measure, _ = programs.freeze(lambda problem, s: s.params, problem, example)
    recording = dataclasses.replace(ensemble, method=dataclasses.replace(ensemble.method, measure=measure))
    path = tiling.Paths(1, {}, np.array([result.seed or 0]))
    points, _ = recording.run(path, steps)
    return np.hstack([leaf.reshape(len(steps), -1) for leaf in jax.tree.leaves(points)])


def _recorded_steps(question: Question, source: Source) -> np.ndarray:
    """The steps to judge, and where it costs little, the start and some steps that show how the run went."""
    is_sparse = len(question.steps) < tails.WATCHED
    wider = np.union1d(question.steps, tails.watched_steps(int(question.steps[-1])) if is_sparse else 0)
    is_cheap = source.work(source.paths, wider) < rounding.LONG_WORK // 4 or source.work(1, wider) < 1.1 * source.work(
        1, question.steps
    )
    return wider if is_cheap or source.paths == 1 else question.steps


def _at(observed: Observed, steps: np.ndarray) -> Observed:
    columns = np.searchsorted(observed.steps, steps)
    return observed._replace(steps=steps, values=observed.values[:, columns], rounding=observed.rounding[columns])


def _with_rounding(
    question: Question, source: Source, observed: Observed, bound: np.ndarray, idle: np.ndarray
) -> tuple[Observed, Result]:
    """Measures rounding as closely as the verdict needs, and gives that verdict."""
    steps, values, _ = observed
    changes = rounding.by_shaking(source, steps, values)
    if changes is not None:
        seen = _at(observed._replace(rounding=changes), question.steps)
        comparison = Comparison(seen.steps, question.summary(seen.values), bound, ("", ""))
        if shaking.settles(comparison, seen.rounding, seen.steps, question.is_sampled_mean):
            observed = observed._replace(rounding=shaking.rounding_from(changes, steps))
            result = _judged(question, observed, bound, idle)
            if result.verdict is not Verdict.REFUTED:
                return observed, result

    # The paths with the largest values decide, and may round as the others do not.
    count = source.repeatable(steps)
    repeated = _largest_paths(question, observed, bound, count)
    early = source.early(steps, 64 * count)
    observed = observed._replace(rounding=rounding.by_repeating(source, steps, values, repeated, early))
    result = _judged(question, observed, bound, idle)
    if early < len(steps) and not _stands_on(question, observed, bound, steps[early - 1]):
        observed = observed._replace(rounding=rounding.by_repeating(source, steps, values, repeated, len(steps)))
        result = _judged(question, observed, bound, idle)
    while result.verdict is Verdict.REFUTED:
        deciding = _descending(values[:, np.searchsorted(steps, result.step or 0)])[:count]
        if deciding[0] in repeated:
            break
        more = rounding.by_repeating(source, steps, values, deciding, len(steps))
        repeated = np.append(repeated, deciding)
        observed = observed._replace(rounding=np.maximum(observed.rounding, more))
        result = _judged(question, observed, bound, idle)
    return observed, result


def _largest_paths(question: Question, observed: Observed, bound: np.ndarray, count: int) -> np.ndarray:
    """The paths that lie highest where the values are furthest above the bound."""
    values = _at(observed, question.steps).values
    with np.errstate(all="ignore"):
        column = np.nan_to_num(question.summary(values) / np.abs(bound)).argmax()
    return _descending(values[:, column])[:count]


def _descending(values: np.ndarray) -> np.ndarray:
    return np.argsort(-np.where(np.isfinite(values), values, -np.inf), kind="stable")


def _stands_on(question: Question, observed: Observed, bound: np.ndarray, last_measured: int) -> bool:
    """Whether an early step already breaks the bound, or every later one is far from deciding anything."""
    steps, values, errors = _at(observed, question.steps)
    summary, is_late = question.summary(values), steps > last_measured
    with np.errstate(all="ignore"):
        if question.is_sampled_mean:
            return bool(np.all(errors[is_late] <= 1e-6 * bound[is_late]))
        breaks_early = np.any((summary - errors > bound + 1e-3 * np.abs(bound))[~is_late])
        return bool(breaks_early or np.all((summary + errors <= bound)[is_late]))


def _judged(question: Question, observed: Observed, bound: np.ndarray, idle: np.ndarray) -> Result:
    claim, problem = question.prepared.claim, question.ensemble.problem
    steps, values, errors = _at(observed, question.steps)
    summary = question.summary(values)
    spread = None
    if len(values) > 1:
        low, high = np.quantile(np.nan_to_num(values, nan=np.inf), [0.05, 0.95], axis=0, method="nearest")
        spread = low, high
    prefix = "the largest " if question.on_paths else "" if question.how == DETERMINISTIC else "E "
    comparison = Comparison(steps, summary, bound, (prefix + measures.label(claim.quantity), "bound"), spread)
    allowed = weighed(claim.quantity, question.ensemble.method, comparison, errors, start=idle[0])

    if question.on_paths:
        return judge.paths(values, comparison, allowed, question.evidence)
    if question.evidence is Evidence.EXACT:
        span = f"at every step to {steps[-1]:,}" if claim.at == "every" else f"at step {steps[-1]:,}"
        return judge.exact(comparison, allowed, f"{question.how}, {span}")
    if _is_event(question, observed):
        return judge.probability(values, comparison, judge.Rounding(errors))
    return judge.mean(values, comparison, allowed, may_be_negative(claim.quantity, problem))


def _is_event(question: Question, observed: Observed) -> bool:
    """Whether a user's own measure is only ever 0 or 1."""
    values = _at(observed, question.steps).values
    is_own = getattr(question.prepared.claim.quantity, "kind", None) is None
    return is_own and bool(np.all((values == 0) | (values == 1)))


def _hidden_growth(question: Question, observed: Observed, judged: np.ndarray, bound: np.ndarray) -> str | None:
    """Looks in the runs at hand if they were measured all along, and otherwise in a few more."""
    watched = tails.watched_steps(int(judged[-1]))
    if len(observed.steps) < min(len(watched), tails.WATCHED // 2) or observed.steps[observed.steps > 0][0] > 1:
        scouts = sources.runs(question.ensemble, max(len(observed.values) // 16, SCOUTS), None)
        observed = Observed(watched, scouts.plain(watched), np.full(len(watched), observed.rounding.min()))
    return tails.hidden_growth(observed.steps, observed.values, observed.rounding, judged, bound)


def _idle_values(question: Question, observed: Observed) -> np.ndarray:
    """What a method that never moves would measure at each step."""
    method, problem = question.ensemble.method, question.ensemble.problem
    if method.measure.reads()[1].step:
        return question.summary(np.asarray(_at_starts(method, problem, question.steps), float))
    has_start = observed.steps[0] == 0 and problem.starts is None
    first = observed.values[:1, :1] if has_start else np.asarray(_at_starts(method, problem, question.steps[:1]), float)
    return np.broadcast_to(question.summary(first), question.steps.shape)


@jax.jit
def _at_starts(method: Method, problem: Problem, steps: jax.Array) -> jax.Array:
    def idle(x: Any) -> jax.Array:
        state = method.init(x, {})
        return jax.lax.map(lambda step: method.measure(problem, Snapshot(x, x, state, step))["value"], steps)

    starts = jax.tree.map(lambda a: jnp.asarray(a)[None], problem.start) if problem.starts is None else problem.starts
    return jax.lax.map(idle, starts, batch_size=min(trees.length(starts), 16))


def _is_vacuous(question: Question, result: Result, bound: np.ndarray, idle: np.ndarray) -> bool | None:
    """None for a user's measure of the optimizer's state, which a motionless method does not have."""
    reads_state = any(jax.tree.leaves(question.ensemble.method.measure.reads()[1].state))
    if reads_state and getattr(question.prepared.claim.quantity, "kind", None) is None:
        return None
    covered = np.isin(question.steps, result.judged) if result.judged.size else slice(None)
    with np.errstate(all="ignore"):
        return bool(np.all((idle <= bound + judge.relative_slack() * np.nan_to_num(np.abs(bound)))[covered]))
