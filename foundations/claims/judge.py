"""The only code that makes a verdict from numbers.

One rule covers rounding. A value v with rounding u breaks its bound b if v − u > b, and meets it if v + u ≤ b or
nearly so. At any other step rounding hides the answer, and the step is not judged.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from foundations.claims import betting, counting
from foundations.claims.result import Comparison, Evidence, Result, Verdict, spans
from foundations.devices import epsilon, float_type

MAX_TOLERANCE = 1e-3  # a step is judged only if no larger relative violation could hide in its rounding
REPLAY_MARGIN = 1e-6  # a worst function's gradients have half the digits, so it must break a bound by more
LOST = "rounding hides whether the bound is met"


class Rounding(NamedTuple):
    value: np.ndarray | float = 0.0  # of the measured values, at each step
    underflow: float = 0.0  # a term of the bound this small may have become 0


class _Sorted(NamedTuple):
    """What the rule says of each value."""

    least: np.ndarray  # v − u
    broken: np.ndarray
    judged: np.ndarray
    unknown: np.ndarray  # it, or its bound, is not a number or has overflowed
    tolerance: np.ndarray


def relative_slack() -> float:
    """The rounding of a bound's own formula."""
    return 1e-10 if float_type() is np.float64 else 1e-4


def _slack_at(steps: np.ndarray | None) -> np.ndarray | float:
    """The slack grows with the step, since a power such as ρᵗ has t times the rounding of ρ."""
    return relative_slack() if steps is None else relative_slack() + 8 * min(epsilon(), 1e-9) * steps


def resolved(comparison: Comparison, rounding: Rounding, sampled: bool) -> np.ndarray:
    """Which cases rounding lets us judge. A sampled mean may lie on either side of the true one."""
    found = _sort(comparison.measured, comparison, rounding)
    if not sampled:
        return found.judged
    with np.errstate(all="ignore"):
        is_sharp = rounding.value <= MAX_TOLERANCE * np.abs(comparison.bound)
        is_far = comparison.measured + rounding.value <= comparison.bound / 2
    return found.broken | found.unknown | is_sharp | is_far


def exact(comparison: Comparison, rounding: Rounding, how: str) -> Result:
    """Judges values that have no sampling error. `how` says where they came from."""
    found = _sort(comparison.measured, comparison, rounding)
    base = _result(Evidence.EXACT, _shown_ratios(comparison.measured, found, comparison), comparison, found)
    if found.broken.any():
        return _refuted_at_worst(base, comparison, found.broken, _ratios(found.least, comparison.bound))
    if found.unknown.any():
        return _not_a_number(base, int(found.unknown.argmax()))
    return _holds(base, how, found.judged)


def allowing(comparison: Comparison, allowance: np.ndarray | float, how: str) -> Result:
    """Judges cases whose rounding is stated and not measured. Every case counts, with that much taken off.

    A bound near 0 has no relative tolerance, so the reason gives the allowance in such cases.
    """
    found = _sort(comparison.measured, comparison, Rounding(allowance))
    rough = np.broadcast_to(allowance, found.judged.shape)[~found.judged]
    found = found._replace(judged=~found.unknown, tolerance=np.where(found.judged, found.tolerance, 0))
    base = _result(Evidence.EXACT, _shown_ratios(comparison.measured, found, comparison), comparison, found)
    broken = found.broken | (np.isposinf(comparison.measured) & (comparison.bound < np.inf))
    if broken.any():
        return _refuted_at_worst(base, comparison, broken, _ratios(found.least, comparison.bound))
    if found.unknown.any():
        return _not_a_number(base, int(found.unknown.argmax()))
    return dataclasses.replace(base, verdict=Verdict.HOLDS, reason=how + near_zero(rough))


def near_zero(allowances: np.ndarray) -> str:
    """Words for the cases whose right side is lost in its allowance, to end a reason."""
    largest = allowances.max(initial=0)
    return f", to within {largest:.1g} where the right side is near 0" if largest else ""


