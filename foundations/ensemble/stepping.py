"""One step of any optax optimizer on a problem."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import optax

from foundations import programs, trees
from foundations.devices import precision
from foundations.ensemble import conventions
from foundations.errors import InputError
from foundations.optim.guarding import update_with_extras
from foundations.problems import Problem
from foundations.problems.frozen_loss import Readings
from foundations.trees import Scalar, Tree


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Batch:
    """The `value_fn` that an optimizer gets: the mean loss over this step's draws, or f if `draws` is None.

    Every call within a step sees the same draws and the same key.

    Attributes:
        problem: The problem, whose `gradient` is the full one. It is public, for variance-reduced methods.
        draws: The numbers of this step's rows, of shape [batch], or None. It is public too.
        key: The data of this step's key, for a batched loss.
        loss: A batched loss, as it was read for this size of batch.
    """

    problem: Problem
    draws: jax.Array | None
    key: Any = None
    loss: Readings | None = None

    def term(self, x: Tree, draw: jax.Array) -> Scalar:
        """Returns the loss at `x` of one `draw`. The batch's loss is the mean of these."""
        return self.problem.term(x, draw)

    def __call__(self, x: Tree) -> Scalar:
        if self.draws is None:
            return self.problem.smooth_part(x)
        if self.loss is not None:
            return self.loss(x, (trees.take(self.problem.data, self.draws), self.key))
        if len(self.draws) == 1:
            return self.problem.term(x, self.draws[0])
        return jnp.mean(jax.vmap(lambda draw: self.problem.term(x, draw))(self.draws))


def step(optimizer: optax.GradientTransformation, batch: Batch, params: Tree, state: Any) -> tuple[Tree, Any]:
    value, gradient = jax.value_and_grad(batch)(params)
    updates, state = update(optimizer, gradient, state, params, value, batch)
    return optax.apply_updates(params, updates), state


def update(
    optimizer: optax.GradientTransformation, gradient: Tree, state: Any, params: Tree, value: Scalar, value_fn: Any
) -> tuple[Tree, Any]:
    """The optimizer's updates and next state, given the value and the gradient of `value_fn` at `params`."""
    extras = {"value": value, "grad": gradient, "value_fn": value_fn}
    if isinstance(value_fn, Batch):
        conventions.require_fixed_structure(state)
    if conventions.wants_each_example(state):
        gradient = _example_gradients(value_fn, params)
    try:
        if isinstance(state, conventions.WithSlowWeights):
            return _update_both_weights(optimizer, gradient, state, params, extras)
        return _update(optimizer, gradient, state, params, extras)
    except InputError:
        raise
    except (TypeError, AttributeError, ValueError) as error:
        limits = conventions.limits(state)
        if not limits:
            raise
        cause = str(error).partition("\n")[0]
        raise InputError(f"the optimizer cannot take a step ({cause}); note that {'; '.join(limits)}") from error


def _update(
    optimizer: optax.GradientTransformation, gradient: Tree, state: Any, params: Tree, extras: dict[str, Any]
) -> tuple[Tree, Any]:
    """Calls the optimizer, with the loss under the keyword that it expects."""

    def loss(part: Tree) -> Scalar:
        return extras["value_fn"](conventions.filled(part, params))

    call = update_with_extras(optimizer)
    if conventions.parts(state, optax.contrib.SophiaState):
        return call(gradient, state, params, obj_fn=loss, **extras)
    try:
        return call(gradient, state, params, **extras)
    except (TypeError, InputError):  # the second, if the optimizer is from a user's file
        if not conventions.parts(state, optax.contrib.SAMState):
            raise
    # SAM takes no other keyword than this, unless the user has wrapped it.
    return call(gradient, state, params, grad_fn=lambda part, _: jax.grad(loss)(part))


def _update_both_weights(
    optimizer: optax.GradientTransformation,
    gradient: Tree,
    state: conventions.WithSlowWeights,
    params: Tree,
    extras: dict[str, Any],
) -> tuple[Tree, Any]:
    """Lookahead's updates of its fast weights. The slow weights move inside the state."""
    both = optax.LookaheadParams(fast=params, slow=state.slow)
    updates, inner = _update(optimizer, gradient, state.inner, both, extras)
    slow = optax.apply_updates(state.slow, updates.slow)
    return updates.fast, conventions.WithSlowWeights(slow, inner)


