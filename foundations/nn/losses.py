"""Losses of one example. They take logits, because a probability rounds to 0 or 1 long before its logarithm does."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from foundations import trees
from foundations.nn.activations import log_softmax
from foundations.trees import Scalar


@jax.custom_jvp
def log_loss(margin: Scalar) -> Scalar:
    """−log σ(margin) = log(1 + e^−margin), without overflow or cancellation."""
    margin = trees.as_floats(margin, "a margin")
    return jnp.maximum(-margin, 0) + jnp.log1p(jnp.exp(-jnp.abs(margin)))


@log_loss.defjvp
def _log_loss_jvp(primals: tuple, tangents: tuple) -> tuple:
    # Autodiff of the formula above has a kink at margin 0, where every run starts.
    return log_loss(primals[0]), -jax.nn.sigmoid(-primals[0]) * tangents[0]


def binary_cross_entropy(logit: Scalar, label: Scalar) -> Scalar:
    """Equation 45: −y·log ŷ − (1 − y)·log(1 − ŷ), where ŷ = σ(logit)."""
    logit = trees.as_floats(logit, "a logit")
    return label * log_loss(logit) + (1 - label) * log_loss(-logit)


def softmax_cross_entropy(logits: ArrayLike, label: ArrayLike) -> Array:
    """−log softmax(logits)[label]. A label out of range gives NaN."""
    index = jnp.asarray(label)[..., None]
    return -jnp.take_along_axis(log_softmax(logits), index, axis=-1, wrap_negative_indices=False)[..., 0]


def squared_error(prediction: Scalar, target: Scalar) -> Scalar:
    """(prediction − target)², as floats: small or unsigned whole numbers would wrap around."""
    trees.require_real((prediction, target), "predictions and targets")
    return (1.0 * prediction - target) ** 2
