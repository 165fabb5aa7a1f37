"""An optimizer with its measures, frozen at the start of a call: what is inspected here is what the engine runs."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from foundations import programs, running, trees
from foundations.ensemble import marking, stepping
from foundations.ensemble.sampling import Sampler
from foundations.errors import InputError
from foundations.measures import Quantity, Snapshot
from foundations.problems import Problem
from foundations.problems.batch_loss import blank_key
from foundations.problems.frozen_loss import Readings
from foundations.programs import Frozen, Operation
from foundations.trees import Scalar, Tree

DRAWS = {"random_bits", "random_gamma"}


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Method:
    """A pytree whose leaves are the numbers that the user's functions read."""

    init: Frozen  # (params, settings) ↦ state
    update: Frozen  # (state, gradient, params, value, batch, settings) ↦ (state, updates)
    measure: Frozen  # (problem, snapshot, totals) ↦ the measures by name
    tally: Frozen | None  # the same ↦ the totals with this step added; None if no measure is a running one
    first_totals: list[Tree]
    weights: Frozen | None  # k ↦ the weight of x_k in the average; None if they are equal
    batch_loss: Readings | None  # a batched problem's loss, for this call's size of batch
    marked: Frozen | None  # if it calls the loss: the update with a mark at each call, or None if that cannot be read
    calls_loss: bool = field(metadata={"static": True})  # whether it does more than use the gradient that it is given
    averages: bool = field(metadata={"static": True})  # whether a measure reads the average
    keeps_key: bool = field(metadata={"static": True})  # whether the state holds a random key
    state_size: int = field(metadata={"static": True})

    @property
    def random(self) -> bool:
        """Whether the optimizer draws numbers of its own."""
        return self.keeps_key or draws(self.init)

    def recording(self, measure: Quantity, problem: Problem) -> "Method":
        """The same optimizer with one other measure, whose values a run returns as they are."""
        x = problem.start
        example = Snapshot(x, x, jax.eval_shape(self.init, x, {}), np.zeros((), int))
        frozen, tally, first_totals = _freeze_measure(measure, problem, example)
        return dataclasses.replace(self, measure=frozen, tally=tally, first_totals=first_totals)

    def reads(self) -> Snapshot:
        """A snapshot that says of each array whether the measures depend on it."""
        return _reads(self.measure, self.tally)

    def numbers_read(self, dimension: int) -> int:
        """At most how many numbers of a run the measures read at a checkpoint."""
        reads_state = any(jax.tree.leaves(self.measure.reads()[1].state))
        points = 2 if self.averages else 1
        totals = sum(leaf.size for leaf in jax.tree.leaves(self.first_totals))
        return points * dimension + totals + (self.state_size if reads_state else 0)

    def start(self, params: Tree, key: jax.Array, settings: dict[str, Any]) -> Any:
        """The optimizer's first state. Whatever it draws for that depends on `key`."""

        def apply(operation: Operation, values: list[Any]) -> list[Any]:
            if DRAWS.intersection(operation.names()):
                values = [_mixed(value, key) if trees.is_typed_key(value) else value for value in values]
            return operation.apply(values)

        return stepping.reseeded(self.init(params, settings, apply=apply), key)

    def batch(self, problem: Problem, draws: jax.Array | None, key: Callable[[], jax.Array]) -> stepping.Batch:
        """The `value_fn` of a step on `problem` with these `draws`. Only a batched loss asks for the step's key()."""
        if self.batch_loss is None:
            return stepping.Batch(problem, draws)
        return stepping.Batch(problem, draws, jax.random.key_data(key()), self.batch_loss)

    def step(self, batch: stepping.Batch, params: Tree, state: Any, settings: dict[str, Any]) -> tuple[Tree, Any]:
        value, gradient = jax.value_and_grad(batch)(params)
        state, updates = self.update(state, gradient, params, value, batch, settings)
        return optax.apply_updates(params, updates), state


def freeze_method(
    optimizer: Any,
    measures: Mapping[str, Quantity],
    weights: Callable[[Scalar], Scalar] | None,
    problem: Problem,
    sampler: Sampler | None,
    settings: dict[str, Any],
) -> Method:
    """With `settings`, one value of each, `optimizer` is a function that makes one from them."""
    if settings and not callable(optimizer):
        raise InputError("with a sweep, pass a function that makes the optimizer: optax.sgd, not optax.sgd(0.1)")
    if not (weights is None or callable(weights)):
        raise InputError("weights must be a schedule: a function of the step, such as `lambda k: k + 1`")
    if settings:
        programs.up_to_date(optimizer)(**settings)  # it can check its settings only while they are plain numbers

    def made(settings: dict[str, Any]) -> Any:
        chosen = optimizer(**settings) if settings else optimizer
        if not (hasattr(chosen, "init") and hasattr(chosen, "update")):
            raise InputError(f"the optimizer must be an optax transformation, such as optax.sgd(0.1); got {chosen!r}")
        return chosen

    def begin(params: Tree, settings: dict[str, Any]) -> Any:
        return stepping.initial_state(made(settings), params)

    def measured(problem: Problem, snapshot: Snapshot) -> dict[str, Any]:
        params, state = stepping.observed(snapshot.params, snapshot.state)
        shown = snapshot._replace(params=params, state=state)
        return {name: measure(problem, shown) for name, measure in measures.items()}

    x, step = problem.start, np.zeros((), int)
    init, state = programs.freeze(begin, x, settings)
    update, marked, next_state = _freeze_updates(made, state, problem, sampler, settings)
    if _types(state) != _types(next_state):  # a Python 0 in the first state may be a float in the next
        state = next_state
        init, _ = programs.freeze(lambda *given, first=init: _cast(first(*given), state), x, settings)
        update, marked, _ = _freeze_updates(made, state, problem, sampler, settings)
    measure, tally, first_totals = _freeze_measure(measured, problem, Snapshot(x, x, state, step))
    leaves = jax.tree.leaves(state)
    return Method(
        init,
        update,
        measure,
        tally,
        first_totals,
        programs.freeze(weights, step)[0] if weights else None,
        _batch_loss(problem, sampler),
        marked=None if marked is update else marked,
        calls_loss=marked is not update,
        averages=any(jax.tree.leaves(_reads(measure, tally).average)),
        keeps_key=any(map(stepping.is_key, leaves)),
        state_size=sum(leaf.size for leaf in leaves),
    )


