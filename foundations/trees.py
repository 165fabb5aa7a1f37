"""Vector algebra on pytrees, so that a method reads the same for an array and for a network's parameters."""

from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import optax

from foundations.errors import InputError

Tree: TypeAlias = Any
Scalar: TypeAlias = Any  # a Python number, or an array of shape () that may be traced

subtract, zeros_like, select = optax.tree.sub, optax.tree.zeros_like, optax.tree.where


def require_real(x: Tree, what: str) -> None:
    """Refuses complex numbers, whose imaginary parts would be dropped or given the wrong sign."""
    if any(np.iscomplexobj(leaf) for leaf in jax.tree.leaves(x)):
        raise InputError(f"{what} must be real, not complex; keep the real and imaginary parts as two real arrays")


def as_floats(values: Any, what: str) -> jax.Array:
    """An array of real floats. Floats keep their precision, and whole numbers and booleans get the default one."""
    array = jnp.asarray(values)
    require_real(array, what)
    return array if jnp.issubdtype(array.dtype, jnp.floating) else array.astype(float)


def typed_like(x: Tree, like: Tree) -> Tree:
    """x, with each leaf in the type that `as_floats` gives the same leaf of `like`."""
    return jax.tree.map(lambda leaf, model: leaf.astype(as_floats(model, "parameters").dtype), x, like)


def scale(factor: Scalar, x: Tree) -> Tree:
    """factor·x. A leaf of floats keeps its precision, and one of whole numbers is not rounded."""

    def scaled(leaf: Any) -> jax.Array:
        array = jnp.asarray(leaf)
        if not jnp.issubdtype(array.dtype, jnp.inexact):
            array = array.astype(float)
        return (factor * array).astype(array.dtype)

    return jax.tree.map(scaled, x)


def add(x: Tree, y: Tree, factor: Scalar = 1) -> Tree:
    """x + factor·y."""
    return jax.tree.map(jnp.add, x, scale(factor, y))


def dot(x: Tree, y: Tree) -> Scalar:
    require_real((x, y), "parameters and gradients")
    return sum(jax.tree.leaves(jax.tree.map(lambda a, b: jnp.sum(a * b), x, y)))


def squared_norm(x: Tree) -> Scalar:
    return dot(x, x)


def power_of_two(size: jax.Array) -> jax.Array:
    """The largest power of two that is at most `size`, and 1 for 0. It and its reciprocal are always normal floats."""
    limits = jnp.finfo(size.dtype)
    size = jnp.where(size == 0, 1, jnp.clip(jax.lax.stop_gradient(size), limits.tiny, limits.max / 8))
    bits = jax.lax.bitcast_convert_type(size, f"int{limits.bits}")
    without_mantissa = (bits >> limits.nmant) << limits.nmant
    return jax.lax.bitcast_convert_type(without_mantissa, size.dtype)


def rescaled(x: Tree) -> tuple[Tree, Scalar]:
    """x/unit and the unit, a power of two that brings the largest entry near 1 and so changes no digit.

    The squares of these entries can be summed where those of x would overflow or vanish. They are float32 or wider.
    """
    x = jax.tree.map(lambda leaf: as_floats(leaf, "parameters and gradients"), x)
    dtype = jnp.result_type(jnp.float32, *(leaf.dtype for leaf in jax.tree.leaves(x)))
    x = jax.tree.map(lambda leaf: leaf.astype(dtype), x)
    largest = jnp.zeros((), dtype)
    for leaf in jax.tree.leaves(jax.lax.stop_gradient(x)):
        largest = jnp.maximum(largest, jnp.max(jnp.abs(leaf), initial=0))
    unit = power_of_two(largest)
    return jax.tree.map(lambda leaf: leaf / unit, x), unit


def norm(x: Tree) -> Scalar:
    """‖x‖, also where its square is outside the range of floats."""
    near_one, unit = rescaled(x)
    return unit * root(squared_norm(near_one))


def with_norm(size: Scalar, x: Tree) -> Tree:
    """size·x/‖x‖, also where ‖x‖ is outside the range of floats. Zero stays zero."""
    near_one, _ = rescaled(x)
    near_one_norm = root(squared_norm(near_one))
    direction = jax.tree.map(lambda leaf: divide(leaf, near_one_norm), near_one)
    return typed_like(scale(size, direction), x)


def take(rows: Tree, index: Scalar) -> Tree:
    """Row `index` of every leaf. The caller guarantees that it exists."""
    return jax.tree.map(
        lambda a: jnp.asarray(a).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False), rows
    )


def length(rows: Tree) -> int:
    """The size of the leaves' shared first axis."""
    lengths = {(np.shape(leaf) or (0,))[0] for leaf in jax.tree.leaves(rows)}
    if len(lengths) != 1 or 0 in lengths:
        raise InputError(f"every array of examples needs the same number of rows, at least 1; found {sorted(lengths)}")
    return lengths.pop()


def flatten(x: Tree) -> np.ndarray:
    """All entries as one float64 vector, on the host."""
    require_real(x, "parameters")
    return np.concatenate([np.asarray(leaf, np.float64).ravel() for leaf in jax.tree.leaves(x)])


def unflatten(vector: Any, like: Tree) -> Tree:
    """The inverse of `flatten`, for NumPy and JAX vectors alike."""
    leaves, structure = jax.tree.flatten(like)
    ends = np.cumsum([np.size(leaf) for leaf in leaves])
    pieces = [vector[end - np.size(leaf) : end].reshape(np.shape(leaf)) for leaf, end in zip(leaves, ends, strict=True)]
    return jax.tree.unflatten(structure, pieces)


def as_float64(x: Tree) -> Tree:
    """Parameters as NumPy float64. A list of numbers is one vector, not a pytree of scalars."""
    if isinstance(x, list | tuple) and all(np.isscalar(entry) for entry in x):
        x = np.asarray(x)
    require_real(x, "parameters")
    return jax.tree.map(lambda a: np.array(a, np.float64), x)


def root(square: Scalar) -> Scalar:
    """The square root, with slope 0 and not infinity at 0, so that a method can be differentiated there."""
    return jnp.where(square == 0, 0, jnp.sqrt(jnp.where(square == 0, 1, square)))


def divide(numerator: Scalar, denominator: Scalar) -> Scalar:
    """A quotient in which a zero gradient over a zero size is 0."""
    return numerator / jnp.where(denominator == 0, 1, denominator)


def is_typed_key(value: Any) -> bool:
    return hasattr(value, "dtype") and jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key)
