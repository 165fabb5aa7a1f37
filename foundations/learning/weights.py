"""The weights of the training examples, which are read once, before the first step."""

import jax
import jax.numpy as jnp
import numpy as np

from foundations import compiling, trees
from foundations.errors import InputError
from foundations.learning.batches import Epochs
from foundations.learning.objective import Objective, Scores
from foundations.trees import Tree


@compiling.for_recent()
def example_scores(objective: Objective, params: Tree, example: Tree) -> Scores:
    """The scores of one example, without dropout. JAX traces this once for all that follows."""
    return objective.scores(params, example, None)


def mean_weight(objective: Objective, params: Tree, batches: Epochs) -> float | None:
    """The mean weight of an example, or None if each batch is the whole set and so can add up the weights itself."""
    weights = np.asarray(_weights(objective, params, batches.examples), float)
    valid = np.isfinite(weights) & (weights >= 0)
    if not valid.all():
        row = int(valid.argmin())
        raise InputError(f"a weight must be finite and 0 or more, but that of example {row} is {weights[row]:g}")
    if not weights.any():
        raise InputError("every example has a weight of 0, so there is nothing to learn from")
    if batches.steps == 1:
        return None
    other_params = jax.tree.map(lambda leaf: (np.float32(0.7) - 2 * leaf).astype(leaf.dtype), params)
    if not np.array_equal(_weights(objective, other_params, batches.examples), weights):
        raise InputError(
            "the weights of the examples depend on the parameters, so no batch can estimate their weighted mean; "
            "use batch_size=None, or multiply the loss by that factor and give no weight"
        )
    return float(weights.mean())


@compiling.for_recent()
def _weights(objective: Objective, params: Tree, examples: Tree) -> jax.Array:
    """The weight of each example. The compiler drops all that weights do not need, usually the whole model."""
    count = trees.length(examples)
    size = min(objective.evaluation_batch, count)
    lack = -count % size  # the last batch is filled up with the first examples
    rows = jnp.arange(count + lack) % count

    def weight_of(row: jax.Array) -> jax.Array:
        return example_scores(objective, params, trees.take(examples, row))["weight"]

    return jax.lax.map(weight_of, rows, batch_size=size)[:count]
