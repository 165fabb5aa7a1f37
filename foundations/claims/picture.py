"""The standard picture of a result: what was measured, against its bound."""

import numpy as np

from foundations.claims.result import Comparison, Result, Verdict, spans
from foundations.figures import Curves, Series


def picture(result: Result, title: str, most_cases: int | None = 400) -> Curves | None:
    """None where there is nothing to draw: no run, or a single number. A scatter shows the first `most_cases`."""
    comparison = result.comparison
    if comparison is None or len(comparison.bound) < 2:
        return None
    measured, bound, (left, right) = comparison.measured, comparison.bound, comparison.labels
    if comparison.steps is None:
        return _scatter(comparison, title, most_cases)
    steps = comparison.steps
    series = [Series(left, steps, measured, band=comparison.spread), Series(right, steps, bound, style="bound")]
    caption = "The band holds the middle 90% of the runs." if comparison.spread else ""
    if result.verdict is Verdict.HOLDS and result.judged.size:
        lost = np.setdiff1d(steps, result.judged)
        if lost.size:
            caption = f"{caption} The verdict leaves out {spans(lost)}, where rounding hides the answer.".strip()
    log_x = bool(steps[-1] >= 200 and steps[0] > 0)
    return Curves(title, "step", "", series, log_x=log_x, log_y=_spans_decades(measured, bound), caption=caption)


def _scatter(comparison: Comparison, title: str, most: int | None) -> Curves:
    measured, bound, (left, right) = comparison.measured[:most], comparison.bound[:most], comparison.labels
    logarithmic = _spans_decades(measured, bound)
    if np.ptp(bound) == 0:
        cases = np.arange(1, len(bound) + 1)
        series = [Series(left, cases, measured, style="points"), Series(right, cases, bound, style="bound")]
        return Curves(title, "test case", "", series, log_y=logarithmic)
    shown = bound[np.isfinite(bound) & ((bound > 0) | (not logarithmic))]
    diagonal = np.array([shown.min(), shown.max()]) if shown.size else shown
    series = [
        Series("a test case", bound, measured, style="points"),
        Series("equality", diagonal, diagonal, style="bound"),
    ]
    return Curves(title, right, left, series, log_x=logarithmic, log_y=logarithmic)


def _spans_decades(measured: np.ndarray, bound: np.ndarray) -> bool:
    values = np.concatenate([measured, bound])
    values = values[np.isfinite(values)]
    positive = values[values > 0]
    return bool(positive.size and values.min() >= -1e-9 * positive.max() and positive.max() > 50 * positive.min())
