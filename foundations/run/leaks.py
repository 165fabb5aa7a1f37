"""Finds held-out examples that a run's start has learnt from. Each run keeps a hash of every example that it used."""

import hashlib
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foundations.data import Bitext, Corpus, Splits, TaggedSentences
from foundations.data.tables.frames import Frame
from foundations.errors import InputError
from foundations.storage.files import require_format, write_whole
from foundations.text.byte_pairs import BytePairs
from foundations.text.vocabulary import END, START, UNKNOWN

FILE = "trained_on.npz"
FORMAT = 1
PASSAGE = 16  # tokens
PASSAGE_OF_CHARACTERS = 64
THINNING = 8  # one passage in this many is kept, chosen by its hash, so that the choice does not depend on its place
LEAST_LETTERS = 20  # a shorter line may be in any text
MOST_REPEATS = 2  # and so may a line that one text has more often than this
CHANCE = 0.01  # the share of their lines or passages that two unrelated texts may have in common
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
NONE = np.zeros(0, np.uint64)


class Hashes(NamedTuple):
    unit: str
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    chance: float = 0.0  # the share of matches that is no leak


class Record(NamedTuple):
    """The hashes of all that a model has learnt from, in its own run and in those before it."""

    trained: np.ndarray = NONE
    validated: np.ndarray = NONE
    is_complete: bool = True  # false if one of those runs kept no record

    def extended(self, found: Sequence[Hashes]) -> "Record":
        trained = np.concatenate([self.trained, *(own.train for own in found)])
        validated = np.concatenate([self.validated, *(own.validation for own in found)])
        return Record(np.unique(trained), np.unique(validated), self.is_complete)


def hashes_of(data: Any, validation: slice = slice(0)) -> list[Hashes]:
    """The hashes in each unit by which the `data` are compared. `validation` is a part of a corpus's training ids."""
    if isinstance(data, Corpus):
        return _of_corpus(data, [np.delete(data.train, validation), data.train[validation], data.test])
    if isinstance(data, Splits):
        return [Hashes("rows", _of_rows(data.train), _of_rows(data.validation), _of_rows(data.test))]
    if isinstance(data, TaggedSentences):
        parts = [[" ".join(own.words) for own in part] for part in (data.train, data.validation, data.test)]
    elif isinstance(data, Bitext):
        parts = [[source for source, _ in part] for part in (data.train, data.validation, data.test)]
    else:
        raise InputError(f"watch_test takes what a reader in foundations.data returns, and not a {type(data).__name__}")
    train, held, test = map(_of_texts, parts)
    return [Hashes("sentences", train, held, test)]


def in_test(found: Sequence[Hashes], earlier: Record, source: str) -> list[str]:
    """A warning if the start trained or validated on test examples."""
    for own in found:
        seen = np.isin(own.test, np.append(earlier.trained, earlier.validated))
        if _is_leak(own.test, seen, np.append(own.train, own.validation), own.chance):
            count = f"{seen.sum():,} of the {len(seen):,} test {own.unit} were in the training data of {source}"
            return [f"Warning: {count}, so the test scores are too good. Keep that run's split, or give new test_data."]
    return []


def in_validation(found: Sequence[Hashes], earlier: Record, source: str) -> list[str]:
    """A warning if the start trained on validation examples. Those that validated there too are as they should be."""
    for own in found:
        seen = np.isin(own.validation, earlier.trained)
        if _is_leak(own.validation, seen, own.train, own.chance):
            count = f"{source} trained on {seen.sum():,} of the {len(seen):,} validation {own.unit}"
            effect = "the validation loss is too good, and favours the earliest steps"
            return [f"Warning: {count}, so {effect}. Keep that run's split, or give new data."]
    return []


def _is_leak(held_out: np.ndarray, seen: np.ndarray, present: np.ndarray, chance: float) -> bool:
    """Examples that the `present` run learns from anyway are repeats in the data, and not the start's doing."""
    return bool(np.sum(seen & ~np.isin(held_out, present)) > chance * len(held_out))


