"""Files about words: vectors in word2vec's text format, tests for them, and sentiment lexicons."""

import math
import re
import unicodedata
from pathlib import Path

import numpy as np

from foundations.data import content, named
from foundations.data.files import write_whole
from foundations.data.texts import SAMPLES, numbered_lines, read_files, read_text
from foundations.errors import InputError
from foundations.text import lexicon
from foundations.text.embeddings import Embeddings

_ENTRY = re.compile(r'"?([^\t,;]+?)"?[\s,;]+"?(?:(pos|neg|neu)[a-z]*|([-+]?\d+(?:[.,]\d+)?))"?', re.IGNORECASE)


def write_vectors(embeddings: Embeddings, path: Path) -> None:
    """A line with the number of words and of dimensions; then each word and its vector."""
    count, width = embeddings.vectors.shape
    form = "%s" + " %.7g" * width + "\n"
    rows = (form % (word, *vector.tolist()) for word, vector in zip(embeddings.words, embeddings.vectors, strict=True))
    write_whole(path, f"{count} {width}\n" + "".join(rows))


def read_vectors(path: Path) -> Embeddings:
    """The first line may be left out, as GloVe does."""
    raw = content.read_bytes(path)
    if re.match(rb"\d+ \d+\n", raw) and re.search(rb"[\0-\x08]", raw[:100_000]):
        raise InputError(f"{path} is in word2vec's binary format; save it as text, with binary=False in gensim")
    lines = [(n, line) for n, line in enumerate(content.decode(raw, path).split("\n"), 1) if line.strip()]
    header = re.fullmatch(r"\s*(\d{1,9})\s+(\d{1,9})\s*", lines[0][1]) if lines else None
    if not (lines := lines[bool(header) :]):
        raise InputError(f"{path} holds no vector")
    width, words, vectors = int(header[2]) if header else len(lines[0][1].split()) - 1, [], []
    for number, line in lines:
        word, _, numbers = line.replace("\t", " ").partition(" ")
        try:
            with np.errstate(over="ignore"):
                vectors.append(np.array(numbers.split(), np.float32))
            if not (0 < len(vectors[-1]) == width and np.isfinite(vectors[-1]).all()):
                raise ValueError
        except ValueError:
            raise InputError(f"{path}, line {number}: expected a word and {width or 'its'} finite numbers") from None
        words.append(unicodedata.normalize("NFC", word))
    if header and int(header[1]) != len(words):
        raise InputError(f"{path} declares {int(header[1]):,} words, but has {len(words):,}; it may be truncated")
    return Embeddings(tuple(words), np.array(vectors))


def _test_lines(source: str, role: str) -> list[tuple[int, list[str]]]:
    text = read_text(SAMPLES / f"{role}.txt" if source == "small" else source, role).text
    return [
        (number, re.split(r"\s*[\t;]\s*" if re.search("[\t;]", line) else r"[\s,]+", line))
        for number, line in numbered_lines(text, ("#", ":"))
    ]


def read_analogies(source: str) -> list[list[str]]:
    """Four words a line, such as `man king woman queen`. Lines that begin with a colon name sections."""
    rows = _test_lines(source, "analogies")
    if wrong := [number for number, words in rows if len(words) != 4]:
        raise InputError(f"{source}, line {wrong[0]}: an analogy is four words, such as `man king woman queen`")
    return [words for _, words in rows]


def read_similarities(source: str) -> list[tuple[str, str, float]]:
    """Two words and a score a line, perhaps under a header."""
    pairs = []
    for place, (number, cells) in enumerate(_test_lines(source, "similarities")):
        if len(cells) == 3 and (score := _number(cells[2])) is not None:
            pairs.append((cells[0], cells[1], score))
        elif place:
            raise InputError(f"{source}, line {number}: expected two words and a score")
    return pairs


def _number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text.replace(",", "."))) else None
    except ValueError:
        return None


def read_lexicon(source: str) -> lexicon.Lexicon:
    """Two lists whose files have pos and neg in their names; or one, with a polarity or a score after each phrase."""
    if not (paths := named.locate(source, ["book"])):
        return lexicon.BOOK
    sides: dict[bool, list[str]] = {True: [], False: []}
    files = read_files(paths)
    for path, text in files.items():
        whole = re.search("(?<![a-z])(pos|neg)", path.name.lower()) if len(files) > 1 else None
        for place, (number, line) in enumerate(numbered_lines(text, (";", "# "))):
            if whole:
                sides[whole[1] == "pos"].append(line)
                continue
            entry = _ENTRY.fullmatch(line)
            if not place and (not entry or entry[1].lower() in ("word", "phrase", "term", "palabra")):
                continue
            if not entry:
                wanted = "two columns: a phrase, then positive, negative or a score"
                raise InputError(f"{path}, line {number}: expected {wanted}")
            if sign := _number(entry[3]) if entry[3] else {"pos": 1, "neg": -1}.get(entry[2].lower()):
                sides[sign > 0].append(entry[1])
    if not (sides[True] and sides[False]):
        raise InputError(f"{source} needs both positive and negative phrases; a negative score is below 0")
    return lexicon.Lexicon(tuple(sides[True]), tuple(sides[False]))
