"""Files about words: tests for their vectors, and sentiment lexicons."""

import csv
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from foundations.data import named
from foundations.data.text.texts import SAMPLES, numbered_lines, read_files, read_text
from foundations.errors import InputError
from foundations.text import lexicon

Entry = TypeVar("Entry")

_SIGNS = {"pos": 1, "neg": -1, "neu": 0}


def read_analogies(source: str) -> list[list[str]]:
    """Reads analogies, and returns each as a list of four words, such as ["man", "king", "woman", "queen"].

    `source` is a file with one analogy on each line, the name of a data set, or "small" for the shipped list. Lines
    that begin with a colon name sections, and are skipped.
    """

    def analogy(cells: list[str], _: str) -> list[str] | None:
        return cells if len(cells) == 4 else None

    wanted = "four words, such as `man king woman queen`"
    return _entries(_test_lines(source, "analogies"), source, wanted, analogy, headed=False)


def read_similarities(source: str) -> list[tuple[str, str, float]]:
    """Reads pairs of words with a score of their similarity, and returns each as (word, word, score).

    `source` is a file with two words and a score on each line, perhaps under a header; the name of a data set; or
    "small" for the shipped list.
    """

    def pair(cells: list[str], _: str) -> tuple[str, str, float] | None:
        if len(cells) != 3:
            return None
        score = _number(cells[2])
        return None if score is None else (cells[0], cells[1], score)

    return _entries(_test_lines(source, "similarities"), source, "two words and a score", pair)


def read_lexicon(source: str) -> lexicon.Lexicon:
    """Reads a sentiment lexicon.

    Args:
        source: a file with a phrase on each line, followed by "positive", "negative" or a score; a folder or zip with
            two lists of phrases, whose files have "pos" and "neg" in their names; or the name of a data set, such as
            "book".

    Returns:
        A `Lexicon` with its `positive` and its `negative` phrases. Neutral phrases are left out.
    """
    paths = named.locate(source, ["book"])
    if not paths:
        return lexicon.BOOK
    scored: list[tuple[str, float]] = []
    files = read_files(paths)
    for path, text in files.items():
        lines = numbered_lines(text, (";", "# "))
        side = re.search("(?<![a-z])(pos|neg)", path.name.lower())
        if len(files) > 1 and side:
            for _, line in lines:
                cells = _cells(line, "\t")
                if cells:
                    scored.append((cells[0].rstrip(",;"), _SIGNS[side[1]]))
        else:
            found = _entries(lines, path, "two columns: a phrase, then positive, negative or a score", _scored_phrase)
            first_phrase, _ = found[0]
            has_header = first_phrase.lower() in ("word", "phrase", "term", "text", "palabra")
            scored += found[1:] if has_header else found
    positive = tuple(phrase for phrase, score in scored if score > 0)
    negative = tuple(phrase for phrase, score in scored if score < 0)
    if not (positive and negative):
        raise InputError(f"{source} needs both positive and negative phrases; a negative score is below 0")
    return lexicon.Lexicon(positive, negative)


def _scored_phrase(cells: list[str], delimiter: str) -> tuple[str, float] | None:
    if len(cells) < 2 or (len(cells) > 2 and (delimiter != " " or _number(cells[-2]) is not None)):
        return None
    *words, value = cells
    score = _SIGNS.get(value[:3].lower()) if value.isalpha() else _number(value)
    return None if score is None else (" ".join(words), score)


def _test_lines(source: str, role: str) -> list[tuple[int, str]]:
    text = read_text(SAMPLES / f"{role}.txt" if source == "small" else source, role).text
    return numbered_lines(text, ("#", ":"))


def _entries(
    lines: list[tuple[int, str]],
    source: str | Path,
    wanted: str,
    read: Callable[[list[str], str], Entry | None],
    headed: bool = True,
) -> list[Entry]:
    """What `read` makes of each line's cells, under the delimiter that suits most lines. A header is skipped."""

    def entry(line: str, delimiter: str) -> Entry | None:
        cells = _cells(line, delimiter)
        if not all(cells):
            return None
        numbered = delimiter != " " and cells and cells[0].isdecimal()  # by pandas or R, perhaps
        return read(cells, delimiter) or (read(cells[1:], delimiter) if numbered else None)

    lines = [(number, line) for number, line in lines if line.strip(",;")]

    def lines_suited(delimiter: str) -> int:
        return sum(entry(line, delimiter) is not None for _, line in lines[:100])

    delimiter = max("\t; ,", key=lines_suited)
    entries = []
    for place, (number, line) in enumerate(lines):
        if not place and re.fullmatch(r"\W*0\W+1(\W+[23])*\W*", line):  # pandas' names for columns
            continue
        found = entry(line, delimiter)
        if found:
            entries.append(found)
        elif place or not headed or re.search(r"[\s,;][-+]?[\d.]+$", line):
            raise InputError(f"{source}, line {number}: expected {wanted}")
    if not entries:
        raise InputError(f"{source} has no line with {wanted}")
    return entries


def _cells(line: str, delimiter: str) -> list[str]:
    """The line's cells, without empty ones at the end. Spaces divide only a line that nothing else divides."""
    if delimiter == " ":
        line = line.replace("\u00a0", " ")
        if re.search("[,;] |\t", line):
            return []
    try:
        cells = next(csv.reader([line.rstrip(delimiter)], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _number(text: str) -> float | None:
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
