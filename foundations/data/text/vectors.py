"""Files of word vectors."""

import re
import unicodedata
from pathlib import Path

import numpy as np

from foundations.data import content
from foundations.errors import InputError
from foundations.storage.files import write_whole
from foundations.text.embeddings import Embeddings


def write_vectors(embeddings: Embeddings, path: Path) -> None:
    """Writes `embeddings` to the file `path` in word2vec's text format.

    The first line has the number of words and of dimensions. Each other has a word and its vector, to 7 digits.
    """
    count, width = embeddings.vectors.shape
    form = "%s" + " %.7g" * width + "\n"
    rows = (form % (word, *vector.tolist()) for word, vector in zip(embeddings.words, embeddings.vectors, strict=True))
    write_whole(path, f"{count} {width}\n" + "".join(rows))


def read_vectors(path: Path) -> Embeddings:
    """Reads the file `path`, in word2vec's text format, as `Embeddings` with float32 vectors [words, dimensions].

    The file may be compressed. Its first line, with the two counts, may be left out, as GloVe does.
    """
    raw = content.read_bytes(path)
    if re.match(rb"\d+ \d+\n", raw) and re.search(rb"[\0-\x08]", raw[:100_000]):
        raise InputError(f"{path} is in word2vec's binary format; save it as text, with binary=False in gensim")
    lines = [(n, line) for n, line in enumerate(content.decode(raw, path).split("\n"), 1) if line.strip()]
    header = re.fullmatch(r"\s*(\d{1,9})\s+(\d{1,9})\s*", lines[0][1]) if lines else None
    if header:
        lines = lines[1:]
    if not lines:
        raise InputError(f"{path} holds no vector")
    width = int(header[2]) if header else len(lines[0][1].split()) - 1
    words = []
    vectors = []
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
    if not header and all(re.fullmatch(r"[-+]?\d*\.\d+(e[-+]?\d+)?", word) for word in words):
        raise InputError(f"{path} holds only numbers; begin each line with its word")
    if all(len(word) > 2 and word[0] == word[-1] == '"' for word in words):  # as R writes them
        words = [word[1:-1] for word in words]
    return Embeddings(tuple(words), np.array(vectors))
