"""Wraps an optimizer that a user wrote or set, so that a mistake in it is one line and not a traceback."""

import contextlib
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax

from foundations.errors import InputError
from foundations.trees import Tree


def require_transformation(made: Any) -> None:
    if not (callable(getattr(made, "init", None)) and callable(getattr(made, "update", None))):
        raise InputError(f"it must return an optax transformation, such as optax.sgd(0.1), and not {made!r:.60}")


def update_with_extras(optimizer: Any) -> Callable[..., Any]:
    """The optimizer's `update`, in a form that takes keywords such as `value_fn` whether or not it reads them."""
    if isinstance(getattr(optimizer.update, "__self__", None), optax.MultiSteps):
        return optimizer.update  # it takes extra arguments, though its type does not say so
    return optax.with_extra_args_support(optimizer).update


def guarded(
    optimizer: Any, scope: Callable[[], contextlib.AbstractContextManager], is_scaled: bool
) -> optax.GradientTransformationExtraArgs:
    """The same optimizer, whose code runs inside scope(). `is_scaled` says that a schedule multiplies its updates."""

    def init(params: Tree) -> Any:
        with scope():
            state = optimizer.init(params)
            jax.tree.map(jax.typeof, state)  # a state holds only arrays and numbers
            if is_scaled:
                _require_scalable(state)
        return state

    def update(gradient: Tree, state: Any, params: Tree = None, **extra: Any) -> tuple[Tree, Any]:
        with scope():
            returned = update_with_extras(optimizer)(gradient, state, params, **extra)
            _require_step(returned, state, gradient if params is None else params)
        return returned

    return optax.GradientTransformationExtraArgs(init, update)


def parts(state: Any, kind: type | tuple[type, ...]) -> list[Any]:
    """The nodes of `state` that are instances of `kind`, at any depth."""
    found = []

    def note(node: Any) -> bool:
        if isinstance(node, kind):
            found.append(node)
        return False

    jax.tree.leaves(state, is_leaf=note)
    return found


def keeps_its_point(state: Any) -> bool:
    """Whether the updates must land on a point that the `state` keeps, which a changed update would miss."""
    is_transparent_sam = any(part.cache is not None for part in parts(state, optax.contrib.SAMState))
    return is_transparent_sam or bool(parts(state, (optax.LookaheadState, optax.contrib.ScheduleFreeState)))


def _require_scalable(state: Any) -> None:
    if keeps_its_point(state):
        raise InputError(
            "a schedule multiplies each update, which spoils lookahead, schedule_free and transparent sam; "
            "add the settings (decay=none, warmup=0)"
        )


def _require_step(returned: Any, state: Any, params: Tree) -> None:
    if not (isinstance(returned, tuple | list) and len(returned) == 2):
        raise InputError("update must return two things: the updates, and the next state")
    updates, next_state = returned
    if _shapes(updates) != _shapes(params):
        raise InputError(f"the updates must be shaped like the parameters, and they are {_shapes(updates)!s:.80}")
    if _shapes(next_state) != _shapes(state) and not parts(state, optax.MonitorState):
        raise InputError("the state that update returns must have the structure and shapes of the one from init")


def _shapes(tree: Tree) -> Tree:
    return jax.tree.map(jnp.shape, tree)
