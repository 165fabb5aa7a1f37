"""The end of every run: results.json, report.html and a short table."""

import shutil
from collections.abc import Mapping
from typing import Any

from foundations.report import page, terminal
from foundations.report.sections import Report
from foundations.run.job import ENSEMBLES, Job, environment
from foundations.storage.files import write_json, write_whole

FORMAT = 1


def finish(job: Job, report: Report, metrics: Mapping[str, float], **more: Any) -> None:
    folder, where = job.open(), environment(job.precision)
    results = {"format": FORMAT, "experiment": job.experiment, "environment": where, "metrics": metrics, **more}
    if report.checks:
        results["checks"] = report.checks
    if errors := {section.id: section.error for section in report.sections if section.error}:
        results["errors"] = errors
    write_json(folder / "results.json", results | {"notes": report.notes})
    write_whole(folder / "report.html", page.render(report, folder, job.command(), where))
    if not errors:
        shutil.rmtree(folder / ENSEMBLES, ignore_errors=True)
    terminal.summarise(report, folder)
