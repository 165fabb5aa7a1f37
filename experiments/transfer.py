"""Compares starting from a language model with starting from scratch, or prompts GPT-2."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.transfer import transfer

    return run_task(job, transfer)


if __name__ == "__main__":
    run.script(main)
