"""Step rules that search along the ray φ(α) = f(x + α·d): Armijo (equation 6), exact and limited line search.

Each takes D·g, searches along d = −D·g, and needs `update(..., value_fn=f)`. A search that cannot progress makes no
move and says why in its state's `status`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from foundations import trees
from foundations.optim.settings import require, require_fraction, require_positive
from foundations.optim.stopping import Status
from foundations.trees import Scalar, Tree

MAX_TRIALS = 10_000


class Ray(NamedTuple):
    at: Callable[[Scalar], Scalar]  # φ
    value: Scalar  # φ(0)
    slope: Scalar  # φ′(0) = ⟨g, d⟩


class SearchState(NamedTuple):
    step_size: jax.Array
    trials: jax.Array  # for Armijo, the exponent j of the step s·β^j
    status: jax.Array


def armijo(
    initial_step: Scalar = 1.0, shrink: Scalar = 0.5, slope: Scalar = 1e-4
) -> optax.GradientTransformationExtraArgs:
    """The first α among s, sβ, sβ², … with f(x) − f(x + αd) ≥ −θ·α·⟨g, d⟩; the arguments are s, β and θ.

    θ = 0 is accepted, as in the book, but Theorem 3.2.1 needs θ > 0.
    """
    require_positive("initial_step", initial_step)
    require("shrink", shrink, lambda v: 0 < v < 1, "between 0 and 1")
    require_fraction("slope", slope)

    def search(ray: Ray) -> SearchState:
        def trial(step: Scalar, j: Scalar) -> SearchState:
            enough = ray.value - ray.at(step) >= -slope * step * ray.slope  # false for NaN too
            return _state(step, j, jnp.where(enough, Status.RUNNING, Status.STALLED))

        def go_on(s: SearchState) -> Scalar:
            visible = -s.step_size * ray.slope > jnp.finfo(ray.value.dtype).eps * jnp.abs(ray.value)
            return (s.status == Status.STALLED) & visible & (s.trials < MAX_TRIALS)

        return jax.lax.while_loop(go_on, lambda s: trial(shrink * s.step_size, s.trials + 1), trial(initial_step, 0))

    return _step_rule(search)


def limited_line_search(limit: Scalar) -> optax.GradientTransformationExtraArgs:
    """The α in [0, limit] that minimises φ. Where φ is not convex, it is a local minimiser no higher than φ(0)."""
    require_positive("limit", limit)
    return _step_rule(lambda ray: _bisect(ray, limit))


def exact_line_search() -> optax.GradientTransformationExtraArgs:
    """The α > 0 that minimises φ. Where φ is not convex, it is a local minimiser no higher than φ(0)."""

    def search(ray: Ray) -> SearchState:
        far = _floats().max ** 0.25
        limit = jax.lax.while_loop(lambda a: _falling(ray, a) & (a < far), lambda a: 2 * a, jnp.ones(()))
        return trees.select(limit < far, _bisect(ray, limit), _state(0, 0, Status.UNBOUNDED))

    return _step_rule(search)


def _floats() -> Any:
    """The limits of a step's type, which is float32 unless JAX has 64 bits on."""
    return jnp.finfo(jnp.result_type(float))


def _falling(ray: Ray, step: Scalar) -> Scalar:
    value, slope = jax.jvp(ray.at, (step,), (jnp.ones_like(step),))
    return (slope < 0) & (value <= ray.value + 4 * jnp.finfo(value.dtype).eps * jnp.abs(ray.value))


def _bisect(ray: Ray, limit: Scalar) -> SearchState:
    """Bisects on the sign of φ′, which finds α to full precision; comparing values of φ finds half the digits."""

    def wide(bracket: tuple) -> Scalar:
        low, high, trials = bracket
        return (high - low > 2 * _floats().eps * high) & (high > _floats().tiny) & (trials < MAX_TRIALS)

    def halve(bracket: tuple) -> tuple:
        low, high, trials = bracket
        middle = (low + high) / 2
        return *trees.select(_falling(ray, middle), (middle, high), (low, middle)), trials + 1

    step, _, trials = jax.lax.while_loop(wide, halve, (jnp.zeros(()), jnp.asarray(limit, float), 0))
    return _state(step, trials, jnp.where(step > 0, Status.RUNNING, Status.STALLED))


def _state(step: Scalar, trials: Scalar, status: Scalar) -> SearchState:
    return SearchState(jnp.asarray(step, float), jnp.asarray(trials, jnp.int32), jnp.asarray(status, jnp.int32))


def _step_rule(search: Callable[[Ray], SearchState]) -> optax.GradientTransformationExtraArgs:
    def update(
        uphill: Tree, state: SearchState, params: Tree, *, value_fn: Callable[[Tree], Scalar], **extra: Any
    ) -> tuple[Tree, SearchState]:
        direction = trees.scale(-1, uphill)
        value, gradient = (
            (extra["value"], extra["grad"]) if {"value", "grad"} <= set(extra) else jax.value_and_grad(value_fn)(params)
        )
        slope = trees.dot(gradient, direction)
        found = search(Ray(lambda step: value_fn(trees.add(params, direction, step)), jnp.asarray(value), slope))
        no_descent = jnp.where(trees.squared_norm(gradient) == 0, Status.SMALL_GRADIENT, Status.NOT_DESCENT)
        status = jnp.where(slope < 0, found.status, no_descent)
        moves = status == Status.RUNNING
        updates = trees.select(moves, trees.scale(found.step_size, direction), trees.zeros_like(direction))
        return updates, _state(jnp.where(moves, found.step_size, 0), found.trials, status)

    return optax.GradientTransformationExtraArgs(lambda params: _state(0, 0, Status.RUNNING), update)
