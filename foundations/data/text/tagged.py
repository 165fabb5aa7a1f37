"""Splits the sentences of a treebank three ways."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foundations import learning
from foundations.data import named
from foundations.data.text.treebanks import COLUMNS, NO_TAG, Sentence, read_treebank
from foundations.errors import InputError, require_choice, require_share


class TaggedSentences(NamedTuple):
    """Sentences whose words have tags, split three ways.

    Attributes:
        name: that of their file or data set.
        column: which tags are learnt: "upos" or "xpos".
        known: the training and validation sentences together, in the file's order.
        train: those that train. Each has `words`, and `tags(column)`.
        validation: those that choose the best step.
        test: those that test.
        notes: what was read, in sentences for the user.
    """

    name: str
    column: str
    known: list[Sentence]
    train: list[Sentence]
    validation: list[Sentence]
    test: list[Sentence]
    notes: tuple[str, ...]


def read_tagged(
    source: str,
    *,
    test_data: str = "",
    column: str = "upos",
    test_share: float = 0.2,
    validation_share: float = 0.05,
    root_seed: int = 0,
    encoding: str = "",
) -> TaggedSentences:
    """Reads a treebank for a tagger.

    Args:
        source: a CoNLL-U or CoNLL-2003 file, a folder of them, or a data set's name.
        test_data: a second treebank. By default it is the data set's own, or else `test_share` of the sentences.
        column: the tags to learn: "upos" or "xpos". In CoNLL-2003 those are the last column and the second.
        test_share: the share of the sentences that test, if no file does.
        validation_share: the share of the other sentences that choose the best step.
        root_seed: another value holds out other sentences.
        encoding: as in `read_text`, for both treebanks.

    Returns:
        The training, validation and test sentences.
    """
    require_choice("column", column, COLUMNS)
    require_share("test_share", test_share)
    require_share("validation_share", validation_share)
    name, known, notes = read_treebank(source, encoding=encoding)
    test_source = named.test_source(source, test_data)
    if test_source:
        test = read_treebank(test_source, named.role_in(test_source, "test"), encoding).sentences
    else:
        known, test = _split(known, test_share, [root_seed, 2])
    told = (_described(name, "training", known, column), _described(name, "test", test, column), *notes)
    train, validation = _split(known, validation_share, [root_seed, 1])
    return TaggedSentences(name, column, known, train, validation, test, told)


def tagged_words(
    sentences: Sequence[Sentence], column: str, guessed: Sequence[Sentence] = ()
) -> tuple[list[str], list[str]]:
    """The words that have a tag, and their tags. Given `guessed` sentences, the tags are taken from those."""
    words = []
    tags = []
    for sentence, other in zip(sentences, guessed or sentences, strict=True):
        for word, truth, guess in zip(sentence.words, sentence.tags(column), other.tags(column), strict=True):
            if truth != NO_TAG:
                words.append(word)
                tags.append(guess)
    return words, tags


def _described(name: str, side: str, sentences: list[Sentence], column: str) -> str:
    words, _ = tagged_words(sentences, column)
    if not words:
        advice = "give more sentences, or set --config.column to upos or xpos"
        raise InputError(f"no {side} word of {name} has a tag in the {column} column; {advice}")
    told = f"{side.capitalize()}: {len(words):,} words in {len(sentences):,} sentences."
    untagged = sum(len(sentence.words) for sentence in sentences) - len(words)
    if untagged:
        told += f" Another {untagged:,} words have no tag, and only serve as context."
    return told


def _split(sentences: list[Sentence], share: float, seed: list[int]) -> tuple[list[Sentence], list[Sentence]]:
    kept, held = learning.split(np.zeros(len(sentences)), share, seed)
    return [sentences[i] for i in kept], [sentences[i] for i in held]
