"""Races our optimizers and optax's over a grid of learning rates, and plots the true gap."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.racing import race_optimizers

    return run_task(job, race_optimizers)


def more_help() -> str:
    import textwrap

    from foundations.optim.by_name import names

    return "Optimizers:\n" + textwrap.indent(textwrap.fill(", ".join(names()), 110), "  ")


if __name__ == "__main__":
    run.script(main)
