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
Repeats: TypeAlias = dict[Any, str]  # the label of the point with each root seed


class Choice(NamedTuple):
    labels: list[str]  # the points with the best settings, one for each seed; empty if there is no choice
    settings: dict[str, Any]  # those in which the points differ, without the seed
    validation_loss: float  # the mean over those points
    reason: str  # the choice, or why there is none, in words
    notes: list[str]


def choose(runs: Runs) -> Choice:
    """The settings with the least validation loss.

    Points that differ only in their root seed are repeats, so their losses are averaged and no lucky seed is chosen.
    Only the seeds with which all settings were tried count, and a setting that failed with one of them is out.
    """
    fields = [name for name in comparable.differing_settings(runs.values()) if name != SEED]
    repeats = _repeats(runs, fields)
    seeds = [seed for seed in repeats[0] if all(seed in by_seed for by_seed in repeats)]
    obstacle = _obstacle(runs, repeats, seeds)
    if obstacle:
        return _none(obstacle)

    candidates = [[by_seed[seed] for seed in seeds] for by_seed in repeats]
    losses = [statistics.fmean(_loss(runs[label]) for label in labels) for labels in candidates]
    loss = min(losses)
    if not math.isfinite(loss):
        return _none("no settings have finished with every seed")
    labels, *tied = (own for own, mean in zip(candidates, losses, strict=True) if mean == loss)

    settings = {name: runs[labels[0]].settings.get(name) for name in fields}
    edges = [_edge_note(name, value, runs) for name, value in settings.items()]
    notes = [note for note in edges if note]
    if tied:
        others = in_words([own[0] for own in tied])
        notes.append(f"{labels[0]} is chosen only for coming first: {others} reached the same loss.")
    unused = [label for by_seed in repeats for seed, label in by_seed.items() if seed not in seeds]
    if unused:
        notes.append(f"The choice leaves out {in_words(unused)}, since not all settings were tried with that seed.")
    return Choice(labels, settings, loss, _in_words(labels, settings, loss), notes)


def _repeats(runs: Runs, fields: list[str]) -> list[Repeats]:
    """The points, grouped by their values of the `fields`. Of two with one seed, a finished one is taken."""
    groups: dict[str, Repeats] = {}
    for label, run in runs.items():
        by_seed = groups.setdefault(json.dumps([run.settings.get(name) for name in fields]), {})
        seed = run.settings.get(SEED)
        if seed not in by_seed or not runs[by_seed[seed]].finished:
            by_seed[seed] = label
    return list(groups.values())


def _obstacle(runs: Runs, repeats: list[Repeats], seeds: list[Any]) -> str:
    """Why no choice would be fair, or ""."""
    if not any(math.isfinite(_loss(run)) for run in runs.values()):
        return "no finished point has one validation loss, and a test score may not choose"
    if not seeds:
        return "there is no root seed with which all settings were tried"
    if len(repeats) == 1 and len(seeds) > 1:
        return "they differ only in their seed"
    for seed in seeds:
        alike = [runs[by_seed[seed]] for by_seed in repeats]
        if comparable.doubts([run for run in alike if run.finished]):
            return "their validation losses do not measure the same thing"
    return ""


def _loss(run: StoredRun) -> float:
    loss = run.validation_loss
    return loss if run.finished and loss is not None and math.isfinite(loss) else math.inf


def _none(reason: str) -> Choice:
    return Choice([], {}, math.nan, f"No point is chosen: {reason}.", [])


def _in_words(labels: list[str], settings: Mapping[str, Any], loss: float) -> str:
    pairs = [f"{name}={comparable.spelt(value)}" for name, value in settings.items()]
    spelt = in_words(pairs) if pairs else "the only settings"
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
    return f"The best {name}, {chosen:g}, is at the edge of the grid; a {sides[chosen]} one may do better."
