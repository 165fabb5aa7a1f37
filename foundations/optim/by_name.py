"""Optimizers chosen by name on the command line: ours, and optax's."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import optax

from foundations.errors import InputError, unknown
from foundations.optim import adaptive, descent, momentum, optimal, variance_reduction, written
from foundations.optim.choice import Choice, choose, errors_of
from foundations.optim.settings import Schedule
from foundations.trees import Scalar


def silver(learning_rate: Scalar) -> optax.GradientTransformation:
    """Silver steps, where the learning rate stands for 1/L."""
    return descent.sgd(descent.silver_steps(1 / learning_rate))


def svrg(
    learning_rate: Schedule, rows: int, batch_size: int, epoch_length: int | None = None, restart: str = "last"
) -> optax.GradientTransformation:
    """SVRG, whose epoch is by default one pass over the rows."""
    one_pass = max(1, rows // batch_size)
    return variance_reduction.svrg(learning_rate, one_pass if epoch_length is None else epoch_length, restart)


def saga(learning_rate: Schedule, rows: int) -> optax.GradientTransformation:
    return variance_reduction.saga(learning_rate, rows)


_OURS = (
    silver,
    descent.sgd,
    descent.polyak,
    momentum.heavy_ball,
    momentum.nesterov,
    optimal.ogm,
    adaptive.adagrad,
    adaptive.adagrad_norm,
    adaptive.adam,
    adaptive.amsgrad,
    svrg,
    saga,
)
_NEEDS = {"item": "the strong convexity", "triple_momentum": "the strong convexity", "from_table": "a table"}


def by_name(text: str) -> Choice:
    """One of ours, or else optax's, with any settings, as in "adam(b2=0.95)". "optax.adam" asks for optax's."""
    name, brackets = name_and_brackets(text)
    if name.removeprefix("optax.") == "lbfgs":
        raise InputError(
            "lbfgs cannot be chosen by name here, since it has no learning rate; "
            "name a file whose optimizer returns optax.lbfgs(), or pass that from Python"
        )
    known: dict[str, Any] = {method.__name__: method for method in _OURS} | _from_optax()
    if name not in known and f"optax.{name}" not in known:
        refuse_if_unlisted(name)
        raise unknown("optimizer", name, names())
    name = name if name in known else f"optax.{name}"
    with errors_of(text):
        is_heavy_ball = name == "sgd" and "momentum" in written.read_settings(brackets)
    return choose(name, brackets, momentum.heavy_ball if is_heavy_ball else known[name])


def name_and_brackets(text: str) -> tuple[str, str]:
    name, bracket, rest = text.strip().partition("(")
    return name.strip(), bracket + rest


def named(name: str | Callable[..., optax.GradientTransformation]) -> Callable[..., optax.GradientTransformation]:
    """The function that makes the optimizer called `name` from a learning rate and any other settings.

    The name is one of ours, or else one of optax's; "optax.adam" asks for optax's. It may give settings, as
    "adam(b2=0.95)" does. In place of a name, such a function is returned as it is.
    """
    if callable(name):
        return name
    choice = by_name(name)
    if choice.name in ("svrg", "saga"):
        raise InputError(f"{choice.name} samples terms, and must be told how many; call optim.{choice.name} itself")
    return choice.function if choice.text == choice.name else choice


def refuse_if_unlisted(name: str) -> None:
    """Says how to run a function that exists and `names()` lacks, so that it is not reported as a misspelling."""
    if name in _NEEDS:
        raise InputError(f"{name} cannot be chosen by name: it needs {_NEEDS[name]}; pass optim.{name}(…) from Python")
    bare = name.removeprefix("optax.").removeprefix("contrib.")
    for module in (optax, optax.contrib):
        if callable(getattr(module, bare, None)) and f"optax.{bare}" not in _from_optax():
            raise InputError(
                f"{bare} cannot be chosen by name: only muon and the optimizers of optax itself that take a "
                f"learning rate can; pass {module.__name__}.{bare}(…) from Python, or name a file that returns it"
            )


def names() -> list[str]:
    return [*(method.__name__ for method in _OURS), *_from_optax()]


def _from_optax() -> dict[str, Any]:
    """Those that need only a learning rate."""
    found: dict[str, Any] = {}
    for name, make in vars(optax).items():
        if inspect.isfunction(make) and make.__module__.endswith(".alias") and name != "lbfgs":
            first, *rest = inspect.signature(make).parameters.values()
            if first.name == "learning_rate" and all(other.default is not other.empty for other in rest):
                found[f"optax.{name}"] = make
    found["optax.muon"] = functools.partial(optax.contrib.muon, consistent_rms=0.2)  # so that Adam's rates suit it
    found["optax.nadam"] = optax.nadam  # these two are partial applications, which the loop passes over
    found["optax.nadamw"] = optax.nadamw
    return found | {"optax.noisy_sgd": functools.partial(optax.noisy_sgd, key=0)}
