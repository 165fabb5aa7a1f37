"""Races our optimizers, optax's and your own over a grid of learning rates, and plots the true gap."""

import itertools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import optax

from foundations import InputError, data, nn, precision, problems, race, read_table, report, run

MAX_WEIGHTS = 1_000_000


def main(job: run.Job) -> report.Report:
    config = job.config
    if config.passes and "steps" in job.changed():
        raise InputError("a race has either steps or passes; leave out --config.steps")
    # Each could also be a name, or any function from a learning rate to an optax optimizer.
    optimizers = run.named_optimizers(config.optimizers)
    rates = job.grid("learning_rates", str)
    hidden = job.entries("hidden", int)
    table = read_table(config.data, **job.fields(*data.TABLE_ARGUMENTS))
    if table.is_sparse and "optimizers" not in job.changed():
        del optimizers["saga"]
        job.note("saga is left out: its table of gradients would be as large as these data made dense.")
    l2 = float(config.l2.removesuffix("/n")) / table.size["rows"] if isinstance(config.l2, str) else config.l2

    problem, start = network(table, hidden, l2) if hidden else (table.problem(l2), None)
    if problem.minimum is None and not hidden:
        raise InputError(f"{problem.name} has no true gap to plot: {problem.note}")
    options = job.fields("passes" if config.passes else "steps", "seeds", "root_seed", "batch_size", "sampling", "gap")
    results = race(problem, optimizers, rates, start=start, progress=job.resumable, **options)
    job.write("curves.csv", results.content)
    job.note(*table.notes)
    return report.show("A race of optimizers", table.size, results)


def network(table: problems.Table, hidden: list[int], l2: float) -> tuple[problems.Problem, Callable]:
    """The table's regression with a ReLU network in place of the linear model, and what draws its first weights."""
    if table.is_sparse:
        raise InputError(f"{table.name} is sparse, and a race of networks needs a dense table; use classify")
    features = table.features
    weights = sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise([features.shape[1], *hidden, 1]))
    if weights > MAX_WEIGHTS:
        raise InputError(f"that network has {weights:,} weights, and a race's limit is {MAX_WEIGHTS:,}; use classify")
    model = nn.FeedForward(hidden)
    target = table.target == np.unique(table.target)[-1] if table.binary else table.target
    mismatch = optax.sigmoid_binary_cross_entropy if table.binary else optax.l2_loss

    def loss(params: Any, example: tuple) -> jax.Array:
        x, y = example
        return mismatch(model.apply(params, x)[0], y) + l2 / 2 * optax.tree.norm(params, squared=True)

    @jax.jit
    def start(key: jax.Array) -> Any:
        return model.init(key, features[0])

    name = f"{table.name}, a network with hidden layers of {', '.join(map(str, hidden))}, l2 = {l2:g}"
    with precision():
        first = start(jax.random.key(0))
    return problems.finite_sum(loss, (features, target.astype(float)), first, name=name), start


if __name__ == "__main__":
    run.script(main)
