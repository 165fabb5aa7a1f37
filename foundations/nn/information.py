"""Definitions 4.1.2 and 4.1.3. A law lies along the last axis; `base=2` gives bits, and the default nats."""

import math

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


def information(p: ArrayLike, base: float = math.e) -> Array:
    """−log p: the surprise at an event of probability p."""
    return -jnp.log(jnp.asarray(p)) / math.log(base)


def cross_entropy(p: ArrayLike, q: ArrayLike, base: float = math.e) -> Array:
    """H(p, q) = −Σ pᵢ·log qᵢ, where 0·log 0 = 0."""
    p, q = jnp.asarray(p), jnp.asarray(q)
    return jnp.sum(p * information(jnp.where((p == 0) & (q == 0), 1, q), base), axis=-1)


def entropy(p: ArrayLike, base: float = math.e) -> Array:
    """H(p) = H(p, p)."""
    return cross_entropy(p, p, base)


def kl_divergence(p: ArrayLike, q: ArrayLike, base: float = math.e) -> Array:
    """H(p, q) − H(p): what it costs to expect q when the law is p."""
    return cross_entropy(p, q, base) - entropy(p, base)
