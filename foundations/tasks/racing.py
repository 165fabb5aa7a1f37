"""optimizers: a race over a grid of learning rates, on the true gap."""

import functools

from ml_collections import ConfigDict

from foundations.data.tables.reading import read_table
from foundations.ensemble import race
from foundations.errors import InputError
from foundations.optim.by_name import by_name
from foundations.storage.files import write_csv
from foundations.tasks import fields
from foundations.tasks.outcome import Desk, Outcome, Part


def race_optimizers(config: ConfigDict, desk: Desk) -> Outcome:
    rates = fields.positive_numbers(config, "learning_rates")
    table = read_table(config.data, config.target, config.decimal)
    methods = [by_name(name, len(table.target), config.batch_size) for name in fields.names(config, "optimizers")]
    problem = table.problem(config.l2)
    if problem.minimum is None:
        raise InputError(f"{table.name} has no true gap to plot: {problem.note}")
    race.require_runnable(problem, methods, config.batch_size, config.sampling)

    folder, laps = desk.open(), []
    desk.note(*table.notes)
    options = {name: config[name] for name in ("steps", "seeds", "root_seed", "batch_size", "sampling")}
    for number, method in enumerate(methods, 1):
        desk.say(f"[{number}/{len(methods)}] {method.name}")
        progress = desk.resumable(functools.partial(desk.progress, method.name))
        laps.append(race.run_lap(problem, method, rates, progress=progress, **options))
    write_csv(folder / "curves.csv", [race.HEADER, *(row for lap in laps for row in lap.rows())])

    part = Part(problem.name, table=race.standings(laps), figures=race.pictures(laps, problem))
    lead = f"{config.seeds:,} seeds × {config.steps:,} steps. A separate solver gives f* = {problem.minimum:.12g}."
    metrics = table.size | {"minimum": problem.minimum, "smoothness": problem.constants.smoothness}
    metrics |= {f"final_gap_{lap.name}": lap.mean[lap.best, -1] for lap in laps}
    return Outcome("A race of optimizers", lead, [part], metrics, precision="")
