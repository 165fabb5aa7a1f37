"""Checks the book's results on real and constructed instances, and reports which hold and how tightly."""

from foundations import run

LEAD = (
    "Results from Fundamentos matemáticos del aprendizaje profundo, by Christian Fachola Garagorry, "
    "each run as an experiment that could fail."
)


def main(job: run.Job) -> int:
    from foundations import theorems
    from foundations.data.shipped import shipped_tables
    from foundations.report.sections import Report
    from foundations.run.entries import run_entries
    from foundations.run.finish import finish

    config = job.config
    entries = theorems.select(config.claims)
    lab = theorems.Lab(shipped_tables(), False, config.l2, config.seeds, config.steps, config.root_seed)
    report = Report(
        "The theorems, put to the test", run_entries(job, entries, lab), lead=LEAD, notation=theorems.NOTATION
    )
    finish(job, report, report.counts())
    return int(report.failed)


def more_help() -> str:
    from foundations import theorems

    return "Claims:\n" + "\n".join(f"  {entry.id:<31} {entry.source}" for entry in theorems.CATALOGUE.values())


if __name__ == "__main__":
    run.script(main)
