"""A smooth, strongly convex function through given points, gradients and values.

With M = L − m, the function

    f(x) = m‖x‖²/2 + max over w in the simplex of  Σ w_i(⟨s_i, x⟩ − c_i) − ‖Σ w_i s_i‖²/(2M)

is L-smooth and m-strongly convex for any slopes s_i and offsets c_i, and its gradient is m·x + Σ w_i s_i. So it lies in
the class however inexact the data are. With a piece s = 0, c = 0 and every c_i ≥ 0, its minimum is exactly f(0) = 0.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from foundations.devices import epsilon
from foundations.problems.problem import Problem, build
from foundations.trees import Scalar

ITERATIONS = 50


class Pieces(NamedTuple):
    slopes: Any
    offsets: Any
    smoothness: Any
    strong_convexity: Any


def interpolating(
    points: np.ndarray, gradients: np.ndarray, values: np.ndarray, smoothness: float, strong_convexity: float = 0.0
) -> Problem:
    """Returns a problem with minimum f(0) = 0 that fits the data, if any L-smooth, m-strongly convex function does.

    The function lies in that class even if the data do not. The problem starts at points[0].

    Args:
        points: The points x_i, of shape [n, d].
        gradients: The gradients ∇f(x_i), of shape [n, d].
        values: The values f(x_i), of shape [n].
        smoothness: The constant L.
        strong_convexity: The constant m, from 0 to L.
    """
    slopes = gradients - strong_convexity * points
    bend = smoothness - strong_convexity
    if not bend:
        slopes = 0 * slopes
        bend = 1.0
    heights = values - strong_convexity / 2 * np.sum(points**2, axis=1)
    offsets = np.sum(slopes * points, axis=1) - heights - np.sum(slopes**2, axis=1) / (2 * bend)
    return from_pieces(Pieces(slopes, offsets, smoothness, strong_convexity), points[0])


def from_pieces(pieces: Pieces, start: np.ndarray) -> Problem:
    smoothness = float(pieces.smoothness)
    strong_convexity = float(pieces.strong_convexity)
    largest_slope = float(np.linalg.norm(pieces.slopes, axis=1).max(initial=0))
    in_gradient = epsilon() ** 0.5 * largest_slope  # the inner maximum gives half the digits
    dimensions = "dimensions" if len(start) > 1 else "dimension"
    return build(
        _interpolant,
        Pieces(np.array(pieces.slopes, float), np.maximum(pieces.offsets, 0.0), smoothness, strong_convexity),
        None,
        start,
        name=f"a function in {len(start)} {dimensions}",
        minimizer=np.zeros(len(start)),
        minimum=0.0,
        smoothness=smoothness,
        strong_convexity=strong_convexity,
        uncertainty=in_gradient / smoothness if smoothness else 0.0,
        value_error=in_gradient * float(np.linalg.norm(start)),
    )


def _interpolant(pieces: Pieces, x: jax.Array, row: None) -> Scalar:
    slopes = jnp.pad(pieces.slopes, ((0, 1), (0, 0)))
    offsets = jnp.pad(pieces.offsets, (0, 1))
    bend = pieces.smoothness - pieces.strong_convexity
    parabola = pieces.strong_convexity / 2 * (x @ x)
    return parabola + _envelope(slopes, offsets, jnp.where(bend > 0, bend, 1), x)


@jax.custom_jvp
def _envelope(slopes: jax.Array, offsets: jax.Array, bend: Scalar, x: jax.Array) -> Scalar:
    return _value_and_slope(slopes, offsets, bend, x)[0]


@_envelope.defjvp
def _envelope_jvp(primals: tuple, tangents: tuple) -> tuple:
    value, slope = _value_and_slope(*primals)
    return value, slope @ tangents[-1]


def _value_and_slope(slopes: jax.Array, offsets: jax.Array, bend: Scalar, x: jax.Array) -> tuple[Scalar, jax.Array]:
    gains = slopes @ x - offsets
    weights = _best_weights(slopes @ slopes.T / bend, gains)
    slope = weights @ slopes
    return weights @ gains - slope @ slope / (2 * bend), slope


def _best_weights(quadratic: jax.Array, linear: jax.Array) -> jax.Array:
    """Minimises ½wᵀQw − qᵀw over the simplex by a primal-dual interior-point method, in pure JAX."""
    n = len(linear)
    eps = jnp.finfo(linear.dtype).eps
    largest = jnp.abs(quadratic).max() + jnp.abs(linear).max()
    size = jax.lax.stop_gradient(largest) + jnp.finfo(linear.dtype).tiny ** 0.5
    quadratic = quadratic / size
    linear = linear / size

    def newton(linear: jax.Array, point: tuple) -> tuple:
        w, z, level = point  # z holds the multipliers of w ≥ 0, and level that of Σw = 1
        target = jnp.maximum(0.2 * jnp.mean(w * z), eps**1.25)
        curvature = quadratic + jnp.diag(z / w + 10 * eps)
        matrix = jnp.pad(curvature, (0, 1), constant_values=1).at[n, n].set(0)
        residuals = jnp.append(linear - quadratic @ w - level + target / w, 1 - w.sum())
        move = jnp.linalg.solve(matrix, residuals)
        dw = move[:n]
        dz = target / w - z - z / w * dw
        fastest_fall = jnp.maximum(-dw / w, -dz / z).max()  # a step of its inverse would bring some w or z to 0
        step = jax.lax.stop_gradient(0.99 / jnp.maximum(fastest_fall, 0.99))
        return w + step * dw, z + step * dz, level + step * move[n]

    fixed = jax.lax.stop_gradient(linear)
    first = (jnp.full(n, 1 / n), jnp.ones(n), jnp.zeros(()))
    point = jax.lax.fori_loop(0, ITERATIONS, lambda _, point: newton(fixed, point), first)
    return newton(linear, point)[0]  # one more step carries the derivative of w, which is f's curvature