def _example_gradients(batch: Any, params: Tree) -> Tree:
    """The gradient of each term of the batch, stacked on a first axis. A function with no terms counts as one."""
    if not isinstance(batch, Batch):
        raise InputError(
            "dpsgd and differentially_private_aggregate take a gradient for each example, "
            "which only simulate and check supply"
        )
    problem = batch.problem
    problem.require_terms("dpsgd, which takes a gradient for each example,")
    if batch.draws is not None:
        return jax.vmap(lambda draw: jax.grad(problem.term)(params, draw))(batch.draws)
    if problem.data is None:
        return jax.tree.map(lambda leaf: leaf[None], jax.grad(batch)(params))
    gradient = jax.grad(problem.loss, argnums=1)
    return jax.vmap(lambda row: gradient(problem.coefficients, params, row))(problem.data)


def observed(params: Tree, state: Any) -> tuple[Tree, Any]:
    """The point and the state that a measure is shown.

    The point is `params` except for lookahead, schedule-free methods and transparent SAM. The state keeps its
    structure, but a run can go on only from the `params` and `state` that were given.
    """
    return conventions.measured_point(params, state), conventions.shown_state(state)


def initial_state(optimizer: optax.GradientTransformation, params: Tree, key: jax.Array | None = None) -> Any:
    """The optimizer's state, made fit for a check.

    optax counts in int32, which makes a schedule such as 1/(t + 1) float32, so counters are widened.
    A random key in the state is mixed with `key`, or every seed would draw the same noise.
    """

    def mend(path: tuple, leaf: Any) -> Any:
        names = _names(path)
        if is_key(leaf):
            return leaf if key is None else reseeded(leaf, key)
        if names[-1:] == ["count"] and jnp.issubdtype(jnp.result_type(leaf), jnp.integer):
            return jnp.asarray(leaf, int)
        if "hyperparams" in names and jnp.issubdtype(jnp.result_type(leaf), jnp.floating):
            return jnp.asarray(leaf, float)
        return leaf

    def counts_no_steps(node: Any) -> bool:  # reduce_on_plateau resets its `count` to an int32
        return hasattr(node, "plateau_count")

    return jax.tree_util.tree_map_with_path(mend, conventions.start(optimizer, params), is_leaf=counts_no_steps)


def reseeded(state: Any, key: jax.Array) -> Any:
    """The state with `key` mixed into any random key that it holds."""

    def mixed(keys: jax.Array) -> jax.Array:
        if trees.is_typed_key(keys) and keys.ndim:
            return jax.vmap(mixed)(keys)
        return jax.random.fold_in(keys, jax.random.bits(key, (), jnp.uint32))

    return jax.tree.map(lambda leaf: mixed(leaf) if is_key(leaf) else leaf, state)


def state_shapes(optimizer: optax.GradientTransformation, params: Tree) -> Any:
    if not (hasattr(optimizer, "init") and hasattr(optimizer, "update")):
        raise InputError(f"the optimizer must be an optax transformation, such as optax.sgd(0.1); got {optimizer!r}")
    with precision(), programs.afresh():
        return jax.eval_shape(lambda x: conventions.start(optimizer, x), params)


def is_random(optimizer: optax.GradientTransformation, params: Tree) -> bool:
    """Whether the optimizer keeps a random key of its own."""
    leaves = jax.tree.leaves(state_shapes(optimizer, params))
    return any(is_key(leaf) for leaf in leaves)


def _names(path: tuple) -> list[str]:
    return [str(getattr(entry, "name", getattr(entry, "key", ""))) for entry in path]


def is_key(leaf: Any) -> bool:
    dtype = getattr(leaf, "dtype", None)
    if dtype is None:
        return False
    return jax.dtypes.issubdtype(dtype, jax.dtypes.prng_key) or (dtype == jnp.uint32 and leaf.shape == (2,))
