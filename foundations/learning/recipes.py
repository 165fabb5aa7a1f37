"""An optimizer from plain settings: a name, a rate, its decay, and clipping."""

import dataclasses
import inspect
from collections.abc import Callable

import jax
import optax

from foundations import optim
from foundations.errors import InputError, unknown
from foundations.optim import by_name, written
from foundations.optim.choice import Choice, errors_of
from foundations.optim.decays import require_schedule, share_of_rate
from foundations.optim.guarding import keeps_its_point
from foundations.optim.settings import require_positive
from foundations.trees import Tree

# These choose their own steps, and need batches large enough to trust.
SEARCHES: dict[str, Callable[..., optax.GradientTransformation]] = {
    "armijo": optim.armijo,
    "newton": lambda: optax.chain(optim.newton_direction(), optim.armijo()),
    "lbfgs": optax.lbfgs,
}


def recipe(
    name: str | Choice,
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
    """Builds an optimizer for `train` from plain settings.

    Args:
        name: an optimizer, such as "sgd", "adam" or "adam(b2=0.95)"; `names()` lists them. A decay, a warm-up or a
            weight decay among its settings replaces the one given here. It may also come from `run.named_optimizer`.
            The line searches "armijo", "newton" and "lbfgs" choose their own steps, and ignore the other arguments.
        learning_rate: the step size, before warm-up and decay.
        steps: the length of the run, over which the rate decays.
        decay: "none"; "linear" or "cosine", which fall to 0; or "inverse", which falls to a hundredth.
        clip: the greatest norm of a gradient. 0 means no clipping.
        warmup: the share of the steps over which the rate rises from 0.
        weight_decay: each step also shrinks every matrix by the rate times this, as in AdamW.
        rows: the number of training examples. SVRG and SAGA read it.
        batch_size: the number of examples at each step. SVRG reads it.

    Returns:
        An optax gradient transformation.
    """
    require_schedule(decay, warmup)
    if isinstance(name, str) and _bare(name) in SEARCHES:
        return _search(name)
    choice = _listed(name) if isinstance(name, str) else name
    require_positive("learning_rate", learning_rate)
    decay = decay if choice.decay is None else choice.decay
    warmup = warmup if choice.warmup is None else choice.warmup
    choice = dataclasses.replace(choice, decay=decay, warmup=warmup)
    if "weight_decay" in choice.settings:
        weight_decay = 0.0
    method = choice.sized(steps=steps, rows=rows, batch_size=batch_size).unscheduled(learning_rate)
    if weight_decay and not choice.is_named:
        method = _open_to_weight_decay(method, weight_decay)
    links = [optim.clip(clip) if clip else optax.identity(), method]
    if choice.is_named or choice.is_scheduled or weight_decay:  # else it stays last, where lookahead must be
        shrink = optax.add_decayed_weights(-learning_rate * weight_decay, _matrices)
        links.append(shrink if weight_decay else optax.identity())
        links.append(optax.scale_by_schedule(share_of_rate(decay, warmup, steps)))
    return optax.chain(*links)


def _open_to_weight_decay(method: optax.GradientTransformation, weight_decay: float) -> optax.GradientTransformation:
    """The same method, which is refused if its updates must land on a point that its state keeps."""

    def init(params: Tree) -> optax.OptState:
        state = method.init(params)
        if keeps_its_point(state):
            cause = f"weight_decay={weight_decay:g} is added to each update"
            raise InputError(
                f"{cause}, which spoils lookahead, schedule_free and transparent sam; set --config.weight_decay=0"
            )
        return state

    return method._replace(init=init)


def _bare(text: str) -> str:
    name, _ = by_name.name_and_brackets(text)
    return name.removeprefix("optax.")


def _listed(text: str) -> Choice:
    name, _ = by_name.name_and_brackets(text)
    if name not in names() and f"optax.{name}" not in names():
        by_name.refuse_if_unlisted(name)
        raise unknown("optimizer", name, names())
    return by_name.by_name(text)


def _search(text: str) -> optax.GradientTransformation:
    make = SEARCHES[_bare(text)]
    _, brackets = by_name.name_and_brackets(text)
    with errors_of(text):
        settings = written.read_settings(brackets)
        if {"decay", "warmup"} & set(settings):
            raise InputError("a line search chooses its own steps, and takes no schedule")
        written.require_known(settings, inspect.signature(make).parameters)
        return make(**settings)


def _matrices(params: Tree) -> Tree:
    return jax.tree.map(lambda leaf: leaf.ndim > 1, params)


def names() -> list[str]:
    return [*SEARCHES, *by_name.names()]
