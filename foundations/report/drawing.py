"""Draws the kinds of figure in `foundations.figures` with matplotlib."""

import io
import logging
import math
import textwrap
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from foundations.figures import Bars, Contours, Curves, Diagram, Figure, HeatMap, HeatMaps, Series
from foundations.report.escaping import drawable
from foundations.storage.files import write_whole

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
INK = "#333333"
STYLE: Any = {
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#888888",
    "grid.color": "#e8e8e8",
    "text.parse_math": False,  # a user's dollar sign stays one
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "foundations",
    "axes.formatter.useoffset": False,
}
# For Chinese, Japanese and Korean, on Linux, macOS and Windows.
MORE_FONTS = ("Noto Sans CJK JP", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "Arial Unicode MS", "Microsoft YaHei")
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
MAX_POINTS = 600
MAX_NAMES = 32  # along the side of a heat map
HUGE = 1e100  # past this, matplotlib's own arithmetic overflows


def save(figure: Figure, path: Path) -> None:
    """Writes `path` as SVG, for the page, and a PNG beside it, for slides, which holds the caption too."""
    import matplotlib
    import matplotlib.figure
    from matplotlib.transforms import Bbox

    figure = drawable(figure)
    with matplotlib.rc_context(STYLE | {"font.family": _fonts()}), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # such as a glyph that the font lacks
        canvas = matplotlib.figure.Figure(figsize=(6.4, 4.6))
        axes = canvas.add_axes((0.15, 0.13, 0.82, 0.73))
        canvas.text(0.02, 0.97, textwrap.fill(figure.title, 64, max_lines=2), va="top", weight="bold")
        _DRAW[type(figure)](axes, figure)
        _write(canvas, path.with_suffix(".svg"), metadata={"Date": None})
        lines = textwrap.wrap(figure.caption, 92, max_lines=5)
        canvas.text(0.02, -0.01, "\n".join(lines), va="top", fontsize=8.5, color=INK)
        whole = Bbox([[0, -0.16 * (len(lines) + 1)], [6.4, 4.6]]) if lines else None
        _write(canvas, path.with_suffix(".png"), bbox_inches=whole, pil_kwargs={"compress_level": 2})


def _fonts() -> list[str]:
    """The usual font, and after it those of `MORE_FONTS` that are installed, for the letters that it lacks."""
    from matplotlib import font_manager

    logging.getLogger(font_manager.__name__).setLevel(logging.ERROR)  # it would warn of each font that has no bold
    installed = font_manager.get_font_names()
    return ["sans-serif", *(name for name in MORE_FONTS if name in installed)]


def _write(canvas: Any, path: Path, **options: Any) -> None:
    buffer = io.BytesIO()
    canvas.savefig(buffer, format=path.suffix[1:], dpi=150, **options)
    write_whole(path, buffer.getvalue())


def _curves(axes: Any, figure: Curves) -> None:
    for number, series in enumerate(figure.series):
        _series(axes, series, number, figure.log_x, figure.log_y)
    for axis, logarithmic in ((axes.xaxis, figure.log_x), (axes.yaxis, figure.log_y)):
        if logarithmic:
            _label_powers(axis)
    if not figure.log_x and all(np.asarray(series.x).dtype.kind == "i" for series in figure.series):
        axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel=figure.x_label, ylabel=figure.y_label)
    axes.grid()
    axes.set_axisbelow(True)
    _legend(axes)
    if axes.texts:
        _spread_names(axes)


def _spread_names(axes: Any) -> None:
    """Moves each name up or down to the nearest free place. Sizes are in points."""
    axes.margins(0.14)
    axes.autoscale_view()
    taken: list[tuple[float, float, float]] = []
    for text in axes.texts:
        x, y = axes.transData.transform(text.xy) * 72 / axes.figure.dpi
        end = x + 5 + 4.8 * len(text.get_text())
        shifts = sorted(range(-90, 91, 3), key=abs)
        shift = next((s for s in shifts if all(x > b or end < a or abs(y + s - c) > 9 for a, b, c in taken)), 0)
        text.set_position((5, shift))
        taken.append((x, end, y + shift))


