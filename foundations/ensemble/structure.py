"""What the program of an optimizer's update shows, and no trial run can: a trial misses the branch it never takes."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.extend.core import Literal, jaxprs_in_params

from foundations import trees
from foundations.devices import precision
from foundations.ensemble import stepping
from foundations.trees import Tree

# Each is linear in its floating inputs taken together.
_LINEAR = {
    *("add", "add_any", "sub", "neg", "reduce_sum", "cumsum", "select_n", "convert_element_type", "copy", "real"),
    *("broadcast_in_dim", "reshape", "squeeze", "transpose", "rev", "concatenate", "stack", "unstack", "split", "pad"),
    *("slice", "dynamic_slice", "dynamic_update_slice", "gather", "scatter", "scatter-add", "stop_gradient"),
}
_CALLS = {"jit", "closed_call", "custom_jvp_call", "cond"}


class Structure(NamedTuple):
    linear: bool = False  # gradients and points are only added, and scaled by numbers that depend on neither
    fixed_noise: bool = False  # it draws numbers that no seed changes
    float32: bool = False  # some of its arithmetic


class _Nonlinear(Exception):
    pass


def read(optimizer: optax.GradientTransformation, params: Tree) -> Structure:
    try:
        program, again = _trace(optimizer, params), _trace(optimizer, params)
    except (TypeError, AttributeError, ValueError):  # it needs the problem itself, as SVRG does
        return Structure()
    equations = list(_equations(program.jaxpr))
    draws = any(equation.primitive.name == "random_bits" for equation in equations)
    repeats = all(map(functools.partial(np.array_equal, equal_nan=True), _numbers(program), _numbers(again)))
    types = {getattr(a.aval, "dtype", None) for equation in equations for a in equation.invars}
    return Structure(
        _is_linear(program.jaxpr, 2 * len(jax.tree.leaves(params)) + 1),
        not repeats or (draws and not stepping.is_random(optimizer, params)),
        np.dtype(np.float32) in types,
    )


def _trace(optimizer: optax.GradientTransformation, params: Tree) -> Any:
    """(state, gradient, point, value) ↦ (state, updates)."""

    def update(state: Any, gradient: Tree, x: Tree, value: jax.Array) -> tuple[Any, Tree]:
        updates, state = optax.with_extra_args_support(optimizer).update(
            gradient, state, x, value=value, grad=gradient, value_fn=trees.squared_norm
        )
        return state, updates

    with precision():
        state = jax.eval_shape(lambda x: stepping.initial_state(optimizer, x), params)
        return jax.make_jaxpr(update)(state, params, params, 1.0)


def _is_linear(jaxpr: Any, inputs: int) -> bool:
    """In the last `inputs` arguments. The others are the state, which the first results replace."""
    state = [False] * (len(jaxpr.invars) - inputs)
    try:
        while True:  # until the gradients reach no further part of the state
            reached = _follow(jaxpr, state + [True] * inputs)
            if state == (wider := [a or b for a, b in zip(state, reached, strict=False)]):
                return True
            state = wider
    except _Nonlinear:
        return False


def _follow(jaxpr: Any, inputs: list[bool]) -> list[bool]:
    """Which outputs depend on the marked inputs."""
    marked = {variable for variable, mark in zip(jaxpr.invars, inputs, strict=True) if mark}

    def marks(variables: list) -> list[bool]:
        return [not isinstance(variable, Literal) and variable in marked for variable in variables]

    for equation in jaxpr.eqns:
        name, given = equation.primitive.name, marks(equation.invars)
        if not any(given):
            continue
        if name in _CALLS:  # the first input of a `cond` picks its branch
            branches = [_follow(inner, given[name == "cond" :]) for inner in jaxprs_in_params(equation.params)]
            marked.update(out for out, *found in zip(equation.outvars, *branches, strict=True) if any(found))
            continue
        scaled = (name in ("mul", "dot_general") and not all(given)) or (name == "div" and not given[1])
        linear = name in _LINEAR or scaled or (name == "integer_pow" and equation.params["y"] == 1)
        if not linear or not jnp.issubdtype(equation.outvars[0].aval.dtype, jnp.floating):
            raise _Nonlinear
        marked.update(equation.outvars)
    return marks(jaxpr.outvars)


def _equations(jaxpr: Any) -> Iterator[Any]:
    for equation in jaxpr.eqns:
        yield equation
        for inner in jaxprs_in_params(equation.params):
            yield from _equations(inner)


def _numbers(program: Any) -> list[Any]:
    literals = [a.val for equation in _equations(program.jaxpr) for a in equation.invars if isinstance(a, Literal)]
    return [number for number in (*program.consts, *literals) if not stepping.is_key(number)]