def mean(samples: np.ndarray, comparison: Comparison, rounding: Rounding, signed: bool = False) -> Result:
    """Judges E X_t ≤ b_t from samples[seed, checkpoint]. `signed` says that X can be negative."""
    bound, seeds = comparison.bound, len(samples)
    found = _sort(comparison.measured, comparison, rounding)
    with np.errstate(all="ignore"):
        least = np.where(np.isfinite(samples), samples - rounding.value - rounding.underflow, 0)
        most = samples + rounding.value
    signed = signed or bool((most < 0).any())
    judged = resolved(comparison, rounding, sampled=True)
    found = _as_sampled(found, judged)
    base = _result(Evidence.SAMPLED, _shown_ratios(comparison.measured, found, comparison), comparison, found)
    if np.isnan(bound).any():
        return _not_a_number(base, int(np.isnan(bound).argmax()))
    if (bound < -rounding.underflow).any():
        place = int(np.argmax(bound < -rounding.underflow))
        if signed:
            return _inconclusive(base, place, "sampling cannot judge a negative bound on a quantity of either sign")
        return _refuted_below_zero(base, comparison, place)

    # Clipping at 0 raises a signed quantity: that may support `holds`, and never `refuted`.
    slack = 1 + _slack_at(comparison.steps)
    column = betting.refuting_column(_ratios(np.fmax(least, 0), bound) / slack)
    if column is not None:
        if signed:
            return _inconclusive(base, column, "the positive part is over the bound, but the quantity can be negative")
        return _refuted(base, column, f"{_excess(comparison, column)} (mean of {seeds:,} seeds)")
    if judged.any():
        ratios = _ratios(np.maximum(most, 0), bound) / slack
        doubt = betting.doubt(ratios[:, judged], np.maximum(np.abs(samples), rounding.value)[:, judged])
        if doubt:
            return _inconclusive(base, -1 if doubt[0] < 0 else int(np.flatnonzero(judged)[doubt[0]]), doubt[1])
    how = f"{seeds:,} seeds at {_count(int(judged.sum()), 'checkpoint')}"
    return _holds(base, how, judged, f"Sampling cannot see a spike that comes in under 1 of {seeds:,} runs")


def probability(samples: np.ndarray, comparison: Comparison, rounding: Rounding) -> Result:
    """Judges P(X_t = 1) ≤ b_t from samples[seed, checkpoint] that are all 0 or 1."""
    seeds, events = len(samples), np.count_nonzero(samples, axis=0)
    bound = comparison.bound
    found = _sort(comparison.measured, comparison, Rounding())
    judged = np.broadcast_to(rounding.value < 0.5, bound.shape) | (bound >= 1)  # no repeat turned a 0 into a 1
    found = _as_sampled(found, judged)
    base = _result(Evidence.SAMPLED, _shown_ratios(comparison.measured, found, comparison), comparison, found)
    if np.isnan(bound).any():
        return _not_a_number(base, int(np.isnan(bound).argmax()))
    if (bound < 0).any():
        return _refuted_below_zero(base, comparison, int(np.argmax(bound < 0)))
    bound = np.where(judged, bound, 1.0)
    column = counting.refuting_column(events, seeds, bound * (1 + relative_slack()))
    if column is not None:
        return _refuted(base, column, f"{_excess(comparison, column)} (1 on {events[column]:,} of {seeds:,} seeds)")
    doubt = counting.doubt(events, seeds, bound)
    if doubt:
        return _inconclusive(base, *doubt)
    how = f"as a probability, from {seeds:,} seeds at {_count(int(judged.sum()), 'checkpoint')}"
    return _holds(base, how, judged, "Sampling cannot see a value other than 0 and 1 that no run took")


def paths(samples: np.ndarray, comparison: Comparison, rounding: Rounding, evidence: Evidence) -> Result:
    """Judges X_t ≤ b_t on every path. One path refutes it."""
    each = _sort(samples, comparison, rounding)
    broken = np.logical_or.reduce(each.broken)
    judged = broken | np.logical_and.reduce(each.judged)
    unknown = np.logical_or.reduce(each.unknown)
    found = _Sorted(np.fmax.reduce(each.least), broken, judged, unknown, each.tolerance.max(axis=0))
    base = _result(evidence, _shown_ratios(comparison.measured, found, comparison), comparison, found)
    if broken.any():
        sizes = np.where(each.broken, np.nan_to_num(_ratios(each.least, comparison.bound), nan=np.inf), -np.inf)
        path, column = (int(i) for i in np.unravel_index(sizes.argmax(), sizes.shape))
        run = "seed" if evidence is Evidence.SAMPLED else "enumerated path"
        excess = _excess(dataclasses.replace(comparison, measured=samples[path]), column)
        reason = f"{excess}, on {run} {path}; {each.broken.any(axis=1).sum():,} of {len(samples):,} runs break it"
        return dataclasses.replace(_refuted(base, column, reason), seed=path)
    if found.unknown.any():
        return _not_a_number(base, int(found.unknown.argmax()))
    where = _count(int(judged.sum()), "checkpoint")
    if evidence is not Evidence.SAMPLED:
        return _holds(base, f"all {len(samples):,} paths at {where}", judged)
    rare = 1 - betting.ALPHA ** (1 / len(samples))
    if rare > betting.MARGIN:
        return _inconclusive(base, -1, f"no run breaks it, but {len(samples)} seeds are too few; it takes 66")
    unseen = f"Sampling cannot see rare paths, so up to {rare:.2%} of them may break it"
    return _holds(base, f"{len(samples):,} seeds at {where}", judged, unseen)


