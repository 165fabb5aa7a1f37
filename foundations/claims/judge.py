"""The only code that makes a verdict from numbers."""

import dataclasses
from collections.abc import Callable

import numpy as np

from foundations.claims import betting
from foundations.claims.result import Comparison, Evidence, Result, Verdict
from foundations.claims.rounding import Resolution, relative_slack
from foundations.problems import Problem


def exact(comparison: Comparison, resolution: Resolution, how: str, signed: bool = False) -> Result:
    """Judges values that have no sampling error. `how` is the reason given if the bound holds."""
    values, bound = _least(comparison.measured, resolution, signed), comparison.bound
    shown = np.maximum(values, np.minimum(comparison.measured, 0))  # the allowance alone makes no ratio negative
    broken, ratios = _above(values, bound), _ratios(shown, bound)
    base = _result(Evidence.EXACT, ratios, comparison)
    if broken.any():
        worst = int(np.argmax(np.where(broken, np.nan_to_num(ratios, nan=np.inf), -np.inf)))
        first = int(broken.argmax())
        since = (
            f"; it first fails {_place(comparison, first)}" if comparison.steps is not None and first < worst else ""
        )
        return _refuted(base, worst, f"{_excess(comparison, worst)}{since}")
    if (unknown := np.isnan(values) | np.isnan(bound)).any():
        first = int(unknown.argmax())
        cause = (
            "the bound is not a number" if np.isnan(bound[first]) else "the value is not a number, as after divergence"
        )
        return _inconclusive(base, first, cause)
    hidden = (values == 0) & (bound > 0) & (bound < resolution.floor) & (comparison.steps is not None)
    blind = f"; rounding hides both sides {_place(comparison, int(hidden.argmax()))}" if hidden.any() else ""
    return dataclasses.replace(base, verdict=Verdict.HOLDS, reason=f"{how}{blind}")


def mean(samples: np.ndarray, comparison: Comparison, resolution: Resolution, signed: bool = False) -> Result:
    """Judges E X_t ≤ b_t from samples[seed, checkpoint]. `signed` says that X can be negative."""
    values, bound, seeds = resolution.resolve(samples), comparison.bound, len(samples)
    signed = signed or bool((values < 0).any())
    with np.errstate(all="ignore"):
        base = _result(Evidence.SAMPLED, _ratios(values.mean(axis=0), bound), comparison)
    if (bound < 0).any():
        place = int(np.argmax(bound < 0))
        if signed:
            return _inconclusive(base, place, "sampling cannot judge a negative bound on a quantity of either sign")
        return _refuted(base, place, f"the bound is {bound[place]:.4g} {_place(comparison, place)}, below 0")
    # Clipping at 0 raises a signed quantity: that may support `holds`, and never `refuted`.
    ratios = _ratios(np.maximum(values, 0), bound) / (1 + relative_slack())
    if (column := betting.refuting_column(ratios)) is not None:
        if signed:
            return _inconclusive(base, column, "the positive part is over the bound, but the quantity can be negative")
        return _refuted(base, column, f"{_excess(comparison, column)} (mean of {seeds:,} seeds)")
    if doubt := betting.doubt(ratios, np.maximum(np.abs(samples), resolution.floor)):
        return _inconclusive(base, *doubt)
    reason = f"{seeds:,} seeds at {_count(len(bound), 'checkpoint')}"
    return dataclasses.replace(base, verdict=Verdict.HOLDS, reason=reason)


def paths(samples: np.ndarray, comparison: Comparison, resolution: Resolution, evidence: Evidence) -> Result:
    """Judges X_t ≤ b_t on every path. One path refutes it."""
    values, bound = _least(samples, resolution), comparison.bound
    broken, ratios = _above(values, bound), _ratios(values, bound)
    base = _result(evidence, np.fmax.reduce(ratios, axis=0), comparison)
    if broken.any():
        sizes = np.where(broken, np.nan_to_num(ratios, nan=np.inf), -np.inf)
        path, column = (int(i) for i in np.unravel_index(sizes.argmax(), sizes.shape))
        run = "seed" if evidence is Evidence.SAMPLED else "enumerated path"
        excess = _excess(dataclasses.replace(comparison, measured=samples[path]), column)
        reason = f"{excess}, on {run} {path}; {broken.any(axis=1).sum():,} of {len(samples):,} runs break it"
        return dataclasses.replace(_refuted(base, column, reason), seed=path)
    if (unknown := (np.isnan(values) | np.isnan(bound)).any(axis=0)).any():
        return _inconclusive(base, int(unknown.argmax()), "a run or the bound is not a number")
    reason = f"all {len(samples):,} paths at {_count(len(bound), 'checkpoint')}"
    if evidence is Evidence.SAMPLED:
        rare = 1 - betting.ALPHA ** (1 / len(samples))
        if rare > betting.MARGIN:
            return _inconclusive(base, -1, f"no run breaks it, but {len(samples)} seeds are too few; it takes 66")
        reason = f"{len(samples):,} seeds at {_count(len(bound), 'checkpoint')}; under {rare:.2%} of paths can break it"
    return dataclasses.replace(base, verdict=Verdict.HOLDS, reason=reason)


