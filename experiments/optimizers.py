"""Races our optimizers and optax's over a grid of learning rates, and plots the true gap."""

from foundations import InputError, run


def main(job: run.Job) -> int:
    from foundations.data.files import write_csv
    from foundations.data.tables import read_table
    from foundations.ensemble import race
    from foundations.optim.by_name import by_name
    from foundations.report import terminal
    from foundations.report.painter import paint_all
    from foundations.report.sections import Report, Section
    from foundations.run import flags
    from foundations.run.finish import finish

    config = job.config
    rates = flags.positive_numbers("learning_rates", config.learning_rates)
    table = read_table(config.data, config.target, config.decimal)
    names = flags.items("optimizers", config.optimizers)
    methods = [by_name(name, len(table.target), config.batch_size) for name in names]
    problem = table.problem(config.l2)
    if problem.minimum is None:
        raise InputError(f"{table.name} has no true gap to plot: {problem.note}")
    options = {name: config[name] for name in ("steps", "seeds", "root_seed", "batch_size", "sampling")}
    race.require_runnable(problem, methods, config.batch_size, config.sampling)
    folder = job.open()
    terminal.say(*table.notes)

    laps = []
    with terminal.Progress(len(methods)) as progress:
        for method in methods:
            progress.begin(method.name)
            laps.append(race.run_lap(problem, method, rates, progress=job.resumable(progress.within), **options))
    write_csv(folder / "curves.csv", [race.HEADER, *(row for lap in laps for row in lap.rows())])
    figures = paint_all(race.pictures(laps, problem), folder, "race")
    section = Section("race", problem.name, table=race.standings(laps), figures=figures)
    lead = f"{config.seeds:,} seeds × {config.steps:,} steps. A separate solver gives f* = {problem.minimum:.12g}."
    metrics = table.size | {"minimum": problem.minimum, "smoothness": problem.constants.smoothness}
    metrics |= {f"final_gap_{lap.name}": lap.mean[lap.best, -1] for lap in laps}
    finish(job, Report("A race of optimizers", [section], lead=lead, notes=table.notes), metrics)
    return 0


def more_help() -> str:
    import textwrap

    from foundations.optim.by_name import names

    return "Optimizers:\n" + textwrap.indent(textwrap.fill(", ".join(names()), 110), "  ")


if __name__ == "__main__":
    run.script(main)
