"""The practical advice of section 4.2.5.1, as experiments over seeds. They are findings, and get no verdict."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from foundations import learning
from foundations.data.tables.frames import read_frame
from foundations.errors import InputError
from foundations.figures import Curves, Series
from foundations.learning import State
from foundations.tasks import fields, networks, training
from foundations.tasks.goals import Classes
from foundations.tasks.inputs import Columns
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.tasks.predictor import Predictor
from foundations.tasks.splits import FIT, VALIDATION, split_frame

PATIENCE = 10


class Setting(NamedTuple):
    optimizer: str = "sgd"
    rate: float = 0.1
    decay: str = "none"
    batch_size: int = 32
    patience: int | None = None
    noisy: bool = False  # whether a fifth of the training labels are shuffled
    length: int = 1  # times the usual number of epochs


BATCHES = {f"batches of {size}": Setting(batch_size=size) for size in (8, 32, 256)}
RATES = {f"α = {rate:g}": Setting(rate=rate) for rate in (0.01, 0.1, 1.0, 10.0)}
DECAYS = {f"decay: {decay}": Setting(rate=10.0, decay=decay) for decay in ("none", "inverse", "cosine")}
GRIDS = {"sgd": (1.0, 3.0, 10.0), "heavy_ball": (0.1, 0.3, 1.0), "adagrad": (0.1, 0.3, 1.0), "adam": (0.01, 0.03, 0.1)}
OVERFITTING = Setting("adam", 0.003, noisy=True, length=4)
STOPPED = OVERFITTING._replace(patience=PATIENCE)
RUNS = {*BATCHES.values(), *RATES.values(), *DECAYS.values(), OVERFITTING, STOPPED}
RUNS |= {Setting(name, rate) for name, rates in GRIDS.items() for rate in rates}


def advice(config: ConfigDict, desk: Desk) -> Outcome:
    train, title = _trainer(config, desk)
    desk.open()
    runs: dict[Setting, State | str] = {}
    for done, setting in enumerate(sorted(RUNS, key=str)):
        try:
            runs[setting] = train(setting, lambda part, done=done: desk.progress("runs", (done + part) / len(RUNS)))
        except learning.Diverged as error:
            runs[setting] = f"diverged at step {error.step:,}"
    best = [
        min((Setting(name, rate) for rate in rates), key=lambda s: _final(runs[s])) for name, rates in GRIDS.items()
    ]
    studies = {
        "Batch size": (BATCHES, "SGD with α = 0.1. Small batches take more steps in an epoch, and noisier ones."),
        "Learning rate": (
            RATES,
            "SGD with a constant step. The book expects small ones to crawl and large to overshoot.",
        ),
        "Decay": (DECAYS, "SGD from α = 10. The inverse decay ends at a hundredth of that, and the cosine at 0."),
        "Momentum, Adagrad and Adam": (
            {f"{s.optimizer}, α = {s.rate:g}": s for s in best},
            "Each has the best of three rates, by its final training loss. heavy_ball is momentum 0.9.",
        ),
    }
    parts = [_study(name, text, {k: runs[s] for k, s in chosen.items()}) for name, (chosen, text) in studies.items()]
    finals = {name: {k: _final(runs[s]) for k, s in chosen.items()} for name, (chosen, _) in studies.items()}
    metrics = {f"train_loss_{s.optimizer}": _final(runs[s]) for s in best} | {"runs": len(runs) * config.seeds}
    if isinstance(overfitted := runs[OVERFITTING], State) and isinstance(stopped := runs[STOPPED], State):
        parts.append(_early_stopping(overfitted, stopped))
    lead = f"{len(runs)} settings × {config.seeds} seeds. These are findings on one data set, and carry no verdict."
    return Outcome(title, lead, parts, metrics, {"final_train_loss": finals})


def _trainer(config: ConfigDict, desk: Desk) -> tuple[Callable[..., State], str]:
    fields.limited(config, "epochs", training.MAX_EPOCHS)
    table = read_frame(config.data, config.target, config.decimal, classes=True)
    splits = split_frame(table, Classes, 0.0, config.validation_share, config.root_seed)
    frame, goal = splits.of(FIT), Classes.fit(splits.frame.target)
    if not len(splits.of(VALIDATION)):
        raise InputError(f"{frame.path}: no row is left for validation; raise validation_share")
    inputs, notes = Columns.fit(frame, "range")
    model = Predictor(inputs, networks.feedforward(config, goal.outputs), goal)
    examples, validation = model.examples(frame), model.examples(splits.of(VALIDATION))
    objective = model.objective(examples[0][0], l2=0.0)
    training.require_room(objective, learning.recipe("adam", 0.1, steps=1), config.seeds)
    desk.note(f"Read {frame.name}: {len(frame):,} rows train, {len(validation[1]):,} validate.", *frame.notes, *notes)
    some = np.random.default_rng(config.root_seed).permutation(len(frame))[::5]
    shuffled = examples[1].copy()
    shuffled[some] = shuffled[np.roll(some, 1)]

    def train(setting: Setting, progress: Callable[[float], None]) -> State:
        batches = learning.Epochs((examples[0], shuffled) if setting.noisy else examples, setting.batch_size)
        steps = config.epochs * setting.length * batches.steps
        optimizer = learning.recipe(setting.optimizer, setting.rate, steps=steps, decay=setting.decay)
        options = {"steps": steps, "seeds": config.seeds, "root_seed": config.root_seed, "validation": validation}
        options["patience"] = setting.patience
        return learning.train(objective, batches, optimizer, observe=lambda s: progress(s.step / steps), **options)

    return train, f"Practical advice, tried on {frame.name}"


def _final(run: State | str, score: str = "train_loss") -> float:
    return float(np.median(run.history[score][:, -1])) if isinstance(run, State) else np.inf


def _over_seeds(label: str, values: np.ndarray) -> Series:
    return training.over_seeds(label, np.arange(1, values.shape[1] + 1), values)


def _study(title: str, text: str, runs: Mapping[str, State | str]) -> Part:
    figures = [
        Curves(f"{title}: the {name}", "epoch", name, series, log_y=True, caption=training.BAND)
        for score, name in (("train_loss", "training loss"), ("validation_loss", "validation loss"))
        if (series := [_over_seeds(label, run.history[score]) for label, run in runs.items() if isinstance(run, State)])
    ]
    scores = ("train_loss", "validation_loss", "validation_accuracy")
    table = [["setting", "steps", "training loss", "validation loss", "validation accuracy"]] + [
        [label, f"{run.step:,}", *(f"{_final(run, score):.3g}" for score in scores)]
        if isinstance(run, State)
        else [label, run, "", "", ""]
        for label, run in runs.items()
    ]
    return Part(title, text=text, table=table, figures=figures)


def _early_stopping(run: State, stopped: State) -> Part:
    train, validation = run.history["train_loss"], run.history["validation_loss"]
    kept = np.searchsorted(stopped.evaluated_at, stopped.best_step)
    ends = {"at the end": np.full(len(kept), validation.shape[1] - 1), f"stopped with patience {PATIENCE}": kept}
    table = [["model", "epoch", "validation loss", "validation accuracy"]]
    for label, epochs in ends.items():
        scores = [
            run.history[score][np.arange(len(kept)), epochs] for score in ("validation_loss", "validation_accuracy")
        ]
        table.append([label, *(f"{np.median(values):.3g}" for values in (epochs + 1, *scores))])
    marks = Series("early stopping keeps", kept + 1, validation[np.arange(len(kept)), kept], style="points", colour=6)
    series = [_over_seeds("training", train), _over_seeds("validation", validation), marks]
    figure = Curves("Overfitting, and where to stop", "epoch", "loss", series, log_x=True, caption=training.BAND)
    text = (
        "Adam, with a fifth of the training labels shuffled, so that there is noise to learn. The table holds medians."
    )
    return Part("Overfitting and early stopping", text=text, table=table, figures=[figure])
