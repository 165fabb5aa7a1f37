"""The end of every run: the figures and tables, results.json, report.html and a short summary."""

import dataclasses
import shutil
from pathlib import Path
from typing import Any

from foundations import hardware
from foundations.errors import InputError
from foundations.report import Report, latex, page, terminal
from foundations.report.model import Drawn
from foundations.report.painter import paint_all, remove_earlier
from foundations.run import provenance
from foundations.run.launch import ENSEMBLES, Launch
from foundations.storage.files import write_json, write_whole

FORMAT = 1
RESERVED = ("format", "experiment", "environment", "metrics", "checks", "errors", "notes")


def finish(launch: Launch, report: Report) -> None:
    folder = launch.open()
    launch.display.clear()
    unsaid = [note for note in dict.fromkeys(report.notes) if note not in launch.notes]
    launch.display.say(*unsaid)
    report = dataclasses.replace(report, notes=hardware.warnings() + launch.notes + unsaid)
    publish(report, folder, launch.experiment.name, launch.command(), provenance.data(launch.read, launch.fields))
    if not report.errors:
        shutil.rmtree(folder / ENSEMBLES, ignore_errors=True)
    terminal.summarise(report, folder)


def publish(report: Report, folder: Path, experiment: str, command: str, data: dict[str, str]) -> None:
    """Writes a report's files into `folder`. `data` has the checksum of each source that was read."""
    report = _drawn(report, folder, experiment)
    tables = _write_tables(report, folder, experiment)
    remove_earlier(folder, experiment, _files(report, tables))
    where = provenance.environment("widest" if report.checks else report.precision)
    origin = {"command": provenance.pasteable(command), "data": data}
    results = _results(report, experiment, origin, where)
    write_whole(folder / "report.html", page.render(report, folder, command, where, tables))
    write_json(folder / "results.json", results)  # last, since it marks the run as finished


def _drawn(report: Report, folder: Path, experiment: str) -> Report:
    """The report, with an id for each section and a file for each figure."""
    sections = []
    for number, section in enumerate(report.sections, 1):
        figures = paint_all(section.figures, folder, f"{experiment}-{number}")
        sections.append(dataclasses.replace(section, id=section.id or f"part-{number}", figures=figures))
    return dataclasses.replace(report, sections=sections)


def _write_tables(report: Report, folder: Path, experiment: str) -> dict[int, list[str]]:
    """Writes the tables as LaTeX. Returns their files, under the number of their section."""
    files = {}
    for number, section in enumerate(report.sections, 1):
        stem = f"tables/{experiment}-{number}"
        tables = {f"{stem}.tex": section.table} if section.table else {}
        if section.checks and not section.chapter:  # the catalogue writes its own, on request
            tables[f"{stem}-verdicts.tex"] = latex.verdict_rows(section)
        for file, rows in tables.items():
            write_whole(folder / file, latex.tabular(rows))
        files[number] = list(tables)
    return files


def _files(report: Report, tables: dict[int, list[str]]) -> list[str]:
    figures = [figure.file for section in report.sections for figure in section.figures if isinstance(figure, Drawn)]
    return figures + [file for files in tables.values() for file in files]


def _results(report: Report, experiment: str, origin: dict[str, Any], where: dict[str, Any]) -> dict[str, Any]:
    for name in report.more:
        if name in RESERVED:
            raise InputError(f"results.json has a key {name!r} of its own; rename that entry of the report's `more`")
    counts = report.counts() if report.checks or report.errors else {}
    metrics = {**counts, **report.metrics}
    # Scripts could use these two names before we did, and keep them.
    origin = {f"run_{name}" if name in report.more else name: value for name, value in origin.items()}
    results = {"format": FORMAT, "experiment": experiment, **origin, "environment": where}
    results |= {"metrics": metrics, **report.more}
    if report.checks:
        results["checks"] = report.checks
    if report.errors:
        results["errors"] = report.errors
    return results | {"notes": report.notes}
