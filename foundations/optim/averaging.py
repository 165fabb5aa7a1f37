"""Iterate averaging: the x̄_T of Theorem 3.3.1."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from foundations import trees
from foundations.optim.settings import Schedule, at, counter
from foundations.trees import Tree


class AverageState(NamedTuple):
    count: jax.Array  # type: ignore[assignment]
    total_weight: jax.Array
    average: Tree


def average(weights: Schedule = 1.0) -> optax.GradientTransformation:
    """Keeps x̄ = Σ w_k·x_k / Σ w_k over the points where gradients were taken, and leaves the updates alone."""

    def init(params: Tree) -> AverageState:
        return AverageState(counter(), jnp.zeros(()), params)

    def update(updates: Tree, state: AverageState, params: Tree) -> tuple[Tree, AverageState]:
        weight = at(weights, state.count)
        total = state.total_weight + weight
        share = trees.divide(weight, total)
        # A running mean: in float32 a running sum loses its later terms.
        mean = trees.add(state.average, trees.subtract(params, state.average), share)
        return updates, AverageState(state.count + 1, total, mean)

    return optax.GradientTransformation(init, update)
