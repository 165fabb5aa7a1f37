"""Files with a label and a text on each line. They have no quoting, so a text may hold the separator."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from foundations.data.rows import delimited
from foundations.data.rows.files import File
from foundations.data.rows.hints import Hints
from foundations.data.rows.sheets import Row, Sheet, listed
from foundations.data.tables import numerals
from foundations.data.tables.spelling import count_words
from foundations.errors import InputError
from foundations.text.stop_words import guess_language

SAMPLE = 3000  # lines that decide the form
SEPARATORS = "\t;,|"
FASTTEXT = "__label__"


class Form(NamedTuple):
    separator: str
    label_place: int  # 0 or 1

    def cut(self, line: str) -> list[str]:
        """The line's two cells, or the whole line if it has no separator."""
        if self.separator == " ":
            label, *text = line.split(maxsplit=1)
            return [label.removesuffix(":"), "".join(text)]
        cells = line.rsplit(self.separator, 1) if self.label_place else line.split(self.separator, 1)
        return [cell.strip() for cell in cells]


FORMS = [*(Form(mark, place) for mark in SEPARATORS for place in (0, 1)), Form(" ", 0)]


def read_labelled_lines(
    file: File, hints: Hints, are_labels: Callable[[Sequence[str]], bool]
) -> tuple[Sheet, int] | None:
    """The file as rows of two cells, with the place of the label; or None if it is anything else, such as a table."""
    if file.format != "text":
        return None
    start = [line for line in file.text.split("\n", SAMPLE)[:SAMPLE] if line.strip(SEPARATORS + " ")]
    forms = [form for form in FORMS if hints.separator in ("", form.separator)]
    form = next((form for form in forms if _fits(form, start, are_labels)), None)
    if form is None or (form.separator != " " and delimited.quoted_cells(file.text, form.separator)):
        return None
    lines = [(number, line) for number, line in enumerate(file.text.split("\n"), 1) if line.strip()]
    rows = [Row(number, form.cut(line)) for number, line in lines]
    notes = [f"Each line is a label and a text, separated by {delimited.name_of(form.separator)} (--config.separator)."]
    if form.separator != " ":
        longer = [number for number, line in lines if line.count(form.separator) > 1]
        _require_known_labels(file, rows, set(longer), form)
        if longer:
            notes.append(f"The separator also occurs within the text of {listed(longer)}.")
    return Sheet(file.path, rows, (*file.notes, *notes), separator=form.separator), form.label_place


def may_be_labels(column: Collection[str]) -> bool:
    """Whether the column has brief values that repeat."""
    distinct = set(column)
    few = len(distinct) <= max(2, len(column) / 2) and len(distinct) < len(column)
    return few and sum(max(count_words(cell), len(cell.split())) for cell in distinct) <= 4 * len(distinct)


def is_data(column: Collection[str]) -> bool:
    """Whether the column holds numbers or categories, as a table does and the clauses of sentences do not."""
    return may_be_labels(column) or all(numerals.is_number(cell) or numerals.is_missing(cell) for cell in column)


def mean_words(column: Sequence[str]) -> float:
    return float(np.mean([count_words(cell) for cell in column[:300] if cell] or [0]))


def _fits(form: Form, lines: list[str], are_labels: Callable[[Sequence[str]], bool]) -> bool:
    """Whether nearly all the lines are a label and a sentence, and the sentences hide no further columns."""
    rows = [cells for cells in map(form.cut, lines) if len(cells) == 2]
    if not rows or 20 * (len(lines) - len(rows)) > len(lines) + 20:
        return False
    labels = [cells[form.label_place] for cells in rows]
    texts = [cells[1 - form.label_place] for cells in rows]
    if not are_labels(labels) or _has_quoted_cells(rows):
        return False
    if form.separator == " " and any(_begins_lines(mark, lines) for mark in SEPARATORS):
        return False
    tokens = np.mean([len(text[:400].split()) for text in texts[:300]])
    is_prose = mean_words(texts) > max(1, tokens / 2)
    return is_prose and not _are_table_rows(texts, form)


def _begins_lines(separator: str, lines: list[str]) -> bool:
    """Whether the separator, and not a space, ends the first cell of the lines."""
    if all(separator in line for line in lines) and may_be_labels([line.partition(separator)[0] for line in lines]):
        return True
    return 2 * sum(separator in line.lstrip().partition(" ")[0] for line in lines) > len(lines)


def _has_quoted_cells(rows: list[list[str]]) -> bool:
    """Whether a program wrote the file as CSV. If it did, a line with a separator too many is damaged."""
    marked = [cell for cells in rows for cell in cells if '"' in cell]
    return bool(marked) and 2 * sum(cell.startswith('"') and _ends_quoting(cell) for cell in marked) > len(marked)


def _ends_quoting(cell: str) -> bool:
    return re.fullmatch(r'"(?:\\"|[^"]|"")*+("[\t;,|].*|"|)', cell) is not None


def _are_table_rows(texts: Sequence[str], form: Form) -> bool:
    """Whether the texts have a column of data in them: at some separator, or as the same number of coded words."""
    if len({len(text.split()) for text in texts}) == 1 and form.separator == " " and not _has_grammar(texts):
        words = zip(*map(str.split, texts), strict=True)
        if all(map(is_data, words)) and " " in texts[0]:
            return True
    for mark in SEPARATORS:
        split = [[cell.strip() for cell in text.split(mark)] for text in texts if mark in text]
        if len(split) < max(2, 0.9 * len(texts)):
            continue
        from_left = list(zip(*split, strict=False))
        from_right = list(zip(*(cells[::-1] for cells in split), strict=False))
        has_header = mark in texts[0] and count_words(texts[0].replace(mark, " ")) <= len(split[0])
        if has_header or any(map(is_data, [*from_left, *from_right])):
            return True
    return False


def _has_grammar(texts: Sequence[str]) -> bool:
    """Whether the texts have stop words. Words of one letter do not count, since they may be codes."""
    words = [word for text in texts for word in text.split() if len(word) > 1]
    return guess_language(" ".join(words), 0.05) is not None


def _require_known_labels(file: File, rows: list[Row], longer: set[int], form: Form) -> None:
    """Refuses a line with a separator too many, unless its label is one that other lines have."""
    lines_of: dict[str, list[int]] = {}
    for row in rows:
        if len(row.cells) == 2:
            lines_of.setdefault(row.cells[form.label_place], []).append(row.line)
    for lines in lines_of.values():
        if len(lines) == 1 and lines[0] in longer and 2 * len(longer) < len(rows):
            advice = "put its text in quotes, or remove the extra cell"
            raise InputError(f"{file.path}, line {lines[0]}: more than 2 cells, and no label of another line; {advice}")
