"""explain, on a classifier or a regressor: which columns or words decided each prediction."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from foundations import devices, learning, nn
from foundations.data.tables import columns
from foundations.data.tables.frames import Frame
from foundations.errors import InputError
from foundations.explain.shapley import Shapley, of_game, shapley_values
from foundations.figures import Bars
from foundations.storage.files import write_csv
from foundations.tasks import fields
from foundations.tasks.documents import Documents, Tokens
from foundations.tasks.goals import Quantity
from foundations.tasks.inputs import Columns
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.tasks.predicting import note_gaps
from foundations.tasks.predictor import Predictor

MAX_ROWS, MAX_WORDS, SHOWN = 20, 500, 12


def attribute(model: Predictor, config: ConfigDict, desk: Desk) -> Outcome:
    parts, records = [], []
    rows: list[list] = [["case", "feature", "value", "standard_error"]]
    for place, case in _cases(model, config, desk).items():
        options = {"samples": config.samples, "root_seed": config.root_seed}
        options["progress"] = functools.partial(desk.progress, place)
        with devices.precision():
            explain: Callable = _of_text if isinstance(case, str) else _of_row
            what, names, found = explain(model, case, options)
        parts.append(_part(place, what, names, found, case if isinstance(case, str) else ""))
        if not found.exact:
            desk.note(f"For {place}, the values are {found.method}.")
        rows += [[place, *own] for own in zip(names, found.values, found.errors, strict=True)]
        records.append({"case": place, "explained": what, "features": names, **vars(found)})
    write_csv(path := desk.open() / "shapley.csv", rows)
    absent = (
        "An absent word is deleted."
        if isinstance(model.inputs, Documents)
        else "An absent column takes its training mean."
    )
    lead = f"{absent} The values tell what the model does, and not what causes what. All are in {path}."
    return Outcome("What decided each prediction", lead, parts, {"cases": len(parts)}, {"shapley": records}, "")


def _cases(model: Predictor, config: ConfigDict, desk: Desk) -> dict[str, Any]:
    texts = isinstance(model.inputs, Documents)
    if bool(config.prompt) == bool(config.data) or (config.prompt and not texts):
        wanted = "either --config.prompt, a text, or --config.data" if texts else "no prompt, and --config.data"
        raise InputError(
            f"the model in {config.model} reads {'texts' if texts else 'a table'}; give it {wanted}, a file"
        )
    cases = {"the prompt": config.prompt}
    if config.data:
        frame = model.read(config.data, config.decimal, every_row=True)
        chosen = fields.counts(config, "rows") if config.rows else [1, 2, 3][: len(frame)]
        if len(chosen) > MAX_ROWS or chosen[-1] > len(frame):
            raise InputError(f"rows may name at most {MAX_ROWS} of the rows of {frame.name}, from 1 to {len(frame):,}")
        note_gaps(model, frame := frame.rows(np.array(chosen) - 1), desk)
        each = frame.features[0].values if texts else [frame.rows(np.array([i])) for i in range(len(frame))]
        cases = {f"{frame.place} {line}": case for line, case in zip(frame.lines, each, strict=True)}
    for place, case in cases.items():
        if texts and not 0 < (words := len(case.split())) <= MAX_WORDS:
            raise InputError(f"{place} has {words:,} words, and a text to explain needs from 1 to {MAX_WORDS}")
        if isinstance(tokens := getattr(model.inputs, "vectors", None), Tokens):
            cases[place] = _as_read(tokens, case, place, desk)
    return cases


def _as_read(tokens: Tokens, text: str, place: str, desk: Desk) -> str:
    """Words past the model's length had no say, but would slide into view as others are deleted."""
    words = text.split()
    ends = range(1, len(words) + 1)
    read = next((n for n in ends if len(tokens.tokenizer.split(" ".join(words[:n]))) >= tokens.length), len(words))
    if read < len(words):
        desk.note(
            f"The model reads {tokens.length:,} tokens, so only the first {read:,} words of {place} are explained."
        )
    return " ".join(words[:read])


def _explained(model: Predictor, example: Any) -> tuple[str, Callable]:
    """A number that stands for the prediction on the first example: in words, and as a function of an input."""
    goal, outputs = model.goal, jax.jit(model.network.apply)({"params": model.params}, example)
    answer = 0 if isinstance(goal, Quantity) else int(goal.decide(outputs))

    def number(params: Any, example: Any) -> Any:
        outputs: Any = model.network.apply({"params": params}, example)
        if isinstance(goal, Quantity):
            return goal.field.center + goal.field.scale * outputs[0]
        return nn.probabilities(outputs)[answer] if params else 1.0 * (nn.decide(outputs, goal.threshold) == answer)

    kind = "predicted" if isinstance(goal, Quantity) else "probability of" if model.params else "vote for"
    return f"the {kind} {goal.names[answer]!r}", number


def _of_row(model: Predictor, row: Frame, options: dict) -> tuple[str, list[str], Shapley]:
    inputs: Any = model.inputs
    x, widths = Columns.encode(inputs, row)[0], [len(field.names) for field in inputs.fields]
    what, number = _explained(model, x)
    values = ("missing" if column.missing[0] else columns.shown(column.values[0]) for column in row.features)
    names = [f"{field.name} = {value}" for field, value in zip(inputs.fields, values, strict=True)]
    groups = np.repeat(np.arange(len(widths)), widths)
    return (
        what,
        names,
        shapley_values(functools.partial(number, model.params), x, inputs.means, groups=groups, **options),
    )


def _of_text(model: Predictor, text: str, options: dict) -> tuple[str, list[str], Shapley]:
    inputs: Any = model.inputs
    words = np.array(text.split(), object)
    what, number = _explained(model, jax.tree.map(lambda leaf: leaf[0], inputs.vectors.encode([text])))

    def worth(members: np.ndarray) -> np.ndarray:
        texts = [*(" ".join(words[present]) for present in members), text]  # the whole text keeps the padding alike
        return learning.apply(number, model.params, inputs.vectors.encode(texts), len(texts))[:-1]

    return what, [f"{word} ({i})" for i, word in enumerate(words, 1)], of_game(worth, len(words), **options)


def _part(place: str, what: str, names: list[str], found: Shapley, text: str) -> Part:
    top = np.argsort(-np.abs(found.values), kind="stable")[:SHOWN]
    told = f"With nothing present, {what} is {found.empty:.4g}; with everything, {found.full:.4g}. The values of all "
    told += f"{len(names):,} features add up to the difference, and are {found.method}."
    table = [["feature", "Shapley value", "standard error"]]
    table += [[names[i], f"{found.values[i]:+.4g}", f"{found.errors[i]:.2g}"] for i in top]
    bars = Bars(f"What moved {what}", "Shapley value", {names[i]: found.values[i] for i in top})
    return Part(f"{place.capitalize()}: {what}", text=told, output=text, table=table, figures=[bars])
