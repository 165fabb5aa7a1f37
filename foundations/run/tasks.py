"""Runs a task: lends it the work directory and the terminal, and reports its outcome."""

from collections.abc import Callable

from ml_collections import ConfigDict

from foundations.report import terminal
from foundations.report.painter import paint_all
from foundations.report.sections import Report, Section
from foundations.run.finish import finish
from foundations.run.job import Job
from foundations.tasks.outcome import Desk, Outcome


def run_task(job: Job, task: Callable[[ConfigDict, Desk], Outcome]) -> int:
    notes: list[str] = []

    def note(*lines: str) -> None:
        notes.extend(lines)
        terminal.say(*lines)

    with terminal.Countdown() as countdown:
        outcome = task(job.config, Desk(job.open, note, terminal.say, countdown.update, job.resumable))
    job.precision, sections = outcome.precision, []
    for number, part in enumerate(outcome.parts, 1):
        figures = paint_all(part.figures, job.open(), f"{job.experiment}-{number}")
        shown: dict = vars(part) | {"figures": figures, "table": [list(row) for row in part.table]}
        sections.append(Section(f"part-{number}", **shown))
    report = Report(outcome.title, sections, lead=outcome.lead, notes=notes)
    finish(job, report, outcome.metrics, **outcome.more)
    return 0
