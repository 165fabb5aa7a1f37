"""Runs a function again as if each of its operations had rounded differently, and by somewhat more.

How far the result then moves shows how much of it is rounding. A `salt` chooses the disturbances. Salt 0 disturbs
nothing, and −salt disturbs the other way. An operation that did not round is left alone, so that a count stays whole
and a zero stays zero. One that underflows or overflows gives a number just in range, in place of 0 or infinity.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foundations import compiling, programs
from foundations.programs import Operation
from foundations.trees import Scalar, Tree

SIZE = 8.0  # the largest disturbance, in units of the type's ε; true rounding is at most 1/2
DRIFT = 2.0  # an addition is also pushed this far toward what it dropped, since a stalled sum errs the same way always
MAX_TURNS = 5_000  # of a loop whose length is not known in advance
_PAIRS = np.random.default_rng(0).integers(2**62, size=4) * 2 + 1
SALTS = np.stack([_PAIRS, -_PAIRS], axis=1).ravel()

_EXACT = {
    *("broadcast_in_dim", "reshape", "squeeze", "transpose", "rev", "concatenate", "stack", "unstack", "split", "pad"),
    *("slice", "dynamic_slice", "dynamic_update_slice", "gather", "scatter", "tile", "select_n", "iota", "copy"),
    *("neg", "abs", "sign", "max", "min", "clamp", "floor", "ceil", "round", "rem", "nextafter", "real", "sort"),
    *("reduce_max", "reduce_min", "cummax", "cummin", "top_k", "bitcast_convert_type", "stop_gradient", "device_put"),
}
_SUMS = {"reduce_sum", "cumsum", "dot_general", "conv_general_dilated", "scatter-add", "reduce_window_sum"}
_NEVER_ZERO = {"mul", "div", "square", "integer_pow", "pow", "exp", "exp2", "logistic", "convert_element_type"}
_ELEMENTWISE = {*_NEVER_ZERO, "sqrt", "rsqrt", "log", "log1p", "expm1", "tanh", "sin", "cos", "erf", "erf_inv"}


def salts() -> np.ndarray:
    """One for each repeat, in the widest integers at hand."""
    return SALTS.astype(jnp.result_type(int))


def disturbed(function: Callable[..., Tree], salt: Scalar) -> Callable[..., Tree]:
    """`function`, with each operation disturbed as `salt` chooses. Any user code in it must be frozen already."""

    def run(*arguments: Tree) -> Tree:
        traced, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
        results = _inner(traced, salt)(*jax.tree.leaves(arguments))
        return jax.tree.unflatten(jax.tree.structure(shapes), results)

    return run


@functools.partial(compiling.kept, static=(0,))
def _run(program: programs.Program, numbers: Sequence[Any], arguments: Sequence[Any], salt: Scalar) -> list[Any]:
    # Each operation gets its own odd multiple of the salt, or f(x) − f(y) would cancel where both round to one number.
    multiples = (np.int32(2 * (7919 * place % 2**30) + 1) for place in itertools.count())
    return program.run(numbers, arguments, functools.partial(_apply, salt, multiples))


def _apply(salt: Scalar, multiples: Iterator[Any], operation: Operation, values: list[Any]) -> list[Any]:
    name = operation.name
    if name in _EXACT:
        return operation.apply(values)
    multiple = next(multiples)
    values = [jnp.asarray(value) if isinstance(value, bool | int) else value for value in values]
    if name == "cond":
        return _branch(operation, values, salt * multiple)
    if name == "scan":
        return _scan(operation, values, salt * multiple)
    if name == "while" and operation.params["cond_jaxpr"].out_avals[0].shape == ():  # under vmap it has many tests
        return _while(operation, values, salt * multiple)
    if name in ("mul", "integer_pow") and jnp.issubdtype(operation.types[0], jnp.signedinteger):
        return [_integer_product(operation, values, salt)]
    if not any(map(_is_float, operation.types)):
        return operation.apply(values)
    if name in _SUMS:
        return [_sum(operation, values, salt, multiple)]
    if name in ("add", "add_any", "sub"):
        return [_addition(name == "sub", *values, salt, multiple)]
    if name in _ELEMENTWISE:
        if not _is_float(values[0].dtype):  # a whole number that becomes a float
            return operation.apply(values)
        kind = "square" if name == "integer_pow" and operation.params["y"] == 2 else name
        inputs = [value for value in values if _is_float(value.dtype)]
        return [_elementwise(kind, operation.apply(values)[0], inputs, salt, multiple)]
    # Any other operation, such as a solver, is disturbed from outside.
    inputs = [_whole(value, salt, next(multiples)) for value in values]
    return [_whole(result, salt, next(multiples)) for result in operation.apply(inputs)]


def _branch(operation: Operation, values: list[Any], salt: Scalar) -> list[Any]:
    branches = [_inner(branch, salt) for branch in operation.params["branches"]]
    return jax.lax.switch(values[0], branches, *values[1:])


def _scan(operation: Operation, values: list[Any], salt: Scalar) -> list[Any]:
    params = operation.params
    body = _inner(params["jaxpr"], salt)
    if "ft_in" in params:  # as later versions of JAX describe a scan
        fixed, carried, _ = (len(part) for part in params["ft_in"].unpack())
    else:
        fixed, carried = params["num_consts"], params["num_carry"]

    def turn(carry: list[Any], inputs: list[Any]) -> tuple[list[Any], list[Any]]:
        results = body(*values[:fixed], *carry, *inputs)
        return results[:carried], results[carried:]

    first, inputs = values[fixed : fixed + carried], values[fixed + carried :]
    last, outputs = jax.lax.scan(turn, first, inputs, length=params["length"], reverse=params["reverse"])
    return [*last, *outputs]


def _while(operation: Operation, values: list[Any], salt: Scalar) -> list[Any]:
    """A disturbed loop may never meet its test. It is then cut short and gives NaN, and later loops do not start."""
    params = operation.params
    test = _inner(params["cond_jaxpr"], salt)
    body = _inner(params["body_jaxpr"], salt)
    tested = params["cond_nconsts"]
    fixed = tested + params["body_nconsts"]
    floats = [value for value in values[:fixed] if _is_float(value.dtype) and value.size]
    is_lost = jnp.array([jnp.isnan(value).all() for value in floats], bool).any()

    def goes_on(state: tuple) -> jax.Array:
        turns, carry = state
        return (turns < MAX_TURNS) & test(*values[:tested], *carry)[0]

    def turn(state: tuple) -> tuple:
        turns, carry = state
        return turns + 1, body(*values[tested:fixed], *carry)

    turns, last = jax.lax.while_loop(goes_on, turn, (jnp.where(is_lost, MAX_TURNS, 0), values[fixed:]))
    return [jnp.where(turns < MAX_TURNS, value, jnp.nan) if _is_float(value.dtype) else value for value in last]


def _inner(traced: Any, salt: Scalar) -> Callable[..., list[Any]]:
    program, numbers = programs.flatten(traced)
    return lambda *arguments: _run(program, numbers, arguments, salt)


def _integer_product(operation: Operation, values: list[Any], salt: Scalar) -> jax.Array:
    """A product of whole numbers that wraps around gives the largest one instead."""
    (result,) = operation.apply(values)
    factors = [jnp.asarray(value, float) for value in values]
    roughly = factors[0] * factors[1] if operation.name == "mul" else factors[0] ** operation.params["y"]
    largest = jnp.iinfo(result.dtype).max
    return jnp.where((salt != 0) & (jnp.abs(roughly) > float(largest)), jnp.asarray(largest, result.dtype), result)


def _sum(operation: Operation, values: list[Any], salt: Scalar, multiple: Any) -> jax.Array:
    """A sum is rounded at the size of its terms, which may be far above its own."""
    (result,) = operation.apply(values)
    if not all(_is_float(value.dtype) for value in values) and operation.name != "scatter-add":
        return _whole(result, salt, multiple)
    if operation.name == "dot_general" and all(size == 1 for size in map(_free_size, values, _summed(operation))):
        return _inner_product(operation, values, result, salt, multiple)
    terms = _terms(operation, values, result)
    if terms == 1:
        return result
    (size,) = operation.apply([jnp.abs(value) if _is_float(value.dtype) else value for value in values])
    return _summed_up(result, size, _growth(terms), salt, multiple)


def _summed(operation: Operation) -> Any:
    return operation.params["dimension_numbers"][0]


def _free_size(value: Any, axes: Sequence[int]) -> int:
    return math.prod(size for axis, size in enumerate(value.shape) if axis not in axes)


def _terms(operation: Operation, values: list[Any], result: jax.Array) -> int:
    """About how many terms each entry of the result adds up."""
    if operation.name == "reduce_sum":
        return values[0].size // max(result.size, 1)
    if operation.name == "dot_general":
        return max(2, math.prod(values[0].shape[axis] for axis in _summed(operation)[0]))
    return 2


def _growth(terms: int) -> float:
    return max(1.0, terms**0.5 / 16)


def _inner_product(
    operation: Operation, values: list[Any], result: jax.Array, salt: Scalar, multiple: Any
) -> jax.Array:
    """Taken as products and their sum, so that a squared norm that underflows or overflows shows it."""
    pairs = zip(values, _summed(operation), strict=True)
    left, right = (jnp.moveaxis(value, axes, range(len(axes))).ravel().astype(result.dtype) for value, axes in pairs)
    total = _products_summed(left, right, salt, multiple)
    return total.reshape(result.shape)


@jax.jit
def _products_summed(left: jax.Array, right: jax.Array, salt: Scalar, multiple: Any) -> jax.Array:
    products = _elementwise("mul", left * right, [left, right], salt, multiple)
    if products.size == 1:
        return products
    return _summed_up(products.sum(), jnp.abs(products).sum(), _growth(products.size), salt, multiple + 2)


@functools.partial(jax.jit, static_argnums=2)
def _summed_up(result: jax.Array, size: jax.Array, growth: float, salt: Scalar, multiple: Any) -> jax.Array:
    move = growth * SIZE * _epsilon(result) * noise(size + result / 3, salt * multiple) * size
    return jnp.where(jnp.isfinite(size), result + move, result)


@functools.partial(jax.jit, static_argnums=0)
def _addition(subtracts: bool, left: jax.Array, right: jax.Array, salt: Scalar, multiple: Any) -> jax.Array:
    right = -right if subtracts else right
    total = left + right
    kept = total - left
    dropped = (left - (total - kept)) + (right - kept)  # Knuth's exact error of a sum
    drift = DRIFT * jnp.abs(jnp.sign(salt)).astype(total.dtype) * jnp.sign(dropped)
    move = ((SIZE - DRIFT) * noise(total, salt * multiple) + drift) * _epsilon(total) * jnp.abs(total)
    return jnp.where(jnp.abs(dropped) > 0, total + move, total)


@functools.partial(jax.jit, static_argnums=0)
def _elementwise(name: str, result: jax.Array, inputs: list[jax.Array], salt: Scalar, multiple: Any) -> jax.Array:
    epsilon = max(_epsilon(value) for value in (result, *inputs))
    moved = result * (1 + SIZE * epsilon * noise(result, salt * multiple))
    moved = jnp.where(_is_exact(name, result, inputs), result, moved)
    if name not in _NEVER_ZERO:
        return moved
    limits = jnp.finfo(result.dtype)
    smallest = limits.tiny * (5 + 4 * noise(inputs[0], salt * multiple).astype(result.dtype))
    size = jnp.maximum(jnp.abs(moved), smallest)
    in_range = jnp.copysign(jnp.where(jnp.isinf(size), float(limits.max) ** 0.99, size), result)
    ordinary = functools.reduce(jnp.logical_and, [(value != 0) & jnp.isfinite(value) for value in inputs])
    return jnp.where(ordinary & (salt != 0), in_range, moved)


def _is_exact(name: str, result: jax.Array, inputs: list[jax.Array]) -> Any:
    """True only where the operation cannot have rounded."""
    first, last = inputs[0], inputs[-1]
    if name in ("mul", "square"):
        return (_is_short(first) & _is_short(last)) | _is_power_of_two(first) | _is_power_of_two(last)
    if name == "div":
        return _is_power_of_two(last) | (_is_short(result) & _is_short(last) & (result * last == first))
    if name == "sqrt":
        return _is_short(result) & (result * result == first)
    if name == "convert_element_type":
        if result.dtype == first.dtype:
            return True
        return (result.astype(first.dtype) == first) & _is_short(first) & _is_short(result)
    if name == "integer_pow":
        return _is_power_of_two(first)
    return (first == 0) | (last == 0)


def _whole(value: Any, salt: Scalar, multiple: Any) -> Any:
    return _rounded_again(value, salt, multiple) if _is_float(value.dtype) else value


@jax.jit
def _rounded_again(value: jax.Array, salt: Scalar, multiple: Any) -> jax.Array:
    moved = value * (1 + SIZE * _epsilon(value) * noise(value, salt * multiple))
    return jnp.where(_is_short(value), value, moved)


def noise(value: jax.Array, salt: Scalar) -> jax.Array:
    """A number between −1 and 1 for each entry, from a hash of its bits."""
    bits = _bits(value)
    hashed = bits * jnp.asarray(salt).astype(bits.dtype)
    return (hashed.astype(float) / 2.0 ** (8 * bits.dtype.itemsize - 1)).astype(value.dtype)


def _is_short(value: jax.Array) -> jax.Array:
    """Whether the later half of its digits are 0. The product of two such numbers is exact."""
    return _bits(value) & (2 ** (jnp.finfo(value.dtype).nmant // 2 + 1) - 1) == 0


def _is_power_of_two(value: jax.Array) -> jax.Array:
    return _bits(value) & (2 ** jnp.finfo(value.dtype).nmant - 1) == 0


def _bits(value: jax.Array) -> jax.Array:
    return jax.lax.bitcast_convert_type(value, np.dtype(f"int{8 * value.dtype.itemsize}"))


def _epsilon(value: jax.Array) -> float:
    return float(jnp.finfo(value.dtype).eps)


def _is_float(dtype: Any) -> bool:
    """A float of 8 bits or fewer is taken as a quantiser that the method intends, like an integer."""
    return dtype is not None and jnp.issubdtype(dtype, jnp.floating) and dtype.itemsize > 1
