"""A step on a sparse problem that costs its rows' non-zeros, and not the dimension.

A term's gradient is g = slope·a_i + l2·x. If the update is p·g + q·x, for two numbers p and q, then

    x ← (1 + p·l2 + q)·x + p·slope·a_i.

The point is kept as scale·vector, so the first part changes one number, and the second only the row's own places.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal

from foundations import trees
from foundations.ensemble.method import Method, any_batch
from foundations.ensemble.sampling import Sampler
from foundations.ensemble.stepping import Batch
from foundations.problems import Problem
from foundations.problems.sparse_loss import SparseRows
from foundations.programs import Frozen
from foundations.trees import Scalar, Tree


class Scaled(NamedTuple):
    """The point scale·vector."""

    scale: Scalar
    vector: Any


def point(params: Tree) -> Tree:
    """The point that a run's `params` stand for, whether or not they are `Scaled`."""
    return params.scale * params.vector if isinstance(params, Scaled) else params


def applies(problem: Problem, method: Method, sampler: Sampler | None, settings: dict[str, Any]) -> bool:
    """Whether runs can take this step. An average or a running measure reads the whole point at every step."""
    if not problem.is_sparse or sampler is None or problem.probabilities is not None:
        return False
    if method.averages or method.tally or jax.default_backend() != "cpu" or not _only_combines(method.update):
        return False
    state = jax.eval_shape(method.init, problem.start, settings)
    number = np.zeros(())
    _, update = jax.eval_shape(method.update, state, number, number, number, any_batch(problem, sampler), settings)
    return update.shape == ()  # so p and q are the same for all coordinates


def _only_combines(update: Frozen) -> bool:
    """Whether the program's update is p·g + q·x, where p, q and the next state depend on neither g nor x."""
    program = update.program
    state, _, _, value, batch, _ = update.reads()
    if value or any(jax.tree.leaves(batch)):
        return False
    first = len(jax.tree.leaves(state))
    reached = set(program.arguments[first : first + 2])  # by g and x

    def are_reached(places: Any) -> list[bool]:
        return [not isinstance(place, Literal) and place in reached for place in places]

    for operation in program.operations:
        given = are_reached(operation.inputs)
        if not any(given):
            continue
        adds = operation.name in ("add", "add_any", "sub", "neg", "convert_element_type") and all(given)
        scales = (operation.name == "mul" and not all(given)) or (operation.name == "div" and not given[1])
        if not (adds or scales) or operation.types != (program.types[first],):
            return False
        reached.update(operation.outputs)
    *next_state, result = are_reached(program.results)
    return result and not any(next_state)


def work_of_row(problem: Problem) -> int:
    """The work of a step on an average row, in the units of `tiling.py`."""
    return 2 * problem.coefficients.rows.values.size // trees.length(problem.data) + 50


def step(method: Method, batch: Batch, x: Scaled, state: Any, settings: dict[str, Any]) -> tuple[Scaled, Any]:
    """The point and the state that `Method.step` gives, up to rounding."""
    loss = batch.problem.coefficients
    numbers, targets = trees.take(batch.problem.data, batch.draws)
    products = x.scale * jax.lax.map(lambda number: _product(loss.rows, number, x.vector), numbers)
    slopes = jax.vmap(jax.grad(loss.misfit))(products, targets)

    zero = jnp.zeros(())
    one = jnp.ones(())
    next_state, p = method.update(state, one, zero, zero, batch, settings)
    _, change = method.update(state, zero if loss.l2 is None else loss.l2, one, zero, batch, settings)  # p·l2 + q
    (scale, vector), weights = _in_range(Scaled(x.scale + change * x.scale, x.vector), p * slopes / len(numbers))
    vector = jax.lax.fori_loop(0, len(numbers), lambda i, v: _added(loss.rows, numbers[i], weights[i], v), vector)
    return Scaled(scale, vector), next_state


def _in_range(x: Scaled, moves: jax.Array) -> tuple[Scaled, jax.Array]:
    """The same point, with its scale moved into the vector if it is 0 or far from 1; and the `moves` over that scale.

    This is a loop of at most one turn, since a branch would copy the vector. So would a loop without the `moves`,
    from which the compiler learns that the vector has been read already.
    """
    least = jnp.finfo(x.vector.dtype).tiny ** 0.125

    def is_far(pair: tuple) -> jax.Array:
        size = jnp.abs(pair[0].scale)
        return (size < least) | (size > 1 / least)

    def rescaled(pair: tuple) -> tuple:
        return Scaled(jnp.ones_like(x.scale), point(pair[0])), moves

    return jax.lax.while_loop(is_far, rescaled, (x, moves / x.scale))


def _product(rows: SparseRows, number: Scalar, vector: jax.Array) -> Scalar:
    """⟨a_i, vector⟩ for the row with this number."""

    def add(total: Scalar, place: Scalar, value: Scalar) -> Scalar:
        return total + value * _at(vector, place)

    return _along_row(rows, number, add, jnp.zeros((), vector.dtype))


def _added(rows: SparseRows, number: Scalar, weight: Scalar, vector: jax.Array) -> jax.Array:
    """vector + weight·a_i for the row with this number."""

    def add(vector: jax.Array, place: Scalar, value: Scalar) -> jax.Array:
        new = _at(vector, place) + weight * value
        return jax.lax.dynamic_update_index_in_dim(vector, new, place, 0, allow_negative_indices=False)

    return _along_row(rows, number, add, vector)


def _along_row(rows: SparseRows, number: Scalar, add: Callable[..., Any], total: Any) -> Any:
    """Folds add(total, place, value) over a row's entries. Unlike a scatter, such a loop compiles into one kernel."""

    def add_piece(piece: Scalar, total: Any) -> Any:
        for place, value in zip(_at(rows.places, piece), _at(rows.values, piece), strict=True):
            total = add(total, place, value)
        return total

    return jax.lax.fori_loop(_at(rows.starts, number), _at(rows.starts, number + 1), add_piece, total)


def _at(array: jax.Array, index: Scalar) -> Scalar:
    return jax.lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False)
