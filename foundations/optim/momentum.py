"""Methods that remember their direction."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from foundations import trees
from foundations.optim.settings import Schedule, at, counter, require_fraction, require_rate
from foundations.trees import Scalar, Tree


class HeavyBallState(NamedTuple):
    count: jax.Array  # type: ignore[assignment]
    velocity: Tree


def heavy_ball(learning_rate: Schedule, momentum: Scalar = 0.9) -> optax.GradientTransformation:
    """Returns the heavy-ball method: v ← β·v + g and x ← x − α·v, from v = 0.

    With a constant step that is Polyak's x⁺ = x − α·g + β·(x − x⁻).

    Args:
        learning_rate: The step α, as a number or a schedule of k = 0, 1, …
        momentum: The factor β, at least 0 and below 1.
    """
    require_rate(learning_rate)
    require_fraction("momentum", momentum)

    def init(params: Tree) -> HeavyBallState:
        return HeavyBallState(counter(), trees.zeros_like(params))

    def update(g: Tree, state: HeavyBallState, params: Tree = None) -> tuple[Tree, HeavyBallState]:
        velocity = trees.add(g, state.velocity, momentum)
        step = trees.scale(-at(learning_rate, state.count), velocity)
        return step, HeavyBallState(state.count + 1, velocity)

    return optax.GradientTransformation(init, update)


class NesterovState(NamedTuple):
    """The state of `nesterov` after k updates.

    Attributes:
        count: The number k.
        t: The term t_{k+1} of the sequence that gives the default momentum.
        push: The momentum. With a constant step, y_{k+1} − x_k = −α·push.
        iterate: The theorem's x_k, shaped like the parameters.
    """

    count: jax.Array  # type: ignore[assignment]
    t: jax.Array
    push: Tree
    iterate: Tree


def nesterov(learning_rate: Schedule, momentum: Scalar | None = None) -> optax.GradientTransformation:
    """Returns Nesterov's method: x_k = y_k − α·∇f(y_k), then y_{k+1} = x_k + β_k·(x_k − x_{k−1}).

    As in optax, the parameters hold the look-ahead point y. The theorem is about x: see `measures.at_iterate`.

    Args:
        learning_rate: The step α, as a number or a schedule that counts from 0. Under a schedule, also as in optax,
            the momentum is kept in gradients, and the current step scales all of it.
        momentum: A constant β, at least 0 and below 1. By default β_k = (t_k − 1)/t_{k+1}, with t_1 = 1 and
            t_{k+1} = (1 + √(1 + 4t_k²))/2.
    """
    require_rate(learning_rate)
    require_fraction("momentum", momentum)

    def init(params: Tree) -> NesterovState:
        return NesterovState(counter(), jnp.ones(()), trees.zeros_like(params), params)

    def update(g: Tree, state: NesterovState, params: Tree = None) -> tuple[Tree, NesterovState]:
        step = at(learning_rate, state.count)
        t = (1 + jnp.sqrt(1 + 4 * state.t**2)) / 2
        beta = (state.t - 1) / t if momentum is None else momentum
        push = trees.scale(beta, trees.add(g, state.push))
        if params is None:
            last_step = at(learning_rate, jnp.maximum(state.count - 1, 0))
            params = trees.add(state.iterate, state.push, -last_step)
        iterate = trees.add(params, g, -step)
        updates = trees.scale(-step, trees.add(g, push))
        return updates, NesterovState(state.count + 1, t, push, iterate)

    return optax.GradientTransformation(init, update)
