"""N-gram models in the ARPA format, as KenLM, SRILM and CMU's tools write it. Its logarithms are to base 10."""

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
from foundations.text.vocabulary import END, MARKERS, UNKNOWN, Vocabulary

NEVER = -99.0  # by convention, the logarithm of 0
UNLISTED = -100.0  # for <unk>, if the file has none; as in KenLM
MAX_ORDER = 20
_COMPILED = (b"mmap lm ", b"SRILM_BINARY_NGRAM", b"Trie Language Model")  # by KenLM, SRILM and Sphinx
_UNWRITABLE = re.compile(r"[\s\0-\x1f]|<(?=U\+[0-9A-F]{4}>)")
_ESCAPE = re.compile(r"<U\+(00[01][0-9A-F]|0020|003C|0085|00A0|1680|200[0-9A]|202[89F]|205F|3000)>")  # of those alone


def write_arpa(model: NgramModel, vocabulary: Vocabulary, path: Path) -> None:
    """Writes the model as an ARPA file. A space or a line end within a token is written as <U+0020> or the like."""
    words = np.array([_escaped(token) for token in vocabulary.tokens], object)
    spaced = " " + words
    parts = ["\\data\\\n"]
    parts += [f"ngram {n}={len(level.keys)}\n" for n, level in enumerate(model.levels, 1)]
    names = words
    for n, level in enumerate(model.levels, 1):
        if n > 1:
            names = names[level.keys // model.size] + spaced[level.keys % model.size]
        columns = [_to_base_10(level.log_p), names]
        form = "%.7g\t%s\n"
        if n < len(model.levels):  # the highest order is never a context
            columns.append(_to_base_10(level.log_backoff))
            form = "%.7g\t%s\t%.7g\n"
        parts.append(f"\n\\{n}-grams:\n")
        parts.append("".join([form % row for row in zip(*columns, strict=True)]))
    write_whole(path, "".join(parts) + "\n\\end\\\n")


def _escaped(token: str) -> str:
    return _UNWRITABLE.sub(lambda letter: f"<U+{ord(letter[0]):04X}>", token)


def _unescaped(word: str) -> str:
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), word)


def _to_base_10(logs: np.ndarray) -> list[float]:
    return np.maximum(logs / math.log(10), NEVER).tolist()


def read_arpa(path: Path, needs_end: bool = True) -> tuple[NgramModel, Vocabulary]:
    """Reads the ARPA file `path`, whose markers may be in any case, such as CMU's <UNK>.

    A model with no </s> is refused if it `needs_end`, as it does to score or to write sentences.
    """
    raw = content.read_bytes(path)
    if raw.startswith(_COMPILED):
        raise InputError(f"{path} is a model in a binary format; give the ARPA file that it was built from")
    sections = _sections(content.decode(raw, path), path)
    listed = [fields[1] for _, fields in sections[0] if len(fields) > 1]
    markers = [_spelling(marker, listed) for marker in MARKERS]
    ids = {word: number for number, word in enumerate(dict.fromkeys([*markers, *listed]))}
    sections[0] += [(0, [str(UNLISTED), marker]) for marker in markers if marker not in listed]
    tables = [_table(rows, n, ids, path) for n, rows in enumerate(sections, 1)]
    levels = _levels(tables, len(ids), path)
    if needs_end and markers[END] not in listed:
        advice = "estimate it again with <s> and </s> around each sentence"
        raise InputError(f"{path} has no </s> among its 1-grams, so no sentence could end; {advice}")
    words = list(MARKERS)
    for word in map(_unescaped, list(ids)[len(MARKERS) :]):
        composed = unicodedata.normalize("NFC", word)
        words.append(word if composed in ids else composed)
    return NgramModel(levels), Vocabulary(tuple(words))


def is_closed(model: NgramModel) -> bool:
    """Whether the model has a closed vocabulary: <unk> is unlisted, or has about the probability that stands for 0."""
    return bool(model.levels[0].log_p[UNKNOWN] < (NEVER + 1) * math.log(10))


