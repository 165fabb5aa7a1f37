"""Gives a verdict on your own claim about any optax optimizer, from a short Python file."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.conjectures import run_conjecture

    return run_conjecture(job)


if __name__ == "__main__":
    run.script(main)
