"""Solves a logistic model with very many weights in little memory, to the same minimiser."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy import sparse

from foundations import learning, nn
from foundations.data.splits import Splits
from foundations.data.tables.frames import Frame
from foundations.errors import InputError
from foundations.models.predictor import Predictor
from foundations.models.sparse_columns import SparseColumns
from foundations.nn.sparse import Sparse
from foundations.problems.sparse_loss import SparseRows
from foundations.trees import Tree

HISTORY = 2  # the steps that L-BFGS remembers, in place of its usual 10; each is two copies of the weights


def fit_compactly(model: Predictor, splits: Splits, *, l2: float = 0.0, **options: Any) -> Predictor:
    """Trains a logistic model by L-BFGS on all the training rows at once, keeping few copies of few weights.

    The loss is convex, so one seed is enough. The terms that only one text has train as a single feature.

    Args:
        model: a predictor whose network is an `nn.Logistic`. It starts from its weights, if it has any.
        splits: the rows. Only those that train are used.
        l2: adds (l2/2)·‖W‖² to the mean loss.
        **options: for `learning.fit`, such as `epochs`, `tolerance` and `precision`. `seeds` is ignored.

    Returns:
        The trained model, with a weight for each of its features.
    """
    if type(model.network) is not nn.Logistic:
        raise InputError("fit_compactly needs an nn.Logistic; train any other network with the model's own fit")
    objective, examples, basis = _posed(model, model.matched(splits).train, l2)
    as_one = jax.tree.map(lambda leaf: leaf[None], examples)
    # The usual search keeps several gradients. `rtol` lets this one go on where the decrease is lost in rounding.
    search = optax.scale_by_backtracking_linesearch(30, decrease_factor=0.5, increase_factor=2.0, rtol=1e-13)
    optimizer = optax.lbfgs(memory_size=HISTORY, linesearch=search)
    options["seeds"] = 1
    if model.params is not None:
        options["start"] = model.params | {"weights": model.params["weights"] @ basis}
    state = learning.fit(objective, as_one, optimizer, **options)
    best = jax.device_get(state.best)
    (folded,) = best["weights"]
    best["weights"] = (folded @ basis.T.astype(folded.dtype))[None]
    return model.trained(state._replace(best=best, params=best, optimizer=None))


def _posed(model: Predictor, train: Frame, l2: float) -> tuple[learning.Objective, Tree, sparse.csr_array]:
    """The objective, its one example of all the rows, and the basis in which these are written."""
    if isinstance(model.inputs, SparseColumns):
        rows = model.inputs.matrix(train)
        basis = spanning_basis(rows)
        labels = model.goal.encode(train.target.values)
        rows = rows @ basis
        usual = model.objective((Sparse.of_rows(rows[:1]), labels[:1]), l2)
        return _of_matrix(usual, model), (SparseRows.of(rows), labels), basis
    inputs, labels = model.examples(train)
    if isinstance(inputs, Sparse):
        rows = inputs.rows()
        basis = spanning_basis(rows)
        inputs = Sparse.of_rows(rows @ basis)
    else:
        basis = sparse.eye_array(inputs.shape[1], format="csr")
    return _of_all_rows(model.objective((inputs, labels), l2)), (inputs, labels), basis


def _of_matrix(objective: learning.Objective, model: Predictor) -> learning.Objective:
    """The objective on a whole sparse matrix, whose rows are not padded to the longest."""

    def loss(params: Tree, example: Tree, key: jax.Array | None) -> Tree:
        rows, labels = example
        logits = jax.vmap(rows.times)(params["weights"]).T + params["bias"][None]
        return jax.tree.map(jnp.mean, jax.vmap(model.goal.loss)(logits, labels))

    return dataclasses.replace(objective, loss=loss)


def _of_all_rows(objective: learning.Objective) -> learning.Objective:
    """The objective with all the rows as one example, which stays on one device. Each device would copy the state."""

    def loss(params: Tree, rows: Tree, key: jax.Array | None) -> Tree:
        scores = jax.vmap(lambda row: objective.scores(params, row, key))(rows)
        return jax.tree.map(jnp.mean, scores)

    return dataclasses.replace(objective, loss=loss)


def spanning_basis(rows: sparse.csr_array) -> sparse.csr_array:
    """Orthonormal columns Q, as [features, fewer], whose span holds all the `rows` X, so that X = XQQᵀ.

    A feature that several rows have keeps a column. The features that one row alone has share a column, which is that
    part of the row, scaled to length 1. Weights V on XQ then have the loss and the penalty of the weights VQᵀ on X.
    """
    holders = np.bincount(rows.indices, minlength=rows.shape[1])
    shared = sparse.eye_array(rows.shape[1], format="csr")[holders > 1]
    own = rows @ sparse.diags_array((holders == 1).astype(float))
    lengths = np.sqrt((own**2).sum(axis=1))
    has_own = lengths > 0
    directions = sparse.diags_array(1 / lengths[has_own]) @ own[has_own]
    return sparse.vstack([shared, directions]).T.tocsr()