def _series(axes: Any, series: Series, number: int, log_x: bool = False, log_y: bool = False) -> None:
    keep: Any = slice(None)
    if (count := np.size(series.x)) > MAX_POINTS and series.style != "points":
        spacing = np.geomspace if log_x else np.linspace
        keep = np.unique(spacing(1, count, MAX_POINTS).round().astype(int) - 1)
    x, y = _placed(series.x, log_x)[keep], _placed(series.y, log_y)[keep]
    colour = COLOURS[(number if series.colour is None else series.colour) % len(COLOURS)]
    styles: dict[str, dict[str, Any]] = {
        "line": {"linewidth": 2},
        "thin": {"linewidth": 1.1, "alpha": 0.75},
        "marked": {"linewidth": 1.6, "marker": "o", "markersize": 4},
        "points": {"linestyle": "", "marker": "o", "markersize": 3.5, "alpha": 0.6},
        "bound": {"linestyle": "--", "linewidth": 1.4, "color": INK if series.colour is None else colour, "zorder": 3},
    }
    axes.plot(x, y, label=series.label, **{"color": colour} | styles[series.style])
    for name, *point in zip(series.names, x, y, strict=False):
        leader = {"arrowstyle": "-", "color": colour, "linewidth": 0.4, "relpos": (0, 0.5), "shrinkA": 0}
        axes.annotate(
            _short(name, 16),
            point,
            (5, 0),
            textcoords="offset points",
            va="center",
            fontsize=8,
            color=colour,
            arrowprops=leader,
        )
    if series.band is not None:
        low, high = (_placed(edge, log_y)[keep] for edge in series.band)
        axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)


def _placed(values: Any, logarithmic: bool) -> np.ndarray:
    """Positions on an axis. We take logarithms ourselves: matplotlib's log axes are several times slower to draw."""
    array = np.asarray(values, float)
    with np.errstate(all="ignore"):
        array = np.log10(array) if logarithmic else array
    return np.where(np.abs(array) < HUGE, array, np.nan)


def _label_powers(axis: Any) -> None:
    from matplotlib import ticker

    low, high = axis.get_view_interval()
    if high - low > 2.2:
        axis.set_major_locator(ticker.MaxNLocator(6, integer=True))
    else:
        leading = (1, 2, 5) if high - low > 0.7 else np.arange(1, 10, 1 if high - low > 0.45 else 0.25)
        powers = np.arange(np.floor(low), high)[:, None] + np.log10(leading)
        axis.set_major_locator(ticker.FixedLocator(powers[(powers >= low) & (powers <= high)], nbins=7))

    def label(power: float, position: int) -> str:
        if 2.999 < power < (7 if high - low <= 2.2 else 4.001):
            return f"{10**power:,.0f}"
        if -3 <= power <= 4 or power != round(power):
            return f"{10**power:.5g}"
        return "10" + str(round(power)).translate(SUPERSCRIPTS)

    axis.set_major_formatter(label)