def over_class(comparison: Comparison, accuracy: np.ndarray, on_worst: Result | None, searched: bool) -> Result:
    """Judges worst cases. Only a replayed counterexample refutes, and only certified upper bounds hold.

    `on_worst` is the ordinary check on the worst function found. After a search, the values are lower bounds.
    """
    values, bound = comparison.measured, comparison.bound
    with np.errstate(all="ignore"):
        found = _sort(values, comparison, Rounding(values * accuracy))
    found = found._replace(judged=found.judged & (not searched))
    base = _result(Evidence.WORST_CASE, _ratios(np.where(np.isinf(values), np.nan, values), bound), comparison, found)
    if on_worst and on_worst.verdict is Verdict.REFUTED and not 0 < (on_worst.ratio or 0) < 1 + REPLAY_MARGIN:
        ratio = max(base.ratio or 0.0, on_worst.ratio) if on_worst.ratio else None
        return dataclasses.replace(
            on_worst, evidence=Evidence.WORST_CASE, ratio=ratio, comparison=comparison, rate=None
        )
    if searched:
        return _inconclusive(
            base, -1, "the method is not linear, and a search found no counterexample; that proves nothing"
        )
    if not np.isfinite(values).all() or found.unknown.any():
        first = int(np.argmax(~np.isfinite(values) | found.unknown))
        return _inconclusive(base, first, "the worst case is unresolved; fewer steps may resolve it")
    if found.broken.any():
        reason = "the solver is over the bound, but no replay shows that beyond rounding"
        return _inconclusive(base, int(found.broken.argmax()), reason)
    steps = comparison.steps if comparison.steps is not None else np.zeros(1, int)
    span = f"{'up to' if steps[0] == 1 else 'at'} {_count(int(steps[-1]), 'step')}"
    reason = f"holds for this class {span}, to solver accuracy; the worst case reaches {base.ratio:.6g} of the bound"
    return _holds(base, reason, found.judged)


def _sort(values: np.ndarray, comparison: Comparison, rounding: Rounding) -> _Sorted:
    bound = comparison.bound
    with np.errstate(all="ignore"):
        size = np.nan_to_num(np.abs(bound), posinf=0)
        slack = _slack_at(comparison.steps)
        unknown = np.isnan(values) | np.isnan(bound) | (np.isposinf(values) & (bound < np.inf))
        least = np.where(np.isposinf(values), np.inf, values - rounding.value)
        broken = np.isfinite(values) & (least - rounding.underflow > bound + slack * size)
        excess = values + rounding.value - bound
        is_clear = (values + rounding.value <= bound) & (values + rounding.value < np.inf)
        hidden = np.where(is_clear, 0, np.nan_to_num(excess / size, nan=np.inf, posinf=np.inf))
    return _Sorted(least, broken, broken | (hidden <= MAX_TOLERANCE + slack), unknown, hidden + slack)


def _as_sampled(found: _Sorted, judged: np.ndarray) -> _Sorted:
    """A sample's mean breaks no bound by lying above it. Only a test can say that, and it has a margin."""
    return found._replace(judged=judged, broken=np.zeros_like(judged), tolerance=np.full(judged.shape, betting.MARGIN))


def _ratios(values: np.ndarray, bound: np.ndarray) -> np.ndarray:
    """value/bound, with 0/0 = 0. A negative bound has no ratio."""
    with np.errstate(all="ignore"):
        return np.where(bound < 0, np.nan, np.where((values <= 0) & (bound == 0), 0.0, values / np.abs(bound)))


