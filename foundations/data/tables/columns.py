"""Gives each column of a grid its type: numbers or text."""

import collections
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foundations.data.tables import numerals
from foundations.data.tables.delimited import Grid
from foundations.errors import InputError, unknown

MARKS = {"point": ".", "comma": ","}
_WITH_UNIT = re.compile(r"[-+−]?\d[\d.,]*\s*([^\d\s.,%]\S{0,9})(?<!\d)")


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
    grid: Grid, path: Path, decimal: str = "", is_text: Sequence[bool] = (), usual_mark: str = "."
) -> list[Column]:
    """The grid's columns. The cells decide whether each holds numbers or text, unless `is_text` says so.

    `decimal` is "point" or "comma". Without it the cells decide the mark, and a `usual_mark` of "," settles a doubt.
    """
    if decimal and decimal not in MARKS:
        raise unknown("decimal mark", decimal, MARKS)
    written = list(zip(*(row.cells for row in grid.rows), strict=True))
    kinds: Sequence[bool | None] = is_text or [None] * len(written)
    raw = [(cells, "") if kind else _without_unit(cells) for cells, kind in zip(written, kinds, strict=True)]
    names = grid.names or [str(number) for number in range(1, len(raw) + 1)]
    maybe_numbers = [cells for (cells, _), kind in zip(raw, kinds, strict=True) if not kind]
    mark = MARKS.get(decimal) or _decimal_mark(grid, maybe_numbers, path, usual_mark)
    if mark == ",":
        grid.notes.append("Numbers have a decimal comma.")
    columns = []
    for position, (name, (cells, unit), kind) in enumerate(zip(names, raw, kinds, strict=True)):
        try:
            values = _text(cells) if kind else _values(cells, mark, kind is None)
            if values.dtype != object:
                unit = unit or numerals.symbol(cells)
                if unit:
                    _require_one_symbol(cells)
            columns.append(Column(name, values, position, unit, mark))
        except _BadCell as bad:
            index, cause = bad.args
            place = f"{path}, line {grid.rows[index].line}, column {name!r}"
            raise InputError(f"{place}: {cells[index]!r:.40} {cause}") from None
    return columns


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


def _decimal_mark(grid: Grid, columns: Sequence[Sequence[str]], path: Path, usual: str) -> str:
    """The mark that most cells need. A file whose cells read differently under both, and need neither, is refused."""
    if usual == "." and not any("," in cell for column in columns for cell in column) and grid.delimiter != ";":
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
        place = f"{path}, line {grid.rows[index].line}"
        raise InputError(f"{place}: {cell!r} may be decimals or thousands; set --config.decimal to point or comma")
    return "," if votes[","] > votes["."] else "."


def _values(cells: Sequence[str], mark: str, may_be_text: bool) -> np.ndarray:
    numbers = _plain_numbers(cells) if mark == "." else None
    if numbers is None:
        counts = collections.Counter(cells)
        read = {cell: np.nan if numerals.is_missing(cell) else numerals.parse(cell, mark) for cell in counts}
        words = [cell for cell, number in read.items() if number is None]
        if words:
            if not may_be_text:
                raise _BadCell(cells.index(words[0]), "is not a number, as this column was in training")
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


def _require_text(cells: Sequence[str], counts: collections.Counter, words: list[str]) -> None:
    """Refuses a column with a few words among its numbers, which are a mistake. Categories such as 1, 2, 3+ pass."""
    numbers = [cell for cell in counts if numerals.is_number(cell)]
    wrong_mark = [cell for cell in words if numerals.is_number(cell)]
    if wrong_mark and 2 * len(numbers) > len(counts):
        raise _BadCell(cells.index(wrong_mark[0]), "has another decimal mark than the rest of the file")
    rarest = min(words, key=counts.__getitem__)
    mostly_numbers = sum(counts[cell] for cell in numbers) > sum(counts[cell] for cell in words)
    if mostly_numbers and (len(numbers) > 10 or counts[rarest] == 1):
        raise _BadCell(cells.index(rarest), "is not a number, unlike the rest; mend it, or leave the cell empty")


def as_classes(column: Column, cells: Sequence[str]) -> Column:
    """Turns a column of labels into text if only trailing zeros tell some apart, such as 1.1 and 1.10.

    1 and 1.0 stay one number.
    """
    decimals = {cell for cell in set(cells) if re.fullmatch(r"\d+[.,]\d*[1-9]0*", cell)}
    if column.is_text or len({cell.rstrip("0") for cell in decimals}) == len(decimals):
        return column
    return column._replace(values=np.where(column.missing, "", _text(cells)))


def _text(cells: Sequence[str]) -> np.ndarray:
    """The cells as an array of text, with each value in its commonest spelling and blanks as ""."""
    spelling: dict[str, str] = {}
    same = {}
    for cell, _ in collections.Counter(cells).most_common():
        same[cell] = "" if cell in numerals.BLANKS else spelling.setdefault(folded(cell), _tidy(cell))
    return np.array([same[cell] for cell in cells], object)


def folded(value: str) -> str:
    """The form in which values are compared: without differences of spacing, Unicode form, case or final full stop.

    A value of one or two characters keeps its case and its full stop.
    """
    tidy = _tidy(value)
    return tidy.casefold().rstrip(".") if len(tidy) > 2 else tidy


def _tidy(value: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", value).split())


def plain(name: str) -> str:
    """A column's name, without what people vary in typing it."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name)).strip().casefold()


def distinct(values: np.ndarray) -> list:
    """The different values, sorted: numbers by size, and text by alphabet."""
    different = set(values.tolist())
    if values.dtype == object:
        return sorted(different, key=lambda text: (text.casefold(), text))
    return sorted(different)


def codes(values: np.ndarray, levels: Sequence) -> np.ndarray:
    """The place of each value among `levels`, or −1."""
    key = folded if values.dtype == object else float
    places = {key(level): place for place, level in enumerate(levels)}
    found = {value: places.get(key(value), -1) for value in set(values.tolist())}
    return np.array([found.get(value, -1) for value in values.tolist()], np.int32)


def shown(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.15g}"
