"""Rows of cells, as every format gives them. A cell is a string, whatever it holds."""

import collections
import json
import numbers
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from foundations.errors import InputError


class Quoted(str):
    """A cell that its file marks as text, so that NA is a word and not a missing value."""

    __slots__ = ()


class Number(str):
    """A cell that its file marks as a number, so that its point is a decimal point."""

    __slots__ = ()


class Row(NamedTuple):
    line: int  # where it begins in its file, from 1
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


class Sheet(NamedTuple):
    """The rows of a file. They may differ in width, and may include titles and a header."""

    path: Path
    rows: list[Row]
    notes: tuple[str, ...]
    names: tuple[str, ...] = ()  # of the columns, in a format that keeps them apart from the rows
    separator: str = ""
    place: str = "line"  # or "row": what `Row.line` counts
    categories: frozenset[int] = frozenset()  # the columns that the file declares to be categories
    has_last_column: bool = True  # not where records differ in their last key

    def at(self, row: Row) -> str:
        """Names a row for a message, such as "iris.csv, line 3"."""
        return f"{self.path}, {self.place} {row.line}"


def cell_of(value: Any) -> str:
    """The cell for a value from a format that has types."""
    if value is None:
        return ""
    if isinstance(value, Number):
        return value
    if isinstance(value, str):
        return Quoted(value.strip())
    if isinstance(value, numbers.Number) and not isinstance(value, bool):
        return Number(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def usual_width(rows: Iterable[Row]) -> int:
    """The commonest number of cells. Titles and remarks, which fill one cell, vote only if nothing else does."""
    votes = collections.Counter((row.filled > 1, len(row.cells)) for row in rows if row.filled)
    _, width = max(votes, key=lambda vote: (vote[0], votes[vote]), default=(False, 1))
    return width


def require_width(sheet: Sheet, rows: Iterable[Row], width: int) -> None:
    """Refuses a ragged row. Empty cells at the end of a longer row are removed."""
    for row in rows:
        if len(row.cells) < width or any(row.cells[width:]):
            is_long = len(row.cells) > width
            advice = "put a cell that holds the separator in quotes" if is_long else "complete the row, or remove it"
            cells = "1 cell" if len(row.cells) == 1 else f"{len(row.cells)} cells"
            raise InputError(f"{sheet.at(row)}: {cells}, where the other rows have {width}; {advice}")
        del row.cells[width:]


def listed(positions: list[int], word: str = "line") -> str:
    """Such as "lines 3, 8"."""
    more = f" and {len(positions) - 5:,} more" if len(positions) > 5 else ""
    noun = f"{word}s" if len(positions) > 1 else word
    return f"{noun} {', '.join(map(str, positions[:5]))}{more}"
