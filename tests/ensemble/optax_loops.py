"""Plain loops on a small regression, one for each way in which optax's docstrings say to call an optimizer.

Each convention takes one step, and returns the parameters, the state and the point to evaluate.
"""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from optax import contrib

STEPS = 7  # odd, so that a run ends between two synchronisations
RANDOM = np.random.default_rng(0)
DATA = RANDOM.normal(size=(5, 3)), RANDOM.normal(size=(5, 2))
START = {"bias": RANDOM.normal(size=2), "matrix": RANDOM.normal(size=(3, 2))}
SGD = optax.sgd(0.1, momentum=0.5)
ASCENT = optax.chain(contrib.normalize(), optax.sgd(0.1))
CLIP = optax.clip(0.5)


def lookahead(inner=SGD):
    return optax.lookahead(inner, sync_period=3, slow_step_size=0.5)


def dpsgd(noise=0.3):
    return contrib.dpsgd(0.1, l2_norm_clip=2.0, noise_multiplier=noise, key=0)


def example_loss(params, example):
    features, targets = example
    return jnp.sum((features @ params["matrix"] + params["bias"] - targets) ** 2) / 2


def loss(params):
    return jnp.mean(jax.vmap(example_loss, (None, 0))(params, DATA))


value_and_gradient = jax.jit(jax.value_and_grad(loss))
example_gradients = jax.jit(jax.vmap(jax.grad(example_loss), (None, 0)))


def stepped(optimizer, gradient, state, params, **extras):
    with jax.disable_jit():  # or each step would compile the optimizer's loops and branches again
        updates, state = optimizer.update(gradient, state, params, **extras)
    params = optax.apply_updates(params, updates)
    return params, state, params


def plain(optimizer, params, state):
    return stepped(optimizer, value_and_gradient(params)[1], state, params)


def with_value(optimizer, params, state):
    value, gradient = value_and_gradient(params)
    return stepped(optimizer, gradient, state, params, value=value)


def with_line_search(optimizer, params, state):
    value, gradient = value_and_gradient(params)
    return stepped(optimizer, gradient, state, params, value=value, grad=gradient, value_fn=loss)


def with_objective(optimizer, params, state):
    return stepped(optimizer, value_and_gradient(params)[1], state, params, obj_fn=loss)


def with_objective_of_the_matrix(optimizer, params, state):
    def objective(part):
        return loss({"bias": params["bias"], "matrix": part["matrix"]})

    return stepped(optimizer, value_and_gradient(params)[1], state, params, obj_fn=objective)


def with_gradient_function(optimizer, params, state):
    grad_fn = jax.grad(lambda params, _: loss(params))
    return stepped(optimizer, value_and_gradient(params)[1], state, params, grad_fn=grad_fn)


def with_each_example(optimizer, params, state):
    return stepped(optimizer, example_gradients(params, DATA), state, params)


def at_slow_weights(optimizer, params, state):
    if not isinstance(params, optax.LookaheadParams):
        params = optax.LookaheadParams.init_synced(params)
    params, state, _ = stepped(optimizer, value_and_gradient(params.fast)[1], state, params)
    return params, state, params.slow


def at_evaluation_point(find=lambda state: state):
    def convention(optimizer, params, state):
        params, state, _ = plain(optimizer, params, state)
        return params, state, contrib.schedule_free_eval_params(find(state), params)

    return convention


def at_last_outer_step(optimizer, params, state):
    """For a period of 2: an adversarial step leaves the true parameters where they were."""
    after, state, _ = plain(optimizer, params, state)
    adversarial = optax.tree.get(state, "steps_since_sync") == 1
    return after, state, optax.tree.where(adversarial, params, after)


def at_evaluation_point_of_the_matrix(optimizer, params, state):
    params, state, _ = plain(optimizer, params, state)
    z = optax.tree.get(state, "z")["matrix"]
    return params, state, {"bias": params["bias"], "matrix": (params["matrix"] - 0.1 * z) / 0.9}
