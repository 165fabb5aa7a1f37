"""show(): a report from what an experiment found. The views load on first use, since they import the whole library."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from foundations.report.model import Report, Section

if TYPE_CHECKING:
    from foundations.claims import Claim, Result, StepClaim
    from foundations.learning import Diverged, State
    from foundations.storage.runs import StoredRun


def show(title: str, *findings: Any) -> Report:
    """Puts findings together as one report.

    Args:
        title: the report's heading.
        *findings: in the order in which to show them. A finding is a `Section`; a sentence for the lead; a dict of
            metrics; a training run's `learning.State`; another `Report`; or what the library returns to be shown,
            such as a model's `score`. None is passed over. A metric that comes again is named with _2, _3 and so on.
    """
    from foundations.report.views import view

    parts = [view(finding) for finding in findings if finding is not None]
    precisions = [part.precision for part in parts if part.precision != "float32"]
    return Report(
        title,
        [section for part in parts for section in part.sections],
        lead=" ".join(part.lead for part in parts if part.lead),
        metrics=_joined([part.metrics for part in parts]),
        more=_joined([part.more for part in parts]),
        notes=[note for part in parts for note in part.notes],
        precision=precisions[-1] if precisions else "float32",
        notation=[row for part in parts for row in part.notation],
        expects_all=any(part.expects_all for part in parts),
    )


def _joined(entries: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """One dict for results.json. A name that is already there gets a number, so that the second loss is loss_2."""
    joined: dict[str, Any] = {}
    for own in entries:
        for name, value in own.items():
            free = name
            number = 1
            while free in joined:
                number += 1
                free = f"{name}_{number}"
            joined[free] = value
    return joined


def compare(title: str, runs: "Mapping[str, State | Diverged]", text: str = "", x_label: str = "step") -> Section:
    """Several training runs side by side: their losses over seeds, and a table of the medians of their last scores.

    Args:
        title: the section's heading.
        runs: under each label, a run's last state, or the error with which it diverged.
        text: a paragraph.
        x_label: "step"; or another word, such as "epoch", for what counts the evaluations from 1.
    """
    from foundations.report.views.training import side_by_side

    return side_by_side(title, runs, text, x_label)


def comparison(runs: "Mapping[str, StoredRun]", failures: Mapping[str, str] = {}) -> Report:
    """Stored runs side by side, as a finding for `show`: the settings that differ, the scores and the curves.

    It names the run with the least validation loss, unless the runs differ in their data, tokens or split, of which it
    warns. It never chooses by a test score. Runs that have nothing in common are refused.

    Args:
        runs: each run under its label, as `read_runs` gives them.
        failures: under a label, why that run has no result. The label need not be among the `runs`.
    """
    from foundations.report.views.comparison import of_runs

    return of_runs(runs, failures)


def verdicts(
    claim: "Claim | StepClaim", results: "Sequence[tuple[str, Result]]", *, steps: int = 0, listing: str = ""
) -> Report:
    """The verdicts on a claim, each with its picture, as a finding for `show`. A refutation makes the exit status 1.

    Args:
        claim: what was checked.
        results: each result, after the name of its problem. For one from `check_class`, "" names the class.
        steps: those that the claim was checked for. Given them, a counterexample is drawn with the run on it.
        listing: source code to show beside the verdicts.
    """
    from foundations.report.views.verdicts import of_claim

    return of_claim(claim, results, steps, listing)
