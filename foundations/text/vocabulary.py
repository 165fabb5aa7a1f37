"""Tokens as numbers."""

import collections
import functools
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from foundations.errors import InputError

MARKERS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(3)


@dataclass(frozen=True)
class Vocabulary:
    """The markers for an unknown token and for the start and end of a sentence; then tokens, commonest first."""

    tokens: tuple[str, ...]

    @classmethod
    def of(cls, tokens: Iterable[str], min_count: int = 1, also: Iterable[str] = ()) -> Self:
        counts = collections.Counter(tokens)
        kept = {token for token, count in counts.items() if count >= min_count}.union(also).difference(MARKERS)
        return cls((*MARKERS, *sorted(kept, key=lambda token: (-counts[token], token))))

    def __len__(self) -> int:
        return len(self.tokens)

    @functools.cached_property
    def ids(self) -> dict[str, int]:
        return {token: number for number, token in enumerate(self.tokens)}

    def encode(self, tokens: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(self.ids.get, tokens, itertools.repeat(UNKNOWN)), np.int32)

    def decode(self, ids: Iterable[int]) -> list[str]:
        numbers = list(ids)
        if wrong := [number for number in numbers if not 0 <= number < len(self)]:
            raise InputError(f"token id {wrong[0]} is outside a vocabulary of {len(self):,}")
        return [self.tokens[number] for number in numbers]


def marked(sentences: Iterable[Sequence[str]]) -> list[str]:
    """One stream, with each sentence between <s> and </s>. Empty ones go, as do markers that were already there."""
    stream: list[str] = []
    for sentence in sentences:
        if "<s>" in sentence or "</s>" in sentence:
            sentence = [token for token in sentence if token not in MARKERS[1:]]
        if sentence:
            stream += ("<s>", *sentence, "</s>")
    return stream
