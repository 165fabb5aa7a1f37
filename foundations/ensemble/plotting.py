"""Draws a trace on matplotlib axes. It changes no setting of matplotlib's, and not its backend."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np

from foundations.errors import InputError, require_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

MAX_CURVES = 64
FARTHEST = 1e100  # matplotlib's own arithmetic overflows near the largest floats


class Curve(NamedTuple):
    label: str
    x: np.ndarray
    mean: np.ndarray
    band: np.ndarray  # [2, checkpoints]


def plot(
    ax: "Axes | None",
    values: Mapping[str, Any],
    steps: np.ndarray,
    gradients: np.ndarray | None,
    sweep: Mapping[str, np.ndarray],
    label: str | None,
    x: str,
) -> "Axes":
    require_choice("x", x, ("steps", "gradients"))
    places = steps if x == "steps" else gradients
    if places is None:
        raise InputError('this optimizer\'s gradients cannot be counted; plot it with x="steps"')
    if not (ax is None or hasattr(ax, "fill_between")):
        raise InputError(f"ax must be matplotlib axes, not {ax!r:.40}; name a measure as in plot(measure='gap')")
    curves = []
    for curve in _curves(values, places, sweep, label):
        curves.append(curve)
        if len(curves) > MAX_CURVES:
            raise InputError(f"that is over {MAX_CURVES} curves; choose a measure, or record a norm and not a vector")
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots()
    was_empty = not ax.has_data()
    if was_empty:
        _prepare(ax, curves, "step" if x == "steps" else "gradients of single terms", ", ".join(values))
    lines = [_draw(ax, curve) for curve in curves]
    if was_empty and ax.get_yscale() == "log" and ax.get_autoscaley_on():
        _frame_without_diverging(ax, curves)
    for curve, line in zip(curves, lines, strict=True):
        if curve.label and _has_diverged(curve, ax.get_ylim()[1] if was_empty else np.inf):
            line.set_label(f"{line.get_label()} (diverged)")
    if any(curve.label for curve in curves):
        ax.legend()
    return ax


def _curves(
    values: Mapping[str, Any], places: np.ndarray, sweep: Mapping[str, np.ndarray], label: str | None
) -> Iterator[Curve]:
    for name, tree in values.items():
        for path, leaf in jax.tree.leaves_with_path(tree):
            stacked = np.asarray(leaf if sweep else leaf[None], float)  # [settings, runs, checkpoints, …]
            mean_places = np.broadcast_to(places, stacked.shape[:3]).mean(axis=1)
            for setting, *entry in np.ndindex(len(stacked), *stacked.shape[3:]):
                part = jax.tree_util.keystr(path) + (str(entry) if entry else "")
                words = [label, name + part if part or len(values) > 1 else None]
                words += [f"{key}={_short(listed[setting])}" for key, listed in sweep.items()]
                runs = stacked[(setting, ..., *entry)]
                yield _summary(", ".join(filter(None, words)), mean_places[setting], runs)


def _short(setting: Any) -> str:
    return f"{setting:g}" if np.ndim(setting) == 0 else np.array2string(setting, precision=3, threshold=4)


def _summary(label: str, x: np.ndarray, runs: np.ndarray) -> Curve:
    with np.errstate(all="ignore"):
        mean = runs.mean(axis=0)
        band = np.quantile(np.where(np.isnan(runs), np.inf, runs), [0.05, 0.95], axis=0, method="nearest")
    mean, band = (np.where(np.abs(part) < FARTHEST, part, np.nan) for part in (mean, band))
    return Curve(label, x, mean, band)


def _prepare(ax: "Axes", curves: list[Curve], x_label: str, y_label: str) -> None:
    """Scales and names empty axes, except where the caller already has."""
    if ax.get_xscale() == "linear" and _spans_decades([curve.x for curve in curves]):
        ax.set_xscale("log")
    if ax.get_yscale() == "linear" and _spans_decades([curve.mean for curve in curves]):
        ax.set_yscale("log")
    ax.set_xlabel(ax.get_xlabel() or x_label)
    ax.set_ylabel(ax.get_ylabel() or _as_text(y_label))


def _frame_without_diverging(ax: "Axes", curves: list[Curve]) -> None:
    """Lets a curve that grows a millionfold leave the picture, if it would flatten others that do not."""
    means = [curve.mean[curve.mean > 0] for curve in curves]
    steady = [mean for mean in means if mean.size and mean.max() < 1e6 * mean[0]]
    if steady and len(steady) < sum(mean.size > 0 for mean in means):
        heights = np.concatenate(steady)
        ax.set_ylim(heights.min() / 10, heights.max() * 100, auto=None)


def _has_diverged(curve: Curve, top: float) -> bool:
    """Whether it ends with no finite value, or has grown a millionfold and left the picture over its `top`."""
    first, last = curve.mean[[0, -1]]
    return bool(np.isnan(last) or last > max(top, 1e6 * abs(first)))


def _spans_decades(arrays: list[np.ndarray]) -> bool:
    """Whether a logarithmic scale suits the values. A gap may round to 0, or to just below it."""
    values = np.concatenate([np.zeros(0), *arrays])
    positive = values[values > 0]
    if not positive.size or (values < -1e-6 * positive.max()).any():
        return False
    return bool(positive.max() >= 100 * positive.min())


def _draw(ax: "Axes", curve: Curve) -> "Line2D":
    """On a logarithmic scale, a value of 0 or less is left out of the line, and takes the band to the lower edge."""
    x, mean = curve.x, curve.mean
    low, high = curve.band
    if ax.get_xscale() == "log":
        x = np.where(x > 0, x, np.nan)
    if ax.get_yscale() == "log":
        mean = np.where(mean > 0, mean, np.nan)
        high = np.where(high > 0, high, np.nan)
    marker = "o" if np.isfinite(mean).sum() == 1 else None
    (line,) = ax.plot(x, mean, label=_as_text(curve.label) or None, marker=marker)
    if (low < high).any():
        ax.fill_between(x, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    return line


def _as_text(label: str) -> str:
    """A leading underscore would keep the label out of the legend."""
    return f" {label}" if label.startswith("_") else label
