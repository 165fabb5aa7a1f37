"""The empirical risk of equation 54, on a batch or on a whole split."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from foundations import devices, trees
from foundations.learning import batches
from foundations.learning.layout import Layout
from foundations.problems import Problem
from foundations.trees import Scalar, Tree

Scores: TypeAlias = dict[str, Any]
EVALUATION_BATCH = 512


@dataclass(frozen=True)
class Objective:
    """A model, as the loop sees it.

    Attributes:
        init: key ↦ parameters.
        loss: (params, example, key) ↦ a number, or a dict with "loss" and other scores to average. Its "weight" is
            how much the example counts, such as its number of tokens. The key is for dropout, and None in evaluation.
        l2: training adds (l2/2)·‖W‖² for each matrix among the parameters. Biases go free.
        evaluation_batch: the examples scored at once.
    """

    init: Callable[[jax.Array], Tree]
    loss: Callable[[Tree, Tree, jax.Array | None], Scalar | Scores]
    l2: float = 0.0
    evaluation_batch: int = EVALUATION_BATCH

    def scores(self, params: Tree, example: Tree, key: jax.Array | None) -> Scores:
        found = self.loss(params, example, key)
        return {"weight": 1.0} | (found if isinstance(found, dict) else {"loss": found})

    def penalty(self, params: Tree) -> Scalar:
        return self.l2 / 2 * trees.squared_norm([w for w in jax.tree.leaves(params) if w.ndim > 1]) if self.l2 else 0.0

    def totals(self, params: Tree, examples: Tree, rows: jax.Array, key: jax.Array | None) -> Scores:
        """The weight of some rows, and the weighted sum of each score."""

        def one(row: jax.Array) -> Scores:
            index = jnp.maximum(row, 0)
            own_key = None if key is None else jax.random.fold_in(key, index)
            return self.scores(params, trees.take(examples, index), own_key)

        scores = jax.vmap(one)(rows)
        weights = jnp.where(rows == batches.PADDING, 0, scores.pop("weight"))
        return {name: jnp.sum(weights * values) for name, values in scores.items()} | {"weight": jnp.sum(weights)}


def token_scores(counted: jax.Array, **scores: jax.Array) -> Scores:
    """For a sequence: the mean of each score over the tokens that count, which are its weight."""
    weight = counted.sum()
    return {name: jnp.sum(values * counted) / jnp.maximum(weight, 1) for name, values in scores.items()} | {
        "weight": weight
    }


@dataclass(frozen=True, eq=False)
class BatchRisk:
    """What one step descends, and the `value_fn` of its optimizer. SVRG and SAGA also read `draws` and `problem`."""

    objective: Objective
    examples: Tree
    draws: jax.Array
    key: jax.Array

    def __call__(self, params: Tree) -> Scalar:
        return self.with_totals(params)[0]

    def with_totals(self, params: Tree) -> tuple[Scalar, Scores]:
        totals = self.objective.totals(params, self.examples, self.draws, self.key)
        return trees.divide(totals["loss"], totals["weight"]) + self.objective.penalty(params), totals

    @property
    def problem(self) -> Problem:
        def term(_: None, params: Tree, example: Tree) -> Scalar:
            return self.objective.scores(params, example, None)["loss"] + self.objective.penalty(params)

        return Problem(term, None, self.examples, None)


def evaluate(objective: Objective, params: Tree, examples: Tree, batch_size: int | None = None) -> Scores:
    """The mean of each score over all examples, for each seed: `params` has a first axis of seeds."""
    count = trees.length(examples)
    layout = Layout.for_batch(size := min(batch_size or objective.evaluation_batch, count))
    params, examples = layout.everywhere((params, examples))
    parts = [
        _totals(objective, params, examples, layout.spread(rows))
        for rows in batches.padded(np.arange(count, dtype=np.int32), size).reshape(-1, size)
    ]
    return means(jax.tree.map(lambda *values: np.sum(values, axis=0, dtype=np.float64), *parts))


@functools.partial(devices.jit_network, static_argnums=0)
def _totals(objective: Objective, params: Tree, examples: Tree, rows: jax.Array) -> Scores:
    return jax.vmap(lambda one_seed: objective.totals(one_seed, examples, rows, None))(params)


def apply(
    function: Callable[[Tree, Tree], Tree], params: Tree, examples: Tree, batch_size: int = EVALUATION_BATCH
) -> Tree:
    """function(params, example) for every example, a batch at a time, as NumPy."""
    count = trees.length(examples)
    size = min(batch_size, count)
    rows = np.minimum(np.arange(count + -count % size), count - 1).reshape(-1, size)
    parts = [_mapped(function, params, jax.tree.map(lambda leaf, some=some: leaf[some], examples)) for some in rows]
    return jax.tree.map(lambda *values: np.concatenate(values)[:count], *parts)


def padded_width(length: int) -> int:
    """A power of two, so that few shapes are compiled."""
    return max(16, 1 << (length - 1).bit_length())


def apply_by_length(
    function: Callable[..., jax.Array],
    params: Tree,
    sequences: Sequence[np.ndarray],
    batch_size: int,
    progress: Callable[[float], None] | None = None,
) -> list[np.ndarray]:
    """The same for sequences of ids. Those of like length share a batch."""
    order = np.argsort([len(sequence) for sequence in sequences], kind="stable")
    size, params = min(batch_size, len(order)), jax.device_put(params)
    found: dict[int, np.ndarray] = {}
    for first in range(0, len(order), size or 1):
        rows = np.resize(order[first : first + size], size).tolist()
        width = padded_width(max(len(sequences[row]) for row in rows))
        outputs = _mapped(function, params, batches.stacked([sequences[row] for row in rows], width))
        found |= dict(zip(rows, np.asarray(outputs), strict=True))
        if progress:
            progress(len(found) / len(order))
    return [found[row] for row in range(len(order))]


@functools.partial(devices.jit_network, static_argnums=0)
def _mapped(function: Callable[[Tree, Tree], Tree], params: Tree, examples: Tree) -> Tree:
    return jax.vmap(function, in_axes=(None, 0))(params, examples)


def means(totals: Scores) -> Scores:
    with np.errstate(all="ignore"):
        return {name: values / totals["weight"] for name, values in totals.items() if name != "weight"}
