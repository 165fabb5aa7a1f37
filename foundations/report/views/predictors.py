"""How a classifier or a regressor did, what it predicted, and a linear one's weights."""

import math
from typing import Any

import jax
import numpy as np

from foundations import devices, nn
from foundations.figures import Bars, Curves, Figure, HeatMap, Series
from foundations.learning import State
from foundations.models.predictor import Predictions, PredictorScores, Weights
from foundations.models.targets import Classes, Target
from foundations.report.model import Report, Section
from foundations.report.views.registry import view
from foundations.report.views.training import learning_curves

SHOWN_ROWS = 10
SHOWN_WEIGHTS = 7  # of each sign
DRAWN_POINTS = 1000


@view.register
def _scores(found: PredictorScores) -> Report:
    model = found.model
    figure, more = _against_truth(model.goal, found.outputs, found.splits.test.target.values)
    notes = []
    if isinstance(model.network, nn.Majority):
        positive = model.goal.names[1 if model.network.sign > 0 else 0]
        notes.append(f"The rule's positive is {positive!r}, going by the training texts.")
    state = model.training
    if state is None:
        sections = [Section("On the test rows", figures=[figure])]
    else:
        text = (
            "Seeds share the split, and differ in their start, their batches and their dropout. "
            "The test rows have no part in choosing the step that is kept or the seed that is saved."
        )
        table = _by_seed(state, found.by_seed, model.goal.score_name)
        sections = [Section("On the test rows", text=text, table=table, figures=[figure]), learning_curves(state)]
        more["saved_seed"] = state.best_seed
        more[f"test_{model.goal.score_name}_by_seed"] = found.by_seed
        more["history"] = _history(state)
    precision = next((leaf.dtype.name for leaf in jax.tree.leaves(model.params)), "float32")
    return Report(
        sections=sections, lead=_lead(found), metrics=found.metrics, more=more, notes=notes, precision=precision
    )


def _lead(found: PredictorScores) -> str:
    name = found.model.goal.score_name
    score = found.metrics[f"test_{name}"]
    mean = found.metrics[f"test_{name}_mean"]
    spread = found.metrics[f"test_{name}_std"]
    rows = len(found.splits.test)
    margin = interval(score, rows) if isinstance(found.model.goal, Classes) else ""
    sentences = [f"Test {name}: {score:.4g} on {rows:,} rows{margin}."]
    if len(found.by_seed) > 1:
        together = "the same" if spread <= 1e-6 * mean else f"{mean:.4g} ± {spread:.2g}"
        sentences.append(f"Over {len(found.by_seed)} seeds: {together}.")
    sentences.append(f"Predicting {found.baseline} scores {found.metrics[f'baseline_{name}']:.4g}.")
    return " ".join(sentences)


def interval(accuracy: float, rows: int) -> str:
    """Wilson's interval for an accuracy, in brackets after a space."""
    from scipy import stats

    low, high = stats.binomtest(round(accuracy * rows), rows).proportion_ci(method="wilson")
    return f" (95% interval {low:.3f} to {high:.3f})"


def _by_seed(state: State, scores: np.ndarray, name: str) -> list[list[str]]:
    table = [["seed", "kept at step", "validation loss", f"test {name}", ""]]
    for seed, score in enumerate(scores):
        loss = f"{state.best_loss[seed]:.4g}" if np.isfinite(state.best_loss[seed]) else "–"
        remark = "saved" if seed == state.best_seed else ""
        table.append([str(seed), f"{state.best_step[seed]:,}", loss, f"{score:.4g}", remark])
    return table


def _history(state: State) -> dict[str, np.ndarray]:
    reached = state.evaluated_at <= state.step
    return {"step": state.evaluated_at[reached]} | {name: values[:, reached] for name, values in state.history.items()}


def _against_truth(goal: Target, outputs: np.ndarray, truth: np.ndarray) -> tuple[Figure, dict[str, Any]]:
    """A picture of the predictions against the truth, and what results.json should hold of it."""
    if isinstance(goal, Classes):
        with devices.precision():
            counts = goal.confusion(outputs, truth)
        rows = [*goal.names, "(new)"][: len(counts)]
        figure = HeatMap("The confusion matrix", "predicted", "true", counts, columns=goal.names, rows=rows)
        return figure, {"classes": goal.names, "confusion": counts}
    stride = math.ceil(len(truth) / DRAWN_POINTS)
    ends = [truth.min(), truth.max()]
    series = [
        Series("a row", truth[::stride], goal.decide(outputs)[::stride], style="points"),
        Series("no error", ends, ends, style="bound"),
    ]
    return Curves("Predictions against the truth", goal.field.name, "prediction", series), {}


@view.register
def _predictions(found: Predictions) -> Report:
    goal = found.model.goal
    known = ~found.frame.target.missing
    lead = f"{len(found.frame):,} predictions of {goal.field.name!r}."
    figures = []
    if known.any():
        score = found.metrics[goal.score_name]
        lead += f" On the {known.sum():,} rows that have it, the {goal.score_name} is {score:.4g}."
        figure, _ = _against_truth(goal, found.outputs[known], found.frame.target.values[known])
        figures.append(figure)
    names = list(found.columns)
    if len(names) >= 9:  # too many probabilities to fit
        names = [name for name in names if not name.startswith("P(")]
    table = [names]
    for row in range(min(SHOWN_ROWS, len(found.frame))):
        cells = [found.columns[name][row] for name in names]
        table.append([f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells])
    return Report(
        sections=[Section("The first rows", table=table, figures=figures)],
        lead=lead,
        metrics=found.metrics,
        more={"predictions": found.columns["prediction"]},
        notes=found.notes,
        precision=found.outputs.dtype.name,
    )


@view.register
def _weights(found: Weights) -> Report:
    if len(found.matrix) > 1:  # with several outputs, no one picture would do
        return Report()
    (weights,) = found.matrix
    order = np.argsort(-weights)
    shown = dict.fromkeys([*order[:SHOWN_WEIGHTS], *order[-SHOWN_WEIGHTS:]])
    extremes = {found.features[i][:26]: float(weights[i]) for i in shown}
    figure = Bars("The most positive and most negative weights", f"weight towards {found.outputs[0]!r:.30}", extremes)
    text = "These are for the features as they were scaled."
    return Report(sections=[Section("Weights", text=text, figures=[figure])])
