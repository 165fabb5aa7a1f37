"""Tables as LaTeX: a booktabs tabular, for a paper to \\input."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from foundations.report import tex_text
from foundations.report.model import Section

LINE = 68  # about as many letters as fill the width of an article
GAP = 2  # between two columns, in letters
NARROWEST = 16  # a column that wraps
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
    count = max(1, *map(len, rows))
    texts = [[str(row[place]) if place < len(row) else "" for row in rows] for place in range(count)]
    columns = [_column(cells, width) for cells, width in zip(texts, _wrapping_widths(texts), strict=True)]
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


def _wrapping_widths(columns: list[list[str]]) -> list[int | None]:
    """For each column, the number of letters at which it wraps, or None. The widest give way first."""
    lengths = [max(map(tex_text.length, cells)) for cells in columns]
    room = LINE - GAP * len(columns)
    limit = min(max(lengths), LINE)
    while limit > NARROWEST and sum(min(length, limit) for length in lengths) > room:
        limit -= 1
    return [limit if length > limit else None for length in lengths]


def _column(texts: list[str], width: int | None) -> Column:
    header, *body = texts
    if _holds_numbers(body):
        heading = tex_text.escaped(header)
        if width and " " in header:
            heading = rf"\parbox[t]{{{width / LETTERS_PER_EM:.0f}em}}{{\raggedleft {heading}\strut}}"
        return Column("r", [heading, *_aligned(body)])
    cells = [tex_text.escaped(text) for text in texts]
    if not width:
        return Column("l", cells)
    ragged = [rf"\rightskip=0pt plus 1fil\relax {cell}" if cell else "" for cell in cells]
    return Column(f"p{{{width / LETTERS_PER_EM:.0f}em}}", ragged)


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
