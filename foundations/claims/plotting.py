"""Draws a result on a user's matplotlib axes. It changes none of matplotlib's settings."""

import itertools
import sys
import textwrap
from typing import Any

import numpy as np

from foundations.claims.picture import picture
from foundations.claims.result import Comparison, Result, Verdict
from foundations.errors import InputError
from foundations.figures import Curves, Series

MAX_POINTS = 5000  # of a curve; a longer one keeps the highest and the lowest of each stretch
HUGE = 1e100  # past this, matplotlib's own arithmetic overflows
STYLES: dict[str, dict[str, Any]] = {
    "line": {},
    "points": {"linestyle": "", "marker": "o", "markersize": 4},
    "bound": {"linestyle": "--"},
}


def plot(result: Result, ax: Any) -> Any:
    """See `Result.plot`."""
    from matplotlib.axes import Axes

    if ax is None:
        ax = _new_axes()
    if not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes, as from `_, ax = plt.subplots()`; got {type(ax).__name__}")
    comparison = result.comparison
    if comparison is None:
        ax.set_title(str(result.verdict))
        reason = textwrap.fill(result.reason, 60, max_lines=8)
        ax.text(0.5, 0.5, reason, ha="center", va="center", transform=ax.transAxes, parse_math=False, usetex=False)
        if not ax.has_data():
            ax.set(xticks=[], yticks=[])
        return ax

    figure = picture(result, "", most_cases=None) or _single(comparison)
    for series in figure.series:
        _draw(ax, series, figure)
    _mark_failure(ax, result, comparison, figure)
    if figure.log_x:
        ax.set_xscale("log")
    elif figure.x_label in ("step", "test case") and ax.get_xscale() == "linear":
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    if figure.log_y:
        ax.set_yscale("log")
    ax.set_title(f"{result.verdict} ({result.evidence} evidence)")
    labels = [ax.set_xlabel(figure.x_label), ax.set_ylabel(figure.y_label), *ax.legend().get_texts()]
    for text in labels:
        text.set(parse_math=False, usetex=False)  # a user's dollar sign stays one
    return ax


def _new_axes() -> Any:
    """Axes that a notebook or `plt.show()` displays. A script that has not imported pyplot starts no backend."""
    if "matplotlib.pyplot" in sys.modules or "ipykernel" in sys.modules:
        from matplotlib import pyplot

        return pyplot.figure(layout="constrained").add_subplot()
    from matplotlib.figure import Figure

    return Figure(layout="constrained").add_subplot()


def _single(comparison: Comparison) -> Curves:
    """One value beside its bound."""
    has_step = comparison.steps is not None
    x = comparison.steps if comparison.steps is not None else np.array([1])
    measured = Series(comparison.labels[0], x, comparison.measured, style="points", band=comparison.spread)
    bound = Series(comparison.labels[1], x, comparison.bound, style="bound")
    return Curves("", "step" if has_step else "test case", "", [measured, bound])


def _draw(ax: Any, series: Series, figure: Curves) -> None:
    x = _shown(series.x, figure.log_x)
    y = _shown(series.y, figure.log_y)
    kept = np.arange(len(x)) if series.style == "points" else _outline(y, figure.log_x)
    style = STYLES[series.style]
    if series.style == "bound":
        style = style | {"color": ax.xaxis.label.get_color()}
        if len(x) == 1:
            style = style | {"linestyle": "", "marker": "_", "markersize": 18}
    (line,) = ax.plot(x[kept], y[kept], label=series.label, **style)
    if series.band is None:
        return
    low, high = (_shown(edge, False)[kept] for edge in series.band)
    band = {"color": line.get_color(), "label": "middle 90% of the runs"}
    if len(x) == 1:
        ax.vlines(x, low, high, alpha=0.4, **band)
    else:
        ax.fill_between(x[kept], low, high, alpha=0.2, linewidth=0, **band)


def _mark_failure(ax: Any, result: Result, comparison: Comparison, figure: Curves) -> None:
    if result.verdict is not Verdict.REFUTED:
        return
    if comparison.steps is not None and result.step is not None:
        ax.axvline(result.step, color="tab:red", linestyle=":", label=f"refuted at step {result.step:,}")
    elif result.case is not None:
        x, y = (np.asarray(values)[result.case] for values in (figure.series[0].x, figure.series[0].y))
        cross = {"s": 70, "c": "tab:red", "marker": "x", "zorder": 3}
        ax.scatter(_shown(x, figure.log_x), _shown(y, figure.log_y), label="refuted here", **cross)


def _shown(values: Any, logarithmic: bool) -> np.ndarray:
    """The values, with NaN for those that have no place on the axis."""
    array = np.asarray(values, float)
    has_place = np.abs(array) < HUGE
    if logarithmic:
        has_place &= array > 0
    return np.where(has_place, array, np.nan)


def _outline(y: np.ndarray, log_x: bool) -> np.ndarray:
    """The places of the points that give a curve its look, so that no spike is lost."""
    if len(y) <= MAX_POINTS:
        return np.arange(len(y))
    spacing = np.geomspace if log_x else np.linspace
    ends = np.unique(spacing(1, len(y), MAX_POINTS // 2).round().astype(int))
    places = [0, len(y) - 1]
    for first, end in itertools.pairwise(ends):
        places += [first + y[first:end].argmin(), first + y[first:end].argmax()]
    return np.unique(places)
