"""The encoder-decoder (section 5.3), with recurrent networks or with Transformers."""

from typing import Any

import flax.linen as linen
import jax.numpy as jnp
from jax import Array

from foundations.errors import require_choice, require_share
from foundations.nn.attention import Source, attention_weights
from foundations.nn.feedforward import GLOROT, affine, dropped
from foundations.nn.recurrent import Recurrent, lstm_cell, rnn_cell, unroll
from foundations.nn.sequences import PADDING, embedding, pooled
from foundations.trees import Tree


class RecurrentDecoder(linen.Module):
    """Equation 57: h₀ = c and hᵢ = RNN(yᵢ₋₁, hᵢ₋₁, cᵢ).

    Attributes:
        cell: "rnn" or "lstm".
        width: the size of the state, which must be that of the encoder's outputs.
        score: with "plain", every cᵢ is c. With "dot" or "bilinear" it is Σⱼ αᵢⱼ·hⱼᵉ (equations 58 to 62).
        dropout: the share of the outputs that is silenced, when `apply` is given a "dropout" key.
    """

    cell: str
    width: int
    score: str = "plain"
    dropout: float = 0.0

    def __post_init__(self) -> None:
        require_choice("cell", self.cell, ("lstm", "rnn"))
        require_choice("score", self.score, ("plain", "dot", "bilinear"))
        require_share("dropout", self.dropout)
        super().__post_init__()

    @linen.nowrap
    def first_memory(self, source: Source) -> Tree:
        return (source.context, jnp.zeros(self.width)) if self.cell == "lstm" else source.context

    @linen.compact
    def __call__(self, x: Array, valid: Array, memory: Tree, source: Source) -> tuple[Array, Tree]:
        lstm = self.cell == "lstm"
        rows = self.width * (4 if lstm else 1)
        u = self.param("recurrent", GLOROT, (rows, self.width))
        v = self.param("context", GLOROT, (rows, len(source.context)))
        keys = source.states
        if self.score == "bilinear":  # equation 61: ⟨h, Wₛ·hⱼᵉ⟩
            keys = keys @ self.param("score", GLOROT, (self.width, keys.shape[1])).T

        def cell(u: Array, state: Tree, drive: Array) -> tuple[Tree, Tree]:
            alpha = None
            c = source.context
            if self.score != "plain":
                query = state[0] if lstm else state
                alpha = attention_weights(keys @ query, source.valid)
                c = alpha @ source.states
            state, h = (lstm_cell if lstm else rnn_cell)(u, state, drive + v @ c)
            return state, (h, alpha)

        state = self.first_memory(source) if memory is None else memory
        state, (outputs, alphas) = unroll(cell, u, state, affine(self, "input", x, rows), valid)
        self.sow("intermediates", "alignment", alphas)
        return affine(self, "output", dropped(self, outputs), x.shape[1]), state


class EncoderDecoder(linen.Module):
    """From a source and the target so far to the logits of each next token. The output weights are the embeddings."""

    source_vocabulary: int
    target_vocabulary: int
    dimensions: int
    encoder: Any
    decoder: Any
    dropout: float = 0.0

    def setup(self) -> None:
        spread = self.dimensions**-0.5
        self.source_table = embedding(self, self.source_vocabulary, self.dimensions, spread, "source_embedding")
        self.target_table = embedding(self, self.target_vocabulary, self.dimensions, spread, "target_embedding")

    def __call__(self, source: Array, target: Array) -> Array:
        return self.decode(self.encode(source), target)[0]

    def encode(self, tokens: Array) -> Source:
        valid = tokens != PADDING
        states, _ = self.encoder(self._embedded(self.source_table, tokens), valid)
        recurrent = isinstance(self.encoder, Recurrent)
        context = self.encoder.last_states(states, valid) if recurrent else pooled(states, valid, "last")
        return Source(states, valid, context)

    def decode(self, source: Source, tokens: Array, memory: Tree = None) -> tuple[Array, Tree]:
        y, memory = self.decoder(self._embedded(self.target_table, tokens), tokens != PADDING, memory, source)
        return y @ self.target_table.T, memory

    @linen.nowrap
    def first_memory(self, source: Source) -> Tree:
        """For decoding a token at a time."""
        recurrent = isinstance(self.decoder, RecurrentDecoder)
        return self.decoder.first_memory(source) if recurrent else self.decoder.empty_memory(self.dimensions)

    def _embedded(self, table: Array, tokens: Array) -> Array:
        return dropped(self, table[jnp.maximum(tokens, 0)] * self.dimensions**0.5)
