"""Refuses a training run that would not fit in memory, from shapes alone."""

import jax
import jax.numpy as jnp
import optax

from foundations import devices
from foundations.errors import InputError
from foundations.learning.batches import Epochs
from foundations.learning.objective import Objective
from foundations.problems.regression import MAX_FEATURES
from foundations.trees import Tree

MAX_NUMBERS = 250_000_000  # in the parameters and the optimizer's state, over all seeds


def count_numbers(tree: Tree) -> int:
    """How many numbers a `tree` of arrays holds, such as a model's parameters."""
    return sum(leaf.size for leaf in jax.tree.leaves(tree))


def require_room(
    objective: Objective,
    optimizer: optax.GradientTransformation,
    *,
    seeds: int = 1,
    batches: Epochs | None = None,
    hessian: bool = False,
) -> None:
    """Raises `InputError` if training would not fit in memory. Nothing is allocated.

    Args:
        objective: the model.
        optimizer: its state counts as the parameters do.
        seeds: how many runs train side by side.
        batches: if given, what backpropagation keeps of one batch is checked too.
        hessian: whether the optimizer forms the Hessian, as Newton's method does.
    """
    params = jax.eval_shape(objective.init, jax.random.key(0))
    size = count_numbers(params)
    if hessian and size > MAX_FEATURES:
        raise InputError(f"newton takes at most {MAX_FEATURES:,} parameters, not {size:,}; try lbfgs")
    numbers = seeds * (size + count_numbers(jax.eval_shape(optimizer.init, params)))
    if numbers > MAX_NUMBERS:
        held = f"{seeds:,} seeds of {size:,} parameters and their optimizer hold {numbers:,} numbers"
        raise InputError(f"{held}, and the limit is {MAX_NUMBERS:,}; choose fewer seeds or a smaller model")
    if batches is not None:
        _require_room_for_batch(objective, batches, seeds)


def _require_room_for_batch(objective: Objective, batches: Epochs, seeds: int) -> None:
    def residuals(key: jax.Array, examples: Tree) -> Tree:
        rows = jnp.zeros(batches.size, int)
        _, backward = jax.vjp(lambda params: objective.totals(params, examples, rows, key)["loss"], objective.init(key))
        return backward

    kept = jax.tree.leaves(jax.eval_shape(residuals, jax.random.key(0), batches.examples))
    side_by_side = seeds if batches.steps > 1 else 1  # on the whole set, the seeds take turns
    needed = side_by_side * sum(leaf.size * leaf.dtype.itemsize for leaf in kept)
    room = devices.memory()
    if needed <= room:
        return
    found = f"a batch of {batches.size:,} needs about {needed / 1e9:,.1f} GB, and there are {room / 1e9:,.1f} GB"
    fitting = batches.size * room // needed
    advice = f"a batch_size of {fitting:,} would fit" if fitting else "shorten the sequences"
    raise InputError(f"{found}; {advice}")
