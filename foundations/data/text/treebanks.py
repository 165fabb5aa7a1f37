"""CoNLL-U, read and written. The `conllu` package would accept a line that lacks columns, and names no line."""

import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from foundations.data import named
from foundations.data.generated import tagged_sentences
from foundations.data.text import conll
from foundations.data.text.texts import read_files
from foundations.errors import InputError
from foundations.storage import checksums

COLUMNS = {"upos": 3, "xpos": 4}
NO_TAG = "_"
_SENTENCE_ID = re.compile(r"#\s*sent_id\s*=?\s*(.*)")
_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")


class Sentence(NamedTuple):
    """One sentence of a CoNLL-U file.

    Attributes:
        comments: its lines that begin with #.
        rows: its other lines, of ten cells each. The row of a multiword token (id 2-3) or of an empty node (id 4.1) is
            not a word.
    """

    comments: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def words(self) -> list[str]:
        """The form of each word, in order."""
        return [row[1] for row in self.rows if row[0].isdecimal()]

    def tags(self, column: str) -> list[str]:
        """The tag of each word, from the `column` "upos" or "xpos"."""
        return [row[COLUMNS[column]] for row in self.rows if row[0].isdecimal()]

    def contractions(self) -> list[tuple[str, list[str]]]:
        """Each multiword token with its words, such as ("del", ["de", "el"])."""
        spans = [(row[1], row[0].split("-")) for row in self.rows if "-" in row[0]]
        words = self.words
        return [(token, words[int(first) - 1 : int(last)]) for token, (first, last) in spans]

    def tagged(self, column: str, tags: Sequence[str]) -> Self:
        """A copy of the sentence with `tags`, one for each word, in the `column` "upos" or "xpos"."""
        at = COLUMNS[column]
        rows = []
        for row in self.rows:
            if row[0].isdecimal():
                tag = tags[int(row[0]) - 1]
                row = [*row[:at], tag, *row[at + 1 :]]
            rows.append(row)
        return self._replace(rows=rows)


class Treebank(NamedTuple):
    name: str
    sentences: list[Sentence]
    notes: tuple[str, ...] = ()


def sentence_of(tokens: Iterable[tuple[str, Sequence[str], bool]]) -> Sentence:
    """Makes an untagged sentence from tokens, each given as its form, its words, and whether a space follows it."""
    rows = []
    text = ""
    done = 0  # words so far
    blanks = ["_"] * 8
    for form, words, spaced in tokens:
        own = [[str(done + i), word, *blanks] for i, word in enumerate(words, 1)]
        if len(words) > 1:
            own.insert(0, [f"{done + 1}-{done + len(words)}", form, *blanks])
        own[0][-1] = "_" if spaced else "SpaceAfter=No"
        rows += own
        text += f"{form} " if spaced else form
        done += len(words)
    return Sentence([f"# text = {text.strip()}"], rows)


def read_treebank(source: str | Path, role: str = "train", encoding: str = "") -> Treebank:
    """Reads tagged sentences in the CoNLL-U format, or in the columns of CoNLL-2003.

    Args:
        source: a file, compressed or not, a zip, a folder, or the name of a data set, such as "generated".
        role: which files of a named data set to read, such as "train" or "test".
        encoding: as in `read_text`.

    Returns:
        A `Treebank` with the data's `name`, its `sentences` as a list of `Sentence`, and `notes` on where it came from.
    """
    paths = named.locate(source, ["generated"], role)
    if not paths:
        generated = tagged_sentences(1500)
        checksums.note_values(str(source), generated)
        made = []
        for pairs in generated:
            sentence = sentence_of((word, [word], True) for word, _ in pairs)
            made.append(sentence.tagged("upos", [tag for _, tag in pairs]))
        return Treebank("generated sentences", made, ("The sentences are generated, and many words are invented.",))
    sentences = []
    texts, notes = read_files(paths, encoding)
    for path, text in texts.items():
        if _numbers_its_words(text):
            sentences += parse(text, path)
        else:
            sentences += parse_columns(text, path)
            notes.append("The file is read as CoNLL-2003: the first column is the word, and the last counts as upos.")
    if not sentences:
        raise InputError(f"{source} holds no sentence")
    listed = named.named_set(source)
    if listed:
        return Treebank(listed.name, sentences, (f"Credit: {listed.credit}.",))
    return Treebank(paths[0].name, sentences, tuple(dict.fromkeys(notes)))


