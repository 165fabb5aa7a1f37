"""classify and regress: read, split, train over seeds, save the best, and only then score on the test rows."""

import dataclasses

import jax
import numpy as np
from ml_collections import ConfigDict

from foundations import devices
from foundations.data import cleaning
from foundations.data.files import write_csv
from foundations.data.frames import Frame, read_frame
from foundations.errors import InputError
from foundations.learning import State
from foundations.tasks import networks, training
from foundations.tasks.goals import Classes, Goal, Quantity
from foundations.tasks.inputs import Columns
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.tasks.predicting import note_gaps
from foundations.tasks.predictor import Predictor
from foundations.tasks.saved import save_model
from foundations.tasks.splits import FIT, TEST, VALIDATION, Splits, split_frame


def classify(config: ConfigDict, desk: Desk) -> Outcome:
    splits = _read(Classes, config)
    goal = dataclasses.replace(Classes.fit(splits.of(FIT, VALIDATION).target), threshold=config.threshold)
    return _learn(goal, networks.CLASSIFIERS, splits, config, desk)


def regress(config: ConfigDict, desk: Desk) -> Outcome:
    splits = _read(Quantity, config)
    return _learn(Quantity.fit(splits.of(FIT).target), networks.REGRESSORS, splits, config, desk)


def _read(goal: type[Goal], config: ConfigDict) -> Splits:
    frame = read_frame(config.data, config.target, config.decimal)
    return split_frame(frame, goal, config, 0.0 if config.test_data else config.test_share)


def _learn(goal: Goal, choices: dict, splits: Splits, config: ConfigDict, desk: Desk) -> Outcome:
    train, validation = splits.of(FIT), splits.of(VALIDATION)
    inputs, notes = Columns.fit(train, config.scaling)
    model = Predictor(inputs, networks.build(choices, config, goal.outputs), goal)
    test, examples = _test_rows(model, splits, config), model.examples(train)
    rows = {"train_rows": len(train) + len(validation), "validation_rows": len(validation), "test_rows": len(test)}
    sizes = f"{len(train):,} rows train, {len(validation):,} validate and {len(test):,} test"
    desk.note(f"Read {train.name}: {len(inputs.names):,} features; {sizes}.", *train.notes, *notes, goal.describe())
    if config.test_data:
        desk.note(*(f"{test.name}: {note}" for note in test.notes))
    note_gaps(model, test, desk)

    objective = model.objective(jax.tree.map(lambda leaf: leaf[0], examples[0]), config.l2)
    state = training.fit(objective, examples, model.examples(validation) if len(validation) else None, config, desk)
    models = [dataclasses.replace(model, params=training.best_params(state, seed)) for seed in range(config.seeds)]
    chosen = models[training.chosen_seed(state)]
    save_model(chosen, desk.open())
    _write_weights(chosen, desk)
    with devices.precision():
        outcome = _scored(models, state, train, test)
    metrics = {**rows, "features": len(inputs.names), "parameters": training.size(chosen.params), **outcome.metrics}
    title = f"A {config.model} model of {train.name}"
    return dataclasses.replace(outcome, title=title, metrics=metrics, precision=config.precision)


def _test_rows(model: Predictor, splits: Splits, config: ConfigDict) -> Frame:
    if not config.test_data:
        if not len(test := splits.of(TEST)):
            raise InputError(f"{test.path}: no row is left to test on; raise test_share, or give test_data")
        return test
    test = model.read(config.test_data, config.decimal)
    if test.target.missing.all():
        raise InputError(f"{test.path} has no values of {model.goal.field.name!r}; for rows without them, use predict")
    return cleaning.complete_rows(test)


def _scored(models: list[Predictor], state: State, train: Frame, test: Frame) -> Outcome:
    seed, goal, truth = training.chosen_seed(state), models[0].goal, test.target.values
    outputs = [model.outputs(test) for model in models]
    scores, name = np.array([goal.score(found, truth) for found in outputs]), goal.score_name
    guess, baseline = goal.baseline(train.target.values, truth)
    figure, details = goal.details(outputs[seed], truth)
    spread = scores.std(ddof=1) if len(scores) > 1 else 0.0
    lead = f"Test {name}: {scores[seed]:.4g} on {len(test):,} rows{goal.margin(scores[seed], len(test))}. "
    if len(scores) > 1:
        agree = spread <= 1e-6 * scores.mean()
        lead += f"Over {len(scores)} seeds: " + ("the same. " if agree else f"{scores.mean():.4g} ± {spread:.2g}. ")
    lead += f"Predicting {guess} scores {baseline:.4g}."
    table = [["seed", "kept at step", "validation loss", f"test {name}", ""]] + [
        [str(i), f"{step:,}", f"{loss:.4g}" if np.isfinite(loss) else "–", f"{score:.4g}", "saved" * (i == seed)]
        for i, (step, loss, score) in enumerate(zip(state.best_step, state.best_loss, scores, strict=True))
    ]
    text = "Seeds share the split, and differ in their start, their batches and their dropout. "
    text += "The test rows have no part in choosing the step that is kept or the seed that is saved."
    parts = [
        Part("On the test rows", text=text, table=table, figures=[figure]),
        Part("Learning curves", figures=training.learning_curves(state)),
    ]
    metrics = {f"test_{name}": scores[seed], f"test_{name}_mean": scores.mean(), f"test_{name}_std": spread}
    reached = state.evaluated_at <= state.step
    history = {"step": state.evaluated_at[reached]} | {key: values[:, reached] for key, values in state.history.items()}
    more = {"saved_seed": seed, f"test_{name}_by_seed": scores, **details, "history": history}
    return Outcome("", lead, parts, metrics | {f"baseline_{name}": baseline, "steps": state.step}, more)


def _write_weights(model: Predictor, desk: Desk) -> None:
    """A linear model's weights can be read, so they get a file of their own."""
    if len(leaves := jax.tree.leaves(model.params)) == 2:
        bias, weights = leaves
        rows = zip([*model.inputs.names, "(bias)"], np.vstack([weights.T, bias]).tolist(), strict=True)
        header = ["feature", *model.goal.names[-model.goal.outputs :]]
        write_csv(desk.open() / "weights.csv", [header, *([name, *values] for name, values in rows)])
