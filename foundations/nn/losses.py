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
    """Returns −log σ(margin) = log(1 + e^−margin) for each entry of `margin`, without overflow or cancellation."""
    margin = trees.as_floats(margin, "a margin")
    return jnp.maximum(-margin, 0) + jnp.log1p(jnp.exp(-jnp.abs(margin)))


@log_loss.defjvp
def _log_loss_jvp(primals: tuple, tangents: tuple) -> tuple:
    # Autodiff of the formula above has a kink at margin 0, where every run starts.
    return log_loss(primals[0]), -jax.nn.sigmoid(-primals[0]) * tangents[0]


def binary_cross_entropy(logit: Scalar, label: Scalar) -> Scalar:
    """Returns equation 45, −y·log ŷ − (1 − y)·log(1 − ŷ), entry by entry.

    Here ŷ = σ(`logit`), and y is the `label`, from 0 to 1.
    """
    logit = trees.as_floats(logit, "a logit")
    return label * log_loss(logit) + (1 - label) * log_loss(-logit)


def softmax_cross_entropy(logits: ArrayLike, label: ArrayLike) -> Array:
    """Returns −log softmax(logits)[label], in the shape of `label`.

    Args:
        logits: One number for each class, of shape […, classes].
        label: The number from 0 of the true class, of shape […]. One that is out of range gives NaN.
    """
    index = jnp.asarray(label)[..., None]
    chosen = jnp.take_along_axis(log_softmax(logits), index, axis=-1, wrap_negative_indices=False)
    return -chosen[..., 0]


def squared_error(prediction: Scalar, target: Scalar) -> Scalar:
    """Returns (`prediction` − `target`)² entry by entry, as floats, since whole numbers could wrap around."""
    trees.require_real((prediction, target), "predictions and targets")
    return (1.0 * prediction - target) ** 2
