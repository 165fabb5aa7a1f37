"""Times the engine, training, worst cases, parsing and word2vec against peers. Run it on an otherwise idle machine."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.tasks import run_task
    from foundations.tasks.benchmarking import benchmark

    return run_task(job, benchmark)


if __name__ == "__main__":
    run.script(main)
