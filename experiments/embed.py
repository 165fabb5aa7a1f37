"""Learns word vectors with word2vec, and shows their neighbours, analogies and scores."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.embedding import embed

    return run_task(job, embed)


if __name__ == "__main__":
    run.script(main)
