"""Worst cases are found on one vector of parameters, so they say nothing of a method that treats matrices otherwise."""

from typing import Any

import numpy as np
import optax

from foundations import programs
from foundations.devices import own_settings
from foundations.ensemble import stepping, structure
from foundations.errors import InputError
from foundations.programs import Frozen
from foundations.trees import Scalar, Tree
from foundations.worst_case import playing

REARRANGING = {"reshape", "broadcast_in_dim", "squeeze"}


def require_any_shape(optimizer: optax.GradientTransformation) -> None:
    """Refuses an optimizer whose program for a matrix differs from that for a vector of the same size."""
    try:
        on_vector = _read(optimizer, np.zeros(36))
        on_matrix = _read(optimizer, np.zeros((6, 6)))
    except structure.UNTRACEABLE:  # it is written for vectors, and cannot run on a matrix at all
        return
    for first, second in zip(on_vector, on_matrix, strict=True):
        if _names(first) != _names(second) or not first.same_as(second):
            raise InputError(
                "the method treats a matrix otherwise than a vector, as a mask or centralize does, "
                "and a worst case ranges over parameters of every shape"
            )


def _read(optimizer: optax.GradientTransformation, x: np.ndarray) -> tuple[Frozen, Frozen]:
    def update(state: Any, gradient: Tree, x: Tree, value: Scalar) -> tuple[Tree, Any]:
        return stepping.update(optimizer, gradient, state, x, value, playing.Loss(None, None))

    with own_settings():
        init, state = programs.freeze(lambda x: stepping.initial_state(optimizer, x), x)
        return init, programs.freeze(update, state, x, x, np.zeros(()))[0]


def _names(function: Frozen) -> list[str]:
    names = (name for operation in function.program.operations for name in operation.names())
    return [name for name in names if name not in REARRANGING]