def _numbers_its_words(text: str) -> bool:
    """Whether most early lines, comments aside, start with an id as in CoNLL-U. Elsewhere a few words are numbers."""
    lines = [line for line in text[:100_000].split("\n") if line.strip() and not line.startswith("#")]
    numbered = sum(bool(_ID.match(line.lstrip(' "'))) for line in lines)
    return 2 * numbered >= len(lines) and not text.lstrip().startswith(conll.DOCUMENT_START)


def parse_columns(text: str, path: Path) -> list[Sentence]:
    """The sentences of a CoNLL-2003 file. Its last column becomes upos; of three or more, the second becomes xpos."""
    sentences = []
    for rows in conll.parse(text, path):
        sentence = sentence_of((row[0], [row[0]], True) for row in rows)
        if len(rows[0]) > 2:
            sentence = sentence.tagged("xpos", [row[1] for row in rows])
        sentences.append(sentence.tagged("upos", [row[-1] for row in rows]))
    return sentences


def is_conllu(text: str) -> bool:
    """Whether the text is meant to be CoNLL-U: an early line starts with an id, and has many columns."""
    return bool(re.search(r"^ *\d+([-.]\d+)?((\t[^\t\n]*){3}|( +\S+){1,8} +_( |$))", text[:10_000], re.MULTILINE))


def parse(text: str, path: Path) -> list[Sentence]:
    sentences: list[Sentence] = []
    comments: list[str] = []
    rows: list[list[str]] = []
    words = 0
    promised = (0, 0)  # the last word of a multiword token, and its line
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if line.startswith("#"):
            comments.append(line.rstrip("\t"))
        elif line.strip():
            try:
                row = _row(line, words)
            except ValueError as error:
                raise InputError(f"{path}, line {number:,}: {error}") from None
            rows.append(row)
            if row[0].isdecimal():
                words += 1
            elif "-" in row[0]:
                last_word = int(row[0].split("-")[1])
                promised = max(promised, (last_word, number))
        elif rows:
            last_word, its_line = promised
            if last_word > words or not words:
                raise InputError(f"{path}, line {its_line or number - 1:,}: the sentence ends before this one's words")
            sentences.append(Sentence(comments, rows))
            comments = []
            rows = []
            words = 0
            promised = (0, 0)
    return sentences


def _row(line: str, words: int) -> list[str]:
    cells = [cell.strip(" ") for cell in line.rstrip("\t ").split("\t")]
    if len(cells) != 10:
        raise ValueError(f"a line of CoNLL-U has 10 columns with tabs between them, and this one has {len(cells)}")
    if "" in cells:
        raise ValueError(f"column {cells.index('') + 1} is empty; CoNLL-U writes _ for no value")
    if cells[1] in ('""""', '","'):
        raise ValueError(f"a spreadsheet has put quotation marks round the word {cells[1]}; save it with no quoting")
    match = _ID.fullmatch(cells[0])
    if not match:
        raise ValueError(f"{cells[0][:20]!r} is not an id such as 3, 3-4 or 3.1")
    first, mark, last = match.groups()
    expected = words if mark == "." else words + 1  # an empty node follows the word whose number it has
    if int(first) != expected or (mark == "-" and int(last) <= int(first)):
        hint = "; a blank line must end each sentence" if first == "1" and words > 0 else ""
        raise ValueError(f"the id {cells[0]} is out of order, since the next word is number {words + 1}{hint}")
    return cells


def with_ids(sentences: Sequence[Sentence]) -> list[Sentence]:
    """The sentences, each with the `sent_id` that CoNLL-U requires. One that had none gets the next unused number."""
    ids = [_id_of(sentence) for sentence in sentences]
    taken = set(ids)
    unused = (number for number in map(str, itertools.count(1)) if number not in taken)
    identified = []
    for sentence, own in zip(sentences, ids, strict=True):
        if own is None:
            sentence = sentence._replace(comments=[f"# sent_id = {next(unused)}", *sentence.comments])
        identified.append(sentence)
    return identified


def _id_of(sentence: Sentence) -> str | None:
    matches = map(_SENTENCE_ID.match, sentence.comments)
    return next((match[1].strip() for match in matches if match), None)


def written(sentences: Iterable[Sentence]) -> str:
    """The sentences as the text of a CoNLL-U file."""
    blocks = []
    for sentence in sentences:
        lines = [*sentence.comments, *map("\t".join, sentence.rows)]
        blocks.append("\n".join(lines) + "\n\n")
    return "".join(blocks)
