"""A network that predicts the next token, at work: scoring a stream of tokens, and following a growing one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foundations import compiling, nn
from foundations.errors import InputError
from foundations.learning.applying import apply, padded_width
from foundations.learning.objective import Objective, token_scores
from foundations.models.describing import stored
from foundations.models.networks import first_params, require_trained
from foundations.nn.feedforward import dropout_keys
from foundations.nn.sequences import PADDING, NextToken
from foundations.text.vocabulary import START
from foundations.trees import Tree

LOGITS = 8_000_000  # in memory at once, when scoring


def windows(stream: np.ndarray, context: int) -> np.ndarray:
    """Rows of context + 1 tokens, each beginning where the one before ends, so that every token is a target once."""
    lack = -(len(stream) - 1) % context
    padded = np.pad(stream, (0, lack), constant_values=PADDING)
    return np.lib.stride_tricks.sliding_window_view(padded, context + 1)[::context].copy()


@dataclass(frozen=True)
class _Losses:
    """The loss of each target in a window, and whether it counts."""

    network: NextToken
    unpredicted: int

    def __call__(self, params: Tree, window: jax.Array, key: jax.Array | None = None) -> tuple[jax.Array, jax.Array]:
        logits, _ = self.network.apply({"params": params}, window[:-1], rngs=dropout_keys(key))
        targets = window[1:]
        counted = (targets != PADDING) & (targets != self.unpredicted)
        return nn.softmax_cross_entropy(logits, jnp.maximum(targets, 0)), counted


@stored("neural")
@dataclass(frozen=True, eq=False)
class NeuralModel:
    network: NextToken
    context: int
    params: Tree = None
    unpredicted: int = START  # a token that is given and never scored; PADDING if the vocabulary has none

    @property
    def batch(self) -> int:
        """The windows scored at once."""
        return int(np.clip(LOGITS // (self.context * self.network.vocabulary), 1, 64))

    @property
    def has_stock_body(self) -> bool:
        """Whether the body is one of ours, unchanged, whose memory is known to hold all that it has read."""
        return type(self.network.body) in (nn.Window, nn.Recurrent, nn.Transformer)

    def objective(self) -> Objective:
        """The loss, for training on `windows`."""

        def init(key: jax.Array) -> Tree:
            tokens = np.zeros(1 if self.has_stock_body else self.context, np.int32)
            return first_params(self.network, key, tokens)

        def loss(params: Tree, window: jax.Array, key: jax.Array | None) -> dict[str, jax.Array]:
            losses, counted = _Losses(self.network, self.unpredicted)(params, window, key)
            return token_scores(counted, loss=losses)

        return Objective(init, loss, evaluation_batch=self.batch)

    def require_causal(self) -> None:
        """Refuses a body in which a token sees those after it, since it would read each answer off its input."""
        body = self.network.body
        looks_ahead = isinstance(body, nn.Transformer) and not body.causal
        looks_ahead |= isinstance(body, nn.Recurrent) and body.bidirectional
        if looks_ahead or (not self.has_stock_body and self._later_tokens_matter()):
            advice = "a Transformer needs causal=True, and a recurrent network one direction"
            raise InputError(f"in a language model, a token must not see the tokens after it; {advice}")

    def _later_tokens_matter(self) -> bool:
        params = self.params if self.params is not None else jax.jit(self.objective().init)(jax.random.key(0))
        tokens = np.random.default_rng(0).integers(self.network.vocabulary, size=self.context, dtype=np.int32)
        logits, _ = _forward(self.network, params, tokens, None)
        tolerance = 1e-4 * (1 + np.abs(logits).max())
        for cut in {1, 2, self.context // 2, self.context // 2 + 1, self.context - 1}:
            changed = np.where(np.arange(self.context) < cut, tokens, (tokens + 1) % self.network.vocabulary)
            others, _ = _forward(self.network, params, changed, None)
            if np.any(np.abs(np.asarray(others - logits)[:cut]) > tolerance):
                return True
        return False

    def log_probabilities(self, stream: np.ndarray) -> np.ndarray:
        """For each token of the stream that is predicted. A token sees only those before it in its window."""
        if len(stream) < 2:
            return np.zeros(0)
        rows = windows(self.checked(stream), self.context)
        scorer = _Losses(self.network, self.unpredicted)
        losses, counted = apply(scorer, require_trained(self.params), rows, self.batch)
        return -losses[counted].astype(float)

    def visible(self, tokens: Sequence[int]) -> list[int]:
        """The tokens that it reads. Once the context is full its older half goes, so that a cache serves again."""
        stride = max(1, self.context // 2)
        excess = max(0, len(tokens) - self.context)
        return list(tokens[math.ceil(excess / stride) * stride :])

    def following(self, tokens: Sequence[int]) -> np.ndarray:
        """The logits of the next token, computed afresh."""
        seen = self.checked(np.array(self.visible(tokens), np.int32))
        length = min(self.context, padded_width(len(seen))) if self.has_stock_body else self.context
        padded = np.pad(seen, (0, length - len(seen)), constant_values=PADDING)
        logits, _ = _forward(self.network, require_trained(self.params), padded, None)
        return np.array(logits[len(seen) - 1], float)

    def checked(self, ids: np.ndarray) -> np.ndarray:
        wrong = ids[(ids < 0) | (ids >= self.network.vocabulary)]
        if wrong.size:
            raise InputError(f"token id {wrong[0]} is outside a vocabulary of {self.network.vocabulary:,}")
        return ids


class Cached:
    """`following`, for a text that grows. The network's memory, such as its keys and values, holds what was read."""

    def __init__(self, model: NeuralModel) -> None:
        self._model = model
        self._params = jax.device_put(require_trained(model.params))
        self._read: list[int] = []
        self._logits: Any = None
        self._memory: Any = None

    def following(self, tokens: Sequence[int]) -> np.ndarray:
        seen = self._model.visible(tokens)
        if not self._read or seen[: len(self._read)] != self._read:
            self._read = []
            self._memory = self._model.network.empty_memory()
        for token in self._model.checked(np.array(seen[len(self._read) :], np.int32)):
            self._logits, self._memory = _forward(self._model.network, self._params, token[None], self._memory)
        self._read = seen
        return np.array(self._logits, float)[0]


@compiling.for_recent()
def _forward(network: NextToken, params: Tree, tokens: jax.Array, memory: Any) -> Any:
    return network.apply({"params": params}, tokens, memory)
