"""Finds and proves an optimizer's worst case over a class of functions, or its rate for all time, or tunes it."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
import optax

from foundations import InputError, measures, optim, report, run, save_counterexample, worst_case

METHOD = ("optimizer", "learning_rate", "momentum")
CURVATURES = ("smoothness", "strong_convexity")
QUESTION = ("steps", "quantity", "functions", "lipschitz", "start", "radius", *CURVATURES)
REGULARIZED = ("composite", "projected")
NEED_CURVATURE = ("item", "triple_momentum")
# These keep the theorem's x_k in their state. Their parameters are the point at which they take the gradient.
LOOK_AHEAD = ("nesterov", *NEED_CURVATURE)
named_optimizer = functools.cache(run.named_optimizer)  # so that a user's file runs once


def main(job: run.Job) -> report.Report:
    task, fields = {
        "solve": (solve, (*METHOD, *QUESTION, "table", "noise", "second_moment", "prove")),
        "rate": (rate, (*METHOD, *CURVATURES)),
        "map": (rate_map, ("optimizer", *CURVATURES)),
        "tune": (tune, (*METHOD, *QUESTION, "family", "prove")),
    }[job.config.task]
    if bare_name(job) in ("svrg", "saga"):
        raise InputError(f"{bare_name(job)} samples terms, and worst cases are for full-gradient methods")
    for name in job.changed():
        if name not in ("task", *fields):
            raise InputError(f"{name} has no meaning for the task {job.config.task}; leave out --config.{name}")
    return task(job)


def solve(job: run.Job) -> report.Report:
    config = job.config
    options = question(job) | job.fields("noise", "prove")
    if config.second_moment:
        options["second_moment"] = config.second_moment
    study = worst_case.study(maker(job), config.learning_rate, progress=job.progress, **options)
    save(job, study.found, study.proof)
    return report.show(f"The worst case of {method_name(job)}", study)


def rate(job: run.Job) -> report.Report:
    if has_changing_momentum(job):
        raise InputError("a rate needs constant settings, and nesterov's own momentum changes; add --config.momentum")
    found = worst_case.rate(maker(job)(job.config.learning_rate), **job.fields(*CURVATURES))
    if found.status == "proved":
        found.prove().save(job.folder / "proof.json")
    if found.cycle:
        worst_case.save_cycle(found.cycle, job.folder / "cycle.npz")
    return report.show(f"The rate of {method_name(job)}", found)


def rate_map(job: run.Job) -> report.Report:
    method = with_momentum(job)

    def make(learning_rate: float, momentum: float) -> optax.GradientTransformation:
        return method(learning_rate, momentum=momentum)

    learning_rates = np.linspace(0.15, 3.9, 25) / (job.config.smoothness or 1)  # rate_map refuses L = 0
    momenta = np.linspace(0, 0.95, 20)
    found = worst_case.rate_map(
        make, learning_rates, momenta, progress=job.progress("the map"), **job.fields(*CURVATURES)
    )
    return report.show(f"The rates of {job.config.optimizer} with momentum", found)


def tune(job: run.Job) -> report.Report:
    config = job.config
    options = question(job)
    options["starting_condition"] = options.pop("start", None)
    if config.family == "learning_rate":
        factory, first = maker(job), config.learning_rate
    elif config.optimizer in NEED_CURVATURE:
        raise InputError(f"{config.optimizer} has only its learning rate to tune; add --config.family=learning_rate")
    else:
        settings = job.fields("steps", "optimizer", "learning_rate")
        if "(" in config.optimizer or not chosen(job).is_named:
            has_momentum = config.momentum or config.family == "momentum"
            settings["optimizer"] = with_momentum(job) if has_momentum else chosen(job)
        factory, first = worst_case.family(config.family, momentum=config.momentum or None, **settings)
        if needs_proximal_step(job):
            if chosen(job).is_scheduled:
                raise InputError("with a regularizer and a schedule, tune only with --config.family=learning_rate")
            factory = functools.partial(with_proximal_step, factory, config.learning_rate)
    tuned = worst_case.tune(factory, first, progress=job.progress("Tuning"), **options)
    proof = None
    if config.prove:
        try:
            proof = tuned.found.prove(job.progress("Proving"))
        except worst_case.NotProved as failure:
            job.note(f"The bound is not proved: {failure}.")
    save(job, tuned.found, proof)
    return report.show(f"The best {config.family.replace('_', ' ')} found from {method_name(job)}", tuned, proof)


def question(job: run.Job) -> dict[str, Any]:
    """The arguments that say which quantity is bounded, over which functions and from which start."""
    config = job.config
    quantity = {}
    for name, weight in weighted(job, "quantity").items():
        measure = worst_case.quantity_named(name)
        is_ahead = bare_name(job) in LOOK_AHEAD and measure is not measures.average_gap
        quantity[measures.at_iterate(measure) if is_ahead else measure] = weight
    if bare_name(job) in LOOK_AHEAD and set(quantity) != {measures.average_gap}:
        job.note(
            f"Here x is the theorem's sequence, which {config.optimizer} keeps in its state, and not its parameters. "
            "In a run, measures.at_iterate reads it."
        )
    options = job.fields("steps", "functions", "radius", *CURVATURES) | {"quantity": quantity}
    if config.start:
        options["start"] = "distance" if config.start == "distance" else weighted(job, "start")
    if config.lipschitz:
        options["lipschitz"] = config.lipschitz
    return options


def weighted(job: run.Job, field: str) -> dict[str, float]:
    """A field such as gap=2,squared_distance as a dictionary. A name alone has the weight 1."""
    weights: dict[str, float] = {}
    for entry in job.entries(field):
        name, has_weight, weight = (part.strip() for part in entry.partition("="))
        weights[name] = weights.get(name, 0) + (number(field, weight) if has_weight else 1)
    return weights


def number(field: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{field} has {text!r} where a number belongs") from None


def bare_name(job: run.Job) -> str:
    """The optimizer's name, without its settings."""
    return job.config.optimizer.partition("(")[0].strip()


