"""Holds: a bound on every path, for a flax model's loss. Clipped steps cannot go far."""

import flax.linen as nn
import jax
import numpy as np
import optax

from foundations import Claim, optim, problems

model = nn.Sequential([nn.Dense(8), nn.tanh, nn.Dense(1)])


def problem(features: np.ndarray, target: np.ndarray) -> problems.Problem:
    def loss(params: dict, example: tuple) -> jax.Array:
        return optax.l2_loss(model.apply(params, example[0])[0], example[1])

    start = model.init(jax.random.key(0), features[0])
    return problems.finite_sum(loss, (features, target), start, name="a network with 8 hidden units")


claim = Claim(
    name="clipping-limits-travel",
    method=lambda c, steps: optax.chain(optim.clip(1.0), optax.sgd(0.05)),
    quantity=lambda problem, s: optax.tree.norm(optax.tree.sub(s.params, problem.start), squared=True),
    bound=lambda c, t: (0.05 * t) ** 2,
    over="path",
)
