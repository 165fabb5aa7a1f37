"""The three stopping rules of Algorithm 1."""

import enum
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from foundations import trees
from foundations.errors import InputError
from foundations.optim.settings import counter, require_not_negative
from foundations.trees import Scalar, Tree


class Status(enum.IntEnum):
    """What the `status` in a state of `stop_when` or of a line search means.

    Attributes:
        RUNNING: Nothing has stopped the optimizer.
        SMALL_GRADIENT: The gradient's norm is within its tolerance. For a line search, it is 0.
        SMALL_DECREASE: The last change in f is within its tolerance.
        SMALL_MOVE: The length of the last step is within its tolerance.
        STALLED: The search found no step that lowers f by an amount that rounding lets it see.
        NOT_DESCENT: The direction does not point downhill, or is not a number.
        UNBOUNDED: f falls without end along the direction.
    """

    RUNNING = 0
    SMALL_GRADIENT = 1
    SMALL_DECREASE = 2
    SMALL_MOVE = 3
    STALLED = 4
    NOT_DESCENT = 5
    UNBOUNDED = 6


class StopState(NamedTuple):
    """The state of `stop_when`.

    Attributes:
        status: A `Status`, which is RUNNING until a rule stops the run.
        steps: The number of updates made before the stop.
        last_value: The value of f that came with the last of those updates.
        last_move: The norm of that update.
        inner: The state of the wrapped optimizer.
    """

    status: jax.Array
    steps: jax.Array
    last_value: jax.Array
    last_move: jax.Array
    inner: Any


def stop_when(
    optimizer: optax.GradientTransformation,
    *,
    gradient: Scalar | None = None,
    decrease: Scalar | None = None,
    move: Scalar | None = None,
) -> optax.GradientTransformationExtraArgs:
    """Returns an optimizer that stops once a tolerance is met. At least one tolerance must be given.

    From then on the updates are zero, so that under vmap each run stops at its own step. The state's `status` says
    which rule stopped it, and its `steps` says when.

    Args:
        optimizer: The optax transformation to run until then.
        gradient: It stops when ‖g_k‖ ≤ gradient.
        decrease: It stops when |f_k − f_{k−1}| ≤ decrease. This needs `update(..., value=f(x))`.
        move: It stops when ‖x_k − x_{k−1}‖ ≤ move.
    """
    if gradient is None and decrease is None and move is None:
        raise InputError("stop_when needs a tolerance: gradient, decrease or move")
    require_not_negative("gradient", gradient)
    require_not_negative("decrease", decrease)
    require_not_negative("move", move)
    inner = optax.with_extra_args_support(optimizer)

    def init(params: Tree) -> StopState:
        never = jnp.full((), jnp.inf, float)
        return StopState(jnp.int32(Status.RUNNING), counter(), never, never, inner.init(params))

    def update(g: Tree, state: StopState, params: Tree = None, **extra: Any) -> tuple[Tree, StopState]:
        if decrease is not None and "value" not in extra:
            raise InputError("stop_when(decrease=...) needs update(..., value=f(x))")
        value = jnp.asarray(extra.get("value", 0), float)
        status = state.status
        has_moved = state.steps > 0
        rules = (
            (gradient, True, trees.norm(g), Status.SMALL_GRADIENT),
            (decrease, has_moved, jnp.abs(value - state.last_value), Status.SMALL_DECREASE),
            (move, has_moved, state.last_move, Status.SMALL_MOVE),
        )
        for tolerance, applies, size, reason in rules:
            if tolerance is not None:
                stops = (status == Status.RUNNING) & applies & (size <= tolerance)
                status = jnp.where(stops, jnp.int32(reason), status)
        updates, inner_state = inner.update(g, state.inner, params, **extra)
        moved = StopState(status, state.steps + 1, value, trees.norm(updates), inner_state)
        stopped = trees.zeros_like(updates), state._replace(status=status)
        return trees.select(status == Status.RUNNING, (updates, moved), stopped)

    return optax.GradientTransformationExtraArgs(init, update)
