"""classify and regress: read, split, train over seeds, save the best, and only then score on the test rows."""

import dataclasses
from collections.abc import Callable

import jax
import numpy as np
from ml_collections import ConfigDict

from foundations import devices
from foundations.data import named
from foundations.data.tables import cleaning
from foundations.data.tables.frames import Frame, read_frame
from foundations.data.text.labelled import read_examples
from foundations.errors import InputError
from foundations.learning import Objective
from foundations.nn.logistic import Majority
from foundations.tasks import fields, networks, scoring, training
from foundations.tasks.documents import Documents, Tokens, WordVectors, kind_of_vectors
from foundations.tasks.embedding import load_vectors
from foundations.tasks.goals import Classes, Goal, Quantity
from foundations.tasks.inputs import Columns
from foundations.tasks.outcome import Desk, Outcome
from foundations.tasks.predicting import note_gaps
from foundations.tasks.predictor import Predictor
from foundations.tasks.saved import save_model
from foundations.tasks.splits import FIT, TEST, VALIDATION, Splits, split_frame


def classify(config: ConfigDict, desk: Desk) -> Outcome:
    fields.choice(config, "model", "logistic", "feedforward", "lexicon", "rnn", "lstm", "transformer")
    splits = _split(read_examples(config.data, config.target, config.decimal, config.text), Classes, config)
    goal = dataclasses.replace(Classes.fit(splits.of(FIT, VALIDATION).target), threshold=config.threshold)
    return _learn(goal, networks.classifier, splits, config, desk)


def regress(config: ConfigDict, desk: Desk) -> Outcome:
    splits = _split(read_frame(config.data, config.target, config.decimal), Quantity, config)
    return _learn(Quantity.fit(splits.of(FIT).target), networks.regressor, splits, config, desk)


def _split(frame: Frame, goal: type[Goal], config: ConfigDict) -> Splits:
    """A named data set may bring its own test and validation files."""
    test_share = 0.0 if fields.test_data(config) else config.test_share
    validation_share = 0.0 if named.has(config.data, "validation") else config.validation_share
    return split_frame(frame, goal, test_share, validation_share, config.root_seed)


def _learn(goal: Goal, build: Callable, splits: Splits, config: ConfigDict, desk: Desk) -> Outcome:
    train, validation = splits.of(FIT), splits.of(VALIDATION)
    rows = {"train_rows": len(train) + len(validation)}
    given = _embeddings(config) if train.layout.format == "text" else None
    inputs, notes = _inputs(train, config, given)
    network = build(config, inputs, goal.outputs)
    model = Predictor(inputs, network, goal)
    if config.validation_share and named.has(config.data, "validation"):
        validation = _labelled(model, config.data, "validation", config)
    own_test = fields.test_data(config)
    if not len(test := _labelled(model, own_test, "test", config) if own_test else splits.of(TEST)):
        raise InputError(f"{test.path}: no row is left to test on; raise test_share, or give test_data")
    rows |= {"validation_rows": len(validation), "test_rows": len(test), "features": len(inputs.names)}
    sizes = f"{len(train):,} rows train, {len(validation):,} validate and {len(test):,} test"
    desk.note(f"Read {train.name}: {rows['features']:,} features; {sizes}.", *train.notes, *notes, goal.describe())
    desk.note(*(f"{test.name}: {note}" for note in test.notes if own_test))
    note_gaps(model, test, desk)

    examples, state = model.examples(train), None
    if isinstance(network, Majority):
        models = [_oriented(model, *examples, desk)]
    else:
        objective = model.objective(jax.tree.map(lambda leaf: leaf[0], examples[0]), config.l2)
        if given and isinstance(inputs, Documents) and isinstance(inputs.vectors, Tokens):
            objective = _starting_from(given, inputs.vectors, objective)
        state = training.fit(objective, examples, model.examples(validation) if len(validation) else None, config, desk)
        models = [dataclasses.replace(model, params=training.best_params(state, seed)) for seed in range(config.seeds)]
    chosen = models[training.chosen_seed(state) if state else 0]
    save_model(chosen, desk.open())
    with devices.precision():
        outcome = scoring.scored(models, state, train, test)
    metrics = {**rows, "parameters": training.size(chosen.params), **outcome.metrics}
    parts, title = [*outcome.parts, *scoring.weights(chosen, desk.open())], f"A {config.model} model of {train.name}"
    return dataclasses.replace(outcome, title=title, parts=parts, metrics=metrics, precision=config.precision)


def _embeddings(config: ConfigDict) -> WordVectors | None:
    kind = kind_of_vectors(config)
    if kind != "tokens" and bool(config.embeddings) != (kind == "embeddings"):
        raise InputError("vectors=embeddings and --config.embeddings, a file or a work directory, go together")
    if not config.embeddings:
        return None
    given, field = load_vectors(config.embeddings, config), "width" if config.model == "transformer" else "dimensions"
    if kind == "tokens" and config[field] != (size := given.embeddings.vectors.shape[1]):
        raise InputError(f"those embeddings have {size} dimensions; set --config.{field}={size}")
    return given


def _starting_from(given: WordVectors, tokens: Tokens, objective: Objective) -> Objective:
    def init(key: jax.Array) -> dict:
        params = objective.init(key)
        return params | {"embedding": tokens.starting_from(given.embeddings, params["embedding"])}

    return dataclasses.replace(objective, init=init)


def _inputs(train: Frame, config: ConfigDict, given: WordVectors | None) -> tuple[Columns | Documents, list[str]]:
    if train.layout.format == "text":
        return Documents.fit(train, config, given)
    if config.model == "lexicon":
        raise InputError(
            f"a lexicon classifies texts, and {train.name} was read as a table; name a column with --config.text"
        )
    return Columns.fit(train, config.scaling)


def _labelled(model: Predictor, source: str, role: str, config: ConfigDict) -> Frame:
    frame = model.read(named.file_for(source, role), config.decimal)
    if frame.target.missing.all():
        raise InputError(f"{frame.path} has no values of {model.goal.field.name!r}; for rows without them, use predict")
    return cleaning.complete_rows(frame)


def _oriented(model: Predictor, counts: np.ndarray, labels: np.ndarray, desk: Desk) -> Predictor:
    """All that the lexicon's rule takes from the training rows is which label means positive."""
    first, second = ((counts[labels == label] @ [1, -1]).mean() for label in (0, 1))
    desk.note(f"The rule's positive is {model.goal.names[int(second >= first)]!r}, going by the training texts.")
    return dataclasses.replace(model, network=Majority(1 if second >= first else -1), params={})
