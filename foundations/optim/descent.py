"""Gradient descent and SGD (Algorithm 1, equation 13), and rules for the size of their steps."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from foundations import trees
from foundations.optim.settings import Schedule, at, counter, require_not_negative, require_positive, require_rate
from foundations.trees import Scalar, Tree


class CountState(NamedTuple):
    count: jax.Array  # type: ignore[assignment]


def sgd(learning_rate: Schedule) -> optax.GradientTransformation:
    """Returns the optimizer x ← x − α_k·g, which is SGD on sampled gradients and gradient descent on full ones.

    `learning_rate` gives α_k, as a number that is 0 or more or as a schedule of k = 0, 1, …
    """
    require_rate(learning_rate)

    def init(params: Tree) -> CountState:
        return CountState(counter())

    def update(gradient: Tree, state: CountState, params: Tree = None) -> tuple[Tree, CountState]:
        step = trees.scale(-at(learning_rate, state.count), gradient)
        return step, CountState(state.count + 1)

    return optax.GradientTransformation(init, update)


gradient_descent = sgd  # the same rule; only the gradient that it is given differs


def diminishing(scale: Scalar, power: Scalar = 1.0, offset: Scalar = 1.0) -> Callable[[Scalar], Scalar]:
    """Returns the schedule α_k = scale/(k + offset)^power, for k = 0, 1, …

    Args:
        scale: The numerator, 0 or more.
        power: The exponent. For 0 < power ≤ 1 the steps tend to 0 and their sum is infinite.
        offset: What is added to k. It must be positive.
    """
    require_not_negative("scale", scale)
    require_positive("offset", offset)
    return lambda k: scale / (1.0 * k + offset) ** power


def silver_steps(smoothness: Scalar) -> Callable[[Scalar], Scalar]:
    """Returns Altschuler and Parrilo's schedule √2, 2, √2, 2 + √2, … over L, where L is the `smoothness`.

    Step t = k + 1 is (1 + ρ^(v − 1))/L, where ρ = 1 + √2 and v is the exponent of 2 in t.
    """
    require_positive("smoothness", smoothness)

    def schedule(k: Scalar) -> Scalar:
        v = jax.lax.population_count(jnp.asarray(k & ~(k + 1)))  # t ends in as many 0 bits as k does in 1 bits
        rho = 1 + 2**0.5
        return (1 + rho ** (v.astype(float) - 1)) / smoothness

    return schedule


def polyak(
    max_step: Scalar = 1.0, *, floor: Scalar = 0.0, scale: Scalar = 1.0
) -> optax.GradientTransformationExtraArgs:
    """Returns SGD with the stochastic Polyak step, α = min((f_i(x) − floor)/(scale·‖g‖²), max_step).

    It needs `update(..., value=f_i(x))`.

    Args:
        max_step: The largest step α. It must be positive.
        floor: A lower bound on every f_i. Below it, the optimizer does not move.
        scale: The factor on ‖g‖². It must be positive.
    """
    require_positive("max_step", max_step)
    require_positive("scale", scale)

    def update(gradient: Tree, state: Any, params: Tree = None, *, value: Scalar, **extra: Any) -> tuple[Tree, Any]:
        g, unit = trees.rescaled(gradient)  # ‖gradient‖² may overflow or vanish, so `step` is α·unit
        step = trees.divide((value - floor) / unit, scale * trees.squared_norm(g))
        step = jnp.clip(step, 0, max_step * unit)
        return trees.typed_like(trees.scale(-step, g), gradient), state

    return optax.GradientTransformationExtraArgs(lambda params: optax.EmptyState(), update)