def chosen(job: run.Job) -> Any:
    """The optimizer that the config names, as a function of the learning rate."""
    config = job.config
    if config.optimizer in NEED_CURVATURE:
        return functools.partial(getattr(optim, config.optimizer), strong_convexity=config.strong_convexity)
    choice = named_optimizer(config.optimizer)
    return choice.sized(steps=config.steps) if config.task in ("solve", "tune") else choice


def has_changing_momentum(job: run.Job) -> bool:
    """Whether the optimizer is Nesterov's, with the momentum of his theorem."""
    return bare_name(job) == "nesterov" and not job.config.momentum and chosen(job).settings.get("momentum") is None


def needs_proximal_step(job: run.Job) -> bool:
    """A named optimizer is given one. A user's file is the whole method, and takes its own."""
    if job.config.functions not in REGULARIZED:
        return False
    return job.config.optimizer in NEED_CURVATURE or chosen(job).is_named


def maker(job: run.Job) -> Callable[[float], optax.GradientTransformation]:
    """The function from a learning rate to the optimizer. With a regularizer, it ends with a proximal step."""
    make = smooth_maker(job)
    if not needs_proximal_step(job):
        return make
    schedule = getattr(chosen(job), "schedule", lambda learning_rate: learning_rate)
    if has_changing_momentum(job):
        return lambda learning_rate: optim.fista(schedule(learning_rate))
    return lambda learning_rate: optax.chain(make(learning_rate), optim.proximal(schedule(learning_rate)))


def with_proximal_step(factory: Callable, learning_rate: float, settings: dict) -> optax.GradientTransformation:
    """A family's optimizer, and then a proximal step as long as its learning rate, which may differ at each step."""
    rates = jnp.ravel(settings.get("learning_rate", learning_rate))
    return optax.chain(factory(settings), optim.proximal(lambda k: rates[jnp.minimum(k, len(rates) - 1)]))


def smooth_maker(job: run.Job) -> Callable[[float], optax.GradientTransformation]:
    config = job.config
    if config.table:
        rows = [[number("table", entry) for entry in row.split(",")] for row in config.table.split(";")]
        if {"optimizer", "momentum"} & set(job.changed()):
            raise InputError("a table is the whole method; leave out --config.optimizer and --config.momentum")
        if len(rows) < config.steps:
            raise InputError(f"the table ends after step {len(rows)}; add --config.steps={len(rows)}")
        return lambda learning_rate: optax.chain(optim.from_table(rows), optax.scale(learning_rate))
    if config.momentum:
        return functools.partial(with_momentum(job), momentum=config.momentum)
    make = chosen(job)
    if bare_name(job) == "ogm" and config.task != "rate" and "steps" not in make.settings:
        return functools.partial(make, steps=config.steps)
    return make


def with_momentum(job: run.Job) -> Callable[..., optax.GradientTransformation]:
    make = chosen(job)
    if bare_name(job) == "sgd":
        make = dataclasses.replace(make, function=optim.heavy_ball)
    if "momentum" not in inspect.signature(make).parameters:
        raise InputError(f"{job.config.optimizer} has no momentum to set")
    return make


def method_name(job: run.Job) -> str:
    config = job.config
    name = f"{'a table' if config.table else config.optimizer} with learning rate {config.learning_rate:g}"
    momentum = config.momentum
    if not (momentum or config.table or config.task == "tune" or "momentum" in config.optimizer):
        parameter = inspect.signature(chosen(job)).parameters.get("momentum")
        momentum = parameter and parameter.default
    return f"{name} and momentum {momentum:g}" if momentum and isinstance(momentum, float) else name


def save(job: run.Job, found: worst_case.WorstCase, proof: worst_case.Proof | None) -> None:
    save_counterexample(found.problem, job.folder / "worst_function.npz")
    if found.certificate:
        job.write("multipliers.csv", [("i", "j", "weight"), *found.certificate.inequalities(least=0)])
    if proof:
        proof.save(job.folder / "proof.json")


if __name__ == "__main__":
    run.script(main)
