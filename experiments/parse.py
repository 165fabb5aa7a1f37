"""Counts, lists and draws the parses of sentences under a context-free grammar, and generates some."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.parsing import parse

    return run_task(job, parse)


if __name__ == "__main__":
    run.script(main)
