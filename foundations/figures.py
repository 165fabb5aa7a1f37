"""Figures as plain values. Theorems and scripts describe them; only `report` draws them."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

OVER_SEEDS = "Lines are medians over the seeds, and bands hold them all."


@dataclass(frozen=True)
class Series:
    """One curve of a `Curves` figure.

    Attributes:
        label: its name in the legend, or "" for none.
        x: its points' horizontal places.
        y: their heights.
        style: "line", "thin", "marked" (a line with dots), "points", or "bound" (dashed).
        band: the lower and upper edges of a shaded band.
        colour: series with the same number share a colour.
        names: a text beside each point.
    """

    label: str
    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    style: Literal["line", "thin", "bound", "points", "marked"] = "line"
    band: tuple[ArrayLike, ArrayLike] | None = None
    colour: int | None = None
    names: Sequence[str] = ()


@dataclass(frozen=True)
class Curves:
    """A figure of some `series`, with its `title`, `x_label`, `y_label` and `caption`.

    `log_x` and `log_y` make those axes logarithmic.
    """

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    _: KW_ONLY
    log_x: bool = False
    log_y: bool = False
    caption: str = ""


@dataclass(frozen=True)
class Contours:
    """Level sets of heights[row of y, column of x], with paths drawn over them."""

    title: str
    x: ArrayLike
    y: ArrayLike
    heights: ArrayLike
    paths: Sequence[Series]
    _: KW_ONLY
    shaded: bool = False
    caption: str = ""


@dataclass(frozen=True)
class Bars:
    """A figure with a bar for each of the named `values`, and its `title`, `axis_label` and `caption`."""

    title: str
    axis_label: str
    values: dict[str, float]
    _: KW_ONLY
    caption: str = ""


@dataclass(frozen=True)
class HeatMap:
    """A figure of `values`, as [row, column], in colours. Row 0 is at the top, and a small map shows its numbers.

    It has a `title`, an `x_label`, a `y_label` and a `caption`, and may name its `columns` and `rows`.
    """

    title: str
    x_label: str
    y_label: str
    values: ArrayLike
    _: KW_ONLY
    columns: Sequence[str] = ()
    rows: Sequence[str] = ()
    caption: str = ""


@dataclass(frozen=True)
class HeatMaps:
    """Small square maps of values from 0 to 1, side by side. They share the `names` of their rows and columns."""

    title: str
    maps: dict[str, ArrayLike]
    names: Sequence[str]
    _: KW_ONLY
    caption: str = ""


@dataclass(frozen=True)
class Box:
    text: str
    x: float
    y: float


@dataclass(frozen=True)
class Diagram:
    """Boxes, and edges as (from, to, label)."""

    title: str
    boxes: Sequence[Box]
    edges: Sequence[tuple[int, int, str]]
    _: KW_ONLY
    arrows: bool = True
    caption: str = ""


Figure: TypeAlias = Curves | Contours | Bars | HeatMap | HeatMaps | Diagram


def over_seeds(
    title: str,
    x_label: str,
    y_label: str,
    x: ArrayLike | None,
    values: Mapping[str, np.ndarray],
    *,
    log_x: bool = False,
    log_y: bool = False,
    beside: Sequence[Series] = (),
) -> Curves:
    """A figure with the median over seeds of each curve, in a band that holds all its seeds.

    Args:
        title: as in `Curves`, like `x_label`, `y_label`, `log_x` and `log_y`.
        x: the horizontal places; None counts from 1.
        values: under each label, an array [seeds, places].
        beside: more series to draw, such as a baseline.
    """
    series = [median_series(label, x, own) for label, own in values.items()]
    return Curves(title, x_label, y_label, [*series, *beside], log_x=log_x, log_y=log_y, caption=OVER_SEEDS)


def median_series(label: str, x: ArrayLike | None, values: np.ndarray) -> Series:
    """The median of values[seed, place] over its seeds, in a band that holds them all."""
    count = np.shape(values)[1]
    places = np.arange(1, count + 1) if x is None else x
    band = np.min(values, axis=0), np.max(values, axis=0)
    return Series(label, places, np.median(values, axis=0), style="marked" if count <= 8 else "line", band=band)
