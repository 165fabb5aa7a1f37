"""Definitions 4.1.2 and 4.1.3. A law lies along the last axis; `base=2` gives bits, and the default nats."""

import math

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


def information(p: ArrayLike, base: float = math.e) -> Array:
    """Returns −log p, the surprise at an event of probability p, for each entry of `p`.

    The default `base` of the logarithm gives nats, and 2 gives bits.
    """
    return -jnp.log(jnp.asarray(p)) / math.log(base)


def cross_entropy(p: ArrayLike, q: ArrayLike, base: float = math.e) -> Array:
    """Returns H(p, q) = −Σ pᵢ·log qᵢ over the last axis, where 0·log 0 = 0.

    Args:
        p: The true law, of shape […, outcomes].
        q: The expected law, of shape […, outcomes].
        base: The base of the logarithm. The default gives nats, and 2 gives bits.
    """
    p = jnp.asarray(p)
    q = jnp.asarray(q)
    both_zero = (p == 0) & (q == 0)
    surprise = information(jnp.where(both_zero, 1, q), base)
    return jnp.sum(p * surprise, axis=-1)


def entropy(p: ArrayLike, base: float = math.e) -> Array:
    """Returns H(p) = H(p, p) = −Σ pᵢ·log pᵢ over the last axis of the law `p`.

    The default `base` of the logarithm gives nats, and 2 gives bits.
    """
    return cross_entropy(p, p, base)


def kl_divergence(p: ArrayLike, q: ArrayLike, base: float = math.e) -> Array:
    """Returns H(p, q) − H(p) over the last axis, which is what it costs to expect q when the law is p.

    Args:
        p: The true law, of shape […, outcomes].
        q: The expected law, of shape […, outcomes].
        base: The base of the logarithm. The default gives nats, and 2 gives bits.
    """
    return cross_entropy(p, q, base) - entropy(p, base)
