"""Step rules that search along the ray φ(α) = f(x + α·d): Armijo (equation 6), exact and limited line search.

Each takes D·g, searches along d = −D·g, and needs `update(..., value_fn=f)`. A search that cannot progress makes no
move and says why in its state's `status`.
"""

import math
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
FLAT_REACH = 1024  # how many times further than the first flat point a search looks for a minimiser


class Ray(NamedTuple):
    """Slopes are taken along d/unit, whose entries are near 1, since ⟨g, d⟩ itself may overflow or vanish."""

    at: Callable[[Scalar], Scalar]  # φ
    with_slope: Callable[[Scalar], tuple[Scalar, Scalar]]  # φ and φ′/unit
    value: Scalar  # φ(0)
    slope: Scalar  # φ′(0)/unit = ⟨g, d⟩/unit
    unit: Scalar


class Bracket(NamedTuple):
    """What a search knows of where φ has its minimiser."""

    low: jax.Array  # φ still falls at this step
    high: jax.Array  # φ no longer falls at this step; infinite until one is found
    high_value: jax.Array  # φ(high)
    flat: jax.Array  # the first step tried at which φ falls by no more than rounding; infinite until one is found


class SearchState(NamedTuple):
    """What the last line search found.

    Attributes:
        step_size: The step α that was taken, which is 0 if the search made no move.
        trials: For Armijo, the exponent j of the last step s·β^j tried. For the others, the number of bisections.
        status: A `Status`, which is RUNNING unless the search made no move.
    """

    step_size: jax.Array
    trials: jax.Array
    status: jax.Array


def armijo(
    initial_step: Scalar = 1.0, shrink: Scalar = 0.5, slope: Scalar = 1e-4
) -> optax.GradientTransformationExtraArgs:
    """Returns Armijo's rule, which takes the first α among s, sβ, sβ², … with f(x) − f(x + αd) ≥ −θ·α·⟨g, d⟩.

    It needs `update(..., value_fn=f)`. The search stalls after 10,000 trials, or once the decrease that it could
    expect is lost in the rounding of f.

    Args:
        initial_step: The first step s, positive and finite.
        shrink: The factor β, between 0 and 1.
        slope: The fraction θ, at least 0 and below 1. The book accepts θ = 0, but Theorem 3.2.1 needs θ > 0.
    """
    require("initial_step", initial_step, lambda v: 0 < v < math.inf, "positive and finite")
    require("shrink", shrink, lambda v: 0 < v < 1, "between 0 and 1")
    require_fraction("slope", slope)

    def search(ray: Ray) -> SearchState:
        beta, theta = jnp.asarray([shrink, slope], float)  # as an array, so that the loop compiles once for all values

        def trial(step: Scalar, j: Scalar) -> SearchState:
            enough = ray.value - ray.at(step) >= -theta * step * ray.unit * ray.slope  # false for NaN too
            return _state(step, j, jnp.where(enough, Status.RUNNING, Status.STALLED))

        def go_on(s: SearchState) -> Scalar:
            visible = -s.step_size * ray.unit * ray.slope > jnp.finfo(ray.value.dtype).eps * jnp.abs(ray.value)
            return (s.status == Status.STALLED) & visible & (s.trials < MAX_TRIALS)

        def next_trial(s: SearchState) -> SearchState:
            return trial(beta * s.step_size, s.trials + 1)

        return jax.lax.while_loop(go_on, next_trial, trial(initial_step, 0))

    return _step_rule(search)


def limited_line_search(limit: Scalar) -> optax.GradientTransformationExtraArgs:
    """Returns the step rule that takes the α in [0, limit] that minimises φ(α) = f(x + α·d).

    It needs a positive `limit`, and `update(..., value_fn=f)`. Where φ is not convex, α is a local minimiser no higher
    than φ(0).
    """
    require_positive("limit", limit)
    return _step_rule(lambda ray: _minimise(ray, limit))


def exact_line_search() -> optax.GradientTransformationExtraArgs:
    """Returns the step rule that takes the α > 0 that minimises φ(α) = f(x + α·d).

    It needs `update(..., value_fn=f)`. Where φ is not convex, α is a local minimiser no higher than φ(0). Where φ
    levels out to within rounding and does not rise again, α is a step just inside that flat part.
    """
    return _step_rule(lambda ray: _minimise(ray, math.inf))


def _floats() -> Any:
    """The limits of a step's type, which is float32 unless JAX has 64 bits on."""
    return jnp.finfo(jnp.result_type(float))


