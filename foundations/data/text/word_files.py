"""Files about words: tests for their vectors, and sentiment lexicons."""

import dataclasses
import math
import re
import unicodedata
from collections.abc import Callable
from typing import TypeVar

from foundations.data import named
from foundations.data.rows.files import File, read_sheet
from foundations.data.rows.hints import NO_FLAGS
from foundations.data.rows.sheets import Row, Sheet, require_width, usual_width
from foundations.data.text.texts import SAMPLES, open_files
from foundations.errors import InputError
from foundations.storage import checksums
from foundations.text import lexicon

Entry = TypeVar("Entry")

_LEXICON_COMMENT = r";+( |$)|;\w\w|# "  # and not a smiley such as ;)
_SIGNS = {"pos": 1, "neg": -1, "neu": 0}


def read_analogies(source: str) -> list[list[str]]:
    """Reads analogies, and returns each as a list of four words, such as ["man", "king", "woman", "queen"].

    `source` is a file with one analogy on each line, the name of a data set, or "small" for the shipped list. Lines
    that begin with a colon name sections, and are skipped.
    """

    def analogy(cells: list[str]) -> list[str] | None:
        return cells if len(cells) == 4 else None

    wanted = "four words, such as `man king woman queen`"
    return [entry for sheet in _test_sheets(source, "analogies") for entry in _entries(sheet, wanted, analogy, False)]


def read_similarities(source: str) -> list[tuple[str, str, float]]:
    """Reads pairs of words with a score of their similarity, and returns each as (word, word, score).

    `source` is a file with two words and a score on each line, perhaps under a header; the name of a data set; or
    "small" for the shipped list.
    """

    def pair(cells: list[str]) -> tuple[str, str, float] | None:
        if len(cells) != 3:
            return None
        score = _number(cells[2])
        return None if score is None else (cells[0], cells[1], score)

    sheets = _test_sheets(source, "similarities")
    return [entry for sheet in sheets for entry in _entries(sheet, "two words and a score", pair)]


def read_lexicon(source: str) -> lexicon.Lexicon:
    """Reads a sentiment lexicon.

    Args:
        source: a file with a phrase on each line, followed by "positive", "negative" or a score, and perhaps by
            other columns; a folder or zip with two lists of phrases, whose files have "pos" and "neg" in their names;
            or the name of a data set, such as "book".

    Returns:
        A `Lexicon` with its `positive` and its `negative` phrases. Neutral phrases are left out.
    """
    paths = named.locate(source, ["book"])
    if not paths:
        checksums.note_values(source, [sorted(lexicon.BOOK.positive), sorted(lexicon.BOOK.negative)])
        return lexicon.BOOK
    scored: list[tuple[str, float]] = []
    files = open_files(paths, NO_FLAGS)
    for file in files:
        side = re.search("(?<![a-z])(pos|neg)", file.path.name.lower())
        if len(files) > 1 and side:
            rows = _sheet(file, _LEXICON_COMMENT, "\t").rows
            scored += [(row.cells[0].rstrip(",;"), _SIGNS[side[1]]) for row in rows]
        else:
            scored += _scored_phrases(_sheet(file, _LEXICON_COMMENT))
    positive = tuple(phrase for phrase, score in scored if score > 0)
    negative = tuple(phrase for phrase, score in scored if score < 0)
    if not (positive and negative):
        raise InputError(f"{source} needs both positive and negative phrases; a negative score is below 0")
    return lexicon.Lexicon(positive, negative)


def _scored_phrases(sheet: Sheet) -> list[tuple[str, float]]:
    """The first two columns of a lexicon. Where spaces divide the cells, a phrase runs up to the first score."""
    if sheet.separator == " ":
        sheet = sheet._replace(rows=[Row(row.line, _with_whole_phrase(row.cells)) for row in sheet.rows])

    def scored_phrase(cells: list[str]) -> tuple[str, float] | None:
        score = _score(cells[1]) if len(cells) > 1 else None
        return None if score is None else (cells[0], score)

    found = _entries(sheet, "a phrase, then positive, negative or a score", scored_phrase)
    if len(sheet.rows[-1].cells) > 2 and 2 * len({phrase for phrase, _ in found}) <= len(found):
        advice = "keep one row for each phrase, with its polarity or its score in the second column"
        raise InputError(f"{sheet.path} repeats its phrases, so its third column must matter; {advice}")
    first_phrase, _ = found[0]
    has_header = first_phrase.lower() in ("word", "phrase", "term", "text", "palabra")
    return found[1:] if has_header else found


def _with_whole_phrase(cells: list[str]) -> list[str]:
    end = len(cells) - 1
    while end > 1 and _number(cells[end - 1]) is not None:
        end -= 1
    return [" ".join(cells[:end]), *cells[end:]] if end else cells


def _score(cell: str) -> float | None:
    return _SIGNS.get(cell[:3].lower()) if cell.isalpha() else _number(cell)


def _test_sheets(source: str, role: str) -> list[Sheet]:
    if source == "small":
        paths = [SAMPLES / f"{role}.txt"]
        checksums.name_files(source, paths)
    else:
        paths = named.locate(source, role=role)
    return [_sheet(file, "[#:]") for file in open_files(paths, NO_FLAGS)]


def _sheet(file: File, comment: str, separators: str = "\t;, ") -> Sheet:
    """The file's rows, without blank ones, comments, and empty cells at the end."""
    lines = unicodedata.normalize("NFC", file.text).split("\n")
    if file.format == "text":
        text = "\n".join("" if re.match(comment, line.lstrip()) else line for line in lines)
        file = dataclasses.replace(file, text=text)
    sheet = read_sheet(file, NO_FLAGS, separators)
    rows = [row for row in sheet.rows if row.filled]
    for row in rows:
        while not row.cells[-1]:
            row.cells.pop()
    return sheet._replace(rows=rows)


def _entries(sheet: Sheet, wanted: str, read: Callable[[list[str]], Entry | None], headed: bool = True) -> list[Entry]:
    """What `read` makes of each row's cells. A header is skipped, and so is a column that numbers the rows."""
    rows = sheet.rows
    if headed and len(rows) > 2 and rows[0].filled == 1 and not read(rows[1].cells):  # a title above the header
        rows = rows[1:]
    if rows and [cell for cell in rows[0].cells if cell] == list("0123")[: rows[0].filled]:  # pandas' names for columns
        rows = rows[1:]
    if len(rows) > 1 and all(row.cells[0].isdecimal() and read(row.cells[1:]) for row in rows[1:]):
        is_named = len(rows[0].cells) < len(rows[1].cells)  # R gives that column no name
        rows = [row if is_named and row is rows[0] else Row(row.line, row.cells[1:]) for row in rows]
    if headed and rows and not read(rows[0].cells) and _number(rows[0].cells[-1]) is None:
        rows = rows[1:]
    if not rows:
        raise InputError(f"{sheet.path} has no line with {wanted}")
    entries = []
    for row in rows:
        entry = read(row.cells) if all(row.cells) else None
        if entry is None:
            raise InputError(f"{sheet.at(row)}: expected {wanted}")
        entries.append(entry)
    require_width(sheet, rows, usual_width(rows))
    return entries


def _number(text: str) -> float | None:
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
