"""CoNLL-U, read and written. The `conllu` package would accept a line that lacks columns, and names no line."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from foundations.data import named
from foundations.data.generated import tagged_sentences
from foundations.data.text.texts import read_files
from foundations.errors import InputError

COLUMNS = {"upos": 3, "xpos": 4}
NO_TAG = "_"
_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")


class Sentence(NamedTuple):
    """Its rows have ten cells each. Those of a multiword token (2-3) or an empty node (4.1) are not words."""

    comments: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def words(self) -> list[str]:
        return [row[1] for row in self.rows if row[0].isdecimal()]

    def tags(self, column: str) -> list[str]:
        return [row[COLUMNS[column]] for row in self.rows if row[0].isdecimal()]

    def contractions(self) -> list[tuple[str, list[str]]]:
        """Each multiword token, with its words."""
        spans = [(row[1], row[0].split("-")) for row in self.rows if "-" in row[0]]
        words = self.words
        return [(token, words[int(first) - 1 : int(last)]) for token, (first, last) in spans]

    def tagged(self, column: str, tags: Sequence[str]) -> Self:
        at = COLUMNS[column]
        rows = [[*row[:at], tags[int(row[0]) - 1], *row[at + 1 :]] if row[0].isdecimal() else row for row in self.rows]
        return self._replace(rows=rows)


class Treebank(NamedTuple):
    name: str
    sentences: list[Sentence]
    notes: tuple[str, ...] = ()


def sentence_of(tokens: Iterable[tuple[str, Sequence[str], bool]]) -> Sentence:
    """From each token's form, its words, and whether a space follows it."""
    rows, text, done = [], "", 0
    for form, words, spaced in tokens:
        own = [[str(done + i), word, *"_" * 8] for i, word in enumerate(words, 1)]
        own = [[f"{done + 1}-{done + len(words)}", form, *"_" * 8]] * (len(words) > 1) + own
        own[0][-1] = "_" if spaced else "SpaceAfter=No"
        rows += own
        text, done = text + form + " " * spaced, done + len(words)
    return Sentence([f"# text = {text.strip()}"], rows)


def read_treebank(source: str | Path, role: str = "train") -> Treebank:
    if not (paths := named.locate(source, ["generated"], role)):
        made = [
            sentence_of((word, [word], True) for word, _ in pairs).tagged("upos", [tag for _, tag in pairs])
            for pairs in tagged_sentences(1500)
        ]
        return Treebank("generated sentences", made, ("The sentences are generated, and many words are invented.",))
    sentences = [sentence for path, text in read_files(paths).items() for sentence in parse(text, path)]
    if not sentences:
        raise InputError(f"{source} holds no sentence")
    listed = named.named_set(source)
    return Treebank(
        listed.name if listed else paths[0].name, sentences, (f"Credit: {listed.credit}.",) if listed else ()
    )


def is_conllu(text: str) -> bool:
    """Whether it is meant to be: an early line starts with an id, and has many columns."""
    return bool(re.search(r"^ *\d+([-.]\d+)?((\t[^\t\n]*){3}|( +\S+){1,8} +_( |$))", text[:10_000], re.MULTILINE))


def parse(text: str, path: Path) -> list[Sentence]:
    sentences: list[Sentence] = []
    comments: list[str] = []
    rows: list[list[str]] = []
    words, promised = 0, (0, 0)  # the last word of a multiword token, and its line
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if line.startswith("#"):
            comments.append(line.rstrip("\t"))
        elif line.strip():
            try:
                rows.append(row := _row(line, words))
            except ValueError as error:
                raise InputError(f"{path}, line {number:,}: {error}") from None
            words += row[0].isdecimal()
            promised = max(promised, (int(row[0].split("-")[1]), number)) if "-" in row[0] else promised
        elif rows:
            if promised[0] > words or not words:
                raise InputError(
                    f"{path}, line {promised[1] or number - 1:,}: the sentence ends before this one's words"
                )
            sentences.append(Sentence(comments, rows))
            comments, rows, words, promised = [], [], 0, (0, 0)
    return sentences


def _row(line: str, words: int) -> list[str]:
    cells = [cell.strip(" ") for cell in line.rstrip("\t ").split("\t")]
    if len(cells) != 10:
        raise ValueError(f"a line of CoNLL-U has 10 columns with tabs between them, and this one has {len(cells)}")
    if "" in cells:
        raise ValueError(f"column {cells.index('') + 1} is empty; CoNLL-U writes _ for no value")
    if cells[1] in ('""""', '","'):
        raise ValueError(f"a spreadsheet has put quotation marks round the word {cells[1]}; save it with no quoting")
    if not (match := _ID.fullmatch(cells[0])):
        raise ValueError(f"{cells[0][:20]!r} is not an id such as 3, 3-4 or 3.1")
    if int(match[1]) != words + (match[2] != ".") or (match[2] == "-" and int(match[3]) <= int(match[1])):
        hint = "; a blank line must end each sentence" * (match[1] == "1" and words > 0)
        raise ValueError(f"the id {cells[0]} is out of order, since the next word is number {words + 1}{hint}")
    return cells


def written(sentences: Iterable[Sentence]) -> str:
    return "".join("\n".join([*s.comments, *map("\t".join, s.rows)]) + "\n\n" for s in sentences)