def _legend(axes: Any) -> None:
    """Below the plot, where it hides nothing."""
    lines = [line for line in axes.lines if not line.get_label().startswith("_child")]
    if not lines:
        return
    columns = max(1, min(4, 76 // (8 + max(len(line.get_label()) for line in lines))))
    place = {"loc": "lower center", "bbox_to_anchor": (0.5, 0), "bbox_transform": axes.figure.transFigure}
    axes.figure.legend(handles=lines, fontsize=9.5, frameon=False, ncols=columns, borderpad=0, **place)
    bottom = 0.14 + 0.046 * min(math.ceil(len(lines) / columns), 8)
    axes.set_position((0.15, bottom, 0.82, 0.88 - bottom))


def _contours(axes: Any, figure: Contours) -> None:
    heights = np.asarray(figure.heights)
    levels = heights.min() + np.ptp(heights) * np.linspace(0.06, 1, 14) ** 2
    if figure.shaded:
        axes.contourf(figure.x, figure.y, heights, levels=levels, cmap="Blues", extend="min")
    axes.contour(figure.x, figure.y, heights, levels=levels, colors="#c4c4c4", linewidths=0.8, linestyles="solid")
    for number, path in enumerate(figure.paths):
        _series(axes, path, number)
    axes.set_aspect("equal")
    _legend(axes)


def _bars(axes: Any, figure: Bars) -> None:
    axes.set_position((0.44, 0.13, 0.5, 0.73))
    values = np.nan_to_num(_placed(list(figure.values.values()), False))
    names, colours = [_short(name, 30) for name in figure.values], [COLOURS[int(value < 0)] for value in values]
    bars = axes.barh(range(len(names)), values, color=colours, height=0.6, tick_label=names)
    axes.bar_label(bars, [f"{value:.4g}" for value in figure.values.values()], padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.6 if values.min(initial=0) < 0 else 0.3)
    axes.set_xlabel(figure.axis_label)


def _heat_map(axes: Any, figure: HeatMap) -> None:
    values = np.asarray(figure.values)
    signed, top = values.min() < 0, np.abs(values).max() or 1
    columns, rows = ([_short(name, 16) for name in names] for names in (figure.columns, figure.rows))
    slanted = sum(map(len, columns)) > 44 or max(map(len, columns), default=0) * len(columns) > 50
    left = 0.11 + 0.013 * max(map(len, rows), default=3)
    bottom = 0.13 + 0.012 * max(map(len, columns), default=0) * slanted
    axes.set_position((left, bottom, 0.87 - left, 0.88 - bottom))
    image = axes.imshow(values, "RdBu_r" if signed else "Blues", aspect="auto", vmin=-top * signed, vmax=top)
    axes.set(xlabel=figure.x_label, ylabel=figure.y_label)
    tilt = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    for axis, names, style in ((axes.xaxis, columns, tilt), (axes.yaxis, rows, {})):
        if 0 < len(names) <= MAX_NAMES:
            axis.set_ticks(range(len(names)), names, fontsize=10 if len(names) <= 16 else 7, **style)
    if max(values.shape) > 12:
        axes.figure.colorbar(image, axes.figure.add_axes((0.885, bottom, 0.02, 0.88 - bottom)))
        return
    for (row, column), value in np.ndenumerate(values):
        text = f"{value:,}" if values.dtype.kind == "i" else f"{value:.2f}"
        colour = "white" if abs(value) > 0.55 * top else INK if value else "#b0b0b0"
        axes.text(column, row, text, ha="center", va="center", fontsize=9, color=colour)


def _heat_maps(axes: Any, figure: HeatMaps) -> None:
    axes.set_visible(False)
    across = math.ceil(len(figure.maps) / math.isqrt(len(figure.maps)))
    down, names = math.ceil(len(figure.maps) / across), [_short(name, 9) for name in figure.names]
    margins = {"left": 0.09, "right": 0.99, "bottom": 0.11, "top": 0.86, "wspace": 0.08, "hspace": 0.24}
    grid, size = axes.figure.add_gridspec(down, across, **margins), min(8, 250 / max(down, across / 1.6) / len(names))
    for place, (label, values) in enumerate(figure.maps.items()):
        panel = axes.figure.add_subplot(grid[place], xticks=[], yticks=[])
        panel.imshow(np.asarray(values), "Blues", aspect="auto", vmin=0, vmax=1)
        panel.set_title(label, fontsize=8, pad=2)
        panel.tick_params(length=0, pad=2)
        if size >= 3 and place % across == 0:
            panel.set_yticks(range(len(names)), names, fontsize=size)
        if size >= 3 and place + across >= len(figure.maps):
            panel.set_xticks(
                range(len(names)), names, fontsize=size, rotation=90 * (max(map(len, names[1:]), default=0) > 1)
            )


def _diagram(axes: Any, figure: Diagram) -> None:
    axes.set_position((0.02, 0.02, 0.96, 0.84))
    axes.set_axis_off()
    x, y = np.array([(box.x, box.y) for box in figure.boxes], float).T
    axes.set(xlim=(x.min() - 0.55, x.max() + 0.55), ylim=(y.min() - 0.5, y.max() + 0.4))
    longest = max(len(line) for box in figure.boxes for line in box.text.split("\n"))
    size = float(np.clip(min(640 / (np.ptp(x) + 1) / (longest + 1), 120 / (np.ptp(y) + 1)), 4, 11))
    frame = {"boxstyle": "round,pad=0.35", "facecolor": "#eaf3fa", "edgecolor": COLOURS[0], "linewidth": 0.8}
    centred = {"ha": "center", "va": "center", "fontsize": size}
    texts = [axes.text(box.x, box.y, box.text, bbox=frame, **centred) for box in figure.boxes]
    for start, end, label in figure.edges:
        ends = {"patchA": texts[start].get_bbox_patch(), "patchB": texts[end].get_bbox_patch()}
        line = {"arrowstyle": "-|>" if figure.arrows else "-", "color": "#777777", "linewidth": 0.9, **ends}
        both_ways = any((end, start) == edge[:2] for edge in figure.edges)
        line["connectionstyle"] = f"arc3,rad={0.25 * both_ways}"
        axes.annotate("", (x[end], y[end]), (x[start], y[start]), arrowprops=line)
        if label:
            blank = {"facecolor": "white", "linewidth": 0, "pad": 1.5}
            a, b = axes.transData.transform([(x[start], y[start]), (x[end], y[end])])
            middle = axes.transData.inverted().transform((a + b) / 2 + 0.125 * both_ways * (b - a)[::-1] * [1, -1])
            axes.text(*middle, label, bbox=blank, zorder=4, **centred)


def _short(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


_DRAW: dict[type, Any] = {
    Curves: _curves,
    Contours: _contours,
    Bars: _bars,
    HeatMap: _heat_map,
    HeatMaps: _heat_maps,
    Diagram: _diagram,
}
