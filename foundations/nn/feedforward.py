"""The feed-forward network of equation 52."""

import itertools
from collections.abc import Callable, Sequence
from typing import TypeAlias

import flax.linen as linen
import jax
import jax.numpy as jnp
from jax import Array

from foundations.nn import activations

Layer: TypeAlias = tuple[Array, Array]  # W of shape (outputs, inputs), and b


def forward(layers: Sequence[Layer], x: Array, activation: Callable[[Array], Array]) -> Array:
    """y₀ = x and yᵢ = a(Wᵢ₋₁·yᵢ₋₁ + bᵢ₋₁). The last layer's activation is left to the loss."""
    *hidden, (weights, bias) = layers
    for w, b in hidden:
        x = activation(w @ x + b)
    return weights @ x + bias


def dropout(x: Array, rate: float, key: Array) -> Array:
    """Zeroes each entry with probability `rate`, and scales the rest so that the mean stays."""
    return jnp.where(jax.random.bernoulli(key, rate, x.shape), 0, x / (1 - rate))


class FeedForward(linen.Module):
    """Hidden layers of the given widths, then `outputs` logits. Dropout acts when `apply` gets a "dropout" key."""

    hidden: Sequence[int]
    outputs: int = 1
    activation: str = "relu"
    dropout: float = 0.0

    @linen.compact
    def __call__(self, x: Array) -> Array:
        glorot = linen.initializers.glorot_uniform(in_axis=1, out_axis=0, dtype=float)
        layers = [
            (
                self.param(f"weights_{i}", glorot, (rows, columns)),
                self.param(f"bias_{i}", linen.initializers.zeros, (rows,), float),
            )
            for i, (columns, rows) in enumerate(itertools.pairwise([x.shape[-1], *self.hidden, self.outputs]))
        ]

        def activation(z: Array) -> Array:
            y = activations.by_name(self.activation)(z)
            return dropout(y, self.dropout, self.make_rng("dropout")) if self.dropout and self.has_rng("dropout") else y

        return forward(layers, x, activation)
