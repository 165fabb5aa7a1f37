"""Trains a model of a quantity with squared error, scores it on held-out rows, and saves it."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.supervised import regress

    return run_task(job, regress)


if __name__ == "__main__":
    run.script(main)
