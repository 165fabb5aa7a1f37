"""What the program of an optimizer's update shows, and no trial run can: a trial misses the branch it never takes."""

import enum
import hashlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.extend.core import Literal, jaxprs_in_params

from foundations import trees
from foundations.devices import precision
from foundations.ensemble import stepping
from foundations.problems import Problem
from foundations.trees import Tree

# Each is linear in its floating inputs taken together.
_LINEAR = {
    *("add", "add_any", "sub", "neg", "reduce_sum", "cumsum", "select_n", "convert_element_type", "copy", "real"),
    *("broadcast_in_dim", "reshape", "squeeze", "transpose", "rev", "concatenate", "stack", "unstack", "split", "pad"),
    *("slice", "dynamic_slice", "dynamic_update_slice", "gather", "scatter", "scatter-add", "stop_gradient"),
}
_CALLS = {"jit", "closed_call", "custom_jvp_call", "remat2", "checkpoint", "cond"}
UNTRACEABLE = (TypeError, AttributeError, ValueError)


class Structure(NamedTuple):
    linear: bool = False  # gradients and points are only added, and scaled by numbers that depend on neither
    remembers: bool = True  # an update reads earlier gradients or points
    fixed_noise: bool = False  # it draws numbers that no seed changes
    float32: bool = False  # some of its arithmetic


class _Degree(enum.IntEnum):
    """How a value depends on gradients and points."""

    CONSTANT = 0
    LINEAR = 1
    OTHER = 2


def read(optimizer: optax.GradientTransformation, params: Tree, problem: Problem | None = None) -> Structure:
    """`problem` is for an optimizer that reads it off its `value_fn`, as SVRG does."""
    try:
        return _read(optimizer, params, trees.squared_norm)
    except UNTRACEABLE:
        if problem is None:
            return Structure()
    try:
        batch = stepping.Batch(problem, np.zeros(1, int) if problem.size else None)  # type: ignore[arg-type]
        return _read(optimizer, params, batch)._replace(linear=False)
    except UNTRACEABLE:
        return Structure()


def _read(optimizer: optax.GradientTransformation, params: Tree, value_fn: Callable) -> Structure:
    def update(state: Any, gradient: Tree, x: Tree, value: jax.Array) -> tuple[Any, Tree]:
        extras = {"value": value, "grad": gradient, "value_fn": value_fn}
        return optax.with_extra_args_support(optimizer).update(gradient, state, x, **extras)[::-1]

    with precision():
        state = jax.eval_shape(lambda x: stepping.initial_state(optimizer, x), params)
        program, again = (jax.make_jaxpr(lambda *given: update(*given))(state, params, params, 1.0) for _ in range(2))
        draws = _draws(program) and not _draws(jax.make_jaxpr(lambda x: value_fn(x))(params))
    types = {getattr(a.aval, "dtype", None) for equation in _equations(program.jaxpr) for a in equation.invars}
    return Structure(
        *_dependence(program.jaxpr, len(jax.tree.leaves(state))),
        _numbers(program) != _numbers(again) or (draws and not stepping.is_random(optimizer, params)),
        np.dtype(np.float32) in types,
    )


def _dependence(jaxpr: Any, kept: int) -> tuple[bool, bool]:
    """Whether it is linear, and whether it remembers. Its first `kept` arguments and results are the state."""
    state, given = [_Degree.CONSTANT] * kept, len(jaxpr.invars) - kept
    while True:  # until the gradients reach no further part of the state
        results = _follow(jaxpr, state + [_Degree.LINEAR] * given)
        if state == (wider := list(map(max, state, results))):
            break
        state = wider
    arrays = [degree for degree, a in zip(state, jaxpr.invars, strict=False) if a.aval.shape]  # a number may be a log
    remembers = any(_follow(jaxpr, state + [_Degree.CONSTANT] * given)[kept:])
    return _Degree.OTHER not in (*arrays, *results[kept:]), remembers


def _follow(jaxpr: Any, inputs: list[_Degree]) -> list[_Degree]:
    known = dict(zip(jaxpr.invars, inputs, strict=True))

    def degrees(variables: list) -> list[_Degree]:
        return [_Degree.CONSTANT if isinstance(a, Literal) else known.get(a, _Degree.CONSTANT) for a in variables]

    for equation in jaxpr.eqns:
        name, given = equation.primitive.name, degrees(equation.invars)
        if not any(given):
            continue
        if name in _CALLS and not (name == "cond" and given[0]):  # the first input of a `cond` picks its branch
            branches = [_follow(inner, given[name == "cond" :]) for inner in jaxprs_in_params(equation.params)]
            known |= {out: max(found) for out, *found in zip(equation.outvars, *branches, strict=True)}
            continue
        scaled = (name in ("mul", "dot_general") and not all(given)) or (name == "div" and not given[1])
        linear = name in _LINEAR or scaled or (name == "integer_pow" and equation.params["y"] == 1)
        for out in equation.outvars:
            known[out] = max(given) if linear and jnp.issubdtype(out.aval.dtype, jnp.floating) else _Degree.OTHER
    return degrees(jaxpr.outvars)


def digest(function: Callable[..., Any], *arguments: Any) -> bytes:
    """Equal for functions that compute the same now. One that reads a global may compute something else later."""
    program = jax.make_jaxpr(function)(*arguments)
    return hashlib.sha256(str(program).encode() + _numbers(program)).digest()


def _draws(program: Any) -> bool:
    return any(equation.primitive.name.startswith("random_") for equation in _equations(program.jaxpr))


def _equations(jaxpr: Any) -> Iterator[Any]:
    for equation in jaxpr.eqns:
        yield equation
        for inner in jaxprs_in_params(equation.params):
            yield from _equations(inner)


def _numbers(program: Any) -> bytes:
    literals = [a.val for equation in _equations(program.jaxpr) for a in equation.invars if isinstance(a, Literal)]
    return b"".join(np.asarray(a).tobytes() for a in (*program.consts, *literals) if not stepping.is_key(a))
