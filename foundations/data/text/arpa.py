"""N-gram models in the ARPA format, which KenLM and SRILM read and write. Its logarithms are to base 10."""

import math
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from foundations.data import content
from foundations.errors import InputError
from foundations.storage.files import write_whole
from foundations.text.ngrams import ABSENT, Level, NgramModel
from foundations.text.vocabulary import MARKERS, Vocabulary

NEVER = -99.0  # by convention, the logarithm of 0
UNLISTED = -100.0  # for <unk>, if the file has none; as in KenLM
MAX_ORDER = 20
_UNWRITABLE = re.compile(r"[\s\0-\x1f]|<(?=U\+[0-9A-F]{4}>)")
_ESCAPE = re.compile(r"<U\+(00[01][0-9A-F]|0020|003C|0085|00A0|1680|200[0-9A]|202[89F]|205F|3000)>")  # of those alone


def write_arpa(model: NgramModel, vocabulary: Vocabulary, path: Path) -> None:
    """A space or a line end within a token is written as <U+0020> or the like."""
    words = np.array([_UNWRITABLE.sub(lambda c: f"<U+{ord(c[0]):04X}>", token) for token in vocabulary.tokens], object)
    parts = ["\\data\\\n", *(f"ngram {n}={len(level.keys)}\n" for n, level in enumerate(model.levels, 1))]
    names, spaced = words, " " + words
    for n, level in enumerate(model.levels, 1):
        names = names[level.keys // model.size] + spaced[level.keys % model.size] if n > 1 else words
        log_p, backoff = (np.maximum(logs / math.log(10), NEVER).tolist() for logs in level[1:])
        rows = zip(log_p, names, *[backoff] * (n < len(model.levels)), strict=True)
        form = "%.7g\t%s\t%.7g\n" if n < len(model.levels) else "%.7g\t%s\n"
        parts += [f"\n\\{n}-grams:\n", "".join(map(form.__mod__, rows))]
    write_whole(path, "".join(parts) + "\n\\end\\\n")


def read_arpa(path: Path) -> tuple[NgramModel, Vocabulary]:
    sections = _sections(content.decode(content.read_bytes(path), path), path)
    listed = [fields[1] for _, fields in sections[0] if len(fields) > 1]
    ids = {word: number for number, word in enumerate(dict.fromkeys([*MARKERS, *listed]))}
    sections[0] += [(0, [str(UNLISTED), marker]) for marker in MARKERS if marker not in listed]
    tables = [_table(rows, n, ids, path) for n, rows in enumerate(sections, 1)]
    levels: list[Level] = []
    while len(levels) < len(tables):
        grams, logs, lines = tables[len(levels)]
        contexts = np.zeros(len(grams), np.int64)
        for level, tokens in zip(levels, grams.T, strict=False):
            contexts = level.find(contexts * len(ids) + tokens)
        if len(lacking := np.unique(grams[contexts == ABSENT, :-1], axis=0)):  # pruning can drop a context
            levels.pop()
            blanks = lacking, np.tile([np.nan, 0], (len(lacking), 1)), np.zeros(len(lacking), int)
            tables[len(levels)] = tuple(map(np.concatenate, zip(tables[len(levels)], blanks, strict=True)))
            continue
        order = np.argsort(keys := contexts * len(ids) + grams[:, -1], kind="stable")
        if (twice := np.diff(keys[order]) == 0).any():
            raise InputError(f"{path}, line {lines[order][twice.argmax() + 1]}: this n-gram was listed before")
        levels.append(Level(keys[order], *(logs[order].T * math.log(10))))
    words = (_ESCAPE.sub(lambda code: chr(int(code[1], 16)), word) for word in ids)
    composed = [form if (form := unicodedata.normalize("NFC", word)) not in ids else word for word in words]
    return NgramModel(levels), Vocabulary(tuple(composed))


def _sections(text: str, path: Path) -> list[list[tuple[int, list[str]]]]:
    """For each order, its lines: their numbers and their fields."""
    lines = _lines(text)
    if not any(fields == ["\\data\\"] for _, fields in lines):
        raise InputError(f"{path} is not an ARPA file: it has no line \\data\\")
    declared: list[int] = []
    sections: list[list] = []
    for number, fields in lines:
        if fields == ["\\end\\"] and sections:
            break
        if fields == [f"\\{len(sections) + 1}-grams:"]:
            sections.append([])
        elif sections:
            sections[-1].append((number, fields))
        elif count := re.fullmatch(rf"ngram{len(declared) + 1}=(\d{{1,15}})", "".join(fields)):
            declared.append(int(count[1]))
        else:
            raise InputError(f"{path}, line {number}: expected `ngram {len(declared) + 1}=COUNT` or \\1-grams:")
    else:
        raise InputError(f"{path} stops before its line \\end\\; it may be truncated")
    if (found := [len(rows) for rows in sections]) != declared:
        raise InputError(f"{path} declares {declared} n-grams of each order, but lists {found}")
    if len(sections) > MAX_ORDER:
        raise InputError(f"{path} has order {len(sections)}, and the limit is {MAX_ORDER}")
    return sections


def _lines(text: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.replace("\t", " ").split("\n"), 1):
        if fields := list(filter(None, line.split(" "))):
            yield number, fields


def _table(rows: list[tuple[int, list[str]]], n: int, ids: dict[str, int], path: Path) -> tuple[np.ndarray, ...]:
    grams: list[int] = []
    logs: list[float] = []
    for number, fields in rows:
        try:
            log_p, backoff = float(fields[0]), float(fields[n + 1]) if len(fields) == n + 2 else 0.0
            if not (n < len(fields) <= n + 2 and log_p <= 1e-6 and backoff < math.inf):
                raise ValueError
            grams += [ids[word] for word in fields[1 : n + 1]]
        except ValueError:
            wanted = f"a logarithm of at most 0, {n} word{'s' * (n > 1)}, and perhaps a back-off weight"
            raise InputError(f"{path}, line {number}: expected {wanted}") from None
        except KeyError as error:
            raise InputError(f"{path}, line {number}: the word {error} is not among the 1-grams") from None
        logs += log_p, backoff
    return np.array(grams, np.int64).reshape(-1, n), np.reshape(logs, (-1, 2)), np.array([row[0] for row in rows], int)
