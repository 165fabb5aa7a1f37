"""Races our optimizers and optax's over a grid of learning rates, and plots the true gap."""

from foundations import data, race, read_table, report, run


def main(job: run.Job) -> report.Report:
    config = job.config
    rates = job.grid("learning_rates", float)
    table = read_table(config.data, **job.fields(*data.TABLE_ARGUMENTS))
    problem = table.problem(config.l2)
    # Each is a name, or any function from a learning rate to an optax optimizer.
    optimizers = {name: name for name in job.grid("optimizers", str)}

    sizes = job.fields("steps", "seeds", "root_seed", "batch_size", "sampling")
    results = race(problem, optimizers, rates, progress=job.resumable, **sizes)
    job.write("curves.csv", results.content)
    job.note(*table.notes)
    return report.show("A race of optimizers", table.size, results)


if __name__ == "__main__":
    run.script(main)
