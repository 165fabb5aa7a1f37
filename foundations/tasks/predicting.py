"""predict: a saved model, on a new file."""

import dataclasses

import numpy as np
from ml_collections import ConfigDict

from foundations import devices
from foundations.data.tables.frames import Frame
from foundations.errors import InputError
from foundations.storage.files import write_csv
from foundations.tasks.goals import Classes, written
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.tasks.predictor import Predictor
from foundations.tasks.saved import load_as
from foundations.tasks.tagger import Tagger
from foundations.tasks.tagging import tag_file
from foundations.tasks.translating import translate_file
from foundations.tasks.translator import Translator

SHOWN = 10


def predict(config: ConfigDict, desk: Desk) -> Outcome:
    if not (config.model and config.data):
        raise InputError(
            "predict needs --config.model, the work directory of a finished run, and --config.data, a file"
        )
    model = load_as(config.model, Predictor, Tagger, Translator)
    if isinstance(model, Predictor):
        return _predict_rows(_with_threshold(model, config.threshold), config, desk)
    if config.threshold:
        raise InputError(f"a threshold needs a classifier, and this model is a {type(model).__name__.lower()}")
    if isinstance(model, Tagger):
        return tag_file(model, config.data, desk)
    return translate_file(model, config.data, config.beams, desk)


def _predict_rows(model: Predictor, config: ConfigDict, desk: Desk) -> Outcome:
    frame, goal = model.read(config.data, config.decimal, every_row=True), model.goal
    desk.note(f"Read {frame.name}: {len(frame):,} rows.", *frame.notes)
    note_gaps(model, frame, desk)
    lead, figures = f"{len(frame):,} predictions of {goal.field.name!r}.", []
    metrics: dict[str, float] = {"rows": len(frame)}
    with devices.precision():
        outputs = model.outputs(frame)
        answers = {frame.place: frame.lines.tolist(), **model.answers(outputs)}
        if (known := ~frame.target.missing).any():
            score = metrics[goal.score_name] = goal.score(outputs[known], frame.target.values[known])
            lead += f" On the {known.sum():,} rows that have it, the {goal.score_name} is {score:.4g}."
            figures.append(goal.details(outputs[known], frame.target.values[known])[0])
            answers["truth"] = [written(value) for value in frame.target.values.tolist()]
    if gaps := model.inputs.gaps(frame):
        answers["note"] = ["; ".join(what for what, rows in gaps.items() if rows[i]) for i in range(len(frame))]
    write_csv(path := desk.open() / "predictions.csv", [list(answers), *zip(*answers.values(), strict=True)])
    shown = [[name, *values[:SHOWN]] for name, values in answers.items() if len(answers) < 9 or name[:2] != "P("]
    table = [
        [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row] for row in zip(*shown, strict=True)
    ]
    part = Part("The first rows", table=table, figures=figures)
    more = {"predictions": answers["prediction"]}
    return Outcome("Predictions", f"{lead} All are in {path}.", [part], metrics, more, outputs.dtype.name)


def note_gaps(model: Predictor, frame: Frame, desk: Desk) -> None:
    """Tells of the rows that the model can only partly read, or cannot get right."""
    gaps = list(model.inputs.gaps(frame).items())
    desk.note(*(f"{frame.name}, {frame.where(rows)}: {what}." for what, rows in gaps[:SHOWN]))
    if gaps:
        desk.note(model.inputs.gap_rule)
    if isinstance(model.goal, Classes):
        new = ~frame.target.missing & (model.goal.encode(frame.target.values) < 0)
        if np.any(new):
            desk.note(f"{frame.name}, {frame.where(new)}: training never saw that class, so it counts as an error.")


def _with_threshold(model: Predictor, threshold: str) -> Predictor:
    if not threshold:
        return model
    if not isinstance(model.goal, Classes):
        raise InputError("a threshold needs a classifier, and this model predicts a quantity")
    try:
        number = float(threshold)
    except ValueError:
        raise InputError(f"threshold must be a number, such as 0.5, not {threshold!r}") from None
    return dataclasses.replace(model, goal=dataclasses.replace(model.goal, threshold=number))
