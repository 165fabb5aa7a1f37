"""Trains a grid of model and data sizes, and fits a scaling law."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.scaling import scaling

    return run_task(job, scaling)


if __name__ == "__main__":
    run.script(main)
