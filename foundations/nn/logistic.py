"""Logistic regression (Definition 4.1.1), and softmax regression for more than two classes."""

import flax.linen as linen
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from foundations import trees
from foundations.nn.activations import sigmoid, softmax
from foundations.nn.losses import binary_cross_entropy, softmax_cross_entropy


class Logistic(linen.Module):
    """A flax module that maps one example x of shape [features] to the logits Wx + b, of shape [outputs].

    Attributes:
        outputs: The number of logits. Two classes need one, and more classes need one each.
    """

    outputs: int = 1

    @linen.compact
    def __call__(self, x: Array) -> Array:
        weights = self.param("weights", linen.initializers.normal(0.01, float), (self.outputs, x.shape[-1]))
        bias = self.param("bias", linen.initializers.zeros, (self.outputs,), float)
        return weights @ x + bias


class Majority(linen.Module):
    """Example 2.1.2 as a unit with fixed weights. Its logit has the `sign` if the first count exceeds the second."""

    sign: int = 1

    def __call__(self, counts: Array) -> Array:
        return self.sign * (counts[:1] - counts[1:] - 0.5)


def probabilities(logits: ArrayLike) -> Array:
    """Returns the probability of each class, along the last axis, from `logits` of shape […, outputs].

    A single logit z gives the two numbers (1 − σ(z), σ(z)). Several give their softmax.
    """
    logits = trees.as_floats(logits, "logits")
    if logits.shape[-1] == 1:
        return sigmoid(jnp.concatenate([-logits, logits], axis=-1))
    return softmax(logits)


def decide(logits: ArrayLike, threshold: float = 0.5) -> Array:
    """Returns the number of the chosen class, of shape […], from `logits` of shape […, outputs].

    A single logit z gives class 1 where σ(z) ≥ `threshold`, and class 0 elsewhere. Several give the likeliest class.
    """
    logits = jnp.asarray(logits)
    if logits.shape[-1] == 1:
        is_positive = sigmoid(logits[..., 0]) >= threshold
        return is_positive.astype(int)
    return logits.argmax(axis=-1)


def class_loss(logits: Array, label: Array) -> Array:
    """−log probabilities(logits)[label]."""
    if logits.shape[-1] == 1:
        return binary_cross_entropy(logits[..., 0], label)
    return softmax_cross_entropy(logits, label)
