"""Trains an encoder-decoder to translate: plain, with attention, or a Transformer."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.translating import translate

    return run_task(job, translate)


if __name__ == "__main__":
    run.script(main)
