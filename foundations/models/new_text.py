"""A new text, read in the tokens of a model that has already been trained."""

import numpy as np

from foundations.data.text import corpora
from foundations.data.text.corpora import Corpus
from foundations.errors import InputError
from foundations.text.tokenizers import Tokenizer
from foundations.text.vocabulary import UNKNOWN, Vocabulary


def read_in_tokens(
    source: str, tokenizer: Tokenizer, vocabulary: Vocabulary, *, test_data: str = "", encoding: str = ""
) -> Corpus:
    """Reads a running text with the `tokenizer` and the `vocabulary` of a model of your own, to train it further.

    `source`, `test_data` and `encoding` are as in `data.read_corpus`. The notes say how many tokens are unknown.
    """
    texts = corpora.read_texts(source, test_data, tokenizer.by_words, encoding)
    train = vocabulary.encode(corpora.stream(tokenizer, texts.train))
    test = vocabulary.encode(corpora.stream(tokenizer, texts.test))
    if not (corpora.count_targets(train) and corpora.count_targets(test)):
        raise InputError(f"{texts.name} is too short to train and test on; give a longer text")
    read = f"Read {texts.name}: {corpora.count_targets(train):,} tokens train."
    notes = (read, *texts.notes, describe_ids(train), tokenizer.describe(), corpora.describe_test(test, tokenizer))
    return Corpus(texts.name, tokenizer, vocabulary, train, test, notes)


def describe_ids(ids: np.ndarray, what: str = "training tokens") -> str:
    """A note on how many of the `ids` stand for a token that is not in the vocabulary."""
    return describe_unknown(int(np.sum(ids == UNKNOWN)), corpora.count_targets(ids), what)


def describe_unknown(unknown: int, count: int, what: str = "training tokens") -> str:
    """A note that `unknown` out of `count` tokens are not in a trained model's vocabulary. `what` is their name."""
    if not unknown:
        return f"The model knows all {count:,} {what}."
    told = f"{unknown:,} of {count:,} {what} ({unknown / count:.1%}) are unknown to the model, which cannot learn them."
    if 4 * unknown > count:
        told += " With so many, the scores say little; a fresh model would learn this text's own tokens."
    return told