def _spelling(marker: str, listed: list[str]) -> str:
    """How a file spells a marker. If it has the usual spelling, any other is an ordinary word."""
    if marker in listed:
        return marker
    return next((word for word in listed if word.lower() == marker), marker)


def _levels(tables: list[tuple[np.ndarray, ...]], size: int, path: Path) -> list[Level]:
    """Sorts the n-grams of each order by their keys, for a vocabulary of `size` tokens."""
    levels: list[Level] = []
    while len(levels) < len(tables):
        grams, logs, lines = tables[len(levels)]
        contexts = np.zeros(len(grams), np.int64)
        for level, tokens in zip(levels, grams.T, strict=False):
            contexts = level.find(contexts * size + tokens)
        lacking = np.unique(grams[contexts == ABSENT, :-1], axis=0)
        if len(lacking):  # pruning can drop a context, so the order below is built again with it
            levels.pop()
            tables[len(levels)] = _with_contexts(tables[len(levels)], lacking)
            continue
        keys = contexts * size + grams[:, -1]
        order = np.argsort(keys, kind="stable")
        twice = np.diff(keys[order]) == 0
        if twice.any():
            raise InputError(f"{path}, line {lines[order][twice.argmax() + 1]}: this n-gram was listed before")
        log_p, log_backoff = logs[order].T * math.log(10)
        levels.append(Level(keys[order], log_p, log_backoff))
    return levels


def _with_contexts(table: tuple[np.ndarray, ...], contexts: np.ndarray) -> tuple[np.ndarray, ...]:
    """The table with more n-grams, which serve only as contexts: they have no probability and no line."""
    grams, logs, lines = table
    blank_logs = np.tile([np.nan, 0], (len(contexts), 1))
    blank_lines = np.zeros(len(contexts), int)
    return np.concatenate([grams, contexts]), np.concatenate([logs, blank_logs]), np.concatenate([lines, blank_lines])


def _sections(text: str, path: Path) -> list[list[tuple[int, list[str]]]]:
    """For each order, the lines of its section, each as its line number and its fields."""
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
        else:
            count = re.fullmatch(rf"ngram{len(declared) + 1}=(\d{{1,15}})", "".join(fields))
            if not count:
                raise InputError(f"{path}, line {number}: expected `ngram {len(declared) + 1}=COUNT` or \\1-grams:")
            declared.append(int(count[1]))
    else:
        raise InputError(f"{path} stops before its line \\end\\; it may be truncated")
    found = [len(rows) for rows in sections]
    if found != declared:
        raise InputError(f"{path} declares {declared} n-grams of each order, but lists {found}")
    if len(sections) > MAX_ORDER:
        raise InputError(f"{path} has order {len(sections)}, and the limit is {MAX_ORDER}")
    return sections


def _lines(text: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.replace("\t", " ").split("\n"), 1):
        fields = list(filter(None, line.split(" ")))
        if fields:
            yield number, fields


def _table(rows: list[tuple[int, list[str]]], n: int, ids: dict[str, int], path: Path) -> tuple[np.ndarray, ...]:
    """One section's token ids [rows, n], its log-probabilities and back-off weights [rows, 2], and its line numbers."""
    grams: list[int] = []
    logs: list[float] = []
    for number, fields in rows:
        try:
            log_p = float(fields[0])
            backoff = float(fields[n + 1]) if len(fields) == n + 2 else 0.0
            if not (n < len(fields) <= n + 2 and log_p <= 1e-6 and backoff < math.inf):
                raise ValueError
            grams += [ids[word] for word in fields[1 : n + 1]]
        except ValueError:
            noun = "words" if n > 1 else "word"
            wanted = f"a logarithm of at most 0, {n} {noun}, and perhaps a back-off weight"
            raise InputError(f"{path}, line {number}: expected {wanted}") from None
        except KeyError as error:
            raise InputError(f"{path}, line {number}: the word {error} is not among the 1-grams") from None
        logs += log_p, backoff
    lines = np.array([number for number, _ in rows], int)
    return np.array(grams, np.int64).reshape(-1, n), np.reshape(logs, (-1, 2)), lines