def read_record(folder: Path | None) -> Record | None:
    if not (folder and (folder / FILE).is_file()):
        return None
    try:
        with np.load(folder / FILE) as arrays:
            require_format(folder / FILE, int(arrays["format"]), FORMAT)
            return Record(arrays["trained"], arrays["validated"], bool(arrays["is_complete"]))
    except InputError:
        raise
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
        return None


def write_record(folder: Path, record: Record) -> None:
    content = io.BytesIO()
    np.savez(content, format=FORMAT, **record._asdict())
    write_whole(folder / FILE, content.getvalue())


def _of_rows(rows: Frame) -> np.ndarray:
    """Neither the order of the columns nor a column of zeros, which a LIBSVM file may lack, changes a row's hash."""
    if rows.layout.format == "text":  # a text has the hash that it would have as a line of running text
        return _of_texts(_letters(text) or text for text in rows.features[0].values.tolist())
    hashes = np.zeros(len(rows), np.uint64)
    if rows.matrix is not None:
        entries = rows.matrix.tocoo(copy=True)
        entries.eliminate_zeros()
        indices, places = np.unique(entries.col, return_inverse=True)
        names = _of_texts(map(str, indices.tolist()))[places]
        np.add.at(hashes, entries.row, _mixed(entries.data.astype(np.float32).view(np.uint32) ^ names))
    for column in rows.features:
        (name,) = _of_texts([column.name])
        if column.is_text:
            hashes += _mixed(_of_texts(column.values.tolist()) ^ name)
        else:
            bits = np.where(column.missing, np.nan, column.values).astype(np.float32).view(np.uint32)
            hashes += np.where(column.values == 0, np.uint64(0), _mixed(bits.astype(np.uint64) ^ name))
    return hashes


def _of_corpus(corpus: Corpus, parts: Sequence[np.ndarray]) -> list[Hashes]:
    """Lines find a text whose lines were reordered, and passages one whose lines are broken elsewhere."""
    are_characters = getattr(corpus.tokenizer, "kind", "") == "character"
    length = PASSAGE_OF_CHARACTERS if are_characters else PASSAGE
    train, validation, test = (_of_lines(_spelt(corpus, ids)) for ids in parts)
    lines = Hashes(f"lines of {LEAST_LETTERS} letters or more", train, validation, test, CHANCE)
    train, validation, test = (_of_passages(ids, length) for ids in parts)
    return [lines, Hashes(f"passages (a sample, of {length} tokens each)", train, validation, test, CHANCE)]


def _spelt(corpus: Corpus, ids: np.ndarray) -> str:
    """The text of some `ids`, with its line ends, though perhaps without its spaces."""
    if isinstance(corpus.tokenizer, BytePairs):
        return corpus.tokenizer.decode(ids.tolist())
    tokens = np.array(corpus.vocabulary.tokens, object)
    tokens[[UNKNOWN, START, END]] = ["", "", "\n"]
    return "".join(tokens[ids])


def _of_lines(text: str) -> np.ndarray:
    counts = Counter(map(_letters, text.split("\n")))
    return _of_texts(line for line, count in counts.items() if line and count <= MOST_REPEATS)


def _letters(line: str) -> str:
    """The letters and digits of a line, which most tokenizers keep; or "" if they are too few to tell it by."""
    letters = re.sub(r"[\W_]+", "", line.casefold())
    return letters if len(letters) >= LEAST_LETTERS else ""


def _of_passages(ids: np.ndarray, length: int) -> np.ndarray:
    count = max(0, len(ids) - length + 1)
    tokens = ids.astype(np.uint64)
    hashes = np.zeros(count, np.uint64)
    for place in range(length):
        hashes *= MULTIPLIER
        hashes += tokens[place : place + count]
    hashes = _mixed(hashes)
    return hashes[hashes % THINNING == 0]


def _of_texts(texts: Iterable[str]) -> np.ndarray:
    digests = (hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")


def _mixed(numbers: np.ndarray) -> np.ndarray:
    """Makes every bit of a result depend on every bit of its number."""
    for _ in range(2):
        numbers = (numbers ^ (numbers >> 32)) * MULTIPLIER
    return numbers ^ (numbers >> 32)