def _freeze_measure(measure: Quantity, problem: Problem, example: Snapshot) -> tuple[Frozen, Frozen | None, list[Tree]]:
    """The `measure`, `tally` and `first_totals` of a method."""

    def read(problem: Problem, snapshot: Snapshot, totals: list[Tree]) -> tuple[Tree, list[Tree]]:
        return running.with_totals(lambda: measure(problem, snapshot), totals or None)

    both, (_, shapes) = programs.freeze(read, problem, example, [])
    totals = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
    if totals:
        both, _ = programs.freeze(read, problem, example, totals)
    values, _ = programs.freeze(lambda *given: both(*given)[0], problem, example, totals)
    if not totals:
        return values, None, totals
    tally, _ = programs.freeze(lambda *given: both(*given)[1], problem, example, totals)
    return values, tally, totals


def _reads(measure: Frozen, tally: Frozen | None) -> Snapshot:
    return jax.tree.map(max, measure.reads()[1], (tally or measure).reads()[1])


def _freeze_updates(
    made: Callable[[dict[str, Any]], Any], state: Any, problem: Problem, sampler: Sampler | None, settings: dict
) -> tuple[Frozen, Frozen | None, Any]:
    """The update of the optimizer made(settings), the same with marks, and the shapes of the state that it returns.

    The first two are one object if the optimizer never calls the loss.
    """

    def update(state: Any, gradient: Tree, params: Tree, value: Scalar, batch: Any, settings: dict) -> tuple:
        updates, state = stepping.update(made(settings), gradient, state, params, value, batch)
        return state, updates

    def with_marks(state: Any, gradient: Tree, params: Tree, value: Scalar, batch: Any, settings: dict) -> tuple:
        return update(state, gradient, params, value, marking.MarkedBatch.of(batch), settings)

    x = problem.start
    arguments = state, x, x, np.zeros(()), any_batch(problem, sampler), settings
    try:
        marked, shapes = programs.freeze(with_marks, *arguments)
    except Exception:  # It may need the true batch. If the fault is its own, it raises that again below.
        marked = None
    if marked is not None and marking.MARK not in marked.program.names():
        return marked, marked, shapes[0]
    frozen, shapes = programs.freeze(update, *arguments)
    return frozen, marked, shapes[0]


def any_batch(problem: Problem, sampler: Sampler | None) -> stepping.Batch:
    """A batch of the shape that the sampler draws."""
    if sampler is None:
        return stepping.Batch(problem, None)
    loss = _batch_loss(problem, sampler)
    if loss is not None:
        rows: Any = np.zeros(sampler.batch_size, np.int32)
        return stepping.Batch(problem, rows, blank_key(), loss)
    is_gaussian = sampler.size is None
    shape = jax.eval_shape(jax.random.key_data, jax.eval_shape(jax.random.key, 0)).shape if is_gaussian else ()
    draws: Any = np.zeros((sampler.batch_size, *shape), np.uint32 if is_gaussian else np.int32)
    return stepping.Batch(problem, draws)


def _batch_loss(problem: Problem, sampler: Sampler | None) -> Readings | None:
    if sampler is None or not problem.is_batched:
        return None
    if problem.reader is None:
        raise InputError("a batched problem cannot run once jax.jit has returned it; pass the problem as it was built")
    return problem.reader.at(sampler.batch_size)


def draws(frozen: Frozen) -> bool:
    """Whether the function draws random numbers."""
    return bool(DRAWS & frozen.program.names())


def _mixed(keys: jax.Array, key: jax.Array) -> jax.Array:
    bits = jax.random.bits(jax.random.fold_in(key, 1), (), jnp.uint32)
    return jax.vmap(lambda one: jax.random.fold_in(one, bits))(keys.ravel()).reshape(keys.shape)


def _types(state: Any) -> list[Any]:
    return [leaf.dtype for leaf in jax.tree.leaves(state)]


def _cast(state: Tree, like: Tree) -> Tree:
    return jax.tree.map(lambda a, b: a if a.dtype == b.dtype else a.astype(b.dtype), state, like)
