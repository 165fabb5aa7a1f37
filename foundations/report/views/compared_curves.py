"""The figures of a comparison. However many runs there are, only a few get a colour and a name."""

import collections
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from foundations.figures import Curves, Series
from foundations.storage.curves import AT, GAP, RACE_SCORES, History
from foundations.storage.runs import StoredRun

COLOURS = 8
GREY = 7  # the last of them
NAMED = 4  # curves, where there are more than colours
MOST_FIGURES = 8
LONGEST_NAME = 60  # characters in a legend
BLOWN_UP = 100  # times the usual first value; a loss beyond it would flatten every other curve
BLOWN_UP_AMONG_FEW = 10_000  # where the usual value may be that of one run that started from trained weights


class Line(NamedTuple):
    name: str
    history: History
    optimizer: str  # in a race


def curves_of(runs: Mapping[str, StoredRun], settings: list[str]) -> list[Curves]:
    """A figure for each score that was followed, with the losses first."""
    lines = []
    for label, run in runs.items():
        for part, history in run.curves.items():
            if len(history.steps):
                lines.append(Line(_name(label, part, run, settings), history, part.rpartition(AT)[0]))
    uses = collections.Counter(score for line in lines for score in line.history.scores)
    scores = sorted(uses, key=lambda name: (not _is_loss(name), -uses[name], name.startswith("train"), name))
    figures = []
    for score in scores[:MOST_FIGURES]:
        own = [line for line in lines if score in line.history.scores]
        name = score.replace("train_", "training ").replace("_", " ")
        figures.append(_figure(f"The {name} against steps", name, own, score))
        counted = [line for line in own if line.history.gradients is not None]
        if counted:
            figures += _against_work(counted, score)
    return figures


def _against_work(lines: list[Line], score: str) -> list[Curves]:
    """Races against their gradients: in one figure, or if that would leave some without a name, by optimizer."""
    groups = {f"The {score} against work": lines}
    if len(lines) > COLOURS:
        optimizers = list(dict.fromkeys(line.optimizer for line in lines))[:MOST_FIGURES]
        for name in optimizers:
            groups[f"The {score} of {name} against work"] = [line for line in lines if line.optimizer == name]
    return [_figure(title, score, own, score, by_gradients=True) for title, own in groups.items()]


def _is_loss(score: str) -> bool:
    return score in ("train_loss", "validation_loss", *RACE_SCORES)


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
        values = next((own for name, own in history.scores.items() if _is_loss(name)), np.array([[np.inf]]))
        loss = np.fmin.reduce(values[:, -1])
    return has_diverged, "validation_loss" not in history.scores, float(np.nan_to_num(loss, nan=np.inf))


def _figure(title: str, y_label: str, lines: list[Line], score: str, by_gradients: bool = False) -> Curves:
    remarks = []
    colours = list(range(len(lines)))
    if len(lines) > COLOURS:
        lines = sorted(lines, key=lambda line: _standing(line.history), reverse=True)  # the best is drawn on top
        colours = [GREY] * (len(lines) - NAMED) + list(reversed(range(NAMED)))
        measure = "validation loss" if "validation_loss" in lines[-1].history.scores else "loss at the end"
        remarks.append(f"The {NAMED} in colour have the least {'gap at the end' if score == GAP else measure}.")

    values = [line.history.scores[score] for line in lines]
    if score in RACE_SCORES:
        remarks.append(f"Each optimizer is at its best learning rate, and its {score} is the mean over the seeds.")
    elif any(len(own) > 1 for own in values):
        remarks.append("A line is the median over the seeds still running, and its band holds them.")
    ceiling = _ceiling(np.array([own[0, 0] for own in values])) if _is_loss(score) else np.inf
    if any((own > ceiling).any() for own in values):
        remarks.append(f"Values above {ceiling:.3g} are left out.")
        values = [np.where(own > ceiling, np.nan, own) for own in values]

    series: list[Series] = []
    for line, own, colour in zip(lines, values, colours, strict=True):
        x = line.history.gradients if by_gradients else line.history.steps
        if len(lines) > COLOURS and colour == GREY:
            series.append(_in_crowd("" if series else f"{len(lines) - NAMED:,} others", x, own))
        else:
            series.append(_named(line.name, x, own, colour))
    x_label = "gradients of single terms" if by_gradients else "step"
    log_y = score == GAP or (_is_loss(score) and _is_wide(np.concatenate([own.ravel() for own in values])))
    log_x = score in RACE_SCORES and not by_gradients
    return Curves(title, x_label, y_label, series, log_x=log_x, log_y=log_y, caption=" ".join(remarks))


def _ceiling(usual: np.ndarray) -> float:
    """The loss above which a run has blown up. Half of the runs may have done so, and so the lower median is used."""
    positive = usual[np.isfinite(usual) & (usual > 0)]
    factor = BLOWN_UP if len(usual) > COLOURS else BLOWN_UP_AMONG_FEW
    return factor * float(np.quantile(positive, 0.5, method="lower")) if len(positive) else np.inf


def _named(name: str, x: Any, values: np.ndarray, colour: int) -> Series:
    middle = _median(values)
    band = (np.fmin.reduce(values), np.fmax.reduce(values)) if len(values) > 1 else None
    has_few_points = np.isfinite(middle).sum() <= 12
    return Series(name, x, middle, style="marked" if has_few_points else "line", band=band, colour=colour)


def _in_crowd(name: str, x: Any, values: np.ndarray) -> Series:
    middle = _median(values)
    return Series(name, x, middle, style="thin" if np.isfinite(middle).sum() != 1 else "points", colour=GREY)


def _median(values: np.ndarray) -> np.ndarray:
    """The median at each step of the seeds that have a value there. NumPy's nanmedian warns where none has."""
    return np.ma.median(np.ma.masked_invalid(values), axis=0).filled(np.nan)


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
