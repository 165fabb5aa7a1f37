"""The columns of CoNLL-2003 and its kin: a word on each line with its tag last, and a blank line after a sentence."""

import re
import statistics
from collections.abc import Collection
from pathlib import Path

from foundations.errors import InputError

DOCUMENT_START = "-DOCSTART-"
_COMMENT = re.compile(r"# (\w+ =|id |newdoc|newpar)")  # a # alone is a word


def has_tags(text: str, tags: Collection[str]) -> bool:
    """Whether the text is in these columns and not prose: it starts a document, or most early lines hold a tag."""
    rows = [_cells(line) for line in text[:10_000].split("\n") if line.strip()]
    lettered = {tag for tag in tags if any(map(str.isalpha, tag))}  # prose may end in ".", which may be a tag
    unnumbered = [row for row in rows if len(row) > 1 and not row[0].isdecimal()]  # CoNLL-U numbers its words
    tagged = sum(row[1] in lettered or row[-1] in lettered for row in unnumbered)
    return text.lstrip().startswith(DOCUMENT_START) or 2 * tagged > len(rows)


def parse(text: str, path: Path) -> list[list[list[str]]]:
    """The sentences of the file `path`, each as the cells of its words. Every word has the same number of cells."""
    rows = {}
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.startswith(DOCUMENT_START) and not _COMMENT.match(line):
            rows[number] = _cells(line)
    width = statistics.mode(map(len, rows.values())) if rows else 0
    sentences: list[list[list[str]]] = []
    for number, cells in rows.items():
        if width == 1:
            raise InputError(f"{path}, line {number:,}: expected a word, then spaces or a tab, then its tag")
        if len(cells) != width:
            found = f"most lines have {width} columns, and this one has {len(cells)}"
            raise InputError(f"{path}, line {number:,}: {found}; give each line one word with its tags, or use CoNLL-U")
        if " " in cells[-1]:
            found = f"{cells[-1][:40]!r} is no tag, since it holds a space"
            raise InputError(f"{path}, line {number:,}: {found}; give each line one word with its tags, or use CoNLL-U")
        if number - 1 not in rows:
            sentences.append([])
        sentences[-1].append(cells)
    return sentences


def _cells(line: str) -> list[str]:
    """Tabs divide a line that has any, so that its word may hold a space."""
    line = line.strip("\t ")
    cells = line.split("\t" if "\t" in line else " ")
    return [cell.strip(" ") for cell in cells if cell.strip(" ")]