def despite_doubt(
    verdict_at: Callable[[Resolution], Result], forgiven: Resolution, doubted: Resolution, float32: bool
) -> Result:
    """An excess that rounding may or may not explain neither refutes the bound nor lets it hold."""
    result = verdict_at(forgiven)
    if result.verdict is not Verdict.REFUTED:
        return result
    if (lenient := verdict_at(doubted)).verdict is Verdict.REFUTED:
        return lenient
    cause = (
        "the optimizer computes in float32; name its step counter `count`, and build its constants with NumPy"
        if float32
        else "the problem is ill-conditioned; try one with a smaller L/m"
    )
    reason = f"{result.reason}, but rounding could explain that, since {cause}"
    return dataclasses.replace(result, verdict=Verdict.INCONCLUSIVE, reason=reason, step=None, seed=None)


def despite_solver(result: Result, resolution: Resolution, problem: Problem) -> Result:
    """Where x* is known only roughly, a bound holds only if it does so with the doubt counted against it."""
    rough, comparison = problem.uncertainty > 1e-5 * (problem.constants.radius or 1.0), result.comparison
    if result.verdict is not Verdict.HOLDS or not rough or comparison is None:
        return result
    if not _above(resolution.most(comparison.measured), comparison.bound).any():
        return result
    reason = f"x* is known only to within {problem.uncertainty:.2g}, which could hide a violation; declare `minimizer`"
    return dataclasses.replace(result, verdict=Verdict.INCONCLUSIVE, reason=reason)


def over_class(comparison: Comparison, accuracy: np.ndarray, on_worst: Result | None, searched: bool) -> Result:
    """Judges worst cases. Only a replayed counterexample refutes, and only certified upper bounds hold.

    `on_worst` is the ordinary check on the worst function found. After a search, the values are lower bounds.
    """
    values, bound = comparison.measured, comparison.bound
    base = _result(Evidence.WORST_CASE, _ratios(np.where(np.isinf(values), np.nan, values), bound), comparison)
    if on_worst and on_worst.verdict is Verdict.REFUTED:
        ratio = max(base.ratio or 0.0, on_worst.ratio) if on_worst.ratio else None
        return dataclasses.replace(
            base, verdict=Verdict.REFUTED, reason=on_worst.reason, step=on_worst.step, ratio=ratio
        )
    if searched:
        return _inconclusive(
            base, -1, "the method is not linear, and a search found no counterexample; that proves nothing"
        )
    if (unknown := ~np.isfinite(values) | np.isnan(bound)).any():
        return _inconclusive(base, int(unknown.argmax()), "the worst case is unresolved; fewer steps may resolve it")
    if (over := _above(values * (1 - accuracy), bound)).any():
        return _inconclusive(
            base, int(over.argmax()), "the solver is over the bound, but no replay shows that beyond rounding"
        )
    steps = comparison.steps if comparison.steps is not None else np.zeros(1, int)
    span = f"{'up to' if steps[0] == 1 else 'at'} {_count(int(steps[-1]), 'step')}"
    reason = f"holds for this class {span}, to solver accuracy; the worst case reaches {base.ratio:.6g} of the bound"
    return dataclasses.replace(base, verdict=Verdict.HOLDS, reason=reason)


def _least(values: np.ndarray, resolution: Resolution, signed: bool = False) -> np.ndarray:
    """A quantity that is clearly negative somewhere has no floor at 0."""
    return resolution.resolve(values, signed or bool((resolution.resolve(values) < 0).any()))


def _above(values: np.ndarray, bound: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return values > bound * (1 + relative_slack() * np.sign(bound))


def _ratios(values: np.ndarray, bound: np.ndarray) -> np.ndarray:
    """value/bound, with 0/0 = 0. A negative bound has no ratio."""
    with np.errstate(all="ignore"):
        return np.where(bound < 0, np.nan, np.where((values <= 0) & (bound == 0), 0.0, values / np.abs(bound)))


def _result(evidence: Evidence, ratios: np.ndarray, comparison: Comparison) -> Result:
    top, last = float(np.fmax.reduce(ratios)), float(ratios[-1])
    return Result(
        Verdict.INCONCLUSIVE,
        evidence,
        "",
        ratio=None if np.isnan(top) else top,
        final_ratio=None if np.isnan(last) or comparison.steps is None else last,
        comparison=comparison,
    )


def _refuted(base: Result, index: int, reason: str) -> Result:
    steps = base.comparison.steps if base.comparison else None
    step = None if steps is None else int(steps[index])
    return dataclasses.replace(base, verdict=Verdict.REFUTED, reason=reason, step=step)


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
    return f"{number:,} {noun}" + "s" * (number != 1)
