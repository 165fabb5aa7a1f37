"""Gradient descent and SGD: Algorithm 1 and equation 13."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import optax

from foundations import trees
from foundations.optim.settings import Schedule, at, counter, require, require_positive
from foundations.trees import Scalar, Tree


class CountState(NamedTuple):
    count: jax.Array  # type: ignore[assignment]


def sgd(learning_rate: Schedule) -> optax.GradientTransformation:
    """x ← x − α_k·g, with a constant step or a schedule of k = 0, 1, …"""
    require("learning_rate", learning_rate, lambda v: v >= 0, "0 or more")

    def init(params: Tree) -> CountState:
        return CountState(counter())

    def update(gradient: Tree, state: CountState, params: Tree = None) -> tuple[Tree, CountState]:
        return trees.scale(-at(learning_rate, state.count), gradient), CountState(state.count + 1)

    return optax.GradientTransformation(init, update)


gradient_descent = sgd  # the same rule; only the gradient that it is given differs


def diminishing(scale: Scalar, power: Scalar = 1.0, offset: Scalar = 1.0) -> Callable[[Scalar], Scalar]:
    """The schedule α_k = scale/(k + offset)^power. For 0 < power ≤ 1 it tends to 0 and its sum is infinite."""
    require_positive("offset", offset)
    return lambda k: scale / (1.0 * k + offset) ** power
