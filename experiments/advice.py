"""Shows the practical advice of section 4.2.5 over seeds: batches, rates, decay, optimizers, early stopping."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.advice import advice

    return run_task(job, advice)


if __name__ == "__main__":
    run.script(main)
