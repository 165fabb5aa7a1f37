"""Shows what decided a prediction: Shapley values, or a Transformer's heads and layers."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.explaining import explain

    return run_task(job, explain)


if __name__ == "__main__":
    run.script(main)
