"""From running text to streams of token ids. The tokenizer and the vocabulary never see the test text."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from foundations.data import named
from foundations.data.text.texts import Text, read_text
from foundations.errors import InputError
from foundations.tasks import fields
from foundations.tasks.outcome import Desk
from foundations.text.stop_words import guess_language
from foundations.text.tokenizers import Tokenizer
from foundations.text.vocabulary import MARKERS, START, UNKNOWN, Vocabulary, marked


class Corpus(NamedTuple):
    name: str
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    train: np.ndarray
    test: np.ndarray


def tokenizer_of(config: ConfigDict, sample: str = "") -> Tokenizer:
    """The sample tells the language, if the config does not."""
    steps = tuple(step for step in fields.entries(config, "normalize") if step != "none")
    return Tokenizer(config.tokenizer, steps, config.language or guess_language(sample) or "english")


def vocabulary_of(tokens: Iterable[str], config: ConfigDict, also: Iterable[str] = ()) -> Vocabulary:
    if len(vocabulary := Vocabulary.of(tokens, config.min_count, also)) == len(MARKERS):
        raise InputError(f"no training token appears {config.min_count:,} times; lower min_count, or give more text")
    return vocabulary


def stream(tokenizer: Tokenizer, text: str) -> list[str]:
    """With tokens that are words, each line is a sentence. Otherwise the whole text is one, which never ends."""
    return marked(map(tokenizer.split, text.split("\n"))) if tokenizer.by_words else ["<s>", *tokenizer.split(text)]


def read_texts(config: ConfigDict, by_words: bool) -> tuple[str, str, str, tuple[str, ...]]:
    """A name, the training text, the test text, and notes."""
    name, text, notes = read_text(config.data)
    if fields.test_data(config):
        return name, text, read_test(config).text, notes
    cut = _last_tenth(text, by_words)
    return name, text[:cut], text[cut:], (*notes, "The last tenth is the test text.")


def read_corpus(config: ConfigDict, desk: Desk) -> Corpus:
    name, train, test, notes = read_texts(config, tokenizer_of(config).by_words)
    desk.say(f"Reading {len(train):,} characters.")
    tokenizer = tokenizer_of(config, train)
    tokenizer = tokenizer.fitted([train], config.merges)
    tokens = stream(tokenizer, train)
    vocabulary = vocabulary_of(tokens, config, tokenizer.pieces)
    corpus = Corpus(name, tokenizer, vocabulary, vocabulary.encode(tokens), vocabulary.encode(stream(tokenizer, test)))
    if not (targets(corpus.train) and targets(corpus.test)):
        side = "test" if targets(corpus.train) else "training"
        raise InputError(f"{name} leaves no {side} token; give a longer text, or a second one as test_data")
    desk.note(f"Read {name}: {targets(corpus.train):,} tokens train, of {len(vocabulary) - 3:,} kinds.", *notes)
    desk.note(tokenizer.describe(), describe_test(corpus.test, tokenizer))
    return corpus


def read_test(config: ConfigDict) -> Text:
    source = config.test_data or config.data
    return read_text(source, named.role_in(source, "test"))


def _last_tenth(text: str, by_words: bool) -> int:
    """Where it begins: with words, at the start of a line if one is near, or else of a word."""
    cut, end = int(0.9 * len(text)), len(text.rstrip())
    for mark in "\n " * by_words:
        near = [place + 1 for place in (text.find(mark, cut, end), text.rfind(mark, 0, min(cut, end))) if place > 0]
        nearest = min(near, key=lambda place: abs(place - cut), default=0)
        if nearest and (mark == " " or abs(nearest - cut) <= max(0.05 * len(text), 20)):
            return nearest
    return len(text) if by_words else cut


def targets(ids: np.ndarray) -> int:
    return int(np.sum(ids != START))


def describe_test(ids: np.ndarray, tokenizer: Tokenizer) -> str:
    ends = " A line is a sentence, and its end is a token too." * tokenizer.by_words
    return (
        f"{targets(ids):,} tokens test; {np.sum(ids == UNKNOWN):,} of them are unknown, and are scored as <unk>.{ends}"
    )
