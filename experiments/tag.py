"""Trains a recurrent network to tag parts of speech, from CoNLL-U."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.tagging import tag

    return run_task(job, tag)


if __name__ == "__main__":
    run.script(main)
