"""The curves that a run leaves: a training's in curves.json or in its checkpoints, and a race's in curves.csv."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from foundations.storage.arrays import Damaged, load_some_arrays
from foundations.storage.files import read_json, reading, write_json

FORMAT = 1
TRAINING = "curves.json"
RACE = "curves.csv"
GAP = "gap"
RACE_SCORES = (GAP, "loss")  # a race on a network knows no minimum, and so follows the loss
AT = " at "  # between an optimizer's name and its rate
RACE_COLUMNS = {"optimizer", "learning_rate", "step", "gradient_evaluations"}
RECORD = ("history:", "evaluated_at", "best_loss", "running")  # the arrays of a checkpoint that its curves need


@dataclass(frozen=True, eq=False)
class History:
    """The curves of one training, or of one optimizer in a race.

    Attributes:
        steps: where the scores were measured.
        scores: "train_loss", "validation_loss" and so on, as [seeds, steps], with NaN after a seed has stopped.
            A race has one row, "gap" or on a network "loss", which is the mean over its seeds.
        validation_loss: that of the weights which were kept, without any penalty, as the mean over the seeds. It is
            None with no validation data, and for a training that has not ended or has diverged.
        diverged_at: the step at which a training met a number that is not finite, or None.
        gradients: in a race, the gradients of single terms that were spent by each of the steps, if they were counted.
        validated: what the validation loss was measured on, if that was recorded: the number of "examples", and
            for a loss that sets an example against the rest of its batch, the "batch".
    """

    steps: np.ndarray
    scores: dict[str, np.ndarray]
    validation_loss: float | None = None
    diverged_at: int | None = None
    gradients: np.ndarray | None = None
    validated: dict[str, int] | None = None


def history_so_far(
    step: int, evaluated_at: np.ndarray, scores: dict[str, np.ndarray], best_loss: np.ndarray, running: np.ndarray
) -> History:
    """The history that these fields of a `learning.State` hold."""
    count = int(np.searchsorted(evaluated_at, step, side="right"))
    reached = {name: values[:, :count] for name, values in scores.items()}
    is_settled = not running.any() and np.isfinite(best_loss).all()
    return History(evaluated_at[:count], reached, float(best_loss.mean()) if is_settled else None)


def write_history(folder: Path, history: History) -> None:
    content: dict[str, Any] = {"format": FORMAT, "steps": history.steps, "history": history.scores}
    if history.validation_loss is not None:
        content["validation_loss"] = history.validation_loss
    if history.diverged_at is not None:
        content["diverged_at"] = history.diverged_at
    if history.validated:
        content["validated"] = history.validated
    write_json(folder / TRAINING, content)


def read_history(folder: Path) -> History | None:
    """The history of the training in `folder`, or None if it has none.

    Raises:
        Damaged: if the folder has only checkpoints, and none of them is whole.
    """
    path = folder / TRAINING
    if path.is_file():
        saved = read_json(path, FORMAT)
        if {"format", "steps", "history"} <= saved.keys():  # a user's script may have a file of its own by this name
            with reading(path):
                return _of_json(saved)
    return _of_checkpoints(folder / "checkpoints")


def _of_json(saved: dict[str, Any]) -> History:
    steps = np.array(saved["steps"], int)
    scores = {name: np.array(values, float) for name, values in saved["history"].items()}
    if steps.ndim != 1 or any(values.shape[1:] != steps.shape for values in scores.values()):
        raise ValueError("a score needs a value for each seed and step")
    loss = float(saved["validation_loss"]) if "validation_loss" in saved else None
    diverged_at = int(saved["diverged_at"]) if "diverged_at" in saved else None
    return History(steps, scores, loss, diverged_at, validated=dict(saved.get("validated", {})))


def _of_checkpoints(folder: Path) -> History | None:
    """Release 0.1.0 wrote no curves.json, but each checkpoint holds the history so far."""
    steps = sorted(int(path.name) for path in folder.glob("*") if path.name.isdecimal())
    for step in reversed(steps):
        try:
            arrays = load_some_arrays(folder / str(step), RECORD)
        except Damaged:
            if step == steps[0]:
                raise
            continue
        if not {"evaluated_at", "best_loss", "running"} <= arrays.keys():
            return None  # the state of another loop, such as word2vec's
        scores = {name.removeprefix("history:"): arrays[name] for name in arrays if name.startswith("history:")}
        return history_so_far(step, arrays["evaluated_at"], scores, arrays["best_loss"], arrays["running"])
    return None


def read_race(folder: Path) -> dict[str, History]:
    """Each optimizer of the race in `folder` at its best rate, named as "adam at 0.01". It is empty with no race."""
    path = folder / RACE
    if not path.is_file():
        return {}
    with reading(path):
        table = csv.DictReader(io.StringIO(path.read_text("utf-8", errors="replace")))
        headings = set(table.fieldnames or ())
        score = next((name for name in RACE_SCORES if f"mean_{name}" in headings), None)
        if not score or not headings >= RACE_COLUMNS:
            return {}  # a user's own file
        rows_by_rate: dict[str, dict[float, list[dict[str, str]]]] = {}
        for row in table:
            rates = rows_by_rate.setdefault(row["optimizer"], {})
            rates.setdefault(float(row["learning_rate"]), []).append(row)
        return dict(_at_best_rate(name, score, rates) for name, rates in rows_by_rate.items())


def _at_best_rate(name: str, score: str, rows_by_rate: dict[float, list[dict[str, str]]]) -> tuple[str, History]:
    last = {rate: float(rows[-1][f"mean_{score}"]) for rate, rows in rows_by_rate.items()}
    best = min(last, key=lambda rate: np.nan_to_num(last[rate], nan=np.inf))

    def column(heading: str) -> np.ndarray:
        return np.array([float(row[heading]) for row in rows_by_rate[best]])

    scores = {score: column(f"mean_{score}")[None]}
    is_counted = all(row["gradient_evaluations"] for row in rows_by_rate[best])
    gradients = column("gradient_evaluations") if is_counted else None
    return f"{name}{AT}{best:g}", History(column("step").astype(int), scores, gradients=gradients)
