"""Gives each column of a grid its type: numbers or text."""

import collections
import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from foundations.data.rows.hints import Hints
from foundations.data.rows.sheets import Number, Quoted
from foundations.data.tables import numerals
from foundations.data.tables.grids import Grid
from foundations.data.tables.spelling import folded, tidy
from foundations.errors import InputError

_WITH_UNIT = re.compile(r"[-+−]?\d[\d.,]*\s*([^\d\s.,%]\S{0,9})(?<!\d)")
_CODE = re.compile(r"(?=.*\d)(?=.*[A-Z])[^a-z]+|[A-Za-z]{1,3}[-_]?\d+")  # such as AX 9809, 85123A or c17
_PLAIN_NUMBER = re.compile(r"[-+−]?(0|[1-9]\d{0,14})?([.,]\d*)?([eE][-+]\d+)?")


class Column(NamedTuple):
    """A named column. Its values are floats with NaN where one is missing, or text (of dtype object) with "" there."""

    name: str
    values: np.ndarray
    position: int  # in its file, from 0; in a LIBSVM file, its index
    unit: str = ""
    mark: str = "."  # the decimal mark of its file

    @property
    def is_text(self) -> bool:
        return self.values.dtype == object

    @property
    def missing(self) -> np.ndarray:
        return self.values == "" if self.is_text else np.isnan(self.values)


def read_columns(
    grid: Grid, is_text: Mapping[int, bool | None], hints: Hints, usual_mark: str = ".", mixed: Collection[int] = ()
) -> list[Column]:
    """The grid's columns at the places in `is_text`. Where that gives None, the cells decide: numbers or text.

    A column with a few words among its numbers is refused, unless its place is in `mixed`. Without a decimal mark in
    `hints` the cells decide it, and a `usual_mark` of "," settles a doubt.
    """
    written = {place: grid.column(place) for place in is_text}
    typed = {place for place, cells in written.items() if all(isinstance(cell, Number) for cell in cells if cell)}
    bare = {place: (cells, "") if is_text[place] else _without_unit(cells) for place, cells in written.items()}
    maybe_numbers = [cells for place, (cells, _) in bare.items() if not is_text[place] and place not in typed]
    mark = hints.mark or _decimal_mark(grid, maybe_numbers, usual_mark)
    names = grid.names
    columns = []
    for place, (cells, unit) in bare.items():
        own_mark = "." if place in typed else mark
        try:
            values = _text(cells) if is_text[place] else _values(cells, own_mark, is_text[place], place in mixed)
            if values.dtype != object:
                unit = unit or numerals.symbol(cells)
                if unit:
                    _require_one_symbol(cells)
            columns.append(Column(names[place], values, place, unit, mark))
        except _BadCell as bad:
            index, cause = bad.args
            where = f"{grid.sheet.at(grid.rows[index])}, column {names[place]!r}"
            raise InputError(f"{where}: {cells[index]!r:.40} {cause}") from None
    return columns


def mark_notes(column: Column) -> list[str]:
    return ["Numbers have a decimal comma (--config.decimal)."] if column.mark == "," else []


def _without_unit(cells: Sequence[str]) -> tuple[Sequence[str], str]:
    """Turns 12 kg into 12 and kg, if every value in the column has that unit."""
    first_value = next((cell for cell in cells if not numerals.is_missing(cell)), "")
    match = _WITH_UNIT.fullmatch(first_value)
    if not match:
        return cells, ""
    unit = match[1]
    bare = [cell.removesuffix(unit).rstrip() for cell in cells]
    for cell, number in set(zip(cells, bare, strict=True)):
        if numerals.is_missing(cell):
            continue
        if cell == number or not numerals.is_number(number):
            return cells, ""
    return bare, unit


def _require_one_symbol(cells: Sequence[str]) -> None:
    usual = numerals.symbol(cells)
    for cell in dict.fromkeys(cells):
        if numerals.symbol([cell]) not in ("", usual):
            raise _BadCell(cells.index(cell), f"is not in {usual or 'the unit'}, as the first value is; convert it")


class _BadCell(Exception):
    """A cell cannot be read. The exception's arguments are the index of its row and the cause."""


def _decimal_mark(grid: Grid, columns: Sequence[Sequence[str]], usual: str) -> str:
    """The mark that most cells need. A file whose cells read differently under both, and need neither, is refused."""
    has_comma = any("," in cell for column in columns for cell in column)
    if usual == "." and not has_comma and grid.sheet.separator != ";":
        return "."
    votes: collections.Counter = collections.Counter()
    doubtful = None
    for column in columns:
        marked = [cell for cell in dict.fromkeys(column) if "." in cell or "," in cell][:500]
        for cell in marked:
            point = numerals.parse(cell, ".")
            comma = numerals.parse(cell, ",")
            if (point is None) != (comma is None):
                votes["," if point is None else "."] += 1
            elif point != comma and not doubtful:
                doubtful = cell, column.index(cell)
    if usual == "," and not votes:
        return ","
    if doubtful and not votes:
        cell, index = doubtful
        place = grid.sheet.at(grid.rows[index])
        raise InputError(f"{place}: {cell!r} may be decimals or thousands; set --config.decimal to point or comma")
    return "," if votes[","] > votes["."] else "."


