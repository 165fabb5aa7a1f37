"""A trained tagger, with everything that it needs to read new text."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foundations import nn
from foundations.data.text.treebanks import Sentence, sentence_of
from foundations.learning.objective import Objective, apply_by_length, token_scores
from foundations.nn.feedforward import dropout_keys
from foundations.nn.sequences import PADDING, TokenClassifier
from foundations.text.tagging import Segmenter, clues
from foundations.text.vocabulary import Vocabulary
from foundations.trees import Tree


@dataclass(frozen=True, eq=False)
class Tagger:
    """It reads `length` words at a time, so a longer sentence goes in pieces. `column` is "upos" or "xpos"."""

    segmenter: Segmenter
    vocabulary: Vocabulary
    tags: tuple[str, ...]
    column: str
    length: int
    network: TokenClassifier
    params: Tree = None

    def encode(self, words: Sequence[str]) -> np.ndarray:
        return np.array([self.vocabulary.encode(clues(word)) for word in words])

    def pieces(self, sequences: Iterable[np.ndarray]) -> list[np.ndarray]:
        return [
            whole[first : first + self.length] for whole in sequences for first in range(0, len(whole), self.length)
        ]

    def objective(self) -> Objective:
        """For training on pairs of words and tags. A word whose tag is PADDING does not count."""

        def loss(params: Tree, pair: tuple, key: jax.Array | None) -> dict[str, jax.Array]:
            logits: Any = self.network.apply({"params": params}, pair[0], rngs=dropout_keys(key))
            losses = nn.softmax_cross_entropy(logits, jnp.maximum(pair[1], 0))
            return token_scores(pair[1] != PADDING, loss=losses, accuracy=logits.argmax(axis=1) == pair[1])

        return Objective(lambda key: self.network.init(key, self.encode(["a"]))["params"], loss, evaluation_batch=64)

    def tag(self, sentences: Sequence[Sequence[str]], progress: Callable | None = None) -> list[list[str]]:
        """The tags of sentences that are already cut into words."""
        pieces = self.pieces(map(self.encode, sentences))
        found = apply_by_length(_Likeliest(self.network), self.params, pieces, 64, progress)
        tags = (self.tags[i] for piece, ids in zip(pieces, found, strict=True) for i in ids[: len(piece)])
        return [list(itertools.islice(tags, len(words))) for words in sentences]

    def segment(self, text: str) -> list[Sentence]:
        return [sentence_of(tokens) for line in text.splitlines() for tokens in self.segmenter.sentences(line)]


@dataclass(frozen=True)
class _Likeliest:
    network: TokenClassifier

    def __call__(self, params: Tree, words: jax.Array) -> jax.Array:
        logits: Any = self.network.apply({"params": params}, words)
        return logits.argmax(axis=1)
