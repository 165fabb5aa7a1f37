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
    style: Literal["line", "bound", "points", "marked"] = "line"
    band: tuple[ArrayLike, ArrayLike] | None = None
    colour: int | None = None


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
    caption: str = ""


@dataclass(frozen=True)
class Bars:
    title: str
    axis_label: str
    values: dict[str, float]
    _: KW_ONLY
    caption: str = ""


Figure: TypeAlias = Curves | Contours | Bars
