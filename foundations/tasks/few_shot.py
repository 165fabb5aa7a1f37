"""transfer:prompt: GPT-2 classifies texts with no training, from no examples or a few in its prompt."""

import functools

import numpy as np
from ml_collections import ConfigDict

from foundations.data import named
from foundations.data.tables import cleaning
from foundations.data.tables.frames import Frame
from foundations.data.text.labelled import read_examples
from foundations.data.text.matching_texts import read_texts_like
from foundations.errors import InputError
from foundations.figures import Curves, Series
from foundations.models.gpt2 import is_gpt2, read_gpt2
from foundations.models.prompting import label_log_probabilities
from foundations.storage.ledger import Ledger
from foundations.tasks import fields, training
from foundations.tasks.documents import text_field
from foundations.tasks.goals import Classes
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.tasks.splits import FIT, TEST, split_frame

MAX_WORDS, MAX_SHOTS = 60, 32


def read_labelled(config: ConfigDict, desk: Desk) -> tuple[Frame, Frame, Classes]:
    """Training texts, test texts, and their classes."""
    frame = read_examples(config.data, config.target, "", config.text)
    if frame.layout.format != "text":
        raise InputError(f"{frame.name} was read as a table, and this needs texts; name a column with --config.text")
    own_test = fields.test_data(config)
    splits = split_frame(frame, Classes, 0.0 if own_test else 0.2, 0.0, config.root_seed)
    train, test = splits.of(FIT), splits.of(TEST)
    goal = Classes.fit(train.target)
    if own_test:
        source = named.file_for(own_test, "test")
        test = cleaning.complete_rows(read_texts_like(source, train.layout, text_field(train), goal.field))
    if not len(test):
        raise InputError(f"{test.path} leaves no labelled text to test on")
    desk.note(f"Read {train.name}: {len(train):,} texts to learn from and {len(test):,} to test.", *train.notes)
    desk.note(goal.describe())
    return train, test, goal


def few_shot(config: ConfigDict, desk: Desk) -> Outcome:
    if not is_gpt2(config.model):
        raise InputError(f"{config.model!r} is no GPT-2; name one, such as --config.model=distilbert/distilgpt2")
    train, test, goal = read_labelled(config, desk)
    shots, labels = fields.counts(config, "shots", least=0), _labels(config, goal)
    if shots[-1] > min(MAX_SHOTS, len(train)):
        raise InputError(f"shots may be at most {min(MAX_SHOTS, len(train))}, not {shots[-1]:,}")
    if "{text}" not in config.template:
        raise InputError("the template needs {text}, where each text goes; the label follows its end")
    test = test.rows(np.random.default_rng(config.root_seed).permutation(len(test))[: config.test_rows])
    desk.note(" ".join(f"The class {a!r} is written {b!r}." for a, b in zip(goal.names, labels, strict=True)))
    if cut := sum(len(text.split()) > MAX_WORDS for text in test.features[0].values):
        desk.note(f"Test texts that are cut after {MAX_WORDS} words: {cut:,}.")
    law, tokenizer = read_gpt2(config.model)

    def filled(text: str) -> str:
        return config.template.replace("\\n", "\n").rstrip(" ").replace("{text}", " ".join(text.split()[:MAX_WORDS]))

    def opening(count: int, seed: int) -> str:
        classes = goal.encode(train.target.values)
        rows = _balanced(classes, count, np.random.default_rng([config.root_seed, seed]))
        return "".join(f"{filled(train.features[0].values[i])} {labels[classes[i]]}\n\n" for i in rows)

    texts = [np.array(tokenizer.encode(filled(text))) for text in test.features[0].values]
    answers, truth = [np.array(tokenizer.encode(f" {label}")) for label in labels], goal.encode(test.target.values)
    runs = [(count, seed) for count in shots[::-1] for seed in range(config.seeds if count else 1)]
    openings = [np.array([tokenizer.separator, *tokenizer.encode(opening(*run))]) for run in runs]
    ledger = Ledger(desk.open(), (texts, truth, openings, law.params["embedding"]), desk.say)

    def accuracy(ids: np.ndarray, name: str) -> float:
        scores = label_log_probabilities(law, ids, texts, answers, functools.partial(desk.progress, name))
        return float(np.mean(scores.argmax(axis=1) == truth))

    found: dict[int, list[float]] = {count: [] for count in shots}
    for (count, seed), ids in zip(runs, openings, strict=True):
        found[count].append(ledger.result(name := f"{count} shots, seed {seed}", accuracy, ids, name))
    example = Part("A prompt", output=opening(shots[-1], 0) + filled(test.features[0].values[0]))
    return _reported(f"{config.model} on {train.name}, untrained", found, goal, train, test, example)


def _labels(config: ConfigDict, goal: Classes) -> list[str]:
    labels = [label.strip() for label in config.labels.split(",")] if config.labels else goal.names
    if len(set(labels) - {""}) != len(labels) or len(labels) != len(goal.names):
        raise InputError(f"labels needs a different word for each class, in this order: {', '.join(goal.names)}")
    if not config.labels and not goal.field.is_text:
        advice = "give words for them in that order, such as --config.labels=negative,positive"
        raise InputError(f"the classes {', '.join(labels[:12])} mean nothing to a language model; {advice}")
    return labels


def _balanced(classes: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Rows with as many of each class as can be, in a random order."""
    order = random.permutation(len(classes))
    turns = np.zeros(len(order), int)
    for kind in np.unique(classes):
        turns[classes[order] == kind] = np.arange(np.sum(classes == kind))
    return random.permutation(order[np.argsort(turns, kind="stable")][:count])


def _reported(
    title: str, found: dict[int, list[float]], goal: Classes, train: Frame, test: Frame, example: Part
) -> Outcome:
    rule, baseline = goal.baseline(train.target.values, test.target.values)
    shots, medians = np.array(list(found)), {count: float(np.median(own)) for count, own in found.items()}
    table = [["examples in the prompt", "median accuracy", "each choice of examples"]]
    table += [
        [str(n), f"{medians[n]:.3f}{goal.margin(medians[n], len(test))}", ", ".join(f"{a:.3f}" for a in own)]
        for n, own in found.items()
    ]
    scores = np.transpose([np.resize(own, max(map(len, found.values()))) for own in found.values()])
    series = [
        training.over_seeds("by likelihood", shots, scores, "marked"),
        Series(rule, shots, [baseline] * len(shots), style="bound"),
    ]
    figure = Curves(
        "Classifying with no training", "examples in the prompt", "test accuracy", series, caption=training.BAND
    )
    lead = f"On {len(test):,} test texts: " + "; ".join(f"{a:.3f} with {n} examples" for n, a in medians.items())
    lead += f"; and {baseline:.3f} for {rule}. These findings carry no verdict."
    metrics = {f"test_accuracy_{n}": a for n, a in medians.items()} | {
        "test_rows": len(test),
        "baseline_accuracy": baseline,
    }
    return Outcome(title, lead, [Part("Accuracy", table=table, figures=[figure]), example], metrics)
