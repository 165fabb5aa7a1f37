"""Sentences with their translations: a table of pairs, or two files with a sentence on each line."""

import dataclasses
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple, TypeAlias

from foundations.data import content, named
from foundations.data.generated import sentence_pairs
from foundations.data.rows.files import File, file_of, read_sheet
from foundations.data.rows.hints import NO_HINTS, Hints
from foundations.data.rows.sheets import Row, Sheet
from foundations.data.tables.grids import Grid, read_grid
from foundations.data.tables.spelling import plain
from foundations.data.text.texts import members_of
from foundations.errors import InputError
from foundations.storage import checksums

Pair: TypeAlias = tuple[str, str]

_ID_OR_LICENCE = re.compile(r"\s*([\d.]*|CC-BY .*)")
_TARGET = "target|tgt|trg|output|translation|answer|response"
_HEADING = re.compile(
    rf"(translation\.)?({_TARGET}|source|src|input|text|original|question|prompt|english|spanish|german|french"
    r"|portuguese|italian|dutch|russian|chinese|japanese|korean|arabic|hindi|inglés|español|deutsch"
    r"|en|es|de|fr|pt|it|nl|ru|zh|ja|ko|ar|fi|sv|pl|cs|tr|eng|spa|deu|fra)"
    r"([-_][a-z]{2}|([_ /](text|sentence|word)s?)*)",
    re.IGNORECASE,
)


class Parallel(NamedTuple):
    name: str
    pairs: list[Pair]
    notes: tuple[str, ...] = ()
    sides: tuple[str, ...] = ()  # the names of the two columns, if the file has a header


