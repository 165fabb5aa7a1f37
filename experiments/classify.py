"""Trains a classifier over several seeds, scores it on held-out rows, and saves it."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.supervised import classify

    return run_task(job, classify)


if __name__ == "__main__":
    run.script(main)
