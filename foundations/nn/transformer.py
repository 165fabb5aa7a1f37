"""The Transformer (sections 5.4.2 to 5.4.4). The book describes it; the formulas are Vaswani and others' (2017)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as linen
import jax
import jax.numpy as jnp
from jax import Array

from foundations.nn import activations
from foundations.nn.attention import Source, causal_mask, multi_head, positional_encoding, standardised
from foundations.nn.feedforward import affine, dropped


class Cache(NamedTuple):
    """The keys and values of the first `length` tokens, by layer, with room for more."""

    length: Array
    layers: list[tuple[Array, Array]]


class Transformer(linen.Module):
    """An encoder, or if `causal` a decoder. Given a `source`, each layer also attends to an encoder's outputs.

    Attributes:
        context: the most tokens that it takes.
        positions: "learned", "sinusoidal" or "none".
        merge: "concatenate" the heads and project them, or "sum" heads that each have the full width.
        norm: "before" each branch, as in GPT-2, or "after" each skip connection, as in the first Transformer.
    """

    width: int
    layers: int
    heads: int
    context: int
    causal: bool = False
    positions: str = "learned"
    merge: str = "concatenate"
    norm: str = "before"
    activation: str = "relu"
    dropout: float = 0.0

    @property
    def value_width(self) -> int:
        return self.width * (self.heads if self.merge == "sum" else 1)

    def empty_memory(self, inputs: int) -> Cache:
        room = jnp.zeros((self.context, self.width)), jnp.zeros((self.context, self.value_width))
        return Cache(jnp.zeros((), jnp.int32), [room] * self.layers)

    @linen.compact
    def __call__(
        self, x: Array, valid: Array, memory: Cache | None = None, source: Source | None = None
    ) -> tuple[Array, Cache | None]:
        """From [tokens, width] to the same. A `memory` counts any padding among the tokens that it has read."""
        first = 0 if memory is None else memory.length
        x = x + self._positions(first + jnp.maximum(jnp.cumsum(valid) - 1, 0))
        if memory is None:
            allowed = valid[None] & (causal_mask(len(x), len(x)) if self.causal else True)
        else:
            allowed = causal_mask(len(x), len(memory.layers[0][0]), first)
        kept: list = []
        for i in range(self.layers):
            past = None if memory is None else (first, *memory.layers[i])
            x = self._skip(f"attention_{i}", x, self._attend, i, allowed, past, kept)
            if source is not None:
                x = self._skip(f"source_{i}", x, self._consult, source)
            x = self._skip(f"feedforward_{i}", x, self._feedforward)
            self.sow("intermediates", "stream", x)
        x = self._norm("last", x) if self.norm == "before" else x
        return x, None if memory is None else Cache(first + jnp.int32(len(x)), kept)

    def _positions(self, places: Array) -> Array | float:
        if self.positions == "learned":
            table = self.param("positions", linen.initializers.normal(0.1, float), (self.context, self.width))
            return jnp.asarray(table)[places]
        return positional_encoding(places, self.width) if self.positions == "sinusoidal" else 0.0

    def _skip(self, name: str, x: Array, branch: Callable[..., Array], *more: Any) -> Array:
        if self.norm == "before":
            return x + dropped(self, branch(name, self._norm(name, x), *more))
        return self._norm(name, x + dropped(self, branch(name, x, *more)))

    def _norm(self, name: str, x: Array) -> Array:
        gain = self.param(f"{name}_gain", linen.initializers.ones, (self.width,), float)
        offset = self.param(f"{name}_offset", linen.initializers.zeros, (self.width,), float)
        return gain[None] * standardised(x) + offset[None]

    def _attend(self, name: str, x: Array, layer: int, allowed: Array, past: tuple | None, kept: list) -> Array:
        q, k, v = jnp.split(
            affine(self, f"{name}_in", x, 2 * self.width + self.value_width), [self.width, 2 * self.width], axis=1
        )
        if past is not None:
            k, v = (
                jax.lax.dynamic_update_slice_in_dim(old, new, past[0], 0)
                for old, new in zip(past[1:], (k, v), strict=True)
            )
            kept.append((k, v))
        heads, weights = multi_head(q, k, v, self.heads, allowed)
        self.sow("intermediates", "attention", weights)
        if self.has_variable("ablation", "silenced"):
            heads = jnp.where(self.get_variable("ablation", "silenced")[layer][None, :, None], 0, heads)
        return self._merged(name, heads)

    def _consult(self, name: str, x: Array, source: Source) -> Array:
        """The queries are the decoder's, and the keys and values the encoder's."""
        q = affine(self, f"{name}_query", x, self.width)
        k, v = jnp.split(affine(self, f"{name}_in", source.states, self.width + self.value_width), [self.width], axis=1)
        heads, weights = multi_head(q, k, v, self.heads, source.valid[None])
        self.sow("intermediates", "alignment", weights.mean(axis=0))
        return self._merged(name, heads)

    def _merged(self, name: str, heads: Array) -> Array:
        if self.merge == "sum":
            return heads.sum(axis=1)
        return affine(self, f"{name}_out", heads.reshape(len(heads), -1), self.width, gain=self._branch_gain)

    def _feedforward(self, name: str, x: Array) -> Array:
        hidden = activations.by_name(self.activation)(affine(self, f"{name}_in", x, 4 * self.width))
        return affine(self, f"{name}_out", hidden, self.width, gain=self._branch_gain)

    @property
    def _branch_gain(self) -> float:
        """Branches start small, so that their sum over the layers does not drown the tokens."""
        return (2 * self.layers) ** -0.5
