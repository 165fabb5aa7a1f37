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
_ID_OR_LICENCE = re.compile(r"\s*([\d.]*|CC-BY .*)")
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
    """Reads sentences with their translations.

    Args:
        source: a file of tab-separated pairs; two files that match line by line, as "SOURCE,TARGET"; or the name of a
            data set, such as "generated".
        role: which files of a named data set to read, such as "train" or "test".

    Returns:
        A `Parallel` with the data's `name`, its `pairs` of (sentence, translation), and `notes` on what was read.
    """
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
    listed = named.named_set(source)
    if listed:
        return Parallel(listed.name, pairs, (*notes, f"Credit: {listed.credit}."))
    return Parallel(" and ".join(path.name for path in paths), pairs, tuple(notes))


def read_lines(path: Path) -> list[str]:
    """The file's lines, without blank lines at the end."""
    files = read_files([path])
    if len(files) != 1:
        raise InputError(f"{path} holds {len(files)} files; name one, or two parallel ones as SOURCE,TARGET")
    lines = next(iter(files.values())).split("\n")
    while lines and not lines[-1].strip():
        lines.pop()
    return lines


def _side_by_side(first: Path, second: Path) -> tuple[list[Pair], list[str]]:
    sources = read_lines(first)
    targets = read_lines(second)
    if len(sources) != len(targets):
        longer = first if len(sources) > len(targets) else second
        line = min(len(sources), len(targets)) + 1
        sizes = f"{first} has {len(sources):,} lines and {second} has {len(targets):,}"
        raise InputError(f"{sizes}, so line {line:,} of {longer} has no partner; parallel files match line by line")
    for number, (source, target) in enumerate(zip(sources, targets, strict=True), 1):
        if bool(source.strip()) != bool(target.strip()):
            empty = second if source.strip() else first
            raise InputError(f"{empty}, line {number:,} is empty, and its partner is not; fill it, or remove both")
    pairs = [(_spaced(a), _spaced(b)) for a, b in zip(sources, targets, strict=True) if a.strip()]
    return pairs, []


def _tabbed(path: Path) -> tuple[list[Pair], list[str]]:
    rows = {number: line.split("\t") for number, line in enumerate(read_lines(path), 1) if line.strip()}
    if not rows:
        return [], []
    notes = []
    first, heading = next(iter(rows.items()))
    for number, row in rows.items():
        if len(row) == 1:
            advice = "write a source, a tab and its translation on each line, or name two files as SOURCE,TARGET"
            raise InputError(f"{path}, line {number:,} has no tab; {advice}")
        if len(row) != len(heading):
            raise InputError(f"{path}, line {number:,} has {len(row)} columns, and line {first:,} has {len(heading)}")
    if _has_quoting(list(itertools.chain(*rows.values()))):
        rows = {number: [_unquoted(cell) for cell in row] for number, row in rows.items()}
        notes.append("The quotation marks round cells are a spreadsheet's, and were removed.")
    names = []
    if _is_heading(rows[first]):
        names = [cell.strip() for cell in rows.pop(first)]
        notes.append(f"Line {first} names the columns: {', '.join(names)}.")
    columns = [0, 1]
    if len(heading) != 2 and rows:
        columns = _two_columns(list(zip(*rows.values(), strict=True)), path)
    if names and re.match(rf"({_TARGET})([_ ]|$)", names[columns[0]], re.IGNORECASE):
        columns.reverse()
    source, target = columns
    if columns != [0, 1]:
        notes.append(f"The source is in column {source + 1}, and its translation in {target + 1}.")
    if len(rows) > 2 and _are_line_numbers([row[source].strip() for row in rows.values()]):
        raise InputError(f"{path}: column {source + 1} only numbers the lines; remove it, or add the translations")
    for number, row in rows.items():
        for side, column in zip(("source", "translation"), columns, strict=True):
            if not row[column].strip():
                raise InputError(f"{path}, line {number:,}: the {side} is empty; fill it, or remove the line")
    pairs = [(_spaced(row[source]), _spaced(row[target])) for row in rows.values()]
    return pairs, notes


def _unquoted(cell: str) -> str:
    return re.sub(r'["\\]"', '"', cell[1:-1]) if '"' in cell else cell


def _are_line_numbers(cells: list[str]) -> bool:
    """Whether the cells count up from 0 or from 1."""
    numbers = [str(number) for number in range(len(cells) + 1)]
    return cells in (numbers[:-1], numbers[1:])


def _is_heading(row: list[str]) -> bool:
    """Whether a row names the columns: by two known names, by one beside single words, or as pandas' 0 and 1."""
    cells = [cell.strip() for cell in row if cell.strip()]
    known = sum(_HEADING.fullmatch(cell) is not None for cell in cells)
    if known >= 2 or cells == ["0", "1"]:
        return True
    return known == 1 and len(cells) > 1 and all(map(str.isidentifier, cells))  # such as a rarer language


def _has_quoting(cells: list[str]) -> bool:
    """Whether a spreadsheet quoted the cells. It quotes all text, or only cells with a comma or a quotation mark."""
    marked = [_QUOTED.fullmatch(cell) for cell in cells if '"' in cell]
    words = [cell for cell in cells if not re.fullmatch(r"[\d.]*", cell)]
    all_quoted = len(marked) == len(words)
    needed = all(match and (all_quoted or set(match[1]) & set('",;')) for match in marked)
    return bool(marked) and needed


def _two_columns(columns: list[tuple[str, ...]], path: Path) -> list[int]:
    """The places of the two columns of text. Tatoeba's exports also have columns of ids, or of licences."""
    kept = [i for i, cells in enumerate(columns) if not all(map(_ID_OR_LICENCE.fullmatch, cells))]
    if len(kept) != 2:
        raise InputError(f"{path} has {len(kept)} columns of text; keep only the source and its translation")
    return kept


def _spaced(text: str) -> str:
    return " ".join(text.split())
