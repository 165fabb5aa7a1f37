"""Checks the book's results on real and constructed instances, and reports which hold and how tightly."""

from foundations import InputError, run

TITLE = "The theorems, put to the test"
LEAD = (
    "Results from Fundamentos matemáticos del aprendizaje profundo, by Christian Fachola Garagorry, "
    "and some from beyond it, each run as an experiment that could fail."
)


def main(job: run.Job) -> int:
    from foundations import theorems
    from foundations.data.shipped import shipped_tables
    from foundations.data.tables import read_table
    from foundations.report import terminal
    from foundations.report.sections import Report
    from foundations.run.entries import run_entries
    from foundations.run.finish import finish

    config = job.config
    own_data = bool(config.data)
    if config.target and not own_data:
        raise InputError("target names a column of your own table; set --config.data too")
    entries = theorems.select(config.claims, data_only=own_data)
    tables = [read_table(config.data, config.target, config.decimal)] if own_data else shipped_tables()
    notes = list(tables[0].notes)
    if own_data and (others := [entry.id for entry in entries if not entry.on_table]):
        notes.append(f"These claims read no data, and run on their constructed instances: {', '.join(others)}.")
    terminal.say(*notes)
    lab = theorems.Lab(tables, own_data, config.l2, config.seeds, config.steps, config.root_seed)
    sections = run_entries(job, entries, lab)
    report = Report(TITLE, sections, lead=LEAD, notes=notes, notation=theorems.NOTATION, own_data=own_data)
    finish(job, report, report.counts() | (tables[0].size if own_data else {}))
    return int(report.failed)


def more_help() -> str:
    from foundations.run.sources import claims

    return "Claims:\n" + "\n".join(f"  {name:<31} {source}" for name, source in claims())


if __name__ == "__main__":
    run.script(main)
