"""The empirical risk of equation 54, on a batch or on a whole split."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from foundations import compiling, devices, trees
from foundations.errors import InputError
from foundations.learning import batches
from foundations.learning.applying import EVALUATION_BATCH
from foundations.learning.layout import MOST_QUEUED, Layout, as_on_first
from foundations.problems import Problem
from foundations.trees import Scalar, Tree

Scores: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Objective:
    """A model for `train`: how to draw its first parameters, and the loss of one example.

    Attributes:
        init: key ↦ parameters.
        loss: (params, example, key) ↦ a number, or a dict with "loss" and other scores to average. Its "weight" is
            how much the example counts, such as its number of tokens: training descends Σ weight·loss / Σ weight
            over all examples. The key is for dropout, and None in evaluation.
        l2: training adds (l2/2)·‖W‖² for each matrix among the parameters. Biases go free.
        evaluation_batch: the number of examples that are scored at once in evaluation.
        bfloat16: whether training is in mixed precision. The matrix products of each step's loss and gradient then
            read their factors as bfloat16. All else stays float32, and so does evaluation.
    """

    init: Callable[[jax.Array], Tree]
    loss: Callable[[Tree, Tree, jax.Array | None], Scalar | Scores]
    l2: float = 0.0
    evaluation_batch: int = EVALUATION_BATCH
    bfloat16: bool = False
    separable: ClassVar[bool] = True  # whether an example's loss does not depend on the rest of its batch

    def scores(self, params: Tree, example: Tree, key: jax.Array | None) -> Scores:
        """Calls `loss(params, example, key)`, and returns a dict of scalars, with a "weight" if `loss` gives one."""
        found = self.loss(params, example, key)
        scores = found if isinstance(found, dict) else {"loss": found}
        if "loss" not in scores:
            raise InputError(f'the scores of an example must include "loss"; found {sorted(scores)}')
        return {name: _one_number(name, value) for name, value in scores.items()}

    def penalty(self, params: Tree) -> Scalar:
        """The L2 penalty of `params`: (l2/2)·Σ‖W‖² over the arrays W with two axes or more."""
        if not self.l2:
            return 0.0
        matrices = [leaf for leaf in jax.tree.leaves(params) if leaf.ndim > 1]
        return self.l2 / 2 * trees.squared_norm(matrices)

    def totals(self, params: Tree, examples: Tree, rows: jax.Array, key: jax.Array | None) -> Scores:
        """The weighted sum of each score at `params` over some `rows` of `examples`, and their total "weight".

        A row of PADDING counts for nothing. `key` is for dropout, and None in evaluation.
        """

        def one(row: jax.Array) -> Scores:
            index = jnp.maximum(row, 0)
            own_key = None if key is None else jax.random.fold_in(key, index)
            return self.scores(params, trees.take(examples, index), own_key)

        scores = jax.vmap(one)(rows)
        weights = jnp.where(rows == batches.PADDING, 0, scores.pop("weight", 1.0))
        sums = {name: jnp.sum(weights * values) for name, values in scores.items()}
        return sums | {"weight": jnp.sum(weights)}


def _one_number(name: str, value: Any) -> jax.Array:
    number = trees.as_floats(value, f"the {name} of an example")
    if number.size != 1:
        raise InputError(f"the {name} of an example must be one number, not an array of shape {number.shape}")
    return number.reshape(())


def token_scores(counted: jax.Array, **scores: jax.Array) -> Scores:
    """Turns the scores of a sequence's tokens into what an `Objective`'s loss returns for that sequence.

    Args:
        counted: [tokens], true for the tokens that count and false for padding.
        **scores: arrays [tokens] by name, such as `loss=...`. They must be finite on the padding too.

    Returns:
        A dict with the mean of each score over the counted tokens, and their number as "weight".
    """
    weight = counted.sum()
    averages = {name: jnp.sum(values * counted) / jnp.maximum(weight, 1) for name, values in scores.items()}
    return averages | {"weight": weight}


class Population(NamedTuple):
    """What a step knows of the whole training set."""

    examples: Tree  # with no sequence cut short
    mean_weight: Scalar | None  # None if examples have no weights, or if each batch holds them all


@dataclass(frozen=True, eq=False)
class BatchRisk:
    """What one step descends, and the `value_fn` of its optimizer. SVRG and SAGA also read `draws` and `problem`.

    Its mean over random batches is the risk of the whole set. So a batch's weighted sum is divided by the weight that
    a batch of its size has on average: dividing by its own would make light examples count as much as heavy ones.
    """

    objective: Objective
    examples: Tree
    draws: jax.Array
    key: jax.Array
    population: Population

    def __call__(self, params: Tree) -> Scalar:
        return self.with_totals(params)[0]

    def term(self, params: Tree, row: jax.Array) -> Scalar:
        """The part of one `row` of the batch: the risk at `params` is the mean of these over the real draws."""
        weight = self.population.mean_weight
        if weight is None:
            totals = self.objective.totals(params, self.examples, self.draws, self.key)
            weight = totals["weight"] / jnp.sum(self.draws != batches.PADDING)
        own = self.objective.totals(params, self.examples, row[None], self.key)
        return trees.divide(own["loss"], weight) + self.objective.penalty(params)

    def with_totals(self, params: Tree) -> tuple[Scalar, Scores]:
        totals = self.objective.totals(params, self.examples, self.draws, self.key)
        weight = totals["weight"]
        if self.population.mean_weight is not None:
            weight = self.population.mean_weight * jnp.sum(self.draws != batches.PADDING)
        return trees.divide(totals["loss"], weight) + self.objective.penalty(params), totals

    @property
    def problem(self) -> Problem:
        """The risk of the whole set, as a plain mean of terms."""
        if not self.objective.separable:
            raise InputError("SVRG and SAGA need a loss for each example, and this loss is of a whole batch")
        examples = self.population.examples

        def term(_: None, params: Tree, example: Tree) -> Scalar:
            scores = self.objective.scores(params, example, None)
            loss = scores["loss"]
            if "weight" in scores:
                weights = jax.vmap(lambda other: self.objective.scores(params, other, None)["weight"])(examples)
                loss = loss * scores["weight"] / jnp.mean(weights)
            return loss + self.objective.penalty(params)

        return Problem(term, None, examples, None)


@devices.without_mesh()
def evaluate(objective: Objective, params: Tree, examples: Tree, batch_size: int | None = None) -> Scores:
    """Averages each score over all the examples, by their weights, without dropout and without the L2 penalty.

    Args:
        objective: the model, whose `loss` gives the scores.
        params: the parameters, with a first axis of seeds, as `train` returns them.
        examples: a tree of arrays, each with the examples along its first axis.
        batch_size: the number of examples that are scored at once. None takes the objective's `evaluation_batch`.

    Returns:
        A dict with a NumPy array [seeds] for "loss" and for each other score but "weight".
    """
    trees.require_real(params, "parameters")
    count = trees.length(examples)
    size = min(batch_size or objective.evaluation_batch, count)
    layout = Layout.for_batch(size)
    params, examples = layout.everywhere((params, examples))
    batch_rows = batches.padded(np.arange(count, dtype=np.int32), size).reshape(-1, size)
    parts = []
    for number, rows in enumerate(batch_rows, 1):
        parts.append(_compiled_totals(layout)(objective, params, examples, layout.spread(rows)))
        if number % MOST_QUEUED == 0:
            jax.block_until_ready(parts[-MOST_QUEUED:])
    totals = jax.tree.map(lambda *values: np.sum(values, axis=0, dtype=np.float64), *parts)
    return means(as_on_first(totals) if layout.is_repeated else totals)


@functools.cache
def _compiled_totals(layout: Layout) -> Callable[..., Scores]:
    return compiling.for_recent(jit=functools.partial(devices.jit_network, mesh=layout.mesh))(_totals)


def _totals(objective: Objective, params: Tree, examples: Tree, rows: jax.Array) -> Scores:
    return jax.vmap(lambda one_seed: objective.totals(one_seed, examples, rows, None))(params)


def means(totals: Scores) -> Scores:
    with np.errstate(all="ignore"):
        return {name: values / totals["weight"] for name, values in totals.items() if name != "weight"}
