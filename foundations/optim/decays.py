"""Schedules over a run of known length: a warm-up, and a decay."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp

from foundations.errors import InputError, require_choice
from foundations.trees import Scalar

# The share of the learning rate that is left, from the share of the run that is done.
DECAYS: dict[str, Callable[[Scalar], Scalar]] = {
    "none": lambda done: 1.0,
    "linear": lambda done: 1 - done,
    "cosine": lambda done: (1 + jnp.cos(jnp.pi * done)) / 2,
    "inverse": lambda done: 1 / (1 + 99 * done),
}


def require_schedule(decay: Any, warmup: Any) -> None:
    require_choice("decay", str(decay), DECAYS)
    if isinstance(warmup, bool | str | tuple | list | None) or not 0 <= warmup <= 1:
        raise InputError(f"warmup is a share of the steps, from 0 to 1, such as 0.1, and not {warmup}")


def share_of_rate(decay: str, warmup: float, steps: int) -> Callable[[Scalar], Scalar]:
    """The factor on the learning rate at each step k = 0, 1, … of a run of `steps`."""

    def share(step: Scalar) -> Scalar:
        decayed = DECAYS[decay](step / steps)
        warmed = jnp.minimum(1, (step + 1) / max(1, warmup * steps))
        return decayed * warmed

    return share
