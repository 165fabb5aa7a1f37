"""A network that predicts the next token, at work: scoring a stream of tokens, and following a growing one."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foundations import nn
from foundations.errors import InputError
from foundations.learning.objective import Objective, apply, padded_width, token_scores
from foundations.nn.feedforward import dropout_keys
from foundations.nn.sequences import PADDING, NextToken
from foundations.text.vocabulary import START
from foundations.trees import Tree

LOGITS = 8_000_000  # in memory at once, when scoring


def windows(stream: np.ndarray, context: int) -> np.ndarray:
    """Rows of context + 1 tokens, each beginning where the one before ends, so that every token is a target once."""
    padded = np.pad(stream, (0, -(len(stream) - 1) % context), constant_values=PADDING)
    return np.lib.stride_tricks.sliding_window_view(padded, context + 1)[::context].copy()


@dataclass(frozen=True)
class _Losses:
    """Of each target in a window, and whether it counts: padding and START are never predicted."""

    network: NextToken

    def __call__(self, params: Tree, window: jax.Array, key: jax.Array | None = None) -> tuple[jax.Array, jax.Array]:
        logits, _ = self.network.apply({"params": params}, window[:-1], rngs=dropout_keys(key))
        targets = window[1:]
        return nn.softmax_cross_entropy(logits, jnp.maximum(targets, 0)), (targets != PADDING) & (targets != START)


@dataclass(frozen=True, eq=False)
class NeuralModel:
    network: NextToken
    context: int
    params: Tree = None

    @property
    def batch(self) -> int:
        return int(np.clip(LOGITS // (self.context * self.network.vocabulary), 1, 64))

    def objective(self) -> Objective:
        """For training on `windows`."""

        def loss(params: Tree, window: jax.Array, key: jax.Array | None) -> dict[str, jax.Array]:
            losses, counted = _Losses(self.network)(params, window, key)
            return token_scores(counted, loss=losses)

        return Objective(
            lambda key: self.network.init(key, np.zeros(1, np.int32))["params"], loss, evaluation_batch=self.batch
        )

    def log_probabilities(self, stream: np.ndarray) -> np.ndarray:
        """For each token of the stream but START. A token sees only those before it in its window."""
        if len(stream) < 2:
            return np.zeros(0)
        losses, counted = apply(
            _Losses(self.network), self.params, windows(self.checked(stream), self.context), self.batch
        )
        return -losses[counted].astype(float)

    def visible(self, tokens: Sequence[int]) -> list[int]:
        """What it reads. Once the context is full its older half goes, so that a cache serves for a while again."""
        stride = max(1, self.context // 2)
        return list(tokens[max(0, -(-(len(tokens) - self.context) // stride) * stride) :])

    def following(self, tokens: Sequence[int]) -> np.ndarray:
        """The logits of the next token, computed afresh."""
        seen = self.checked(np.array(self.visible(tokens), np.int32))
        length = min(self.context, padded_width(len(seen)))
        padded = np.pad(seen, (0, length - len(seen)), constant_values=PADDING)
        return np.array(_forward(self.network, self.params, padded, None)[0][len(seen) - 1], float)

    def checked(self, ids: np.ndarray) -> np.ndarray:
        if (wrong := ids[(ids < 0) | (ids >= self.network.vocabulary)]).size:
            raise InputError(f"token id {wrong[0]} is outside a vocabulary of {self.network.vocabulary:,}")
        return ids


class Cached:
    """`following`, for a text that grows. The network's memory, such as its keys and values, holds what was read."""

    def __init__(self, model: NeuralModel) -> None:
        self._model, self._params = model, jax.device_put(model.params)
        self._read: list[int] = []
        self._logits: Any = None
        self._memory: Any = None

    def following(self, tokens: Sequence[int]) -> np.ndarray:
        seen = self._model.visible(tokens)
        if not self._read or seen[: len(self._read)] != self._read:
            self._read, self._memory = [], self._model.network.empty_memory()
        for token in self._model.checked(np.array(seen[len(self._read) :], np.int32)):
            self._logits, self._memory = _forward(self._model.network, self._params, token[None], self._memory)
        self._read = seen
        return np.array(self._logits, float)[0]


@functools.partial(jax.jit, static_argnums=0)
def _forward(network: NextToken, params: Tree, tokens: jax.Array, memory: Any) -> Any:
    return network.apply({"params": params}, tokens, memory)
