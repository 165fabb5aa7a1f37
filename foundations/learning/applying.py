"""Applies a model to many examples, in batches of few shapes."""

import functools
import operator
from collections.abc import Callable, Sequence

import jax
import numpy as np

from foundations import compiling, devices, trees
from foundations.learning import batches
from foundations.trees import Tree

EVALUATION_BATCH = 512


def apply(
    function: Callable[[Tree, Tree], Tree], params: Tree, examples: Tree, batch_size: int = EVALUATION_BATCH
) -> Tree:
    """Computes `function(params, example)` for every example, a batch at a time.

    Args:
        function: maps the parameters and one example to an array, or to a tree of arrays. It is compiled.
        params: the parameters of one model, with no axis of seeds.
        examples: a tree of arrays, each with the examples along its first axis.
        batch_size: the number of examples that are computed at once.

    Returns:
        What `function` returns, as NumPy arrays with a new first axis of examples.
    """
    count = trees.length(examples)
    size = min(batch_size, count)
    lack = -count % size  # the last batch is filled up with copies of the last example
    batch_rows = np.minimum(np.arange(count + lack), count - 1).reshape(-1, size)
    parts = []
    for rows in batch_rows:
        batch = jax.tree.map(operator.itemgetter(rows), examples)
        parts.append(_compiled()(function, params, batch))
    return jax.tree.map(lambda *values: np.concatenate(values)[:count], *parts)


def padded_width(length: int) -> int:
    """The width to pad a sequence to: a power of two, and at least 16, so that few shapes are compiled."""
    return max(16, 1 << (length - 1).bit_length())


def apply_by_length(
    function: Callable[..., jax.Array],
    params: Tree,
    sequences: Sequence[np.ndarray],
    batch_size: int,
    progress: Callable[[float], None] | None = None,
) -> list[np.ndarray]:
    """Computes `function(params, sequence)` for each padded sequence of ids. Those of like length share a batch."""
    order = np.argsort([len(sequence) for sequence in sequences], kind="stable")
    size = min(batch_size, len(order))
    params = jax.device_put(params)
    found: dict[int, np.ndarray] = {}
    for first in range(0, len(order), size or 1):
        rows = np.resize(order[first : first + size], size).tolist()
        batch = [sequences[row] for row in rows]
        width = padded_width(max(map(len, batch)))
        outputs = _compiled()(function, params, batches.stacked(batch, width))
        found |= dict(zip(rows, np.asarray(outputs), strict=True))
        if progress:
            progress(len(found) / len(order))
    return [found[row] for row in range(len(order))]


@functools.cache
def _compiled() -> Callable[..., Tree]:
    return compiling.for_recent(jit=functools.partial(devices.jit_network, mesh=devices.mesh(1)))(_mapped)


def _mapped(function: Callable[[Tree, Tree], Tree], params: Tree, examples: Tree) -> Tree:
    return jax.vmap(function, in_axes=(None, 0))(params, examples)
