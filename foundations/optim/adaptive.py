"""Methods that scale their steps by the gradients seen so far. The defaults are optax's."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from foundations import trees
from foundations.optim.descent import sgd
from foundations.optim.settings import Schedule, counter, require_fraction
from foundations.trees import Scalar, Tree


class AdagradState(NamedTuple):
    squares: Tree


def adagrad(
    learning_rate: Schedule, initial_accumulator_value: Scalar = 0.1, eps: Scalar = 1e-7
) -> optax.GradientTransformation:
    """In each coordinate, s ← s + g² and x ← x − α·g/√(s + eps)."""

    def init(params: Tree) -> AdagradState:
        return AdagradState(jax.tree.map(lambda x: jnp.full_like(x, initial_accumulator_value), params))

    def update(gradient: Tree, state: AdagradState, params: Tree = None) -> tuple[Tree, AdagradState]:
        squares = jax.tree.map(lambda s, g: s + g**2, state.squares, gradient)
        return jax.tree.map(lambda g, s: trees.divide(g, trees.root(s + eps)), gradient, squares), AdagradState(squares)

    return optax.chain(optax.GradientTransformation(init, update), sgd(learning_rate))


def adagrad_norm(learning_rate: Schedule, initial_norm: Scalar = 0.0) -> optax.GradientTransformation:
    """One step size for all coordinates: b² ← b² + ‖g‖² and x ← x − α·g/b, from b = initial_norm."""

    def update(g: Tree, state: AdagradState, params: Tree = None) -> tuple[Tree, AdagradState]:
        squares = state.squares + trees.squared_norm(g)
        return trees.scale(trees.divide(1, trees.root(squares)), g), AdagradState(squares)

    scaling = optax.GradientTransformation(lambda params: AdagradState(jnp.asarray(initial_norm, float) ** 2), update)
    return optax.chain(scaling, sgd(learning_rate))


class AdamState(NamedTuple):
    count: jax.Array  # type: ignore[assignment]
    mean: Tree
    square: Tree
    peak: Tree  # AMSGrad's largest square so far


def adam(
    learning_rate: Schedule, b1: Scalar = 0.9, b2: Scalar = 0.999, eps: Scalar = 1e-8, *, debias: bool = True
) -> optax.GradientTransformation:
    """m ← β₁m + (1 − β₁)g, v ← β₂v + (1 − β₂)g², and x ← x − α·m̂/(√v̂ + eps).

    m̂ = m/(1 − β₁ᵗ) and v̂ = v/(1 − β₂ᵗ) undo the pull toward the starting value 0, unless `debias` is off.
    """
    return optax.chain(_moments(b1, b2, eps, debias, keep_peak=False), sgd(learning_rate))


def amsgrad(
    learning_rate: Schedule, b1: Scalar = 0.9, b2: Scalar = 0.999, eps: Scalar = 1e-8, *, debias: bool = True
) -> optax.GradientTransformation:
    """Adam with the largest v̂ so far in place of v̂, so that no coordinate's step size ever grows."""
    return optax.chain(_moments(b1, b2, eps, debias, keep_peak=True), sgd(learning_rate))


def _moments(b1: Scalar, b2: Scalar, eps: Scalar, debias: bool, keep_peak: bool) -> optax.GradientTransformation:
    require_fraction("b1", b1)
    require_fraction("b2", b2)

    def init(params: Tree) -> AdamState:
        zeros = trees.zeros_like(params)
        return AdamState(counter(), zeros, zeros, zeros if keep_peak else None)

    def update(gradient: Tree, state: AdamState, params: Tree = None) -> tuple[Tree, AdamState]:
        t = state.count + 1
        mean = jax.tree.map(lambda m, g: b1 * m + (1 - b1) * g, state.mean, gradient)
        square = jax.tree.map(lambda v, g: b2 * v + (1 - b2) * g**2, state.square, gradient)
        m_hat = trees.scale(1 / (1 - b1**t), mean) if debias else mean
        v_hat = trees.scale(1 / (1 - b2**t), square) if debias else square
        if keep_peak:
            v_hat = jax.tree.map(jnp.maximum, v_hat, state.peak)
        scaled = jax.tree.map(lambda m, v: trees.divide(m, trees.root(v) + eps), m_hat, v_hat)
        return scaled, AdamState(t, mean, square, v_hat if keep_peak else None)

    return optax.GradientTransformation(init, update)