def _minimise(ray: Ray, limit: Scalar) -> SearchState:
    """The minimiser of φ in [0, limit], where the limit may be infinite."""
    limit = jnp.asarray(limit, float)
    bracket, halvings = _bisect(ray, _widen(ray, limit))
    never_rose = jnp.isinf(bracket.high) & (bracket.low < limit)
    levels_out = never_rose & jnp.isfinite(bracket.flat)
    step = jnp.where(levels_out, bracket.flat, bracket.low)

    # Next to the start, a value that is not finite marks the edge of f's domain. Far away, it is an overflow.
    far = bracket.low * ray.unit > _floats().max ** 0.25
    overflowed = (bracket.high_value == -jnp.inf) | (far & ~jnp.isfinite(bracket.high_value))
    unbounded = overflowed | (never_rose & ~levels_out)
    status = jnp.where(step > 0, Status.RUNNING, Status.STALLED)
    return _state(step, halvings, jnp.where(unbounded, Status.UNBOUNDED, status))


def _widen(ray: Ray, limit: jax.Array) -> Bracket:
    """Doubles the step from 1 until φ no longer falls, has long been flat, or the steps run out."""

    def go_on(bracket: Bracket) -> Scalar:
        in_range = bracket.low < jnp.minimum(limit, _floats().max / 4)
        return jnp.isinf(bracket.high) & in_range & (bracket.low < FLAT_REACH * bracket.flat)

    def double(bracket: Bracket) -> Bracket:
        step = jnp.maximum(2 * bracket.low, 1)
        return _tried(ray, bracket, jnp.minimum(step, limit))

    zero = jnp.zeros((), float)
    unknown = jnp.full((), jnp.inf, float)
    return jax.lax.while_loop(go_on, double, Bracket(low=zero, high=unknown, high_value=zero, flat=unknown))


def _bisect(ray: Ray, bracket: Bracket) -> tuple[Bracket, Scalar]:
    """Bisects on the sign of φ′, which finds α to full precision; comparing values of φ finds half the digits."""

    def wide(search: tuple[Bracket, Scalar]) -> Scalar:
        bracket, halvings = search
        resolution = jnp.maximum(2 * _floats().eps * bracket.high, 2 * _floats().tiny)
        return (bracket.high - bracket.low > resolution) & (halvings < MAX_TRIALS)

    def halve(search: tuple[Bracket, Scalar]) -> tuple[Bracket, Scalar]:
        bracket, halvings = search
        return _tried(ray, bracket, (bracket.low + bracket.high) / 2), halvings + 1

    return jax.lax.while_loop(wide, halve, (bracket, 0))


def _tried(ray: Ray, bracket: Bracket, step: jax.Array) -> Bracket:
    """The bracket with one of its ends moved to `step`."""
    value, slope = ray.with_slope(step)
    eps = jnp.finfo(value.dtype).eps
    no_higher = value <= ray.value + 4 * eps * jnp.abs(ray.value)
    falling = (slope < 0) & jnp.isfinite(value) & no_higher
    mean_slope = (value - ray.value) / (step * ray.unit)
    is_flat = slope > eps**0.75 * mean_slope
    flat = jnp.where(is_flat, jnp.minimum(bracket.flat, step), bracket.flat)
    raised = bracket._replace(low=step, flat=flat)
    lowered = bracket._replace(high=step, high_value=value.astype(float))
    return trees.select(falling, raised, lowered)


def _state(step: Scalar, trials: Scalar, status: Scalar) -> SearchState:
    return SearchState(jnp.asarray(step, float), jnp.asarray(trials, jnp.int32), jnp.asarray(status, jnp.int32))


def _step_rule(search: Callable[[Ray], SearchState]) -> optax.GradientTransformationExtraArgs:
    def update(
        uphill: Tree, state: SearchState, params: Tree, *, value_fn: Callable[[Tree], Scalar], **extra: Any
    ) -> tuple[Tree, SearchState]:
        direction = trees.scale(-1, uphill)
        if "value" in extra and "grad" in extra:
            value = extra["value"]
            gradient = extra["grad"]
        else:
            value, gradient = jax.value_and_grad(value_fn)(params)
        unit_direction, unit = trees.rescaled(direction)
        slope = trees.dot(gradient, unit_direction)

        def at(step: Scalar) -> Scalar:
            return value_fn(trees.add(params, direction, step))

        def with_slope(step: Scalar) -> tuple[Scalar, Scalar]:
            point = trees.add(params, direction, step)
            return jax.jvp(value_fn, (point,), (trees.typed_like(unit_direction, point),))

        found = search(Ray(at, with_slope, jnp.asarray(value), slope, unit))
        no_descent = jnp.where(trees.norm(gradient) == 0, Status.SMALL_GRADIENT, Status.NOT_DESCENT)
        status = jnp.where(slope < 0, found.status, no_descent)
        moves = status == Status.RUNNING
        updates = trees.select(moves, trees.scale(found.step_size, direction), trees.zeros_like(direction))
        return updates, _state(jnp.where(moves, found.step_size, 0), found.trials, status)

    return optax.GradientTransformationExtraArgs(lambda params: _state(0, 0, Status.RUNNING), update)
