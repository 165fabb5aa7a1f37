"""What the program of an optimizer's update shows, and no trial run can: a trial misses the branch it never takes."""

import enum
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.extend.core import Literal

from foundations import programs, trees
from foundations.devices import own_settings
from foundations.ensemble import method, stepping
from foundations.ensemble.method import Method
from foundations.ensemble.sampling import Sampler
from foundations.problems import Problem
from foundations.programs import Frozen, Program
from foundations.trees import Scalar, Tree

# Each is linear in its floating inputs taken together.
_LINEAR = {
    *("add", "add_any", "sub", "neg", "reduce_sum", "cumsum", "select_n", "convert_element_type", "copy", "real"),
    *("broadcast_in_dim", "reshape", "squeeze", "transpose", "rev", "concatenate", "stack", "unstack", "split", "pad"),
    *("slice", "dynamic_slice", "dynamic_update_slice", "gather", "scatter", "scatter-add", "stop_gradient"),
}
UNTRACEABLE = (TypeError, AttributeError, ValueError)


class Structure(NamedTuple):
    linear: bool = False  # gradients and points are only added, and scaled by numbers that depend on neither
    remembers: bool = True  # an update reads earlier gradients or points
    fixed_noise: bool = False  # it draws numbers that no seed changes


class _Degree(enum.IntEnum):
    """How a value depends on gradients and points."""

    CONSTANT = 0
    LINEAR = 1
    OTHER = 2


def has_fixed_noise(frozen: Method, optimizer: Any, problem: Problem, sampler: Sampler | None) -> bool:
    """Whether a method draws numbers that no seed changes. A second reading shows those that Python draws."""
    again = method.freeze_method(optimizer, {}, None, problem, sampler, {})
    changes = not (again.init.same_as(frozen.init) and again.update.same_as(frozen.update))

    if changes or not method.draws(frozen.update):
        return changes

    batch = method.any_batch(problem, sampler)
    _, *others, _, settings = jax.tree.map(lambda is_read: False, frozen.update.reads())
    has_keys = sampler is not None and (sampler.size is None or sampler.keyed)
    seeded_batch = jax.tree.map(lambda is_read: has_keys, frozen.update.reads()[4])
    shapes = jax.eval_shape(frozen.init, problem.start, {})
    seeded_state = [stepping.is_key(leaf) or method.draws(frozen.init) for leaf in jax.tree.leaves(shapes)]
    if not _draws_apart_from(frozen.update, (seeded_state, *others, seeded_batch, settings)):
        return False
    # A loss may draw from a fixed key, which makes it one fixed function. An optimizer that calls it is not at fault.
    loss, _ = programs.freeze(stepping.Batch.__call__, batch, problem.start)
    calls_loss = any(jax.tree.leaves(frozen.update.reads()[4]))
    return not (calls_loss and _draws_apart_from(loss, (seeded_batch, others[0])))


def _draws_apart_from(function: Frozen, seeded: Tree) -> bool:
    """Whether some draw in the function depends on none of the arguments that are true in `seeded`."""
    program = function.program
    reached = {slot for slot, is_seeded in zip(program.arguments, jax.tree.leaves(seeded), strict=True) if is_seeded}
    for operation in program.operations:
        if any(not isinstance(place, Literal) and place in reached for place in operation.inputs):
            reached.update(operation.outputs)
        elif method.DRAWS.intersection(operation.names()):
            return True
    return False


def read(optimizer: optax.GradientTransformation, params: Tree) -> Structure:
    """The structure of an optimizer apart from any problem. No seed changes what it draws, since there is none."""

    def update(state: Any, gradient: Tree, x: Tree, value: Scalar) -> tuple[Any, Tree]:
        updates, state = stepping.update(optimizer, gradient, state, x, value, trees.squared_norm)
        return state, updates

    try:
        return of_steps(lambda x: stepping.initial_state(optimizer, x), update, params, params, np.zeros(()))
    except UNTRACEABLE:
        return Structure()


