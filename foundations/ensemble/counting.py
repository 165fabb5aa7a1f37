"""How many gradients of single terms a method uses.

Most methods use as many at every step. Some, such as SVRG, follow a counter in their state, which is then run on its
own. Only a method whose count depends on its path, such as a line search on slopes, carries a tally through the engine.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.extend.core import Literal

from foundations import programs, trees
from foundations.ensemble import conventions, marking, stepping
from foundations.ensemble.adding_marks import Adder, Uncountable
from foundations.ensemble.method import DRAWS, Method, any_batch
from foundations.ensemble.sampling import Sampler
from foundations.measures import Snapshot
from foundations.problems import Problem
from foundations.programs import Frozen, Program
from foundations.trees import Tree

TALLY = " gradients"  # the name under which a tally is recorded beside the measures
CHUNK = 4096  # the steps for which a clock runs in one call


class Clock(NamedTuple):
    """The part of an optimizer's state that decides its count, and that is the same in every run."""

    tick: Frozen  # its leaves ↦ (the next leaves, the step's count)
    first: list[Any]

    def totals(self) -> Iterator[np.ndarray]:
        """The count after steps 1, 2, …, a chunk at a time."""
        leaves = self.first
        total = 0
        while True:
            leaves, counts = _ticks(self.tick, leaves)
            totals = total + np.cumsum(np.asarray(counts), dtype=np.int64)
            total = totals[-1]
            yield totals


@jax.jit
def _ticks(tick: Frozen, leaves: list[Any]) -> tuple[list[Any], jax.Array]:
    return jax.lax.scan(lambda leaves, _: tick(leaves), leaves, length=CHUNK)


class Tallied(NamedTuple):
    """An optimizer's state, beside the gradients that its run has used. A count that has overflowed is −1."""

    inner: Any
    gradients: jax.Array
    is_stopped: jax.Array


@dataclass(frozen=True)
class Cost:
    """What a method's steps cost. At most one of the first three is given, and none if the count cannot be known.

    Attributes:
        each: The gradients at every step.
        clock: What gives the gradients at each step.
        counted: The method's update, which also returns the step's gradients.
        reads_values: Whether the method also evaluates the loss without its gradient, which is not counted.
    """

    each: int | None = None
    clock: Clock | None = None
    counted: Frozen | None = None
    reads_values: bool = False

    @property
    def is_known(self) -> bool:
        return self.each is not None or self.clock is not None or self.counted is not None

    def after(self, steps: np.ndarray) -> np.ndarray | None:
        """The count after each of these rising numbers of `steps`, unless it is unknown or differs between runs."""
        if self.clock is None:
            return None if self.each is None else self.each * steps.astype(np.int64)
        found = np.zeros(len(steps), np.int64)
        for done, totals in zip(range(0, steps[-1], CHUNK), self.clock.totals(), strict=False):
            first, last = np.searchsorted(steps, [done, done + CHUNK], "right")
            found[first:last] = totals[steps[first:last] - done - 1]
        return found

    def steps_within(self, budget: int) -> int:
        """The most steps whose count is within the `budget`, up to one for each gradient. It needs no tally."""
        if self.clock is None:
            return budget // (self.each or 1)
        for done, totals in zip(range(0, budget, CHUNK), self.clock.totals(), strict=False):
            if totals[-1] > budget:
                return min(budget, done + int(np.searchsorted(totals, budget, "right")))
        return budget


def cost_of(method: Method, problem: Problem, sampler: Sampler | None, settings: dict[str, Any]) -> Cost:
    """Reads the cost from the method's program. `settings` holds one value of each that is swept."""
    marked = method.marked if method.calls_loss else method.update
    if marked is None:
        return Cost()
    batch = any_batch(problem, sampler)
    _, reads_gradient, _, reads_value, _, _ = marked.reads()
    given = marking.terms_in(batch) if any(jax.tree.leaves(reads_gradient)) else 0
    if not method.calls_loss:
        return Cost(each=given, reads_values=reads_value and not given)
    adder = Adder()
    counts = []

    def update(*arguments: Tree) -> tuple:
        results, count = adder.run(marked.program, marked.numbers, jax.tree.leaves(arguments))
        state, gradient, *_ = arguments
        if given == marking.terms_of(problem):
            count -= given * _is_stored(gradient, state)
        counts.append(count)
        return *jax.tree.unflatten(marked.result_structure, results), jnp.asarray(given + count, int)

    arguments = _arguments(method, problem, sampler, settings)
    try:
        counted, _ = programs.freeze(update, *arguments)
    except (Uncountable, TypeError):  # the second, from a loop that the optimizer has put under vmap
        return Cost()
    if isinstance(counts[0], int):
        return Cost(each=given + counts[0], reads_values=adder.reads_values)
    clock = _clock(method, counted, arguments[0])
    return Cost(clock=clock, counted=None if clock else counted, reads_values=adder.reads_values)


