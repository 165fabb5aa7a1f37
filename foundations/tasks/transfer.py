"""transfer: start from a saved language model, or from scratch, as the examples grow (section 6.1.2)."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from ml_collections import ConfigDict

from foundations import learning, nn, trees
from foundations.errors import InputError
from foundations.figures import Curves
from foundations.learning import Objective, State
from foundations.models.gpt2 import is_gpt2
from foundations.models.next_token import NeuralModel, windows
from foundations.nn.sequences import PADDING, SequenceClassifier
from foundations.storage.ledger import Ledger
from foundations.tasks import corpora, fields, training
from foundations.tasks.documents import Documents, Tokens, text_field
from foundations.tasks.few_shot import few_shot, read_labelled
from foundations.tasks.language_models import LanguageModel
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.tasks.predictor import Predictor
from foundations.tasks.saved import load_as, save_model
from foundations.text.vocabulary import UNKNOWN
from foundations.trees import Tree

STARTS = ("pretrained", "scratch")
LEAST, VALIDATION, MAX_RUNS = 5, 256, 200


class Downstream(NamedTuple):
    """The task to transfer to. `finished` makes a model to save from trained parameters."""

    name: str
    unit: str
    score: str
    objective: Objective
    train: Tree
    test: Tree
    finished: Callable[[Tree], Any]


def transfer(config: ConfigDict, desk: Desk) -> Outcome:
    if fields.choice(config, "task", "classify", "language_model", "prompt") == "prompt":
        return few_shot(config, desk)
    model, law = _pretrained(config.model)
    task = (_classifying if config.task == "classify" else _modelling)(model, law, config, desk)
    sizes = _sizes(config, task)
    tokens = jax.tree.leaves(task.train)[0]
    if (unknown := np.mean(tokens[tokens != PADDING] == UNKNOWN)) > 0.5:
        raise InputError(
            f"the model in {config.model} does not fit {task.name}: it knows {1 - unknown:.0%} of the tokens"
        )
    desk.note(f"The model in {config.model} knows {1 - unknown:.1%} of the training tokens.")
    largest = learning.Epochs(jax.tree.map(lambda leaf: leaf[: sizes[-1]], task.train), config.batch_size)
    optimizer = training.optimizer_for(task.objective, largest, config.steps, 1, config)
    ledger = Ledger(desk.open(), (task.train, task.test, law.params), desk.say)
    scores = np.zeros((len(STARTS), config.seeds, len(sizes)))

    def run(start: str, seed: int, size: int, done: int) -> float:
        def observe(state: State) -> None:
            desk.progress(
                "training", (done + state.step / config.steps) / scores.size, f"{size:,} {task.unit}, {start}"
            )

        given = law.params if start == "pretrained" else {}
        state = _trained(task, given, size, sizes[-1], config.root_seed + seed, optimizer, config, observe)
        if (start, seed, size) == ("pretrained", 0, sizes[-1]):
            save_model(task.finished(training.best_params(state, 0)), desk.open())
        return learning.evaluate(task.objective, state.best, task.test)[task.score][0]

    for done, (i, seed, j) in enumerate(np.ndindex(*scores.shape)):
        scores[i, seed, j] = ledger.result(f"{STARTS[i]}-{sizes[j]}-seed-{seed}", run, STARTS[i], seed, sizes[j], done)
    return _compared(task, sizes, scores)


def _pretrained(source: str) -> tuple[LanguageModel, NeuralModel]:
    if not source:
        raise InputError("transfer needs --config.model, the work directory of a neural language_model run")
    if is_gpt2(source):
        raise InputError(
            f"{source} is no work directory of ours; GPT-2 is not trained further, but see transfer:prompt"
        )
    model = load_as(source, LanguageModel)
    if not isinstance(model.law, NeuralModel):
        raise InputError(f"the model in {source} counts n-grams, so it has no weights to start from")
    return model, model.law


def _classifying(model: LanguageModel, law: NeuralModel, config: ConfigDict, desk: Desk) -> Downstream:
    train, test, goal = read_labelled(config, desk)
    old = law.network
    inputs = Documents(train.layout, text_field(train), Tokens(model.tokenizer, model.vocabulary, law.context))
    head = nn.FeedForward((), goal.outputs)
    network = SequenceClassifier(old.vocabulary, old.dimensions, old.body, head, dropout=fields.dropout(config))
    new = Predictor(inputs, network, goal)
    for frame in (train, test):
        desk.note(*(f"{frame.name}: in {rows.sum():,} rows, {what}." for what, rows in inputs.gaps(frame).items()))
    examples = new.examples(train)
    objective = new.objective(examples[0][0], 0.0)
    return Downstream(
        train.name,
        "labelled examples",
        "accuracy",
        objective,
        examples,
        new.examples(test),
        lambda p: dataclasses.replace(new, params=p),
    )


def _modelling(model: LanguageModel, law: NeuralModel, config: ConfigDict, desk: Desk) -> Downstream:
    name, *texts, notes = corpora.read_texts(config, model.tokenizer.by_words)
    train, test = (model.encode(text) for text in texts)
    if min(map(corpora.targets, (train, test))) < 1:
        raise InputError(f"{name} is too short to train and test on; give a longer text")
    desk.note(
        f"Read {name}: {corpora.targets(train):,} tokens train.", *notes, corpora.describe_test(test, model.tokenizer)
    )

    def finished(params: Tree) -> LanguageModel:
        return dataclasses.replace(model, law=dataclasses.replace(law, params=params))

    unit = f"windows of {law.context} tokens"
    return Downstream(
        name, unit, "loss", law.objective(), windows(train, law.context), windows(test, law.context), finished
    )


def _sizes(config: ConfigDict, task: Downstream) -> list[int]:
    count = trees.length(task.train)
    sizes = fields.counts(config, "sizes") if config.sizes else [*(n for n in (20, 100, 500) if 2 * n <= count), count]
    if not LEAST <= sizes[0] <= sizes[-1] <= count:
        raise InputError(
            f"{task.name} has {count:,} {task.unit} to train on, and each size must be from {LEAST} to that"
        )
    if (runs := len(STARTS) * len(sizes) * config.seeds) > MAX_RUNS:
        raise InputError(f"those sizes and seeds make {runs:,} runs, and the limit is {MAX_RUNS}")
    return sizes


def _trained(
    task: Downstream,
    given: Tree,
    size: int,
    most: int,
    seed: int,
    optimizer: Any,
    config: ConfigDict,
    observe: Callable,
) -> State:
    """A fifth of the `size` examples, up to VALIDATION, choose the step. Both parts repeat up to a fixed count, so
    that all sizes share one compiled program."""
    chosen = np.random.default_rng(seed).permutation(trees.length(task.train))[:size]
    held = min(size // 5, VALIDATION)
    parts = np.resize(chosen[held:], most), np.resize(chosen[:held], VALIDATION)
    train, validation = (jax.tree.map(lambda leaf, rows=rows: leaf[rows], task.train) for rows in parts)

    def started(state: State) -> State:
        taken = {name: part for name, part in given.items() if name in state.params}
        return state._replace(params=state.params | jax.tree.map(lambda leaf: leaf[None], taken))

    options = {"steps": config.steps, "every": -(-config.steps // 10), "root_seed": seed, "validation": validation}
    batches = learning.Epochs(train, config.batch_size)
    return learning.train(task.objective, batches, optimizer, resume=started, observe=observe, **options)


def _compared(task: Downstream, sizes: list[int], scores: np.ndarray) -> Outcome:
    """From scores[start, seed, size]. The two starts of a seed have the same examples."""
    medians, wins = (
        np.median(scores, axis=1),
        np.sum((scores[0] - scores[1]) * (-1) ** (task.score == "loss") > 0, axis=0),
    )
    seeds = scores.shape[1]
    table = [[task.unit, *STARTS, "seeds where pretraining did better"]]
    table += [[f"{n:,}", *(f"{m:.4f}" for m in medians[:, j]), f"{wins[j]} of {seeds}"] for j, n in enumerate(sizes)]
    series = [
        training.over_seeds(start, np.array(sizes), own, "marked") for start, own in zip(STARTS, scores, strict=True)
    ]
    figure = Curves(
        "With and without pretraining", task.unit, f"test {task.score}", series, log_x=True, caption=training.BAND
    )
    metrics = {f"test_{task.score}_{STARTS[i]}_{sizes[j]}": value for (i, j), value in np.ndenumerate(medians)}
    metrics["parameters"] = training.size(jax.eval_shape(task.objective.init, jax.random.key(0)))
    lead = f"Pretraining did better in {wins.sum()} of {scores[0].size} pairs of runs. This carries no verdict."
    text = "Both starts have the same network, tokens, steps and learning rate. Some of the examples choose the step."
    parts = [Part(f"The test {task.score}", text=text, table=table, figures=[figure])]
    return Outcome(
        f"Transfer to {task.name}",
        lead,
        parts,
        metrics,
        {"sizes": sizes, "scores": dict(zip(STARTS, scores, strict=True))},
    )
