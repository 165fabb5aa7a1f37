"""The numbers of each kind of figure, as the rows of a CSV file: every point, unrounded, and not as its logarithm."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from foundations.figures import Bars, Contours, Curves, Diagram, Figure, HeatMap, HeatMaps, Series

POINT = ("series", "x", "y", "low", "high", "name")
CELL = ("row", "column", "row_name", "column_name", "value")


def rows_of(figure: Figure) -> list[Sequence[Any]]:
    """A header that depends only on the kind of figure, and then a row for each point, bar, cell, box or edge."""
    match figure:
        case Curves():
            return [POINT, *_points(figure.series)]
        case Contours():
            paths = [(*point, "") for point in _points(figure.paths)]
            places = itertools.product(_plain(figure.y), _plain(figure.x))
            heights = _plain(np.ravel(figure.heights))
            grid = [("", x, y, "", "", "", height) for (y, x), height in zip(places, heights, strict=True)]
            return [(*POINT, "height"), *paths, *grid]
        case Bars():
            return [("name", "value"), *((name, _plain(value)) for name, value in figure.values.items())]
        case HeatMap():
            return [CELL, *_cells(figure.values, figure.rows, figure.columns)]
        case HeatMaps():
            maps = {label: _cells(values, figure.names, figure.names) for label, values in figure.maps.items()}
            return [("map", *CELL), *((label, *cell) for label, cells in maps.items() for cell in cells)]
        case Diagram():
            corners = [_plain([box.x, box.y]) for box in figure.boxes]
            boxes = [("box", box.text, *corner, "", "") for box, corner in zip(figure.boxes, corners, strict=True)]
            edges = [("edge", label, *corners[start], *corners[end]) for start, end, label in figure.edges]
            return [("kind", "text", "x", "y", "to_x", "to_y"), *boxes, *edges]


def _points(all_series: Sequence[Series]) -> Iterator[tuple]:
    """A series with no label goes by its number, so that two of them stay apart."""
    for number, series in enumerate(all_series, 1):
        low, high = ([], []) if series.band is None else map(_plain, series.band)
        x = _plain(series.x)
        names = series.names[: len(x)]
        for point in itertools.zip_longest(x, _plain(series.y), low, high, names, fillvalue=""):
            yield series.label or f"series {number}", *point


def _cells(values: ArrayLike, rows: Sequence[str], columns: Sequence[str]) -> Iterator[tuple]:
    row_names = dict(enumerate(rows))
    column_names = dict(enumerate(columns))
    for i, row in enumerate(_plain(values)):
        for j, value in enumerate(row):
            yield i, j, row_names.get(i, ""), column_names.get(j, ""), value


def _plain(values: ArrayLike) -> Any:
    """Python's own numbers, which are written with as many digits as give them back."""
    array = np.asarray(values)
    return (array if array.dtype.kind in "iu" else array.astype(float)).tolist()
