"""The figures of a comparison. However many runs there are, only a few get a colour and a name."""

import collections
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from foundations.figures import Curves, Series
from foundations.storage.curves import GAP, History
from foundations.storage.runs import StoredRun

COLOURS = 8
GREY = 7  # the last of them
MOST_FIGURES = 8
LONGEST_NAME = 60  # characters in a legend
BLOWN_UP = 100  # times the usual first value; a loss beyond it would flatten every other curve


class Line(NamedTuple):
    name: str
    history: History
    colour: int | None  # None for one of the many


def curves_of(runs: Mapping[str, StoredRun], settings: list[str]) -> list[Curves]:
    """A figure for each score that was followed, with the losses first."""
    lines = _lines(runs, settings)
    uses = collections.Counter(score for line in lines for score in line.history.scores)
    scores = sorted(uses, key=lambda name: (not _is_loss(name), -uses[name], name.startswith("train"), name))
    figures = []
    for score in scores[:MOST_FIGURES]:
        own = [line for line in lines if score in line.history.scores]
        figures.append(_figure(own, score))
        if all(line.history.gradients is not None for line in own):
            figures.append(_figure(own, score, by_gradients=True))
    return figures


def _is_loss(score: str) -> bool:
    return score in ("train_loss", "validation_loss", GAP)


def _lines(runs: Mapping[str, StoredRun], settings: list[str]) -> list[Line]:
    named = []
    for label, run in runs.items():
        for part, history in run.curves.items():
            if len(history.steps):
                named.append((_name(label, part, run, settings), history))
    places = list(range(len(named)))
    if len(named) > COLOURS:
        places = sorted(places, key=lambda place: _standing(named[place][1]))[:GREY]
    colours = {place: colour for colour, place in enumerate(places)}
    lines = [Line(name, history, colours.get(place)) for place, (name, history) in enumerate(named)]
    return sorted(lines, key=lambda line: -1 if line.colour is None else line.colour)  # grey ones lie underneath


def _name(label: str, part: str, run: StoredRun, settings: list[str]) -> str:
    """The run's label, with its settings if there is room. A long one keeps its two ends."""
    name = f"{label}: {part}" if part else label
    values = ", ".join(f"{field}={run.settings[field]}" for field in settings if field in run.settings)
    if values and not part and len(settings) <= 3 and len(name) + len(values) + 2 <= LONGEST_NAME:
        return f"{name}: {values}"
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def _standing(history: History) -> tuple[bool, bool, float]:
    """A key that puts the best first: by the least validation loss, or without one, by the last loss or gap."""
    has_diverged = history.diverged_at is not None
    if "validation_loss" in history.scores:
        loss = np.fmin.reduce(history.scores["validation_loss"], axis=1).mean()
    else:
        values = history.scores.get(GAP, history.scores.get("train_loss", np.array([[np.inf]])))
        loss = np.fmin.reduce(values[:, -1])
    return has_diverged, "validation_loss" not in history.scores, float(np.nan_to_num(loss, nan=np.inf))


def _figure(lines: list[Line], score: str, by_gradients: bool = False) -> Curves:
    values = [line.history.scores[score] for line in lines]
    remarks = ["Each optimizer is at its best learning rate, and its gap is the mean over the seeds."]
    if score != GAP:
        has_seeds = any(len(own) > 1 for own in values)
        remarks = ["A line is the median over the seeds still running, and its band holds them."] if has_seeds else []
    if _is_loss(score):
        ceiling = _ceiling(np.array([own[0, 0] for own in values]))
        if any((own > ceiling).any() for own in values):
            remarks.append(f"Values above {ceiling:.3g} are left out.")
            values = [np.where(own > ceiling, np.nan, own) for own in values]

    others = sum(line.colour is None for line in lines)
    if others:
        remarks.append("Those in colour have the least validation loss, or without one, the least last loss or gap.")
    series: list[Series] = []
    for line, own in zip(lines, values, strict=True):
        x = line.history.gradients if by_gradients else line.history.steps
        series.append(_series(line, x, own, crowd="" if series else f"{others:,} more"))

    name = score.replace("train_", "training ").replace("_", " ")
    x_label = "gradients of single terms" if by_gradients else "step"
    title = f"The {name} against {'work' if by_gradients else 'steps'}"
    log_y = score == GAP or (_is_loss(score) and _is_wide(np.concatenate([own.ravel() for own in values])))
    log_x = score == GAP and not by_gradients
    return Curves(title, x_label, name, series, log_x=log_x, log_y=log_y, caption=" ".join(remarks))


def _ceiling(usual: np.ndarray) -> float:
    """The loss above which a run has blown up. Half of the runs may have done so, and so the lower median is used."""
    positive = usual[np.isfinite(usual) & (usual > 0)]
    return BLOWN_UP * float(np.quantile(positive, 0.5, method="lower")) if len(positive) else np.inf


def _series(line: Line, x: Any, values: np.ndarray, crowd: str) -> Series:
    seeds = np.ma.masked_invalid(values)
    middle = np.ma.median(seeds, axis=0).filled(np.nan)
    if line.colour is None:
        return Series(crowd, x, middle, style="thin" if len(x) > 1 else "points", colour=GREY)
    band = (seeds.min(axis=0).filled(np.nan), seeds.max(axis=0).filled(np.nan)) if len(values) > 1 else None
    has_few_points = np.isfinite(middle).sum() <= 12
    return Series(line.name, x, middle, style="marked" if has_few_points else "line", band=band, colour=line.colour)


def _is_wide(values: np.ndarray) -> bool:
    """Whether the values call for a logarithmic axis."""
    finite = values[np.isfinite(values)]
    return len(finite) > 0 and bool(finite.max() > 10 * finite.min() > 0)


def against_setting(runs: Mapping[str, StoredRun], settings: list[str]) -> list[Curves]:
    """The validation loss against the number that was varied most, with a line for each value of the other settings."""
    scored = [run for run in runs.values() if run.validation_loss is not None]
    numeric = [name for name in settings if all(type(run.settings.get(name)) in (int, float) for run in scored)]
    counts = {name: len({run.settings[name] for run in scored}) for name in numeric}
    if max(counts.values(), default=0) < 3:
        return []
    varied = max(counts, key=lambda name: counts[name])
    points: dict[str, list[tuple[float, float | None]]] = {}
    for run in scored:
        rest = ", ".join(f"{name}={run.settings.get(name)}" for name in settings if name != varied)
        points.setdefault(rest, []).append((run.settings[varied], run.validation_loss))

    losses = np.array([run.validation_loss for run in scored])
    ceiling = _ceiling(losses)
    remarks = [f"Values above {ceiling:.3g} are left out."] if (losses > ceiling).any() else []
    is_crowded = len(points) > COLOURS or max(map(len, points)) > LONGEST_NAME
    if is_crowded:
        remarks.append("A line joins runs whose other settings are the same.")
    series = []
    for name, own in points.items():
        x, y = np.array(sorted(own)).T
        shown = np.where(y > ceiling, np.nan, y)
        series.append(Series("" if is_crowded else name, x, shown, style="marked", colour=0 if is_crowded else None))
    log_x = _is_wide(np.array([run.settings[varied] for run in scored], float))
    log_y = _is_wide(losses[losses <= ceiling])
    title = f"The validation loss against {varied}"
    return [Curves(title, varied, "validation loss", series, log_x=log_x, log_y=log_y, caption=" ".join(remarks))]