def _values(cells: Sequence[str], mark: str, is_text: bool | None, may_be_mixed: bool) -> np.ndarray:
    numbers = _plain_numbers(cells) if mark == "." else None
    if numbers is None:
        counts = collections.Counter(cells)
        read = {cell: np.nan if numerals.is_missing(cell) else numerals.parse(cell, mark) for cell in counts}
        words = [cell for cell, number in read.items() if number is None]
        if words:
            if is_text is False:
                raise _BadCell(cells.index(words[0]), "is not a number, as this column was in training")
            if not (may_be_mixed or _are_codes(words)):
                _require_text(cells, counts, words)
            return _text(cells)
        numbers = np.array([read[cell] for cell in cells], float)
    wild = np.abs(numbers) >= 1e75
    if wild.any():
        raise _BadCell(int(wild.argmax()), "is infinite or too large; mend it, or leave the cell empty")
    return numbers


def _plain_numbers(cells: Sequence[str]) -> np.ndarray | None:
    try:
        return None if "_" in "".join(cells) else np.array(cells, float)
    except ValueError:
        return None


def _are_codes(words: list[str]) -> bool:
    """Whether the words among a column's numbers show that all are codes, as in 58490, AX 9809 and C536379."""
    found = sum(_CODE.fullmatch(word) is not None and not numerals.is_number(word) for word in words)
    return found > 1 and 2 * found > len(words)


def _require_text(cells: Sequence[str], counts: collections.Counter, words: list[str]) -> None:
    """Refuses a column with a few words among its numbers, which are a mistake. Categories such as 1, 2, 3+ pass."""
    numbers = [cell for cell in counts if numerals.is_number(cell)]
    wrong_mark = [cell for cell in words if numerals.is_number(cell)]
    if wrong_mark and 2 * len(numbers) > len(counts):
        raise _BadCell(cells.index(wrong_mark[0]), "has another decimal mark than the rest of the file")
    rarest = min(words, key=counts.__getitem__)
    mostly_numbers = sum(counts[cell] for cell in numbers) > sum(counts[cell] for cell in words)
    if mostly_numbers and (len(numbers) > 10 or counts[rarest] == 1):
        by_flag = "--config.keep makes the column a category, and --config.ignore leaves it out"
        raise _BadCell(cells.index(rarest), f"is not a number, unlike the rest; mend it or empty it. Or {by_flag}")


def as_classes(column: Column, cells: Sequence[str]) -> Column:
    """Turns a column of labels into text, if as numbers they would lose something: 007, 5%, or 1.10 beside 1.1.

    1 and 1.0 stay one number.
    """
    if column.is_text:
        return column
    labels = {cell for cell in cells if not numerals.is_missing(cell)}
    decimals = {label for label in labels if re.fullmatch(r"\d+[.,]\d*[1-9]0*", label)}
    zeros_matter = len({label.rstrip("0") for label in decimals}) < len(decimals)
    has_quoted_blank = any(isinstance(cell, Quoted) and cell and cell not in labels for cell in cells)
    has_word = any(cell.lower() in ("none", "nil") for cell in set(cells))  # a class, though it is no number
    if all(map(_PLAIN_NUMBER.fullmatch, labels)) and not (zeros_matter or has_quoted_blank or has_word):
        return column
    return column._replace(values=_text(cells), unit="")


def _text(cells: Sequence[str]) -> np.ndarray:
    """The cells as an array of text, with "" for a missing value. A quoted NA is a value."""
    spelling = {cell: tidy(cell) for cell in set(cells)}
    values = ["" if cell in numerals.BLANKS and not isinstance(cell, Quoted) else spelling[cell] for cell in cells]
    return np.array(values, object)


def distinct(values: np.ndarray) -> list:
    """The different values, sorted: numbers by size, and text by alphabet."""
    different = set(values.tolist())
    if values.dtype == object:
        return sorted(different, key=lambda text: (text.casefold(), text))
    return sorted(different)


def codes(values: np.ndarray, levels: Sequence) -> np.ndarray:
    """The place of each value among `levels`, or −1."""
    places = {level: place for place, level in enumerate(levels)}
    places |= {value: places[level] for value, level in respellings(values, levels).items()}
    return np.array([places.get(value, -1) for value in values.tolist()], np.int32)


def respellings(values: np.ndarray, levels: Sequence) -> dict[str, str]:
    """The level for each value that is none, but for its case or a final full stop, as ">50K." is for ">50K".

    There are none if the levels themselves differ in those ways, since then such a difference has a meaning.
    """
    if values.dtype != object:
        return {}
    by_form = {folded(level): level for level in levels}
    if len(by_form) < len(levels):
        return {}
    new = sorted(set(values.tolist()) - set(levels))
    return {value: by_form[folded(value)] for value in new if folded(value) in by_form}


def shown(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.15g}"
