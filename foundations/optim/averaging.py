"""Iterate averaging: the x̄_T of Theorem 3.3.1."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from foundations import trees
from foundations.optim.settings import Schedule, at, counter, require_positive
from foundations.trees import Scalar, Tree


class AverageState(NamedTuple):
    """The state of `average`.

    Attributes:
        count: The number of updates so far.
        total_weight: The sum Σ w_k of their weights.
        average: The point x̄, shaped like the parameters. Before the first update it is the start.
    """

    count: jax.Array  # type: ignore[assignment]
    total_weight: jax.Array
    average: Tree


def average(weights: Schedule = 1.0) -> optax.GradientTransformation:
    """Returns a transformation that keeps x̄ = Σ w_k·x_k / Σ w_k in its state's `average`, and leaves updates alone.

    The x_k are the points where gradients were taken. `weights` gives w_k, as a positive number or a schedule of
    k = 0, 1, … Once the sum of a schedule overflows, the average is NaN.
    """
    require_positive("weights", weights)

    def init(params: Tree) -> AverageState:
        return AverageState(counter(), jnp.zeros(()), params)

    def update(updates: Tree, state: AverageState, params: Tree) -> tuple[Tree, AverageState]:
        weight = at(weights, state.count)
        count = state.count + 1
        total = state.total_weight + weight
        # A running mean: in float32 a running sum loses its later terms.
        if callable(weights):
            mean = _weighted_mean(state.average, state.total_weight, params, weight)
        else:
            mean = trees.add(state.average, trees.subtract(params, state.average), 1 / count)
        return updates, AverageState(count, total, mean)

    return optax.GradientTransformation(init, update)


def _weighted_mean(x: Tree, x_weight: Scalar, y: Tree, y_weight: Scalar) -> Tree:
    """The weighted mean of x and y.

    It moves from the heavier point, so that a far point of little weight does not round the other away.
    """
    total = x_weight + y_weight
    share = trees.divide(jnp.minimum(x_weight, y_weight), total)
    share = jnp.where(jnp.isinf(total), jnp.nan, share)
    heavier, lighter = trees.select(x_weight >= y_weight, (x, y), (y, x))
    return trees.add(heavier, trees.subtract(lighter, heavier), share)