def _is_stored(gradient: Tree, state: Any) -> bool | jax.Array:
    """Whether one of optax's line searches holds this gradient already, from the point that it accepted.

    optax's own loop takes it from there. It is another one at the first step, or if the step was changed afterwards.
    """
    kinds = optax.ScaleByZoomLinesearchState, optax.ScaleByBacktrackingLinesearchState
    found: Any = False
    for search in (part for kind in kinds for part in conventions.parts(state, kind)):
        if jax.tree.map(jnp.shape, search.grad) == jax.tree.map(jnp.shape, gradient):
            size = trees.norm(gradient)
            is_same = trees.norm(trees.subtract(search.grad, gradient)) <= jnp.finfo(size.dtype).eps ** 0.5 * size
            found |= jnp.isfinite(search.value) & is_same
    return found


def _arguments(method: Method, problem: Problem, sampler: Sampler | None, settings: dict[str, Any]) -> tuple:
    """Values or shapes on which the method's update can be read."""
    x = problem.start
    return jax.eval_shape(method.init, x, settings), x, x, np.zeros(()), any_batch(problem, sampler), settings


def _clock(method: Method, counted: Frozen, state: Any) -> Clock | None:
    """The clock, if the count depends on nothing that differs between runs.

    The state's leaves come first among the arguments and the results of `counted`, and the count is its last result.
    """
    leaves = jax.tree.leaves(state)
    kept: list[int] = []
    while True:
        step, needed = _sliced(counted.program, [*kept, -1])
        if any(place >= len(leaves) or stepping.is_key(leaves[place]) for place in needed):
            return None
        if needed == kept:
            break
        kept = needed
    start, needed = _sliced(method.init.program, kept)
    if needed or DRAWS & start.names():
        return None

    def tick(own: list[Any]) -> tuple[list[Any], Any]:
        *following, count = step.run(counted.numbers, own)
        return following, count

    values = start.run(method.init.numbers, [])
    first = [np.asarray(value, leaves[place].dtype) for place, value in zip(kept, values, strict=True)]
    return Clock(programs.freeze(tick, first)[0], first)


def _sliced(program: Program, places: Sequence[int]) -> tuple[Program, list[int]]:
    """The program that computes only the results at these `places`, and the places of the arguments that it takes."""
    results = tuple(program.results[place] for place in places)
    slots = {slot for slot in results if not isinstance(slot, Literal)}
    operations = []
    for operation in reversed(program.operations):
        if slots.intersection(operation.outputs):
            operations.append(operation)
            slots.update(slot for slot in operation.inputs if not isinstance(slot, Literal))
    needed = [place for place, slot in enumerate(program.arguments) if slot in slots]
    arguments = tuple(program.arguments[place] for place in needed)
    return dataclasses.replace(
        program, operations=tuple(operations[::-1]), arguments=arguments, results=results
    ), needed


def tallied(
    method: Method, cost: Cost, problem: Problem, sampler: Sampler | None, settings: dict, budget: int | None = None
) -> Method:
    """The method with a tally among its measures, if its `cost` needs one.

    Such a run stands still from the first step that would take it over the `budget`.
    """
    counted = cost.counted
    if counted is None:
        return method

    def init(*given: Tree) -> Tallied:
        return Tallied(method.init(*given), jnp.zeros((), int), jnp.zeros((), bool))

    def update(state: Tallied, *given: Tree) -> tuple[Tallied, Tree]:
        inner, updates, count = counted(state.inner, *given)
        total = state.gradients + count
        has_overflowed = (state.gradients < 0) | (total < 0)
        moved = Tallied(inner, jnp.where(has_overflowed, -1, total), state.is_stopped), updates
        if budget is None:
            return moved
        stopped = state._replace(is_stopped=jnp.ones((), bool)), trees.zeros_like(updates)
        return trees.select(state.is_stopped | has_overflowed | (total > budget), stopped, moved)

    def of_inner(function: Frozen, problem: Problem, snapshot: Snapshot, totals: list[Tree]) -> Any:
        return function(problem, snapshot._replace(state=snapshot.state.inner), totals)

    def measure(problem: Problem, snapshot: Snapshot, totals: list[Tree]) -> dict[str, Any]:
        return of_inner(method.measure, problem, snapshot, totals) | {TALLY: snapshot.state.gradients}

    x = problem.start
    _, *others = _arguments(method, problem, sampler, settings)
    frozen_init, state = programs.freeze(init, x, settings)
    seen = problem, Snapshot(x, x, state, np.zeros((), int)), method.first_totals
    tally = method.tally
    return dataclasses.replace(
        method,
        init=frozen_init,
        update=programs.freeze(update, state, *others)[0],
        measure=programs.freeze(measure, *seen)[0],
        tally=tally and programs.freeze(lambda *given: of_inner(tally, *given), *seen)[0],
        marked=None,
    )


def taken_from(values: dict[str, Any], cost: Cost, steps: np.ndarray) -> np.ndarray | None:
    """The count at the checkpoints `steps`. A tally is removed from the recorded `values`."""
    if cost.counted is None:
        return cost.after(steps)
    tally = values.pop(TALLY)
    return None if (tally < 0).any() else tally.astype(np.int64)
