"""Extracts what a regular expression matches, or holds a conversation by a file of rules."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.rules import rules

    return run_task(job, rules)


if __name__ == "__main__":
    run.script(main)