def _shown_ratios(values: np.ndarray, found: _Sorted, comparison: Comparison) -> np.ndarray:
    """The ratios at the judged steps, less their rounding, which alone makes none of them negative."""
    shown = np.fmax(found.least, np.minimum(values, 0))
    return np.where(found.judged, _ratios(shown, comparison.bound), np.nan)


def _result(evidence: Evidence, ratios: np.ndarray, comparison: Comparison, found: _Sorted) -> Result:
    judged = found.judged & ~found.unknown
    top = float(np.fmax.reduce(ratios))
    last = float(ratios[judged][-1]) if judged.any() else np.nan
    met = judged & ~found.broken
    return Result(
        Verdict.INCONCLUSIVE,
        evidence,
        "",
        ratio=None if np.isnan(top) else top,
        final_ratio=None if np.isnan(last) or comparison.steps is None else last,
        judged=np.zeros(0, int) if comparison.steps is None else comparison.steps[judged],
        tolerance=float(np.max(found.tolerance[met], initial=relative_slack())) if judged.any() else None,
        comparison=comparison,
    )


def _holds(base: Result, how: str, judged: np.ndarray, unseen: str = "") -> Result:
    """`holds` at the judged steps, if there are any. `unseen` is a sentence on what the evidence cannot show."""
    if not judged.any():
        return dataclasses.replace(base, reason=f"{LOST}, so nothing is judged; it needs a bound well above rounding")
    steps = base.comparison.steps if base.comparison else None
    lost = ""
    if not judged.all():
        lost = f"; {LOST} in {(~judged).sum():,} cases" if steps is None else f"; {LOST} at {spans(steps[~judged])}"
    return dataclasses.replace(base, verdict=Verdict.HOLDS, reason=f"{how}{lost}" + (f". {unseen}" if unseen else ""))


def _refuted_below_zero(base: Result, comparison: Comparison, place: int) -> Result:
    """A quantity that is never negative breaks a negative bound, whatever the sample."""
    return _refuted(base, place, f"the bound is {comparison.bound[place]:.4g} {_place(comparison, place)}, below 0")


def _refuted_at_worst(base: Result, comparison: Comparison, broken: np.ndarray, ratios: np.ndarray) -> Result:
    worst = int(np.argmax(np.where(broken, np.nan_to_num(ratios, nan=np.inf), -np.inf)))
    first = int(broken.argmax())
    since = f"; it first fails {_place(comparison, first)}" if comparison.steps is not None and first < worst else ""
    return _refuted(base, worst, f"{_excess(comparison, worst)}{since}")


def _refuted(base: Result, index: int, reason: str) -> Result:
    steps = base.comparison.steps if base.comparison else None
    step = None if steps is None else int(steps[index])
    judged = base.judged if step is None else np.union1d(base.judged, step)
    return dataclasses.replace(base, verdict=Verdict.REFUTED, reason=reason, step=step, judged=judged, case=index)


def _not_a_number(base: Result, index: int) -> Result:
    if base.comparison and np.isnan(base.comparison.bound[index]):
        return _inconclusive(base, index, "the bound is not a number")
    return _inconclusive(base, index, "a value has overflowed or is not a number; fewer steps may settle it")


def _inconclusive(base: Result, index: int, reason: str) -> Result:
    place = f"{_place(base.comparison, index)}, " if base.comparison and index >= 0 else ""
    return dataclasses.replace(base, reason=place + reason)


def _excess(comparison: Comparison, index: int) -> str:
    value, bound = comparison.measured[index] + 0.0, comparison.bound[index] + 0.0
    digits = next((d for d in (4, 8) if f"{value:.{d}g}" != f"{bound:.{d}g}"), 12)
    place = f" {_place(comparison, index)}" if comparison.steps is not None else ""
    if np.isnan(value):
        return f"{comparison.labels[0]} overflows{place}, and the bound is {bound:.4g}"
    return f"{comparison.labels[0]} = {value:.{digits}g} > {bound:.{digits}g}{place}"


def _place(comparison: Comparison, index: int) -> str:
    return f"in case {index + 1}" if comparison.steps is None else f"at step {comparison.steps[index]:,}"


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
