"""Stored runs side by side: what they differ in, and their scores."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from foundations.report import comparable
from foundations.report.comparable import in_words, vary
from foundations.report.model import Report, Section
from foundations.report.views.compared_curves import against_setting, curves_of
from foundations.storage.runs import StoredRun

Runs: TypeAlias = Mapping[str, StoredRun]
Column: TypeAlias = list[str]  # a heading, and a cell for each run
TABLE_WIDTH = 136  # characters; further columns go to another table, or a terminal would cut their numbers short
SHORT_REASON = 24  # characters; a longer reason for a failure is a note, and not a cell
MOST_REASONS = 10


def of_runs(runs: Runs, failures: Mapping[str, str]) -> Report:
    comparable.require_something_in_common(runs)
    labels = list(dict.fromkeys([*runs, *failures]))
    settings = comparable.differing_settings(runs.values())
    doubts = comparable.doubts(runs.values())
    sound = {label: run for label, run in runs.items() if label not in failures}
    best = [] if doubts else comparable.least_validation_loss(sound)

    metrics, shared = _metrics(runs)
    columns = _columns(labels, runs, settings, metrics)
    remarks = [_remark(runs.get(label), failures.get(label, "")) for label in labels]
    if any(remarks):
        columns.append(["remark", *remarks])
    first, *further = _tables(["run", *labels], columns)
    sections = [Section("Runs", text=_explanation(runs, shared), table=first, figures=against_setting(sound, settings))]
    sections += [Section("Runs, continued", table=table) for table in further]
    figures = curves_of(runs, settings)
    if figures:
        sections.append(Section("Curves", figures=figures))

    unread = [note for run in runs.values() for note in run.notes]
    entries = [_entry(label, runs.get(label), settings, failures.get(label)) for label in labels]
    return Report(
        sections=sections,
        lead=_lead(labels, runs, settings, best),
        metrics={"runs": len(labels), "finished": sum(run.finished for run in sound.values())},
        more={"differing": settings, "comparable": not doubts, "runs": entries},
        precision=_narrowest(runs),
        notes=[*doubts, *comparable.edits(runs), *_reasons(failures), *unread],
    )


def _narrowest(runs: Runs) -> str:
    """The precision that the page claims for its numbers."""
    used = {run.precision for run in runs.values() if run.finished}
    return next((name for name in ("bfloat16", "float32", "float64") if name in used), "float32")


def _lead(labels: list[str], runs: Runs, settings: list[str], best: list[str]) -> str:
    experiments = list(dict.fromkeys(run.experiment for run in runs.values()))
    kind = f" of {in_words(experiments)}" if experiments else ""
    if len(labels) == 1:
        return f"One run{kind}."
    lead = f"{len(labels):,} runs{kind}"
    if settings:
        lead += f", which differ in {in_words(settings)}"
    elif len(runs) > 1 and len(experiments) == 1:
        lead += ", with the same settings"
    if best:
        lead += f". The least validation loss is {_score(runs[best[0]].validation_loss)}, of {in_words(best)}"
    return f"{lead}."


def _metrics(runs: Runs) -> tuple[list[str], dict[str, Any]]:
    """The names of the metrics that get a column, with test scores first; and the others, which all runs share."""
    finished = [run for run in runs.values() if run.finished]
    examples = {name: value for run in finished for name, value in run.metrics.items()}
    if all(run.metrics.get("validation_loss", run.validation_loss) == run.validation_loss for run in finished):
        examples.pop("validation_loss", None)  # it has a column already
    differing = {name for name in examples if vary(_rounded(run.metrics.get(name)) for run in finished)}
    scores = {name for name, value in examples.items() if not isinstance(value, int)}
    test_scores = {name for name in scores if name.startswith("test_")}
    shown = differing | test_scores if differing & scores else differing | scores
    names = sorted(examples, key=lambda name: (name not in test_scores, name not in scores))
    return [name for name in names if name in shown], {name: examples[name] for name in names if name not in shown}


def _rounded(value: Any) -> Any:
    """A solver's last digits differ from one machine to the next."""
    return float(f"{value:.10g}") if isinstance(value, float) else value


def _explanation(runs: Runs, shared: dict[str, Any]) -> str:
    sentences = ["Only the settings that differ are shown."]
    if any(run.validation_loss is not None for run in runs.values()):
        sentences.append("The validation loss is that of the weights which were kept, as the mean over any seeds.")
    if shared:
        listed = ", ".join(f"{name} {_score(value)}" for name, value in shared.items())
        sentences.append(f"The same in every finished run: {listed}.")
    return " ".join(sentences)


def _columns(labels: list[str], runs: Runs, settings: list[str], metrics: list[str]) -> list[Column]:
    def column(heading: str, cells: dict[str, str]) -> Column:
        return [heading, *(cells.get(label, "") for label in labels)]

    columns = []
    if vary(run.experiment for run in runs.values()):
        columns.append(column("experiment", {label: run.experiment for label, run in runs.items()}))
    for name in settings:
        values = {label: run.settings[name] for label, run in runs.items() if name in run.settings}
        columns.append(column(name, {label: comparable.spelt(value) or '""' for label, value in values.items()}))
    losses = {label: _score(run.validation_loss) for label, run in runs.items() if run.validation_loss is not None}
    if losses:
        columns.append(column("validation loss", losses))
    for name in metrics:
        values = {label: run.metrics[name] for label, run in runs.items() if name in run.metrics}
        heading = f"{name} (result)" if name in settings else name
        columns.append(column(heading, {label: _score(value) for label, value in values.items()}))
    return columns


def _score(value: Any) -> str:
    if value is None:
        return "not finite"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else str(value)


def _tables(labels: Column, columns: list[Column]) -> list[list[list[str]]]:
    """The columns in as few tables as will fit a terminal. Each table starts with the labels."""
    groups = [[labels]]
    for column in columns:
        width = sum(max(map(len, own)) + 3 for own in [*groups[-1], column])
        if width > TABLE_WIDTH and len(groups[-1]) > 1:
            groups.append([labels])
        groups[-1].append(column)
    return [[list(row) for row in zip(*group, strict=True)] for group in groups]


def _remark(run: StoredRun | None, failure: str) -> str:
    histories = run.curves.values() if run else []
    diverged = [history.diverged_at for history in histories if history.diverged_at is not None]
    if diverged:
        return f"diverged at step {diverged[0]:,}"
    if failure or not run:
        return failure if 0 < len(failure) <= SHORT_REASON else "failed"
    return "" if run.finished else "unfinished"


def _reasons(failures: Mapping[str, str]) -> list[str]:
    """A note for each reason that is too long for the table."""
    labels_by_reason: dict[str, list[str]] = {}
    for label, reason in failures.items():
        if len(reason) > SHORT_REASON:
            labels_by_reason.setdefault(reason, []).append(label)
    notes = [f"{in_words(labels)} failed: {reason}" for reason, labels in labels_by_reason.items()]
    if len(notes) > MOST_REASONS:
        return [*notes[:MOST_REASONS], "results.json gives the reasons for the other failures."]
    return notes


def _entry(label: str, run: StoredRun | None, settings: list[str], failure: str | None) -> dict[str, Any]:
    """What results.json holds of one run."""
    entry: dict[str, Any] = {"label": label, "finished": bool(run and run.finished), "failure": failure}
    if run:
        entry |= {"folder": str(run.folder), "experiment": run.experiment}
        entry["settings"] = {name: run.settings[name] for name in settings if name in run.settings}
        entry |= {"validation_loss": run.validation_loss, "metrics": dict(run.metrics), "data": dict(run.checksums)}
    return entry
