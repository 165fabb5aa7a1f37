"""Directions d = −D·g (Definition 3.2.1). Each passes on D·g; the step rule that follows supplies the sign."""

from collections.abc import Callable
from typing import Any

import jax
import jax.custom_batching
import optax
from jax.flatten_util import ravel_pytree

from foundations import trees
from foundations.errors import InputError
from foundations.optim.descent import CountState, sgd
from foundations.optim.linear_systems import solve_symmetric
from foundations.optim.settings import Schedule, counter
from foundations.trees import Scalar, Tree

# One at a time: a batch of large solves on every CPU device at once waits for threads that are all taken.
_solve = jax.jit(jax.custom_batching.sequential_vmap(solve_symmetric))


def precondition(matrix: Any) -> optax.GradientTransformation:
    """Returns the transformation g ↦ D·g on the d flattened parameters.

    `matrix` gives D: an array of shape [d, d], its diagonal of shape [d], a number, or a function of (params, k) that
    returns one of these.
    """

    def init(params: Tree) -> CountState:
        return CountState(counter())

    def update(gradient: Tree, state: CountState, params: Tree = None) -> tuple[Tree, CountState]:
        g, unravel = _raveled(gradient)
        given = matrix(params, state.count) if callable(matrix) else matrix
        d = trees.as_floats(given, "the preconditioner").astype(g.dtype)
        if d.shape not in ((), (1,), (g.size,), (g.size, g.size)):
            raise InputError(f"a preconditioner of shape {d.shape} does not fit {g.size:,} parameters")
        scaled = d @ g if d.ndim == 2 else d * g
        return unravel(scaled), CountState(state.count + 1)

    return optax.GradientTransformation(init, update)


def newton_direction() -> optax.GradientTransformationExtraArgs:
    """Returns the transformation g ↦ (∇²f)⁻¹·g, which needs `update(..., value_fn=f)`.

    It leads downhill where the Hessian is positive definite. Where the Hessian is singular to within rounding, its
    pseudo-inverse is used, so nothing moves along a direction without curvature.
    """

    def update(
        gradient: Tree, state: optax.EmptyState, params: Tree, *, value_fn: Callable[[Tree], Scalar], **extra: Any
    ) -> tuple[Tree, optax.EmptyState]:
        x, unravel = _raveled(params)
        g, _ = _raveled(gradient)
        hessian = jax.hessian(lambda flat: value_fn(unravel(flat)))(x)
        return unravel(_solve(hessian, g)), state

    return optax.GradientTransformationExtraArgs(lambda params: optax.EmptyState(), update)


def newton(learning_rate: Schedule = 1.0) -> optax.GradientTransformationExtraArgs:
    """Returns Newton's method, x ← x − α·(∇²f)⁻¹·g, with the pseudo-inverse of a singular Hessian.

    `learning_rate` gives α, as a number or a schedule of k = 0, 1, … The method needs `update(..., value_fn=f)`.
    """
    return optax.chain(newton_direction(), sgd(learning_rate))


def _raveled(x: Tree) -> tuple[jax.Array, Callable[[jax.Array], Tree]]:
    """All entries as one vector of real floats, and the function that undoes that."""
    return ravel_pytree(jax.tree.map(lambda leaf: trees.as_floats(leaf, "parameters and gradients"), x))
