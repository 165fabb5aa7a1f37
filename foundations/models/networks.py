"""What every model asks of its flax module."""

import dataclasses
from typing import Any

import flax.linen as linen
import jax
import jax.numpy as jnp

from foundations.errors import InputError
from foundations.trees import Tree


def hashable(network: Any) -> Any:
    """The module with a tuple for each list among its fields, since JAX keeps compiled programs under its hash."""
    if type(network) in (list, tuple):
        entries = tuple(map(hashable, network))
        is_same = isinstance(network, tuple) and all(new is old for new, old in zip(entries, network, strict=True))
        return network if is_same else entries
    if not isinstance(network, linen.Module):
        return network
    changes = {}
    for field in dataclasses.fields(network):
        if field.name in ("parent", "name"):
            continue
        old = getattr(network, field.name)
        new = hashable(old)
        try:
            hash(new)
        except TypeError:
            place = f"the field {field.name} of {type(network).__name__}"
            raise InputError(f"{place} is a {type(old).__name__}, which JAX cannot hash; make it a tuple") from None
        if new is not old:
            changes[field.name] = new
    return network.clone(**changes) if changes else network


def first_params(network: linen.Module, key: jax.Array, *inputs: Any) -> Tree:
    """The network's random first parameters. One that keeps other state, as BatchNorm does, is refused."""
    variables = network.init(key, *jax.tree.map(jnp.asarray, inputs))
    others = sorted(set(variables) - {"params"})
    if others:
        raise InputError(f"the network keeps {others[0]!r} beside its parameters, which training would not update")
    if "params" not in variables:
        raise InputError("the network has no parameters to train")
    return variables["params"]


def require_trained(params: Tree) -> Tree:
    if params is None:
        raise InputError("the model has not been trained; use the model that `fit` returns")
    return params
