"""Limits on the gradient, which go first in a chain, and on the iterate, which go last."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax

from foundations import trees
from foundations.optim.settings import require_positive
from foundations.trees import Scalar, Tree


def clip(max_norm: Scalar) -> optax.GradientTransformation:
    """g ↦ g·min(1, max_norm/‖g‖)."""
    shorten = ball(max_norm)
    return optax.stateless(lambda g, params: shorten(g))


def normalize() -> optax.GradientTransformation:
    """g ↦ g/‖g‖, and 0 ↦ 0."""
    return optax.stateless(lambda g, params: trees.scale(trees.divide(1, trees.root(trees.squared_norm(g))), g))


def project(projection: Callable[[Tree], Tree]) -> optax.GradientTransformation:
    """Changes each step so that it ends at projection(x + step)."""
    return optax.stateless(lambda step, params: trees.subtract(projection(trees.add(params, step)), params))


def ball(radius: Scalar) -> Callable[[Tree], Tree]:
    """The projection onto ‖x‖ ≤ radius."""
    require_positive("radius", radius)
    return lambda x: trees.scale(radius / jnp.maximum(trees.root(trees.squared_norm(x)), radius), x)


def box(low: Scalar, high: Scalar) -> Callable[[Tree], Tree]:
    """The projection onto low ≤ x_i ≤ high."""
    require_positive("high − low", high - low)
    return lambda x: jax.tree.map(lambda a: jnp.clip(a, low, high), x)
