"""Checks the book's results on real and constructed instances, and reports which hold and how tightly."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations.run.theorems import run_theorems

    return run_theorems(job)


def more_help() -> str:
    from foundations.run.sources import claims

    return "Claims:\n" + "\n".join(f"  {name:<31} {source}" for name, source in claims())


if __name__ == "__main__":
    run.script(main)
