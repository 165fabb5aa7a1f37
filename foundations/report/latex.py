"""Tables as LaTeX: a booktabs tabular, for a paper to \\input."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from foundations.report import tex_text
from foundations.report.model import Section

LINE = 72  # about as many letters as fill the width of an article
GAP = 2.5  # between two columns, in letters
NARROWEST = 20  # a cell of no more letters never wraps
LETTERS_PER_EM = 2.1

_NUMBER = re.compile(
    r"(?P<sign>[-+−]?)(?P<whole>\d[\d,]*)(?P<fraction>\.\d+)?(?P<power>e[-+]\d\d+)?(?P<unit>%?)", re.ASCII
)
_NO_NUMBER = ("", "–", "…", "nan", "inf", "-inf")  # these fit any column


class Column(NamedTuple):
    alignment: str
    cells: list[str]


def tabular(rows: Sequence[Sequence[Any]]) -> str:
    """The `rows`, of which the first is the header. Numbers are aligned, and long texts wrap if the table is wide."""
    texts = [list(map(str, cells)) for cells in itertools.zip_longest(*rows, fillvalue="")] or [[""]]
    widest = _widest_cell(texts)
    columns = [_column(cells, widest) for cells in texts]
    header, *body = (" & ".join(row) + r" \\" for row in zip(*(column.cells for column in columns), strict=True))
    alignments = "".join(column.alignment for column in columns)
    lines = [rf"\begin{{tabular}}{{{alignments}}}", r"\toprule", header, r"\midrule", *body, r"\bottomrule"]
    if any(tex_text.FALLBACK in line for line in lines):
        lines.insert(0, tex_text.DEFINITION)
    return "\n".join([*lines, r"\end{tabular}%", ""])


def verdict_rows(section: Section) -> list[Sequence[str]]:
    """The table of a section's checks."""
    rows: list[Sequence[str]] = [("instance", "form", "verdict", "evidence", "largest ratio")]
    for check in section.checks:
        rows.append((check["instance"], check["form"], check["verdict"], check["evidence"], _ratio(check["ratio"])))
    if section.error:
        rows.append(("the remaining checks", "", "error"))
    return rows


def catalogue_rows(sections: Sequence[Section]) -> list[Sequence[str]]:
    """A row for each entry of the catalogue, with the verdicts on its corrected form."""
    rows: list[Sequence[str]] = [("source", "result", "verdicts", "tightest ratio")]
    for section in sections:
        tally = section.tally("corrected")
        verdicts = [f"{verdict} ×{count}" if count > 1 else verdict for verdict, count in tally.items()]
        if section.error:
            verdicts.append("error")
        source, _, _ = section.source.partition(",")
        rows.append((source, section.title, ", ".join(verdicts), _ratio(section.tightest)))
    return rows


def _ratio(value: float | None) -> str:
    return f"{value:.4g}" if value is not None and math.isfinite(value) else "–"


def _widest_cell(columns: list[list[str]]) -> int:
    """The number of letters at which cells must wrap, so that the table fits a line if it can."""
    lengths = [max(map(_length, cells)) for cells in columns]
    room = LINE - GAP * len(columns)
    widest = LINE
    while widest > NARROWEST and sum(min(length, widest) for length in lengths) > room:
        widest -= 1
    return widest


def _length(cell: str) -> int:
    number = _NUMBER.fullmatch(cell)
    has_power = bool(number and number["power"])
    return len(cell) + 3 if has_power else tex_text.length(cell)  # e-05 is printed as ×10⁻⁵


def _column(texts: list[str], widest: int) -> Column:
    header, *body = texts
    if _holds_numbers(body):
        return Column("r", [_wrapped(header, widest, r"\raggedleft"), *_aligned(body)])
    return Column("l", [_wrapped(text, widest, r"\raggedright") for text in texts])


def _wrapped(text: str, widest: int, ragged: str) -> str:
    cell = tex_text.escaped(text)
    if tex_text.length(text) <= widest or " " not in cell:
        return cell
    return rf"\parbox[t]{{{widest / LETTERS_PER_EM:.0f}em}}{{{ragged} {cell}\strut}}"


def _holds_numbers(cells: list[str]) -> bool:
    """Whether at least half are numbers. The others are such as "diverged"."""
    are_numbers = [bool(_NUMBER.fullmatch(cell)) for cell in cells if cell not in _NO_NUMBER]
    return any(are_numbers) and 2 * sum(are_numbers) >= len(are_numbers)


def _aligned(cells: list[str]) -> list[str]:
    """Pads numbers so that their decimal points line up. In a column with powers of ten, their right ends do."""
    numbers = [_NUMBER.fullmatch(cell) for cell in cells]
    has_powers = any(number["power"] for number in numbers if number)
    longest = 0 if has_powers else max(len(number["fraction"] or "") for number in numbers if number)
    padding = ".".ljust(longest, "0")[:longest]
    aligned = []
    for cell, number in zip(cells, numbers, strict=True):
        if not number:
            aligned.append(tex_text.escaped(cell))
            continue
        missing = padding[len(number["fraction"] or "") :]
        aligned.append(_typeset(number) + (rf"\phantom{{{missing}}}" if missing else ""))
    return aligned


def _typeset(number: re.Match) -> str:
    sign = "$-$" if number["sign"] in ("-", "−") else number["sign"]
    power = rf"${{}}\times10^{{{int(number['power'][1:])}}}$" if number["power"] else ""
    return sign + number["whole"] + (number["fraction"] or "") + power + tex_text.escaped(number["unit"])
