"""N-grams (Definition 2.2.1): counting them, and a language model made of them.

A stream of token ids holds sentences that each begin with START. The n-grams of one order are a sorted array of keys,
key = (the place of its first n − 1 tokens in the order below) × (the size of the vocabulary) + its last token.
So counting is one sort for each order, and looking up is one binary search.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foundations.text.vocabulary import START

ABSENT = -1


class Counts(NamedTuple):
    """The distinct n-grams of one order."""

    keys: np.ndarray
    counts: np.ndarray
    suffixes: np.ndarray  # the place of its last n − 1 tokens in the order below
    initial: np.ndarray  # whether it begins with START


def count(stream: np.ndarray, size: int, order: int) -> list[Counts]:
    """Counts the n-grams of a stream of ids for n = 1 … `order`, in a vocabulary of `size` tokens.

    Every token is a unigram, seen or not. START is never counted, since it is never predicted.
    """
    tokens = np.arange(size)
    places = stream.astype(np.int64)
    unigram_counts = np.bincount(stream[stream != START], minlength=size)
    orders = [Counts(tokens, unigram_counts, np.zeros_like(tokens), tokens == START)]
    for _ in range(1, order):
        ends, keys = _extended(places, stream, size)
        distinct, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
        suffixes = np.empty_like(distinct)
        suffixes[which] = places[ends]
        orders.append(Counts(distinct, counts, suffixes, orders[-1].initial[distinct // size]))
        places = np.full(len(stream), ABSENT)
        places[ends] = which
    return orders


def _extended(places: np.ndarray, stream: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Where (n + 1)-grams end in the stream, and their keys. `places` has the n-gram that ends at each position."""
    ends = 1 + np.flatnonzero((places[:-1] != ABSENT) & (stream[1:] != START))
    return ends, places[ends - 1] * size + stream[ends]


class Level(NamedTuple):
    """One order of a model. Logarithms are natural."""

    keys: np.ndarray
    log_p: np.ndarray  # of the last token given the others; NaN for an n-gram that is listed only as a context
    log_backoff: np.ndarray  # the weight of the shorter context, when this n-gram is the context

    def find(self, keys: np.ndarray) -> np.ndarray:
        places = np.searchsorted(self.keys, keys)
        found = places < len(self.keys)
        found[found] = self.keys[places[found]] == keys[found]
        return np.where(found, places, ABSENT)


@dataclass(frozen=True, eq=False)
class NgramModel:
    """P(w | h) is listed, or else it is backoff(h)·P(w | h without its first token). That is also ARPA's form."""

    levels: Sequence[Level]

    @property
    def size(self) -> int:
        return len(self.levels[0].keys)

    def log_probabilities(self, stream: np.ndarray) -> np.ndarray:
        """log P(token | those before it in its sentence), for each token of the stream but START."""
        places = stream.astype(np.int64)
        log_p = self.levels[0].log_p[stream]
        for shorter, level in zip(self.levels, self.levels[1:], strict=False):
            ends, keys = _extended(places, stream, self.size)
            log_p[ends] += shorter.log_backoff[places[ends - 1]]
            places = np.full(len(stream), ABSENT)
            places[ends] = level.find(keys)
            listed = np.flatnonzero(places != ABSENT)
            own = level.log_p[places[listed]]
            log_p[listed] = np.where(np.isnan(own), log_p[listed], own)
        return log_p[stream != START]

    def following(self, sentence: Sequence[int]) -> np.ndarray:
        """log P(w | the sentence so far, from its START), for every token w."""
        log_p = self.levels[0].log_p.copy()
        for length in range(1, min(len(sentence) + 1, len(self.levels))):
            context = self._place(sentence[-length:])
            if context == ABSENT:
                continue
            level = self.levels[length]
            first, last = np.searchsorted(level.keys, [context * self.size, (context + 1) * self.size])
            listed = level.keys[first:last] % self.size
            own = level.log_p[first:last]
            log_p += self.levels[length - 1].log_backoff[context]
            log_p[listed] = np.where(np.isnan(own), log_p[listed], own)
        return log_p

    def _place(self, ngram: Sequence[int]) -> int:
        place = 0
        for level, token in zip(self.levels, ngram, strict=False):
            key = place * self.size + int(token)
            place = int(level.find(np.array([key]))[0])
            if place == ABSENT:
                break
        return place
