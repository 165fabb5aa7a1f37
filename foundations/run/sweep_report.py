"""The report of a whole sweep: its points side by side, and the one that validation chooses."""

import dataclasses
from pathlib import Path

from foundations.report import Report, comparison, show, terminal
from foundations.report.choosing import Choice, choose
from foundations.report.progress import say
from foundations.run.comparing import read_runs
from foundations.run.finish import publish
from foundations.storage import sweeps
from foundations.storage.runs import StoredRun


def report_on(folder: Path, command: str) -> int:
    """Writes the report beside the points. Returns 1 if a point has an unexpected verdict, as that run alone would."""
    runs, failures = read_runs([folder])
    choice = choose(runs)
    best = runs[choice.labels[0]] if choice.labels else None
    finished = [run for run in runs.values() if run.finished]
    experiment = finished[0].experiment
    surprising = [run.folder.name for run in finished if run.metrics.get("unexpected") or run.metrics.get("errors")]

    lead = [f"{len(finished):,} of {len(runs):,} points finished.", choice.reason]
    if surprising:
        lead.append(f"A verdict is refuted or unexpected in {', '.join(surprising)}.")
    side_by_side = dataclasses.replace(comparison(runs, failures), lead=" ".join(lead))
    report = show(f"A sweep of {experiment}", side_by_side, _chosen(choice, best))

    sweeps.link_best(folder, best.folder if best else None)
    say(*report.notes)
    publish(report, folder, "sweep", command, _shared_data(finished))
    terminal.summarise(report, folder)
    return int(bool(surprising))


def _shared_data(runs: list[StoredRun]) -> dict[str, str]:
    """The checksums on which all the runs agree."""
    first, *others = (run.checksums for run in runs)
    return {name: digest for name, digest in first.items() if all(other.get(name) == digest for other in others)}


def _chosen(choice: Choice, best: StoredRun | None) -> Report:
    if not best:
        return Report(more={"best": None})
    entry = {"folder": best.folder.name, "points": choice.labels, "settings": choice.settings}
    return Report(metrics={"validation_loss": choice.validation_loss}, more={"best": entry}, notes=choice.notes)
