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


def scale(factor: Scalar, x: Tree) -> Tree:
    return jax.tree.map(lambda a: (factor * jnp.asarray(a)).astype(jnp.result_type(a)), x)


def add(x: Tree, y: Tree, factor: Scalar = 1) -> Tree:
    """x + factor·y."""
    return jax.tree.map(jnp.add, x, scale(factor, y))


def dot(x: Tree, y: Tree) -> Scalar:
    return sum(jax.tree.leaves(jax.tree.map(lambda a, b: jnp.sum(a * b), x, y)))


def squared_norm(x: Tree) -> Scalar:
    return dot(x, x)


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
    return jax.tree.map(lambda a: np.array(a, np.float64), x)


def root(square: Scalar) -> Scalar:
    """The square root, with slope 0 and not infinity at 0, so that a method can be differentiated there."""
    return jnp.where(square == 0, 0, jnp.sqrt(jnp.where(square == 0, 1, square)))


def divide(numerator: Scalar, denominator: Scalar) -> Scalar:
    """A quotient in which a zero gradient over a zero size is 0."""
    return numerator / jnp.where(denominator == 0, 1, denominator)
