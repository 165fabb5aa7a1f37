"""How a classifier or a regressor did on its test rows, as an outcome."""

from pathlib import Path

import jax
import numpy as np

from foundations.data.tables.frames import Frame
from foundations.figures import Bars
from foundations.learning import State
from foundations.storage.files import write_csv
from foundations.tasks import training
from foundations.tasks.outcome import Outcome, Part
from foundations.tasks.predictor import Predictor

SHOWN = 7  # weights of each sign


def scored(models: list[Predictor], state: State | None, train: Frame, test: Frame) -> Outcome:
    """There is a model for each seed, and no state if nothing was trained."""
    seed, goal, truth = training.chosen_seed(state) if state else 0, models[0].goal, test.target.values
    encoded = models[0].inputs.encode(test)
    outputs = [model.outputs(test, encoded) for model in models]
    scores, name = np.array([goal.score(found, truth) for found in outputs]), goal.score_name
    guess, baseline = goal.baseline(train.target.values, truth)
    figure, more = goal.details(outputs[seed], truth)
    spread = scores.std(ddof=1) if len(scores) > 1 else 0.0
    lead = f"Test {name}: {scores[seed]:.4g} on {len(test):,} rows{goal.margin(scores[seed], len(test))}. "
    if len(scores) > 1:
        agree = spread <= 1e-6 * scores.mean()
        lead += f"Over {len(scores)} seeds: " + ("the same. " if agree else f"{scores.mean():.4g} ± {spread:.2g}. ")
    lead += f"Predicting {guess} scores {baseline:.4g}."
    metrics = {f"test_{name}": scores[seed], f"test_{name}_mean": scores.mean(), f"test_{name}_std": spread}
    metrics[f"baseline_{name}"] = baseline
    if state is None:
        return Outcome("", lead, [Part("On the test rows", figures=[figure])], metrics, more)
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
    reached = state.evaluated_at <= state.step
    history = {"step": state.evaluated_at[reached]} | {key: values[:, reached] for key, values in state.history.items()}
    more |= {"saved_seed": seed, f"test_{name}_by_seed": scores, "history": history}
    return Outcome("", lead, parts, metrics | {"steps": state.step}, more)


def weights(model: Predictor, folder: Path) -> list[Part]:
    """A linear model's weights can be read, so they get a file, and with one output a picture."""
    if len(leaves := jax.tree.leaves(model.params)) != 2:
        return []
    (bias, matrix), names, outputs = leaves, model.inputs.names, model.goal.names[-model.goal.outputs :]
    rows = zip([*names, "(bias)"], np.vstack([matrix.T, bias]).tolist(), strict=True)
    write_csv(folder / "weights.csv", [["feature", *outputs], *([name, *values] for name, values in rows)])
    if len(matrix) > 1:
        return []
    order = np.argsort(-matrix[0])
    extremes = {names[i][:26]: float(matrix[0, i]) for i in dict.fromkeys([*order[:SHOWN], *order[-SHOWN:]])}
    figure = Bars("The most positive and most negative weights", f"weight towards {outputs[0]!r:.30}", extremes)
    return [Part("Weights", text="weights.csv has them all, for the features as they were scaled.", figures=[figure])]
