"""Refuses the flax models that a problem cannot hold, each with its reason."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from foundations.errors import InputError
from foundations.trees import Tree


def require_plain_parameters(start: Tree) -> None:
    nnx = sys.modules.get("flax.nnx")
    if nnx is None:
        return
    nodes = jax.tree.leaves(start, is_leaf=lambda node: isinstance(node, nnx.Module))
    if any(isinstance(node, nnx.Module) for node in nodes):
        raise InputError(
            "start must be a tree of arrays, and not an NNX module; pass the pure dict of its parameters, "
            "and merge them into the module inside the loss"
        )


@contextlib.contextmanager
def refusing_unfit_layers() -> Iterator[None]:
    """The scope in which a loss is read. It sees one example and no key, which dropout and BatchNorm cannot bear."""
    linen = sys.modules.get("flax.linen")
    if linen is None:
        yield
        return

    def inspect(call: Callable[..., Any], arguments: tuple, options: dict[str, Any], context: Any) -> Any:
        layer = context.module
        if isinstance(layer, linen.BatchNorm) and context.method_name == "__call__" and arguments:
            is_fixed = layer.use_running_average or options.get("use_running_average") or any(arguments[1:2])
            features = np.prod(np.take(np.shape(arguments[0]), layer.axis))
            if not is_fixed and np.size(arguments[0]) == features:
                raise InputError(
                    "BatchNorm over one example gives 0 whatever its input, and a loss sees one example at a time; "
                    "use LayerNorm, or use_running_average=True"
                )
        return call(*arguments, **options)

    try:
        with linen.intercept_methods(inspect):
            yield
    except sys.modules["flax.errors"].InvalidRngError as error:
        raise InputError("a problem's loss gets no random key; turn dropout off with deterministic=True") from error
