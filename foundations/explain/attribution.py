"""Which columns or words decided each prediction of a classifier or a regressor."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from foundations import devices, learning, nn
from foundations.data.tables import columns
from foundations.data.tables.frames import Frame
from foundations.errors import InputError
from foundations.explain.shapley import Shapley, of_game, shapley_values
from foundations.models import Columns, Documents, Predictor
from foundations.models.documents import Tokens
from foundations.models.sparse_columns import SparseColumns
from foundations.models.targets import Quantity

MAX_ROWS = 20
MAX_WORDS = 500


class Case(NamedTuple):
    place: str  # such as "line 3"
    text: str  # empty for a row of a table
    explained: str  # the number that is shared out, in words
    features: list[str]
    shapley: Shapley


class Attributions(NamedTuple):
    cases: list[Case]
    notes: list[str]

    @property
    def content(self) -> list:
        rows: list[list] = [["case", "feature", "value", "standard_error"]]
        for case in self.cases:
            values = zip(case.features, case.shapley.values, case.shapley.errors, strict=True)
            rows += [[case.place, *own] for own in values]
        return rows


def attribute(
    model: Predictor,
    source: Any,
    *,
    rows: Sequence[int] = (),
    names: Sequence[str] = (),
    decimal: str = "",
    samples: int = 256,
    root_seed: int = 0,
    progress: Callable[[float], None] | None = None,
    **form: Any,
) -> Attributions:
    """Shares out some predictions among the columns or the words, by their Shapley values.

    An absent column takes its training mean, and an absent word is deleted.

    Args:
        model: a trained predictor.
        source: a file, an array, a dict of columns or a list of texts, as in its `predict`.
        rows: which of them to explain, counted from 1; at most 20. By default they are the first three.
        names: what to call each of those. By default it is its line or its row.
        decimal: "point" or "comma", for a file in which that is ambiguous.
        samples: the orders of the features that are drawn, where there are over 14 of them.
        root_seed: another value draws other orders.
        progress: takes the share that is done.
        **form: a file's `encoding`, `separator`, `sheet`, `header` or `ignore`, as in `read_table`.

    Returns:
        A value for `report.show`. Each of its `cases` has the `features` and their `shapley` values, and its
        `content` is the rows of a CSV file.
    """
    if isinstance(model.inputs, SparseColumns):
        raise InputError("a model of sparse data has too many features for Shapley values; see its weights")
    frame = model.read(source, decimal, **form)
    chosen = sorted(set(rows)) or [1, 2, 3][: len(frame)]
    if len(chosen) > MAX_ROWS or not 1 <= chosen[0] <= chosen[-1] <= len(frame):
        raise InputError(f"rows may name at most {MAX_ROWS} of the rows of {frame.name}, from 1 to {len(frame):,}")
    frame = frame.rows(np.array(chosen) - 1)
    places = names or [f"{frame.place} {line}" for line in frame.lines]
    notes = model.doubts(frame)
    texts = [""] * len(frame)
    if isinstance(model.inputs, Documents):
        texts = [_as_read(model.inputs, *case, notes) for case in zip(frame.features[0].values, places, strict=True)]

    def advance(done: int, share: float) -> None:
        if progress:
            progress((done + share) / len(places))

    cases = []
    for i, (place, text) in enumerate(zip(places, texts, strict=True)):
        options = {"samples": samples, "root_seed": root_seed, "progress": functools.partial(advance, i)}
        with devices.precision():
            if isinstance(model.inputs, Documents):
                found = _of_text(model, model.inputs, text, options)
            else:
                found = _of_row(model, model.inputs, frame.rows(np.array([i])), options)
        case = Case(place, text, *found)
        cases.append(case)
        if not case.shapley.exact:
            notes.append(f"For {place}, the values are {case.shapley.method}.")
    return Attributions(cases, notes)


def _as_read(inputs: Documents, text: str, place: str, notes: list[str]) -> str:
    """The words that the model reads. Later ones had no say, but would slide into view as others are deleted."""
    words = text.split()
    if not 0 < len(words) <= MAX_WORDS:
        raise InputError(f"{place} has {len(words):,} words, and a text to explain needs from 1 to {MAX_WORDS}")
    tokens = inputs.vectors
    if not isinstance(tokens, Tokens):
        return text
    for count in range(1, len(words)):
        opening = " ".join(words[:count])
        if len(tokens.tokenizer.split(opening)) >= tokens.length:
            reach = f"The model reads {tokens.length:,} tokens"
            notes.append(f"{reach}, so only the first {count:,} words of {place} are explained.")
            return opening
    return " ".join(words)


def _explained(model: Predictor, example: Any) -> tuple[str, Callable]:
    """A number that stands for the prediction on the example: in words, and as a function of (params, input)."""
    goal = model.goal
    outputs = jax.jit(model.network.apply)({"params": model.params}, example)
    answer = 0 if isinstance(goal, Quantity) else int(goal.decide(outputs))

    def number(params: Any, example: Any) -> Any:
        outputs: Any = model.network.apply({"params": params}, example)
        if isinstance(goal, Quantity):
            return goal.field.center + goal.field.scale * outputs[0]
        if params:
            return nn.probabilities(outputs)[answer]
        return 1.0 * (nn.decide(outputs, goal.threshold) == answer)

    name = goal.names[answer]
    if isinstance(goal, Quantity):
        return f"the predicted {name!r}", number
    if model.params:
        return f"the probability of {name!r}", number
    return f"the vote for {name!r}", number


def _of_row(model: Predictor, inputs: Columns, row: Frame, options: dict) -> tuple[str, list[str], Shapley]:
    (x,) = inputs.encode(row)
    what, number = _explained(model, x)
    names = []
    for field, column in zip(inputs.fields, row.features, strict=True):
        value = "missing" if column.missing[0] else columns.shown(column.values[0])
        names.append(f"{field.name} = {value}")
    widths = [len(field.names) for field in inputs.fields]
    groups = np.repeat(np.arange(len(widths)), widths)
    found = shapley_values(functools.partial(number, model.params), x, inputs.means, groups=groups, **options)
    return what, names, found


def _of_text(model: Predictor, inputs: Documents, text: str, options: dict) -> tuple[str, list[str], Shapley]:
    words = np.array(text.split(), object)
    whole = inputs.vectors.encode(np.array([text], object))
    what, number = _explained(model, jax.tree.map(lambda leaf: leaf[0], whole))

    def worth(members: np.ndarray) -> np.ndarray:
        shortened = [" ".join(words[present]) for present in members]
        texts = np.array([*shortened, text], object)  # the whole text keeps the padding alike
        return learning.apply(number, model.params, inputs.vectors.encode(texts), len(texts))[:-1]

    names = [f"{word} ({place})" for place, word in enumerate(words, 1)]
    return what, names, of_game(worth, len(words), **options)
