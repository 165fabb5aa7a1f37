"""A flax NNX module as a point, which is the pure dict of its parameters, and back again inside a loss.

A module exists only if its user has imported flax.nnx, so nothing here imports it.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foundations import programs, trees
from foundations.devices import own_settings
from foundations.errors import InputError
from foundations.problems import layers
from foundations.trees import Scalar, Tree

STREAMS = 2**31 - 1  # folded into a step's key, so that the module's streams differ from whatever the loss splits off


def is_module(node: Any) -> bool:
    """Whether `node` is an NNX module."""
    nnx = sys.modules.get("flax.nnx")
    return nnx is not None and isinstance(node, nnx.Module)


def as_point(point: Tree) -> Tree:
    """Returns the pure dict of the `nnx.Param`s of `point` if it is a module, and any other `point` as it is."""
    if not is_module(point):
        if any(map(is_module, jax.tree.leaves(point, is_leaf=is_module))):
            raise InputError("a point is one NNX module or a tree of arrays; make the modules attributes of one module")
        return point
    nnx = sys.modules["flax.nnx"]
    parameters = nnx.to_pure_dict(nnx.state(point, nnx.Param))
    if not jax.tree.leaves(parameters):
        raise InputError("the NNX module has no nnx.Param to optimise")
    return parameters


def batch_loss_of_point(loss: Callable[[Any, Tree, jax.Array], Scalar], module: Any) -> Callable[..., Scalar]:
    """Returns loss(module, batch, key) as a function of (point, batch, key), for copies of `module`."""
    return functools.partial(_batch_loss, loss, _merger(module, batched=True))


def _batch_loss(loss: Callable[..., Scalar], merged: Callable[..., Any], x: Tree, batch: Tree, key: Any) -> Scalar:
    return loss(merged(x, key), batch, key)


def example_loss_of_point(loss: Callable[[Any, Tree], Scalar], module: Any, data: Tree) -> Callable[..., Scalar]:
    """Returns loss(module, row) as a function of (point, row), for copies of `module` and the rows of `data`.

    Raises:
        InputError: The loss draws from the module's random streams, which would repeat one draw for ever.
    """
    merged = _merger(module, batched=False)
    row = jax.tree.map(lambda rows: rows[0], data)
    with own_settings():
        x = jax.tree.map(lambda leaf: np.asarray(leaf, float), as_point(module))
        probe, _ = programs.freeze(lambda x, row, key: loss(merged(x, key), row), x, row, jax.random.key(0))
    _, _, reads_key = probe.reads()
    if reads_key and {"random_bits", "random_gamma"} & probe.program.names():
        raise layers.unfit_dropout()
    return lambda x, row: loss(merged(x, jax.random.key(0)), row)


def _merger(module: Any, batched: bool) -> Callable[[Tree, jax.Array], Any]:
    """The function (point, key) ↦ a new module with those parameters, and with streams that are seeded by the key.

    All its other state, such as running averages, is that of `module` now.
    """
    nnx = sys.modules["flax.nnx"]
    graph, *states = nnx.split(module, nnx.Param, nnx.RngKey, ...)
    return functools.partial(_merged, graph, jax.tree.map(_copied, states), batched)


def _merged(graph: Any, states: list[Any], batched: bool, x: Tree, key: jax.Array) -> Any:
    nnx = sys.modules["flax.nnx"]
    parameters, streams, others = states
    own_parameters = jax.tree.map(lambda leaf: leaf, parameters)
    nnx.replace_by_pure_dict(own_parameters, x)
    own_others = jax.tree.map(lambda leaf: jnp.asarray(leaf) if isinstance(leaf, np.ndarray) else leaf, others)
    copy = nnx.merge(graph, own_parameters, _reseeded(streams, key), own_others)
    layers.watch_batch_norms(copy, batched)
    return copy


def _copied(leaf: Any) -> Any:
    """A copy of an array, in which floats are float64. A key or a Python value cannot change, and is kept."""
    if not isinstance(leaf, np.ndarray | jax.Array) or trees.is_typed_key(leaf):
        return leaf
    return np.array(leaf, np.float64 if jnp.issubdtype(leaf.dtype, jnp.floating) else None)


def _reseeded(streams: Tree, key: jax.Array) -> Tree:
    old_keys, structure = jax.tree.flatten(streams)
    seeds = jax.random.split(jax.random.fold_in(key, STREAMS), len(old_keys))
    new_keys = [jax.random.split(seeds[place], old.shape) for place, old in enumerate(old_keys)]
    return jax.tree.unflatten(structure, new_keys)
