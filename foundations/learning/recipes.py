"""An optimizer from plain settings: a name, a rate, its decay, and clipping."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax

from foundations import optim
from foundations.errors import InputError, unknown
from foundations.optim import by_name
from foundations.optim.settings import require_positive
from foundations.trees import Scalar, Tree

# The share of the learning rate that is left, from the share of the run that is done.
DECAYS: dict[str, Callable[[Scalar], Scalar]] = {
    "none": lambda done: 1.0,
    "linear": lambda done: 1 - done,
    "cosine": lambda done: (1 + jnp.cos(jnp.pi * done)) / 2,
    "inverse": lambda done: 1 / (1 + 99 * done),
}

# These choose their own steps, and need batches large enough to trust.
SEARCHES: dict[str, Callable[[], optax.GradientTransformation]] = {
    "armijo": optim.armijo,
    "newton": lambda: optax.chain(optim.newton_direction(), optim.armijo()),
    "lbfgs": optax.lbfgs,
}


def recipe(
    name: str,
    learning_rate: float,
    *,
    steps: int,
    decay: str = "none",
    clip: float = 0.0,
    warmup: float = 0.0,
    weight_decay: float = 0.0,
    rows: int = 1,
    batch_size: int = 1,
) -> optax.GradientTransformation:
    """One of `names()`, with its other settings at their defaults. A `clip` of 0 is none.

    The rate rises from 0 over the first `warmup` share of the steps. Each step also shrinks every matrix by the rate
    times `weight_decay`, as in AdamW. A line search ignores all of these.
    Only SVRG and SAGA read `rows` and `batch_size`.
    """
    if decay not in DECAYS:
        raise unknown("decay", decay, DECAYS)
    if (bare := name.removeprefix("optax.")) in SEARCHES:
        return SEARCHES[bare]()
    if name not in names() and f"optax.{name}" not in names():
        by_name.refuse_if_in_optax(name)
        raise unknown("optimizer", name, names())
    if name == "saga" and batch_size != 1:
        raise InputError(f"saga takes one example at each step, so batch_size must be 1, not {batch_size}")
    require_positive("learning_rate", learning_rate)
    return optax.chain(
        optim.clip(clip) if clip else optax.identity(),
        by_name.by_name(name, rows, batch_size).make(learning_rate),
        optax.add_decayed_weights(-learning_rate * weight_decay, _matrices) if weight_decay else optax.identity(),
        optax.scale_by_schedule(lambda k: DECAYS[decay](k / steps) * jnp.minimum(1, (k + 1) / max(1, warmup * steps))),
    )


def _matrices(params: Tree) -> Tree:
    return jax.tree.map(lambda leaf: leaf.ndim > 1, params)


def names() -> list[str]:
    return [*SEARCHES, *by_name.names()]
