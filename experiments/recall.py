"""Tests how far back an RNN, an LSTM and attention remember, and how much gradient gets there."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.recall import recall

    return run_task(job, recall)


if __name__ == "__main__":
    run.script(main)
