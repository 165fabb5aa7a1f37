"""One step of any optax optimizer on a problem."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import optax

from foundations.devices import precision
from foundations.errors import InputError
from foundations.problems import Problem
from foundations.trees import Scalar, Tree


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Batch:
    """The `value_fn` that an optimizer gets: the mean loss over this step's draws, or f if `draws` is None.

    Variance-reduced methods also read `draws` and `problem` off it.
    """

    problem: Problem
    draws: jax.Array | None

    def __call__(self, x: Tree) -> Scalar:
        if self.draws is None:
            return self.problem.objective(x)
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
    return optax.with_extra_args_support(optimizer).update(gradient, state, params, **extras)


def observed(params: Tree, state: Any) -> tuple[Tree, Any]:
    """The point and the state that a measure is shown."""
    return params, state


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

    return jax.tree_util.tree_map_with_path(mend, optimizer.init(params), is_leaf=counts_no_steps)


def reseeded(state: Any, key: jax.Array) -> Any:
    """The state with `key` mixed into any random key that it holds."""
    return jax.tree.map(
        lambda a: jax.random.fold_in(a, jax.random.bits(key, (), jnp.uint32)) if is_key(a) else a, state
    )


def state_shapes(optimizer: optax.GradientTransformation, params: Tree) -> Any:
    if not (hasattr(optimizer, "init") and hasattr(optimizer, "update")):
        raise InputError(f"the optimizer must be an optax transformation, such as optax.sgd(0.1); got {optimizer!r}")
    with precision():
        return jax.eval_shape(lambda x: optimizer.init(x), params)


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
