"""Methods that correct a sampled gradient so that its variance vanishes at the minimiser.

They run under `simulate` and `train`, whose `value_fn` also holds the problem and this step's draws.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from foundations import trees
from foundations.errors import InputError, require_count, unknown
from foundations.optim.settings import Schedule, at, counter, require_rate
from foundations.trees import Tree

MAX_SPARSE_TABLE = 10**8  # numbers in SAGA's table, on a sparse problem


class SvrgState(NamedTuple):
    count: jax.Array  # type: ignore[assignment]
    snapshot: Tree
    full_gradient: Tree
    candidate: Tree  # for the next snapshot, when that is a random inner iterate
    key: jax.Array | None


def svrg(learning_rate: Schedule, epoch_length: int, restart: str = "last") -> optax.GradientTransformationExtraArgs:
    """Returns SVRG: x ← x − α·(∇f_i(x) − ∇f_i(z) + ∇f(z)), where z is a snapshot from which each epoch starts.

    It runs only under `simulate`, `check` or `train`, which give it the whole sum as well as one term.

    Args:
        learning_rate: The step α, as a number or a schedule of k = 0, 1, …
        epoch_length: The number of steps between snapshots.
        restart: Which point of an epoch is the next snapshot. It is the "last", or as in Johnson and Zhang's theorem
            a "random" one of those at which the epoch took gradients.
    """
    require_rate(learning_rate)
    require_count("epoch_length", epoch_length)
    if restart not in ("last", "random"):
        raise unknown("restart", restart, ("last", "random"))

    def init(params: Tree) -> SvrgState:
        key = jax.random.key(0) if restart == "random" else None
        candidate = None if key is None else params
        return SvrgState(counter(), params, trees.zeros_like(params), candidate, key)

    def update(g: Tree, state: SvrgState, params: Tree, *, value_fn: Any, **extra: Any) -> tuple[Tree, SvrgState]:
        problem = _problem_of(value_fn, "svrg")
        inner = state.count % epoch_length
        snapshot, full = jax.lax.cond(
            inner == 0, lambda: (params, problem.gradient(params)), lambda: (state.snapshot, state.full_gradient)
        )
        at_snapshot = jax.grad(value_fn)(snapshot)
        corrected = trees.add(trees.subtract(g, at_snapshot), full)
        step = trees.scale(-at(learning_rate, state.count), corrected)
        candidate = None
        if state.key is not None:  # keeping point j with chance 1/(j + 1) leaves each equally likely at the end
            key = jax.random.fold_in(state.key, state.count)
            keep = jax.random.uniform(key) * (inner + 1) < 1
            candidate = trees.select(keep, params, state.candidate)
            step = trees.select(inner == epoch_length - 1, trees.subtract(candidate, params), step)
        return step, SvrgState(state.count + 1, snapshot, full, candidate, state.key)

    return optax.GradientTransformationExtraArgs(init, update)


class SagaState(NamedTuple):
    count: jax.Array  # type: ignore[assignment]
    start: Tree
    changes: Tree  # row i is the stored gradient of term i, less its gradient at the start
    mean: Tree  # of the stored gradients
    pending: tuple[jax.Array, Tree]  # a row of `changes` that is not yet written, where a step draws one term


def saga(learning_rate: Schedule, terms: int | float) -> optax.GradientTransformationExtraArgs:
    """Returns SAGA: x ← x − α·(∇f_j(x) − table_j + the table's mean), then table_j ← ∇f_j(x).

    The table starts at ∇f_i(x₀). For a batch, the step takes the mean of ∇f_j(x) − table_j over its draws, and each
    term that was drawn is stored once. Under importance sampling that difference is scaled by 1/(n·p_j). The method
    runs only under `simulate`, `check` or `train`.

    Args:
        learning_rate: The step α, as a number or a schedule of k = 0, 1, …
        terms: The size n of the table, which must be the problem's number of terms.
    """
    require_rate(learning_rate)
    n = int(terms)
    require_count("terms", n)

    def init(params: Tree) -> SagaState:
        zeros = trees.zeros_like(params)
        changes = jax.tree.map(lambda x: jnp.zeros((n, *x.shape), x.dtype), zeros)
        pending = jnp.zeros((), jnp.int32), zeros
        return SagaState(counter(), params, changes, zeros, pending)

    def update(g: Tree, state: SagaState, params: Tree, *, value_fn: Any, **extra: Any) -> tuple[Tree, SagaState]:
        problem = _problem_of(value_fn, "saga")
        problem.require_terms("saga")
        draws = value_fn.draws
        if problem.size is None or draws is None:
            raise InputError("saga needs the sampled terms of a finite sum, and not the full gradient or drawn noise")
        if problem.size != n:
            raise InputError(f"saga's terms = {n} must be the problem's {problem.size}")
        if getattr(problem, "is_sparse", False) and n * problem.dimension > MAX_SPARSE_TABLE:
            size = f"{n:,} × {problem.dimension:,} numbers for each run, and the limit is {MAX_SPARSE_TABLE:,}"
            raise InputError(f"saga's table is dense: on this sparse problem it would hold {size}; svrg needs none")
        mean = jax.lax.cond(state.count == 0, lambda: problem.gradient(state.start), lambda: state.mean)
        if len(draws) > 1 or problem.probabilities is not None:
            direction, state = _with_batch_stored(g, state._replace(mean=mean), params, value_fn)
            return trees.scale(-at(learning_rate, state.count), direction), state._replace(count=state.count + 1)
        # Writing last step's row before reading lets XLA update in place; the other order copies the table each step.
        last, row = state.pending
        changes = jax.tree.map(lambda table, new: table.at[last].set(new, mode="promise_in_bounds"), state.changes, row)
        change = trees.subtract(g, jax.grad(_recalling(value_fn))(state.start))
        news = trees.subtract(change, trees.take(changes, draws[0]))
        step = trees.scale(-at(learning_rate, state.count), trees.add(news, mean))
        pending = draws[0].astype(jnp.int32), change
        next_mean = trees.add(mean, news, 1 / n)
        return step, SagaState(state.count + 1, state.start, changes, next_mean, pending)

    return optax.GradientTransformationExtraArgs(init, update)


def _with_batch_stored(g: Tree, state: SagaState, params: Tree, value_fn: Any) -> tuple[Tree, SagaState]:
    """SAGA's direction for a batch whose gradient is `g`, and the state with the batch's terms in its table."""
    n = trees.length(state.changes)
    draws = jnp.sort(value_fn.draws)
    is_real = draws >= 0  # training pads a short batch with −1
    is_first = is_real & (jnp.diff(draws, prepend=-1) > 0)
    rows = jnp.maximum(draws, 0)

    def gradients(x: Tree) -> Tree:
        return jax.vmap(lambda row: jax.grad(_recalling(value_fn).term)(x, row))(rows)

    stored = jax.tree.map(jnp.add, gradients(state.start), trees.take(state.changes, rows))
    news = trees.subtract(gradients(params), stored)
    direction = trees.add(trees.subtract(g, _weighted_sum(is_real / is_real.sum(), stored)), state.mean)

    probabilities = value_fn.problem.probabilities  # the table then holds scaled gradients, whose mean is weighted
    shares = 1 / n if probabilities is None else trees.take(probabilities, rows)
    mean = trees.add(state.mean, _weighted_sum(is_first * shares, news))
    places = jnp.where(is_first, rows, n)
    changes = jax.tree.map(lambda table, new: table.at[places].add(new, mode="drop"), state.changes, news)
    return direction, state._replace(changes=changes, mean=mean)


def _recalling(value_fn: Any) -> Any:
    """The loss, for gradients that SAGA has already paid for, and that a trace therefore does not count again.

    They are those of its first table and of the step's batch, which are computed again in place of being kept.
    """
    return getattr(value_fn, "unmarked", value_fn)


def _weighted_sum(weights: jax.Array, rows: Tree) -> Tree:
    return jax.tree.map(lambda leaf: jnp.tensordot(weights.astype(leaf.dtype), leaf, 1), rows)


def _problem_of(value_fn: Any, method: str) -> Any:
    if not hasattr(value_fn, "problem"):
        raise InputError(
            f"{method} runs under simulate, check or train, which give it the whole sum as well as one term"
        )
    return value_fn.problem
