"""The feed-forward network of equation 52."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import flax.linen as linen
import jax
import jax.numpy as jnp
from jax import Array

from foundations.nn import activations

Layer: TypeAlias = tuple[Array, Array]  # W of shape (outputs, inputs), and b
GLOROT = linen.initializers.glorot_uniform(in_axis=1, out_axis=0, dtype=float)


def forward(layers: Sequence[Layer], x: Array, activation: Callable[[Array], Array]) -> Array:
    """y₀ = x and yᵢ = a(Wᵢ₋₁·yᵢ₋₁ + bᵢ₋₁). The last layer's activation is left to the loss."""
    *hidden, (weights, bias) = layers
    for w, b in hidden:
        x = activation(w @ x + b)
    return weights @ x + bias


def dropout(x: Array, rate: float, key: Array) -> Array:
    """Zeroes each entry with probability `rate`, and scales the rest so that the mean stays."""
    return jnp.where(jax.random.bernoulli(key, rate, x.shape), 0, x / (1 - rate))


def dropout_keys(key: Array | None) -> dict[str, Array] | None:
    """The `rngs` of `apply`. With no key there is no dropout."""
    return None if key is None else {"dropout": key}


def dropped(module: Any, x: Array) -> Array:
    """Dropout at the module's rate, if `apply` was given a "dropout" key."""
    if module.dropout and module.has_rng("dropout"):
        return dropout(x, module.dropout, module.make_rng("dropout"))
    return x


def affine(module: linen.Module, name: str, rows: Array, outputs: int, gain: float = 1.0) -> Array:
    """Wx + b for each row x, with weights of the module's own."""
    weights = module.param(f"{name}_weights", lambda *made: gain * GLOROT(*made), (outputs, rows.shape[-1]))
    bias = module.param(f"{name}_bias", linen.initializers.zeros, (outputs,), float)
    return rows @ weights.T + bias[None]


class FeedForward(linen.Module):
    """A flax module that maps one example of shape [features] through hidden layers to logits of shape [outputs].

    Attributes:
        hidden: The width of each hidden layer.
        outputs: The number of logits.
        activation: What follows each hidden layer: "relu", "leaky_relu", "gelu", "tanh", "sigmoid" or "identity".
        dropout: The probability that a hidden unit is zeroed. It acts only when `apply` gets a "dropout" key.
    """

    hidden: Sequence[int]
    outputs: int = 1
    activation: str = "relu"
    dropout: float = 0.0

    @linen.compact
    def __call__(self, x: Array) -> Array:
        widths = [x.shape[-1], *self.hidden, self.outputs]
        layers = []
        for i, (columns, rows) in enumerate(itertools.pairwise(widths)):
            weights = self.param(f"weights_{i}", GLOROT, (rows, columns))
            bias = self.param(f"bias_{i}", linen.initializers.zeros, (rows,), float)
            layers.append((weights, bias))

        def activate(z: Array) -> Array:
            activation = activations.by_name(self.activation)
            return dropped(self, activation(z))

        return forward(layers, x, activate)
