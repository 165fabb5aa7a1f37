"""Chooses among the points of a sweep by their validation loss. No test score is read here."""

import json
import math
import statistics
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from foundations.report import comparable
from foundations.report.comparable import in_words
from foundations.storage.runs import StoredRun

SEED = "root_seed"

Runs: TypeAlias = Mapping[str, StoredRun]


class Choice(NamedTuple):
    labels: list[str]  # the points with the best settings, one for each seed; empty if there is no choice
    settings: dict[str, Any]  # those in which the points differ, without the seed
    validation_loss: float  # the mean over those points
    reason: str  # the choice, or why there is none, in words
    notes: list[str]


def choose(runs: Runs) -> Choice:
    """The settings with the least validation loss.

    Points that differ only in their root seed are repeats, so their losses are averaged and no lucky seed is chosen.
    Settings count only if they have finished with every seed.
    """
    fields = [name for name in comparable.differing_settings(runs.values()) if name != SEED]
    seeds = {run.settings.get(SEED) for run in runs.values()}
    losses = {label: _loss(run) for label, run in runs.items()}
    if not any(map(math.isfinite, losses.values())):
        return _none("no finished point has one validation loss, and a test score may not choose")
    for seed in seeds:
        if comparable.doubts([run for run in runs.values() if run.settings.get(SEED) == seed and run.finished]):
            return _none("their validation losses do not measure the same thing")
    if not fields and len(seeds) > 1:
        return _none("they differ only in their seed")

    repeats: dict[str, list[str]] = {}
    for label, run in runs.items():
        repeats.setdefault(json.dumps([run.settings.get(name) for name in fields]), []).append(label)
    complete = [labels for labels in repeats.values() if {runs[label].settings.get(SEED) for label in labels} == seeds]
    means = [(statistics.fmean(losses[label] for label in labels), labels) for labels in complete]
    loss, labels = min(means, key=lambda pair: pair[0], default=(math.inf, []))
    if not math.isfinite(loss):
        return _none("no settings have finished with every seed")

    settings = {name: runs[labels[0]].settings.get(name) for name in fields}
    edges = [_edge_note(name, value, runs) for name, value in settings.items()]
    notes = [note for note in edges if note]
    tied = [others[0] for mean, others in means if mean == loss and others != labels]
    if tied:
        notes.append(f"{labels[0]} is chosen only for coming first: {in_words(tied)} reached the same loss.")
    return Choice(labels, settings, loss, _in_words(labels, settings, loss), notes)


def _loss(run: StoredRun) -> float:
    loss = run.validation_loss
    return loss if run.finished and loss is not None and math.isfinite(loss) else math.inf


def _none(reason: str) -> Choice:
    return Choice([], {}, math.nan, f"No point is chosen: {reason}.", [])


def _in_words(labels: list[str], settings: Mapping[str, Any], loss: float) -> str:
    spelt = in_words([f"{name}={value}" for name, value in settings.items()]) if settings else "the only settings"
    over = f", as the mean over {len(labels)} root seeds" if len(labels) > 1 else ""
    return f"The least validation loss is {loss:.4g}{over}, with {spelt} ({in_words(labels)})."


def _edge_note(name: str, chosen: Any, runs: Runs) -> str:
    """A warning if the chosen number is the least or the greatest of three or more. Nothing lies below 0."""
    tried = {run.settings.get(name) for run in runs.values() if type(run.settings.get(name)) in (int, float)}
    if type(chosen) not in (int, float) or len(tried) < 3 or chosen == 0:
        return ""
    sides = {min(tried): "smaller", max(tried): "larger"}  # type: ignore[type-var]
    if chosen not in sides:
        return ""
    return f"The best {name}, {chosen}, is at the edge of the grid; a {sides[chosen]} one may do better."
