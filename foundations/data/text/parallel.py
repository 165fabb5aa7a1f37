"""Sentences with their translations: tab-separated pairs, or two files with a sentence on each line."""

import itertools
import re
from pathlib import Path
from typing import NamedTuple, TypeAlias

from foundations.data import named
from foundations.data.generated import sentence_pairs
from foundations.data.text.texts import read_files
from foundations.errors import InputError

Pair: TypeAlias = tuple[str, str]

_QUOTED = re.compile(r'"((?:\\"(?!$)|[^"]|"")*+)"')  # R writes \" for a quotation mark
_TARGET = "target|tgt|trg|output|translation"
_HEADING = re.compile(
    rf"({_TARGET}|source|src|input|text|original|english|spanish|german|french|portuguese|italian|dutch|russian|chinese"
    r"|japanese|korean|arabic|hindi|inglés|español|deutsch|en|es|de|fr|pt|eng|spa|deu|fra)([_ ](text|sentence)s?)?",
    re.IGNORECASE,
)


class Parallel(NamedTuple):
    name: str
    pairs: list[Pair]
    notes: tuple[str, ...] = ()


def read_pairs(source: str, role: str = "train") -> Parallel:
    """`source` is a data set's name, a file, or two files with a comma between their names."""
    if "," in source and not named.is_path(source):
        if source.count(",") > 1:
            raise InputError(f"{source} is no file; for two parallel files write SOURCE,TARGET")
        paths = [path for name in source.split(",") for path in named.locate(name.strip())]
    else:
        paths = named.locate(source, role=f"{role} source") if named.has(source, f"{role} source") else []
        paths += named.locate(source, ["generated"], role)
    if not paths:
        return Parallel("generated sentences", sentence_pairs(3000), ("The sentences are generated, from 31 words.",))
    if len(paths) > 2:
        raise InputError(f"{source} is running text, and holds no translations")
    pairs, notes = _side_by_side(*paths) if len(paths) == 2 else _tabbed(paths[0])
    if not pairs:
        raise InputError(f"{source} holds no pair of sentences")
    if listed := named.named_set(source):
        return Parallel(listed.name, pairs, (*notes, f"Credit: {listed.credit}."))
    return Parallel(" and ".join(path.name for path in paths), pairs, tuple(notes))


def read_lines(path: Path) -> list[str]:
    """Less the blank ones at its end."""
    if len(files := read_files([path])) != 1:
        raise InputError(f"{path} holds {len(files)} files; name one, or two parallel ones as SOURCE,TARGET")
    lines = next(iter(files.values())).split("\n")
    while lines and not lines[-1].strip():
        lines.pop()
    return lines


def _side_by_side(first: Path, second: Path) -> tuple[list[Pair], list[str]]:
    sources, targets = read_lines(first), read_lines(second)
    if len(sources) != len(targets):
        longer, line = first if len(sources) > len(targets) else second, min(len(sources), len(targets)) + 1
        sizes = f"{first} has {len(sources):,} lines and {second} has {len(targets):,}"
        raise InputError(f"{sizes}, so line {line:,} of {longer} has no partner; parallel files match line by line")
    for number, (source, target) in enumerate(zip(sources, targets, strict=True), 1):
        if bool(source.strip()) != bool(target.strip()):
            empty = second if source.strip() else first
            raise InputError(f"{empty}, line {number:,} is empty, and its partner is not; fill it, or remove both")
    return [(_spaced(a), _spaced(b)) for a, b in zip(sources, targets, strict=True) if a.strip()], []


def _tabbed(path: Path) -> tuple[list[Pair], list[str]]:
    rows = {number: line.split("\t") for number, line in enumerate(read_lines(path), 1) if line.strip()}
    if not rows:
        return [], []
    notes, (first, heading) = [], next(iter(rows.items()))
    for number, row in rows.items():
        if len(row) == 1:
            advice = "write a source, a tab and its translation on each line, or name two files as SOURCE,TARGET"
            raise InputError(f"{path}, line {number:,} has no tab; {advice}")
        if len(row) != len(heading):
            raise InputError(f"{path}, line {number:,} has {len(row)} columns, and line {first:,} has {len(heading)}")
    if _has_quoting(list(itertools.chain(*rows.values()))):
        rows = {
            n: [re.sub(r'["\\]"', '"', cell[1:-1]) if '"' in cell else cell for cell in row] for n, row in rows.items()
        }
        notes.append("The quotation marks round cells are a spreadsheet's, and were removed.")
    names = [cell.strip() for cell in rows.pop(first)] if _is_heading(rows[first]) else []
    if names:
        notes.append(f"Line {first} names the columns: {', '.join(names)}.")
    columns = [0, 1] if len(heading) == 2 or not rows else _two_columns(list(zip(*rows.values(), strict=True)), path)
    if names and re.match(rf"({_TARGET})([_ ]|$)", names[columns[0]], re.IGNORECASE):
        columns.reverse()
    notes += [f"The source is in column {columns[0] + 1}, and its translation in {columns[1] + 1}."] * (
        columns != [0, 1]
    )
    if len(rows) > 2 and [row[columns[0]].strip() for row in rows.values()] in (
        [str(i + k) for i in range(len(rows))] for k in (0, 1)
    ):
        raise InputError(f"{path}: column {columns[0] + 1} only numbers the lines; remove it, or add the translations")
    for number, row in rows.items():
        for side, column in zip(("source", "translation"), columns, strict=True):
            if not row[column].strip():
                raise InputError(f"{path}, line {number:,}: the {side} is empty; fill it, or remove the line")
    return [(_spaced(row[columns[0]]), _spaced(row[columns[1]])) for row in rows.values()], notes


def _is_heading(row: list[str]) -> bool:
    """Two known names; or one beside single words, such as a rarer language; or pandas' 0 and 1."""
    cells = [cell.strip() for cell in row if cell.strip()]
    known = sum(_HEADING.fullmatch(cell) is not None for cell in cells)
    return known >= 2 or (known == 1 < len(cells) and all(map(str.isidentifier, cells))) or cells == ["0", "1"]


def _has_quoting(cells: list[str]) -> bool:
    """A spreadsheet quotes all text, or only those with a comma or a quotation mark, which it doubles."""
    marked = [_QUOTED.fullmatch(cell) for cell in cells if '"' in cell]
    words = [cell for cell in cells if not re.fullmatch(r"[\d.]*", cell)]
    needed = all(match and (len(marked) == len(words) or set(match[1]) & set('",;')) for match in marked)
    return bool(marked) and needed


def _two_columns(columns: list[tuple[str, ...]], path: Path) -> list[int]:
    """Tatoeba's exports also have ids, or a licence."""
    kept = [i for i, cells in enumerate(columns) if not all(re.fullmatch(r"\s*([\d.]*|CC-BY .*)", c) for c in cells)]
    if len(kept) != 2:
        raise InputError(f"{path} has {len(kept)} columns of text; keep only the source and its translation")
    return kept


def _spaced(text: str) -> str:
    return " ".join(text.split())
