"""What every model asks of its flax module."""

from typing import Any

import flax.linen as linen
import jax

from foundations.errors import InputError
from foundations.trees import Tree


def first_params(network: linen.Module, key: jax.Array, *inputs: Any) -> Tree:
    """The network's random first parameters. One that keeps other state, as BatchNorm does, is refused."""
    variables = network.init(key, *inputs)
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
