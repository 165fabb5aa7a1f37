"""The activations of section 4.2.3. None overflows, and each passes a NaN on."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from foundations import trees
from foundations.errors import unknown


def sigmoid(z: ArrayLike) -> Array:
    """Returns σ(z) = 1/(1 + e^−z) for each entry of `z`. Below 0 it is computed as e^z/(1 + e^z)."""
    z = _floats(z)
    small = jnp.exp(jnp.where(z < 0, z, -z))
    return jnp.where(z < 0, small, 1) / (1 + small)


def tanh(z: ArrayLike) -> Array:
    """Returns tanh(z) = 2σ(2z) − 1 for each entry of `z`."""
    return jnp.tanh(z)


def relu(z: ArrayLike) -> Array:
    """Returns max(0, z) for each entry of `z`. Its slope at 0 is 0."""
    trees.require_real(z, "the input of an activation")
    return jnp.where(jnp.asarray(z) <= 0, 0, z)


def leaky_relu(z: ArrayLike, slope: float = 0.01) -> Array:
    """Returns each entry of `z` as it is where it is positive, and times `slope` elsewhere."""
    z = _floats(z)
    return jnp.where(z <= 0, slope * z, z)


def gelu(z: ArrayLike) -> Array:
    """A smooth ReLU, in the form that GPT-2 uses. It is not in the book."""
    z = _floats(z)
    return z / 2 * (1 + jnp.tanh((2 / jnp.pi) ** 0.5 * (z + 0.044715 * z**3)))


def identity(z: ArrayLike) -> Array:
    return jnp.asarray(z)


def softmax(z: ArrayLike) -> Array:
    """Returns e^zᵢ / Σⱼ e^zⱼ along the last axis of `z`, in the same shape."""
    powers = jnp.exp(_below_zero(z))
    return powers / powers.sum(axis=-1, keepdims=True)


def log_softmax(z: ArrayLike) -> Array:
    """Returns zᵢ − log Σⱼ e^zⱼ along the last axis of `z`, in the same shape."""
    z = _below_zero(z)
    return z - jnp.log(jnp.exp(z).sum(axis=-1, keepdims=True))


def _below_zero(z: ArrayLike) -> Array:
    """Softmax ignores a shift, and after this one no power exceeds 1."""
    z = _floats(z)
    return z - jax.lax.stop_gradient(z.max(axis=-1, keepdims=True))


def _floats(z: ArrayLike) -> Array:
    """Whole numbers would wrap around when negated or subtracted, and complex ones have no order."""
    return trees.as_floats(z, "the input of an activation")


_BY_NAME: dict[str, Callable[[Array], Array]] = {
    f.__name__: f for f in (relu, leaky_relu, gelu, tanh, sigmoid, identity)
}


def by_name(name: str) -> Callable[[Array], Array]:
    if name not in _BY_NAME:
        raise unknown("activation", name, _BY_NAME)
    return _BY_NAME[name]
