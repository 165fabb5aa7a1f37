"""A trained translator, with the tokens of both its languages."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from foundations import nn
from foundations.errors import InputError
from foundations.learning.decoding import beam_search
from foundations.learning.objective import Objective, apply_by_length, token_scores
from foundations.nn.encoder_decoder import EncoderDecoder
from foundations.nn.feedforward import dropout_keys
from foundations.nn.sequences import PADDING
from foundations.text.tokenizers import Tokenizer
from foundations.text.vocabulary import END, START, Vocabulary
from foundations.trees import Tree

MAX_BEAMS = 32


@dataclass(frozen=True, eq=False)
class Side:
    """One language. A sentence gets a leading space, so that its first word has the same tokens as any other."""

    tokenizer: Tokenizer
    vocabulary: Vocabulary

    @classmethod
    def of(cls, sentences: Sequence[str], kind: str, merges: int) -> Self:
        tokenizer = Tokenizer(kind).fitted((f" {sentence}" for sentence in sentences), merges)
        tokens = (token for sentence in sentences for token in tokenizer.split(f" {sentence}"))
        return cls(tokenizer, Vocabulary.of(tokens, also=tokenizer.pieces))

    def encode(self, sentence: str) -> np.ndarray:
        return self.vocabulary.encode(self.tokenizer.split("".join(f" {word}" for word in sentence.split())))

    def decode(self, ids: np.ndarray) -> str:
        return self.tokenizer.join(self.vocabulary.decode(itertools.takewhile(END.__ne__, ids.tolist()))).strip()


@dataclass(frozen=True, eq=False)
class Translator:
    """It reads and writes `length` tokens at most, so a longer source is translated in pieces."""

    source: Side
    target: Side
    length: int
    network: EncoderDecoder
    params: Tree = None
    reverse: bool = False  # whether it goes from the second side of a pair to the first

    def example(self, source: str, target: str) -> tuple[np.ndarray, np.ndarray]:
        """Each side with its END."""
        return np.append(self.source.encode(source), END), np.append(self.target.encode(target), END)

    def objective(self) -> Objective:
        """For training on padded examples. The decoder reads the true tokens so far, and not its own."""

        def loss(params: Tree, pair: tuple, key: jax.Array | None) -> dict[str, jax.Array]:
            source, target = pair
            logits: Any = self.network.apply({"params": params}, source, _shifted(target), rngs=dropout_keys(key))
            return token_scores(target != PADDING, loss=nn.softmax_cross_entropy(logits, jnp.maximum(target, 0)))

        one = np.zeros(1, np.int32)
        return Objective(lambda key: self.network.init(key, one, one)["params"], loss, evaluation_batch=32)

    def translate(self, sentences: Sequence[str], beams: int = 4, progress: Callable | None = None) -> list[str]:
        require_beams(beams)
        pieces = [self.pieces(sentence) for sentence in sentences]
        sources = [np.append(piece, END) for own in pieces for piece in own]
        search = _Search(self.network, beams, self.length)
        found = map(self.target.decode, apply_by_length(search, self.params, sources, max(1, 128 // beams), progress))
        return [" ".join(itertools.islice(found, len(own))) for own in pieces]

    def pieces(self, sentence: str) -> list[np.ndarray]:
        ids = self.source.encode(sentence)
        return np.array_split(ids, -(-len(ids) // self.length)) if len(ids) else []

    def alignment(self, source: str, target: str) -> np.ndarray:
        """Attention, as [target token, source token]. A Transformer's is the mean of the heads in its last layer."""
        read, written = self.example(source, target)
        _, sown = jax.jit(lambda p: self.network.apply(p, read, _shifted(written), mutable="intermediates"))(
            {"params": self.params}
        )
        return np.asarray(sown["intermediates"]["decoder"]["alignment"][-1])


def require_beams(beams: int) -> None:
    if not 1 <= beams <= MAX_BEAMS:
        raise InputError(f"beams must be from 1 to {MAX_BEAMS}, not {beams:,}")


def _shifted(target: Any) -> jax.Array:
    return jnp.append(START, target[:-1])


@dataclass(frozen=True)
class _Search:
    network: EncoderDecoder
    beams: int
    length: int

    def __call__(self, params: Tree, tokens: jax.Array) -> jax.Array:
        source: Any = self.network.apply({"params": params}, tokens, method="encode")

        def step(token: jax.Array, memory: Tree) -> tuple[jax.Array, Tree]:
            logits, memory = self.network.apply({"params": params}, source, token[None], memory, method="decode")
            return logits[0], memory

        return beam_search(step, self.network.first_memory(source), self.beams, self.length)
