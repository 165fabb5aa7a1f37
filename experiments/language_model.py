"""Estimates a language model from a text, scores it on held-out text, and saves it."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.language_modelling import language_model

    return run_task(job, language_model)


if __name__ == "__main__":
    run.script(main)