def read_pairs(source: str, role: str = "train", hints: Hints = NO_HINTS) -> Parallel:
    """Reads sentences with their translations.

    Args:
        source: a table of pairs, such as TSV or CSV; two files that match line by line, as "SOURCE,TARGET"; or the name
            of a data set, such as "generated".
        role: which files of a named data set to read, such as "train" or "test".
        hints: what the user says about the files.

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
        pairs = sentence_pairs(3000)
        checksums.note_values(source, pairs)
        return Parallel("generated sentences", pairs, ("The sentences are generated, from 31 words.",))
    if len(paths) > 2:
        raise InputError(f"{source} is running text, and holds no translations")
    if len(paths) == 2:
        pairs, notes = _side_by_side(paths[0], paths[1], hints)
        sides: tuple[str, ...] = ()
    else:
        pairs, notes, sides = _from_table(paths[0], hints)
    if not pairs:
        raise InputError(f"{source} holds no pair of sentences")
    listed = named.named_set(source)
    if listed:
        return Parallel(listed.name, pairs, (*notes, f"Credit: {listed.credit}."))
    return Parallel(" and ".join(path.name for path in paths), pairs, tuple(notes), sides)


def read_lines(path: Path, hints: Hints) -> tuple[list[str], str]:
    """The file's lines, without blank lines at the end, and a note on its encoding.

    A line ends as most lines of the file do. Corpora have stray carriage returns, which would shift every later pair.
    """
    text, note = content.decoded(_only_file(path), path, hints.encoding)
    text = re.sub(r"\r+\n", "\n", text)
    end = "\r" if text.count("\r") > text.count("\n") else "\n"
    lines = [_spaced(line) for line in text.split(end)]
    while lines and not lines[-1]:
        lines.pop()
    return lines, note


def read_sources(path: Path, hints: Hints) -> tuple[list[str], list[str]] | None:
    """Sentences to translate, and notes: a file's lines, or a table's only column of text. None for a table of pairs.

    Commas alone do not make a file a table, since sentences hold them too.
    """
    file = file_of(_only_file(path), path, hints)
    first_line = file.text.lstrip().partition("\n")[0].replace('"', "")
    has_columns = _has_tabs(file) or _is_heading(re.split("[,;|]", first_line))
    if file.format != "text" or hints.separator or has_columns:
        sheet = _sheet(file, hints)
    elif hints.has_header or (hints.has_header is None and first_line in ("source", "src", "input", "text")):
        sheet = read_sheet(file, hints, "")
        hints = dataclasses.replace(hints, has_header=True)
    else:
        lines, note = read_lines(path, hints)
        return lines, [note, "Each line is a sentence to translate (--config.separator, --config.header)."]
    grid = _grid(sheet, hints)
    is_id = [plain(name) == "id" or _are_line_numbers(grid.column(i)) for i, name in enumerate(grid.names)]
    if is_id.count(False) != 1:
        return None
    place = is_id.index(False)
    return list(map(_spaced, grid.column(place))), [*grid.notes, f"The source is column {grid.names[place]!r}."]


def _sheet(file: File, hints: Hints) -> Sheet:
    return read_sheet(file, hints, "\t" if _has_tabs(file) else "\t;,|")


def _only_file(path: Path) -> bytes:
    files = members_of([path])
    if len(files) != 1:
        raise InputError(f"{path} holds {len(files)} files; name one, or two parallel ones as SOURCE,TARGET")
    (raw,) = files.values()
    return raw


def _has_tabs(file: File) -> bool:
    lines = [line.lstrip(" ") for line in file.text[:100_000].split("\n") if line.strip()]
    return 2 * sum("\t" in line.lstrip() for line in lines) > len(lines)


def _side_by_side(first: Path, second: Path, hints: Hints) -> tuple[list[Pair], list[str]]:
    sources, source_note = read_lines(first, hints)
    targets, target_note = read_lines(second, hints)
    if len(sources) != len(targets):
        longer = first if len(sources) > len(targets) else second
        line = min(len(sources), len(targets)) + 1
        sizes = f"{first} has {len(sources):,} lines and {second} has {len(targets):,}"
        raise InputError(f"{sizes}, so line {line:,} of {longer} has no partner; parallel files match line by line")
    for number, (source, target) in enumerate(zip(sources, targets, strict=True), 1):
        if bool(source) != bool(target):
            empty = second if source else first
            raise InputError(f"{empty}, line {number:,} is empty, and its partner is not; fill it, or remove both")
    pairs = [(source, target) for source, target in zip(sources, targets, strict=True) if source]
    return pairs, list(dict.fromkeys([source_note, target_note]))


def _from_table(path: Path, hints: Hints) -> tuple[list[Pair], list[str], tuple[str, ...]]:
    file = file_of(_only_file(path), path, hints)
    if file.format == "text" and not file.text.strip():
        return [], [], ()
    grid = _grid(_sheet(file, hints), hints)
    if grid.width == 1:
        advice = "write a source, a tab and its translation on each line, or name two files as SOURCE,TARGET"
        raise InputError(f"{grid.sheet.at(grid.rows[0])} has one column; {advice}")
    places = _two_columns(grid)
    if grid.header and re.match(rf"({_TARGET})([_ ]|$)", grid.header[places[0]], re.IGNORECASE):
        places.reverse()
    source, target = places
    if len(grid.rows) > 2 and _are_line_numbers(grid.column(source)):
        raise InputError(f"{path}: column {source + 1} only numbers the lines; remove it, or add the translations")
    for row in grid.rows:
        for side, place in zip(("source", "translation"), places, strict=True):
            if not row.cells[place]:
                raise InputError(f"{grid.sheet.at(row)}: the {side} is empty; fill it, or remove the line")
    pairs = [(_spaced(row.cells[source]), _spaced(row.cells[target])) for row in grid.rows]
    told = f"The source is column {grid.names[source]!r}, and its translation is column {grid.names[target]!r}"
    others = "; the others are left out (--config.ignore)" if grid.width > 2 else ""
    sides = (plain(grid.header[source]), plain(grid.header[target])) if grid.header else ()
    return pairs, [*grid.notes, f"{told}{others}."], sides


def _grid(sheet: Sheet, hints: Hints) -> Grid:
    """The sheet's table. Its first row is a pair, unless it has names that a header of pairs would have."""

    def top(rows: list[Row]) -> tuple[int, bool] | None:
        if hints.has_header is not None:
            return None
        first = next((index for index, row in enumerate(rows) if row.filled > 1), 0)  # below any title
        return (first, True) if _is_heading(rows[first].cells) else (0, False)

    return read_grid(sheet, dataclasses.replace(hints, keep_rows=True), top=top).without(hints.ignore)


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


def _two_columns(grid: Grid) -> list[int]:
    """The places of the two columns of text. Tatoeba's exports also have columns of ids, or of licences."""
    places = list(range(grid.width))
    if len(places) != 2:
        places = [place for place in places if not all(map(_ID_OR_LICENCE.fullmatch, grid.column(place)))]
    if len(places) != 2:
        advice = "it needs a source and its translation, and --config.ignore leaves out the others"
        raise InputError(f"{grid.sheet.path} has {len(places)} columns of text; {advice}")
    return places


def _spaced(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").split())
