"""LIBSVM files: a label, then index:value pairs, on each line."""

import io
import itertools
import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse

from foundations.data.tables.columns import Column
from foundations.errors import InputError
from foundations.problems.regression import require_sparse_room

_LINE = re.compile(r"[-+.\d][-+.,\deE]*(\s+qid:\d+)?(\s+\d+:[-+.\w]+)+|\w+(\s+\d+:[-+.\w]+){2,}")
_LAST_INDEX = re.compile(r"(\d{1,9}):\S+")


def is_libsvm(text: str) -> bool:
    first_lines = itertools.islice(_lines(text[:1_000_000]), 200)
    beginnings = [line.split()[:1000] for _, line in first_lines]  # a very long line was cut, perhaps inside a pair
    sample = [" ".join(words) for words in beginnings if len(words) > 1]
    matching = sum(_LINE.fullmatch(line) is not None for line in sample)
    return bool(sample) and 2 * matching >= len(sample)


def read_libsvm(text: str, path: Path) -> tuple[sparse.csr_array, Column, np.ndarray]:
    """Parses LIBSVM text into a matrix whose column j is index j, its labels, and the line of each row."""
    from sklearn.datasets import load_svmlight_file

    numbers, lines = zip(*_lines(text), strict=True)
    ends = (_LAST_INDEX.fullmatch(line.rsplit(maxsplit=1)[-1]) for line in lines)
    highest_index = max((int(end[1]) for end in ends if end), default=0)
    pairs = sum(line.count(":") - line.count("qid:") for line in lines)
    require_sparse_room(path, len(lines), highest_index, pairs)  # before the slow part
    try:
        features, labels = load_svmlight_file(io.BytesIO("\n".join(lines).encode()), zero_based=True)
        if not ((np.abs(features.data) < 1e75).all() and (np.abs(labels) < 1e75).all()):
            raise ValueError("a value is not finite")
    except (ValueError, OverflowError) as error:
        raise InputError(_first_fault(text, path) or f"{path}: {error}") from None
    matrix = sparse.csr_array(features)
    width = matrix.shape[1] - first_index(matrix)
    require_sparse_room(path, len(lines), width, pairs)  # the first look misses a long or signed index
    return matrix, Column("label", labels, -1), np.array(numbers)


def first_index(matrix: sparse.csr_array) -> int:
    """A file's indices start at 1, unless one of them is 0."""
    return 0 if (matrix.indices == 0).any() else 1


def dense_columns(matrix: sparse.csr_array) -> list[Column]:
    """The features of a file, each named by its index."""
    first = first_index(matrix)
    dense = matrix[:, first:].toarray(order="F")
    return [Column(str(index), values, index) for index, values in enumerate(dense.T, first)]


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(io.StringIO(text), 1):
        content = line.partition("#")[0].strip()
        if content:
            yield number, content


def _first_fault(text: str, path: Path) -> str | None:
    """A message about the first malformed line, or None. scikit-learn's reader does not say where it failed."""
    for number, line in _lines(text):
        label, *pairs = line.split()
        if not _is_finite(label):
            return f"{path}, line {number}: the label {label!r:.40} is not a finite number"
        last = -1
        for pair in pairs:
            if pair.startswith("qid:"):
                continue
            index, _, value = pair.partition(":")
            if not (index.isdecimal() and len(index) < 10 and _is_finite(value)):
                return f"{path}, line {number}: {pair!r:.40} is not an index, a colon and a finite number"
            if int(index) <= last:
                return f"{path}, line {number}: index {index} follows {last}, but indices must rise"
            last = int(index)
    return None


def _is_finite(text: str) -> bool:
    try:
        return math.fabs(float(text)) < 1e75
    except ValueError:
        return False
