"""Figures as plain values. Theorems and tasks describe them; only `report` draws them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Series:
    """A curve, with an optional band. A "bound" is dashed. Series with the same `colour` number share a colour."""

    label: str
    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    style: Literal["line", "thin", "bound", "points", "marked"] = "line"
    band: tuple[ArrayLike, ArrayLike] | None = None
    colour: int | None = None
    names: Sequence[str] = ()  # one beside each point


@dataclass(frozen=True)
class Curves:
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
    title: str
    axis_label: str
    values: dict[str, float]
    _: KW_ONLY
    caption: str = ""


@dataclass(frozen=True)
class HeatMap:
    """values[row, column] as colours, with row 0 at the top. A small one shows its numbers too."""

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