def of_steps(
    begin: Callable[..., Any], update: Callable[..., Any], gradient: Tree, params: Tree, *others: Any
) -> Structure:
    """The structure of a method with the state begin(params), and update(state, gradient, params, …) ↦ (state, …)."""
    with own_settings():
        init, state = programs.freeze(begin, params)
        first, again = (programs.freeze(update, state, gradient, params, *others)[0] for _ in range(2))
    return of_programs(init, first, again)


def of_programs(init: Frozen, first: Frozen, again: Frozen) -> Structure:
    """The same, from two readings of the update. To count as linear, it must be so in a start that it keeps too."""
    kept = _follow(init.program, [_Degree.LINEAR] * len(init.program.arguments))
    draws = method.draws(init) or method.draws(first) or not first.same_as(again)
    return Structure(dependence(first, kept)[0], dependence(first)[1], draws)


def follows_a_count(update: Frozen) -> bool:
    """Whether the step of an update of (state, …) depends on a whole number in that state, as under a schedule."""
    program = update.program
    size = len(jax.tree.leaves(update.reads()[0]))
    state = zip(program.arguments[:size], program.types[:size], strict=True)
    reached = {slot for slot, dtype in state if jnp.issubdtype(dtype, jnp.signedinteger)}

    def is_reached(places: tuple[int | Literal, ...]) -> bool:
        return any(not isinstance(place, Literal) and place in reached for place in places)

    for operation in program.operations:
        if is_reached(operation.inputs):
            reached.update(operation.outputs)
    return is_reached(program.results[size:])


def dependence(update: Frozen, first: list[_Degree] | None = None) -> tuple[bool, bool]:
    """Whether an update of (state, gradient, params, …) is linear, and whether it remembers.

    `first` says how each part of the first state depends on the start. By default the start is fixed.
    """
    counts = [len(jax.tree.leaves(argument)) for argument in update.reads()]
    kept, given, others = counts[0], counts[1] + counts[2], [_Degree.OTHER] * sum(counts[3:])
    state = first or [_Degree.CONSTANT] * kept
    while True:  # until the gradients reach no further part of the state
        results = _follow(update.program, state + [_Degree.LINEAR] * given + others)
        wider = list(map(max, state, results))
        if wider == state:
            break
        state = wider
    remembers = any(_follow(update.program, state + [_Degree.CONSTANT] * given + others)[kept:])
    return _Degree.OTHER not in results[kept:], remembers


def is_affine(function: Frozen) -> bool:
    """Whether its program only adds its arguments and scales them by constants, and can be differentiated as such."""
    program = function.program
    degrees = [_Degree.LINEAR if jnp.issubdtype(dtype, jnp.floating) else _Degree.OTHER for dtype in program.types]
    return _Degree.OTHER not in _follow(program, degrees) and "stop_gradient" not in program.names()


def _follow(program: Program, inputs: list[_Degree]) -> list[_Degree]:
    known = dict(zip(program.arguments, inputs, strict=True))

    def degrees(places: Any) -> list[_Degree]:
        return [_Degree.CONSTANT if isinstance(a, Literal) else known.get(a, _Degree.CONSTANT) for a in places]

    for operation in program.operations:
        name, given = operation.name, degrees(operation.inputs)
        if not any(given):
            continue
        if name == "cond" and not given[0]:  # its first input picks the branch
            branches = [_follow(programs.flatten(branch)[0], given[1:]) for branch in operation.params["branches"]]
            known |= {slot: max(found) for slot, *found in zip(operation.outputs, *branches, strict=True)}
            continue
        scaled = (name in ("mul", "dot_general") and not all(given)) or (name == "div" and not given[1])
        linear = name in _LINEAR or scaled or (name == "integer_pow" and operation.params["y"] == 1)
        for slot, dtype in zip(operation.outputs, operation.types, strict=True):
            known[slot] = max(given) if linear and jnp.issubdtype(dtype, jnp.floating) else _Degree.OTHER
    return degrees(program.results)
