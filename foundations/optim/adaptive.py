"""Methods that scale their steps by the gradients seen so far. The defaults are optax's.

AdaGrad, Adam and AMSGrad keep the square of each entry of the gradient. Where that square overflows, or vanishes while
`eps` is too small to take its place, their update is NaN and never a finite number that is wrong.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from foundations import trees
from foundations.optim.descent import sgd
from foundations.optim.settings import Schedule, counter, require_fraction, require_not_negative
from foundations.trees import Scalar, Tree


class AdagradState(NamedTuple):
    squares: Tree


def adagrad(
    learning_rate: Schedule, initial_accumulator_value: Scalar = 0.1, eps: Scalar = 1e-7
) -> optax.GradientTransformation:
    """Returns AdaGrad: in each coordinate, s ← s + g² and x ← x − α·g/√(s + eps).

    The update is NaN where s leaves the range of floats.

    Args:
        learning_rate: The step α, as a number or a schedule of k = 0, 1, …
        initial_accumulator_value: The first value of s, 0 or more.
        eps: What is added to s under the root, 0 or more.
    """
    require_not_negative("initial_accumulator_value", initial_accumulator_value)
    require_not_negative("eps", eps)

    def init(params: Tree) -> AdagradState:
        return AdagradState(jax.tree.map(lambda x: jnp.full_like(x, initial_accumulator_value), params))

    def update(gradient: Tree, state: AdagradState, params: Tree = None) -> tuple[Tree, AdagradState]:
        squares = jax.tree.map(lambda s, g: s + g**2, state.squares, gradient)
        scaled = jax.tree.map(lambda g, s: trees.divide(g, trees.root(s + eps)), gradient, squares)
        return scaled, AdagradState(squares)

    scaling = _within_range(optax.GradientTransformation(init, update), lambda state: state.squares, eps**0.5)
    return optax.chain(scaling, sgd(learning_rate))


def adagrad_norm(learning_rate: Schedule, initial_norm: Scalar = 0.0) -> optax.GradientTransformation:
    """Returns AdaGrad with one step size for all coordinates: b² ← b² + ‖g‖² and x ← x − α·g/b.

    The state's `squares` is b². Where that is outside the range of floats, it is −b.

    Args:
        learning_rate: The step α, as a number or a schedule of k = 0, 1, …
        initial_norm: The first value of b.
    """

    def init(params: Tree) -> AdagradState:
        b = jnp.abs(jnp.asarray(initial_norm, float))
        return AdagradState(_stored(b))

    def update(g: Tree, state: AdagradState, params: Tree = None) -> tuple[Tree, AdagradState]:
        last_b = jnp.where(state.squares < 0, -state.squares, trees.root(jnp.abs(state.squares)))
        with_history = (g, last_b)  # its norm is the new b
        scaled, _ = trees.with_norm(1, with_history)
        return scaled, AdagradState(_stored(trees.norm(with_history)))

    return optax.chain(optax.GradientTransformation(init, update), sgd(learning_rate))


def _stored(b: jax.Array) -> jax.Array:
    """b² if floats can hold it, and otherwise −b. It is NaN if they cannot hold b either."""
    square = b**2
    fits = (b == 0) | ((square >= jnp.finfo(b.dtype).tiny) & jnp.isfinite(square))
    fallback = jnp.where(jnp.isinf(b), jnp.nan, -b)
    return jnp.where(fits, square, fallback)


class AdamState(NamedTuple):
    count: jax.Array  # type: ignore[assignment]
    mean: Tree
    square: Tree
    peak: Tree  # AMSGrad's largest square so far


def adam(
    learning_rate: Schedule, b1: Scalar = 0.9, b2: Scalar = 0.999, eps: Scalar = 1e-8, *, debias: bool = True
) -> optax.GradientTransformation:
    """Returns Adam: m ← β₁m + (1 − β₁)g, v ← β₂v + (1 − β₂)g², and x ← x − α·m̂/(√v̂ + eps).

    The update is NaN where v leaves the range of floats.

    Args:
        learning_rate: The step α, as a number or a schedule of k = 0, 1, …
        b1: β₁, the decay of the mean m of the gradients, at least 0 and below 1.
        b2: β₂, the decay of the mean v of their squares, at least 0 and below 1.
        eps: What is added to √v̂, 0 or more.
        debias: Whether m̂ = m/(1 − β₁ᵗ) and v̂ = v/(1 − β₂ᵗ), which undoes the pull toward the starting value 0.
            Otherwise m̂ = m and v̂ = v.
    """
    return optax.chain(_moments(b1, b2, eps, debias, keep_peak=False), sgd(learning_rate))


def amsgrad(
    learning_rate: Schedule, b1: Scalar = 0.9, b2: Scalar = 0.999, eps: Scalar = 1e-8, *, debias: bool = True
) -> optax.GradientTransformation:
    """Returns AMSGrad, which is `adam` with the largest v̂ so far in place of v̂.

    So no coordinate's step size grows unless the learning rate does.

    Args:
        learning_rate: The step α, as a number or a schedule of k = 0, 1, …
        b1: β₁, the decay of the mean m of the gradients, at least 0 and below 1.
        b2: β₂, the decay of the mean v of their squares, at least 0 and below 1.
        eps: What is added to √v̂, 0 or more.
        debias: Whether m and v are divided by 1 − β₁ᵗ and 1 − β₂ᵗ, as in `adam`.
    """
    return optax.chain(_moments(b1, b2, eps, debias, keep_peak=True), sgd(learning_rate))


def _moments(b1: Scalar, b2: Scalar, eps: Scalar, debias: bool, keep_peak: bool) -> optax.GradientTransformation:
    require_fraction("b1", b1)
    require_fraction("b2", b2)
    require_not_negative("eps", eps)

    def init(params: Tree) -> AdamState:
        zeros = trees.zeros_like(params)
        return AdamState(counter(), zeros, zeros, zeros if keep_peak else None)

    def update(gradient: Tree, state: AdamState, params: Tree = None) -> tuple[Tree, AdamState]:
        t = state.count + 1
        mean = jax.tree.map(lambda m, g: b1 * m + (1 - b1) * g, state.mean, gradient)
        square = jax.tree.map(lambda v, g: b2 * v + (1 - b2) * g**2, state.square, gradient)
        m_hat = trees.scale(1 / _one_minus_power(b1, t), mean) if debias else mean
        v_hat = trees.scale(1 / _one_minus_power(b2, t), square) if debias else square
        if keep_peak:
            v_hat = jax.tree.map(jnp.maximum, v_hat, state.peak)
        scaled = jax.tree.map(lambda m, v: trees.divide(m, trees.root(v) + eps), m_hat, v_hat)
        return scaled, AdamState(t, mean, square, v_hat if keep_peak else None)

    return _within_range(optax.GradientTransformation(init, update), lambda state: state.square, eps)


def _one_minus_power(b: Scalar, t: jax.Array) -> Scalar:
    """1 − bᵗ, in a form that keeps its digits when b is so near 1 that float32 cannot tell them apart."""
    near_one = b > 0.5
    logarithm = jnp.log1p(jnp.where(near_one, b - 1, 0))
    return jnp.where(near_one, -jnp.expm1(t * logarithm), 1 - b**t)


def _within_range(
    scaling: optax.GradientTransformation, squares_of: Callable[[Any], Tree], floor: Scalar
) -> optax.GradientTransformation:
    """`scaling` on real floats, with NaN where its squares are lost. It never divides by less than `floor`."""

    def as_floats(x: Tree) -> Tree:
        return jax.tree.map(lambda leaf: trees.as_floats(leaf, "parameters and gradients"), x)

    def checked(scaled: jax.Array, g: jax.Array, square: jax.Array) -> jax.Array:
        vanished = (square == 0) & (jnp.abs(g) > floor)
        return jnp.where(vanished | jnp.isinf(square), jnp.nan, scaled)

    def update(gradient: Tree, state: Any, params: Tree = None) -> tuple[Tree, Any]:
        gradient = as_floats(gradient)
        scaled, state = scaling.update(gradient, state, params)
        return jax.tree.map(checked, scaled, gradient, squares_of(state)), state

    return optax.GradientTransformation(lambda params: scaling.init(as_floats(params)), update)
