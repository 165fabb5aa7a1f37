"""Refuses a training run that would not fit in memory, from shapes alone."""

import bisect
import math

import jax
import jax.numpy as jnp
import optax

from foundations import devices
from foundations.errors import InputError
from foundations.learning.batches import Epochs
from foundations.learning.layout import Layout
from foundations.learning.objective import Objective
from foundations.problems.regression import MAX_FEATURES
from foundations.trees import Tree

MAX_NUMBERS = 400_000_000  # in the parameters and the optimizer's state, over all seeds; GPT-2 and Adam just fit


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
        batches: if given, a step must also fit on each device that shares a batch.
        hessian: whether the optimizer forms the Hessian, as Newton's method does.
    """
    params = jax.eval_shape(objective.init, jax.random.key(0))
    size = count_numbers(params)
    if hessian and size > MAX_FEATURES:
        raise InputError(f"newton takes at most {MAX_FEATURES:,} parameters, not {size:,}; try lbfgs")
    memory = jax.eval_shape(optimizer.init, params)
    numbers = seeds * (size + count_numbers(memory))
    if numbers > MAX_NUMBERS:
        held = f"{seeds:,} seeds of {size:,} parameters and their optimizer hold {numbers:,} numbers"
        raise InputError(f"{held}, and the limit is {MAX_NUMBERS:,}; choose fewer seeds or a smaller model")
    if batches is not None:
        # A device holds the parameters and the optimizer's state from before and after a leg, and one gradient.
        state = seeds * (2 * _bytes((params, memory)) + _bytes(params))
        _require_room_for_batch(objective, batches, seeds, state)


def _require_room_for_batch(objective: Objective, batches: Epochs, seeds: int, state: int) -> None:
    """Every device that shares a batch holds the `state`, all the examples, and the activations of its own share."""

    def residuals(key: jax.Array, examples: Tree) -> tuple[Tree, Tree]:
        rows = jnp.zeros(batches.size, int)
        _, backward = jax.vjp(lambda params: objective.totals(params, examples, rows, key)["loss"], objective.init(key))
        return backward, examples

    kept, examples = jax.eval_shape(residuals, jax.random.key(0), batches.examples)
    side_by_side = seeds if batches.steps > 1 else 1  # on the whole set, the seeds take turns
    for_an_example = side_by_side * _bytes(kept) / batches.size
    fixed = state + _bytes(examples)

    def needed_and_room(size: int) -> tuple[float, int]:
        mesh = Layout.for_batch(size).mesh
        return fixed + math.ceil(size / mesh.size) * for_an_example, devices.memory(mesh)

    def is_too_large(size: int) -> bool:
        needed, room = needed_and_room(size)
        return needed > room

    if not is_too_large(batches.size):
        return
    needed, room = needed_and_room(batches.size)
    fitting = bisect.bisect_left(range(1, batches.size), True, key=is_too_large)
    if fitting:
        advice = f"a batch_size of {fitting:,} would fit"
    elif fixed > for_an_example:
        advice = "choose fewer seeds, a smaller model or less data"
    else:
        advice = "shorten the sequences"
    found = f"a batch of {batches.size:,} needs about {needed / 1e9:,.1f} GB on each device that it uses"
    raise InputError(f"{found}, which has {room / 1e9:,.1f} GB; {advice}")


def _bytes(shapes: Tree) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(shapes))
