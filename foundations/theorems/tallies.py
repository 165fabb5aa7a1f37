"""Running sums along a path, kept as the first link of a chain."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax

from foundations import trees
from foundations.measures import Snapshot
from foundations.trees import Tree


def tally(terms: Callable[[Tree, Tree, Any], Tree], zero: Tree = 0.0) -> optax.GradientTransformationExtraArgs:
    """Adds up terms(g, x, batch) over the points where gradients are taken, and passes g on."""

    def update(g: Tree, sums: Tree, x: Tree, *, value_fn: Any, **extra: Any) -> tuple[Tree, Tree]:
        return g, trees.add(sums, terms(g, x, value_fn))

    return optax.GradientTransformationExtraArgs(lambda x: jax.tree.map(lambda a: jnp.asarray(a, float), zero), update)


def total(snapshot: Snapshot) -> Tree:
    return snapshot.state[0]
