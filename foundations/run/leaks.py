"""Finds test examples that a run's start has trained on. Each run keeps a hash of every example that it learnt from."""

import hashlib
import io
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foundations.data import Bitext, Corpus, Splits, TaggedSentences
from foundations.data.tables.frames import Frame
from foundations.errors import InputError
from foundations.storage.files import require_format, write_whole

FILE = "trained_on.npz"
FORMAT = 1
PASSAGE = 16  # tokens
THINNING = 8  # one passage in this many is kept, chosen by its hash, so that the choice does not depend on its place
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Hashes(NamedTuple):
    known: np.ndarray  # of the examples that train or validate
    test: np.ndarray
    unit: str


class Record(NamedTuple):
    hashes: np.ndarray  # of all that a model has learnt from, in this run and in those before it
    is_complete: bool  # false if one of those runs kept no record


def hashes_of(data: Any) -> Hashes:
    if isinstance(data, Splits):
        return Hashes(np.append(_of_rows(data.train), _of_rows(data.validation)), _of_rows(data.test), "rows")
    if isinstance(data, Corpus):
        return Hashes(_of_passages(data.train), _of_passages(data.test), f"passages of {PASSAGE} tokens, in a sample,")
    if isinstance(data, TaggedSentences):
        known, test = (_of_texts(" ".join(own.words) for own in part) for part in (data.known, data.test))
        return Hashes(known, test, "sentences")
    if isinstance(data, Bitext):
        known = _of_texts(source for source, _ in [*data.train, *data.validation])
        return Hashes(known, _of_texts(trial.source for trial in data.test), "sentences")
    raise InputError(f"watch_test takes what a reader in foundations.data returns, and not a {type(data).__name__}")


def describe(found: Hashes, earlier: Record, source: str) -> list[str]:
    """A note if the start learnt from test examples. Those that the present training data repeat are not its doing."""
    seen = np.isin(found.test, earlier.hashes)
    if np.all(np.isin(found.test[seen], found.known)):
        return []
    count = f"{seen.sum():,} of the {len(seen):,} test {found.unit} were in the training data of {source}"
    return [f"Warning: {count}, so the test scores are too good. Keep that run's split, or give new test_data."]


def read_record(folder: Path | None) -> Record | None:
    if not (folder and (folder / FILE).is_file()):
        return None
    try:
        with np.load(folder / FILE) as arrays:
            require_format(folder / FILE, int(arrays["format"]), FORMAT)
            return Record(arrays["hashes"], bool(arrays["is_complete"]))
    except InputError:
        raise
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
        return None


def write_record(folder: Path, record: Record) -> None:
    content = io.BytesIO()
    np.savez(content, format=FORMAT, hashes=record.hashes, is_complete=record.is_complete)
    write_whole(folder / FILE, content.getvalue())


def _of_rows(rows: Frame) -> np.ndarray:
    """Neither the order of the columns nor a column of zeros, which a LIBSVM file may lack, changes a row's hash."""
    hashes = np.zeros(len(rows), np.uint64)
    is_table = rows.layout.format != "text"
    for column in rows.features:
        (name,) = _of_texts([column.name if is_table else ""])
        if column.is_text:
            hashes += _mixed(_of_texts(column.values.tolist()) ^ name)
        else:
            bits = np.where(column.missing, np.nan, column.values).astype(np.float32).view(np.uint32)
            hashes += np.where(column.values == 0, np.uint64(0), _mixed(bits.astype(np.uint64) ^ name))
    return hashes


def _of_passages(ids: np.ndarray) -> np.ndarray:
    count = max(0, len(ids) - PASSAGE + 1)
    tokens = ids.astype(np.uint64)
    hashes = np.zeros(count, np.uint64)
    for place in range(PASSAGE):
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
