"""Applies a saved model to a new file."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.predicting import predict

    return run_task(job, predict)


if __name__ == "__main__":
    run.script(main)
