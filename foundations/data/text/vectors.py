"""Files of word vectors: word2vec's text and binary formats, and GloVe's text."""

import re
import statistics
import unicodedata
from pathlib import Path

import numpy as np

from foundations.data import content
from foundations.errors import InputError
from foundations.storage.files import write_whole
from foundations.text.embeddings import Embeddings

LONG_WORD = 40  # bytes; word2vec cuts a long word short, even within a letter
_COUNTS = re.compile(rb" *(\d{1,9}) +(\d{1,9}) *\r?\n")
_BINARY_WORD = re.compile(rb"\n?([^ ]*) ")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)


def write_vectors(embeddings: Embeddings, path: Path) -> None:
    """Writes `embeddings` to the file `path` in word2vec's text format.

    The first line has the number of words and of dimensions. Each other has a word and its vector, to 7 digits.
    """
    count, width = embeddings.vectors.shape
    form = "%s" + " %.7g" * width + "\n"
    rows = (form % (word, *vector.tolist()) for word, vector in zip(embeddings.words, embeddings.vectors, strict=True))
    write_whole(path, f"{count} {width}\n" + "".join(rows))


def read_vectors(path: Path) -> Embeddings:
    """Reads the file `path` as `Embeddings` with float32 vectors [words, dimensions].

    It is in word2vec's text or binary format, or in GloVe's, which is that text without its first line of two counts.
    It may be compressed.
    """
    raw = content.read_bytes(path)
    counts = _COUNTS.match(raw)
    if counts and _is_binary(raw[counts.end() : 100_000], int(counts[2])):
        words, vectors = _from_binary(raw, counts, path)
    else:
        words, vectors = _from_text(content.decode(raw, path), path)
    if not words:
        raise InputError(f"{path} holds no vector")
    composed = tuple(unicodedata.normalize("NFC", word) for word in words)
    return Embeddings(composed, np.array(vectors, np.float32))


def _is_binary(start: bytes, width: int) -> bool:
    """Whether the first rows hold raw floats. A word may hold any bytes, so the first word is not judged."""
    _, _, rest = start.replace(b"\t", b" ").partition(b" ")
    first_row, _, _ = rest.partition(b"\n")
    numbers = first_row.decode("latin-1").split()
    if len(numbers) == width and all(map(_NUMBER.fullmatch, numbers)):
        return False
    return not first_row.isascii() or bool(re.search(rb"[\0-\x08]", rest))


def _from_binary(raw: bytes, counts: re.Match[bytes], path: Path) -> tuple[list[str], list[np.ndarray]]:
    """After the `counts`, each row is a word in UTF-8, a space, little-endian floats, and perhaps a line end."""
    declared = int(counts[1])
    width = int(counts[2])
    words = []
    vectors = []
    place = counts.end()
    for number in range(1, declared + 1):
        word = _BINARY_WORD.match(raw, place)
        if not word or word.end() + 4 * width > len(raw):
            raise InputError(f"{path} declares {declared:,} words, but has {number - 1:,}; it may be truncated")
        try:
            words.append(word[1].decode("utf-8", "ignore" if len(word[1]) > LONG_WORD else "strict"))
        except UnicodeDecodeError:
            raise InputError(f"{path}, word {number:,}: this is not UTF-8; save the vectors again, as text") from None
        vectors.append(np.frombuffer(raw, "<f4", width, word.end()))
        if not (width and np.isfinite(vectors[-1]).all()):
            raise InputError(f"{path}, word {number:,}: expected {width or 'its'} finite numbers; save it again")
        place = word.end() + 4 * width
    if raw[place:].strip():
        raise InputError(f"{path} goes on after its {declared:,} words of {width:,} floats; save it again, as text")
    return words, vectors


def _from_text(text: str, path: Path) -> tuple[list[str], list[np.ndarray]]:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        return [], []
    header = re.fullmatch(r"\s*(\d{1,9})\s+(\d{1,9})\s*", lines[0][1])
    if header:
        lines = lines[1:]
        width = int(header[2])
    else:
        width = statistics.mode(len(_fields(line)) - 1 for _, line in lines[:100])
    words = []
    vectors = []
    for number, line in lines:
        try:
            word, vector = _row(line, width)
        except ValueError:
            wanted = f"a word and {width or 'its'} finite numbers, with spaces between them"
            raise InputError(f"{path}, line {number}: expected {wanted}; mend or remove the line") from None
        words.append(word)
        vectors.append(vector)
    if header and int(header[1]) != len(words):
        raise InputError(f"{path} declares {int(header[1]):,} words, but has {len(words):,}; it may be truncated")
    if not header and all(re.fullmatch(r"[-+]?\d*\.\d+(e[-+]?\d+)?", word) for word in words):
        raise InputError(f"{path} holds only numbers; begin each line with its word")
    if all(len(word) > 2 and word[0] == word[-1] == '"' for word in words):  # as R writes them
        words = [word[1:-1] for word in words]
    return words, vectors


def _fields(line: str) -> list[str]:
    """Only spaces and tabs divide a line, since a word may be another kind of white space, or be empty."""
    first, *others = line.replace("\t", " ").split(" ")
    return [first, *filter(None, others)]


def _row(line: str, width: int) -> tuple[str, np.ndarray]:
    """A line's word and its vector. Some of GloVe's words hold spaces, such as ". . ."; a spare number is an error."""
    fields = _fields(line)
    parts = fields[:-width]
    if not parts or any(map(_NUMBER.fullmatch, parts[1:])):
        raise ValueError
    with np.errstate(over="ignore"):
        vector = np.array(fields[-width:], np.float32)
    if not np.isfinite(vector).all():
        raise ValueError
    return " ".join(parts), vector
