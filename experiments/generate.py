"""Continues a prompt with a saved language model."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.generating import generate

    return run_task(job, generate)


if __name__ == "__main__":
    run.script(main)
