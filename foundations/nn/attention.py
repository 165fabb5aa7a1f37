"""Attention (section 5.4). Tokens are rows here; the book's are columns, so its V·Sᵀ is our S·V transposed."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from foundations.nn.activations import softmax


class Source(NamedTuple):
    """What an encoder hands to a decoder: a state for each token, which are not padding, and the context c."""

    states: Array
    valid: Array
    context: Array


def attention_weights(scores: Array, allowed: Array | None = None) -> Array:
    """Equation 60: a softmax over the keys that each query may see. A query that may see none gets only zeros."""
    if allowed is None:
        return softmax(scores)
    return jnp.where(allowed, softmax(jnp.where(allowed, scores, jnp.finfo(scores.dtype).min / 2)), 0)


def attention(queries: Array, keys: Array, values: Array, allowed: Array | None = None) -> tuple[Array, Array]:
    """Equation 67: output i is Σⱼ sᵢⱼ·vⱼ, where S = softmax(⟨qᵢ, kⱼ⟩/√dₖ). Returns the outputs and S."""
    weights = attention_weights(queries @ keys.T / keys.shape[-1] ** 0.5, allowed)
    return weights @ values, weights


def multi_head(
    queries: Array, keys: Array, values: Array, heads: int, allowed: Array | None = None
) -> tuple[Array, Array]:
    """Each head has its own slice of the features. Returns [tokens, heads, features] and [heads, tokens, keys]."""
    slices = (x.reshape(len(x), heads, -1) for x in (queries, keys, values))
    return jax.vmap(lambda q, k, v: attention(q, k, v, allowed), in_axes=1, out_axes=(1, 0))(*slices)


def causal_mask(queries: int, keys: int, first: int | Array = 0) -> Array:
    """Query i, which is token `first` + i, may see the keys up to itself. The book has no mask."""
    return jnp.arange(keys)[None] <= first + jnp.arange(queries)[:, None]


def positional_encoding(positions: Array | np.ndarray, width: int) -> Array:
    """Equation 68: entries 2i and 2i + 1 are the sine and the cosine of position/10000^(2i/width)."""
    angles = positions[:, None] / 10_000 ** (jnp.arange(0, width, 2) / width)[None]
    return jnp.stack([jnp.sin(angles), jnp.cos(angles)], axis=-1).reshape(len(positions), -1)[:, :width]


def standardised(x: Array, epsilon: float = 1e-5) -> Array:
    """Layer normalisation before its gain and offset: each token's features get mean 0 and variance 1."""
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred * jax.lax.rsqrt(jnp.mean(centred**2, axis=-1, keepdims=True) + epsilon)
