"""Whether the first row of a table names its columns."""

import collections
import itertools
import math
import re
from collections.abc import Collection, Sequence

from foundations.data.rows.sheets import Row
from foundations.data.tables import numerals
from foundations.data.tables.spelling import count_words, plain

TEXT_NAMES = {"text", "texto", "sentence", "frase", "oración", "review", "reseña", "tweet", "message", "mensaje"}
LABEL_NAMES = {"label", "etiqueta", "class", "clase", "target", "sentiment", "sentimiento", "category", "categoría"}
UNLIKELY = 0.1  # a first row is no data if a row of data would be as unusual with less than this chance


def is_header(first: Row, below: Sequence[Row], asked: Collection[str] = ()) -> bool | None:
    """Whether `first` names the columns of the rows `below`, which have its width. None if it may as well be data.

    `asked` are the names by which the user has asked for columns.
    """
    others = [row.cells for row in below if row.cells != first.cells]  # a header may come again
    columns = list(zip(*(row.cells for row in below), strict=True)) or [()] * len(first.cells)
    numeric = numeric_columns(others)
    over_numbers = [first.cells[i] for i in numeric if not numerals.is_missing(first.cells[i])]
    if not all(map(numerals.is_number, over_numbers)):
        return True
    words = {i: cell for i, cell in enumerate(first.cells) if i not in numeric and not numerals.is_missing(cell)}
    known = TEXT_NAMES | LABEL_NAMES | {plain(name) for name in asked if not name.isdecimal()}
    if any(plain(cell) in known and all(row[i] != cell for row in others) for i, cell in words.items()):
        return True
    if not below:
        return not any(map(numerals.is_number, first.cells))
    if _are_numbered(first.cells, columns):
        return True
    like_data = [i for i, cell in words.items() if _is_usual(cell, columns[i])]
    chances = [_chance_of(cell, columns[i]) for i, cell in words.items() if i not in like_data]
    is_unusual = math.prod(chances) < UNLIKELY
    if over_numbers:
        return False if like_data else _do_numbers_name(over_numbers, is_unusual)
    if not is_unusual:
        return False if like_data or not words else None
    return True if not like_data or sum(chance < UNLIKELY for chance in chances) > len(like_data) else None


def numeric_columns(rows: Sequence[Sequence[str]]) -> list[int]:
    """The places of the columns in which most values are numbers."""
    places = []
    for place, column in enumerate(zip(*rows[:100], strict=True)):
        given = [cell for cell in column if not numerals.is_missing(cell)]
        if given and 2 * sum(map(numerals.is_number, given)) >= len(given):
            places.append(place)
    return places


def _is_usual(cell: str, column: Sequence[str]) -> bool:
    """Whether the cell comes again in its column, or is one more sentence among sentences."""
    return cell in column or (count_words(cell) > 4 and any(count_words(other) > 4 for other in column))


def _chance_of(cell: str, column: Sequence[str]) -> float:
    """The chance that a cell of the column is new and as brief. The share of values seen once estimates the first."""
    counts = collections.Counter(column)
    new = sum(count == 1 for count in counts.values()) / len(column)
    most_words = count_words(cell) + 1
    brief = sum(count_words(other) <= most_words for other in column[:100]) / len(column[:100])
    return new * brief if most_words <= 2 else new


def _are_numbered(cells: list[str], columns: list[tuple[str, ...]]) -> bool:
    """Whether the cells are 0, 1, 2, … as pandas names columns, in a table whose data could not begin so."""
    filled = [cell for cell in cells if cell]
    if len(filled) > 3 and filled[-1] == "0":  # the target was joined on
        filled = [*filled[:-1], str(len(filled) - 1)]
    if filled != [str(i) for i in range(len(filled))]:
        return False
    has_other_values = any(not any(cell.isdigit() for cell in column) for column in columns)
    return has_other_values or not cells[0] or len(filled) > 4 or filled[-1] not in columns[-1]


def _do_numbers_name(cells: list[str], unusual_words: bool) -> bool | None:
    """Whether numbers name the columns, as years or wavelengths do. `unusual_words` may stand beside them."""
    numbers = [numerals.parse(cell, ".") or numerals.parse(cell, ",") or 0.0 for cell in cells]
    steps = [round(later - earlier, 9) for earlier, later in itertools.pairwise(numbers)]
    if not steps or min(steps) <= 0:
        return False
    if all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells) and set(steps) & {1, 5, 10}:
        return True
    is_series = len(steps) > 2 and len(set(steps)) == 1
    if is_series and unusual_words:
        return True
    return None if is_series or unusual_words else False
