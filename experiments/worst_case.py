"""Finds an optimizer's exact worst case over all smooth convex functions, with the function that attains it."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.worst_cases import worst_case

    return run_task(job, worst_case)


if __name__ == "__main__":
    run.script(main)
