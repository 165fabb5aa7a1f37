"""tag: learn parts of speech from a treebank, and tag a new file."""

import collections
import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
from ml_collections import ConfigDict

from foundations import learning
from foundations.data import named
from foundations.data.text import treebanks
from foundations.data.text.texts import read_files
from foundations.data.text.treebanks import NO_TAG, Sentence, read_treebank
from foundations.errors import InputError
from foundations.figures import Bars, HeatMap
from foundations.learning.batches import stacked
from foundations.nn.sequences import PADDING, TokenClassifier
from foundations.storage.files import write_whole
from foundations.tasks import fields, networks, training
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.tasks.saved import save_model
from foundations.tasks.tagger import Tagger
from foundations.text.tagging import Segmenter, clues, most_frequent_tags
from foundations.text.vocabulary import Vocabulary

MAX_TAGS, MAX_LENGTH, SHOWN = 2000, 1024, 20


def tag(config: ConfigDict, desk: Desk) -> Outcome:
    column = fields.choice(config, "column", *treebanks.COLUMNS)
    name, known, test = _read(config, desk)
    kept, held = _split(known, fields.share(config, "validation_share"), [config.root_seed, 1])
    model = _untrained(config, kept)
    _note_long(model, [*known, *test], desk)
    examples, validation = _examples(model, kept), _examples(model, held) if held else None
    lengths = np.sum(examples[0][:, :, 0] != PADDING, axis=1)
    state = training.fit(model.objective(), examples, validation, training.settled(config, {}), desk, lengths=lengths)
    model = dataclasses.replace(model, params=training.best_params(state, seed := training.chosen_seed(state)))
    save_model(model, desk.open())
    tagged = _tagged(model, test, desk)

    (seen, seen_tags), (words, truth) = _labelled(known, column), _labelled(test, column)
    guesses = {"test": _labelled(test, column, tagged)[1], "baseline": most_frequent_tags(seen, seen_tags, words)}
    familiar = set(seen)
    unseen = np.array([word not in familiar for word in words])
    metrics: dict[str, float] = {"train_words": len(seen), "test_words": len(words), "unseen_words": int(unseen.sum())}
    table = [["tagger", f"all {len(words):,} words", f"the {unseen.sum():,} unseen ones"]]
    for who, label in (("test", config.model), ("baseline", "most frequent tag")):
        right = np.array(guesses[who]) == truth
        scores = {
            f"{who}_accuracy": right.mean(),
            f"{who}_unseen_accuracy": right[unseen].mean() if unseen.any() else np.nan,
        }
        metrics |= scores
        table.append([label, *("none" if np.isnan(score) else f"{score:.4f}" for score in scores.values())])
    metrics["parameters"] = training.size(model.params)
    if held:
        metrics["validation_accuracy"] = state.history["validation_accuracy"][
            seed, state.evaluated_at == state.best_step[seed]
        ][0]
    ours, baseline = metrics["test_accuracy"], metrics["baseline_accuracy"]
    lead = f"Test accuracy: {ours:.4f}, against {baseline:.4f} for the most frequent tag."
    parts = [
        Part("Accuracy", table=table, figures=_mistakes(truth, guesses["test"])),
        Part("The first test sentences", output=_shown(tagged, column)),
        Part("Learning curves", figures=training.learning_curves(state)),
    ]
    return Outcome(f"Parts of speech in {name}", lead, parts, metrics)


def tag_file(model: Tagger, source: str, desk: Desk) -> Outcome:
    """CoNLL-U keeps its words and its other columns. Any other text is cut into sentences and words first."""
    sentences = [
        sentence
        for path, text in read_files(named.locate(source, role=named.role_in(source, "test"))).items()
        for sentence in (treebanks.parse(text, path) if treebanks.is_conllu(text) else model.segment(text))
    ]
    if not sentences:
        raise InputError(f"{source} is empty; give it some text")
    _note_long(model, sentences, desk)
    tagged = _tagged(model, sentences, desk)
    metrics: dict[str, float] = {"sentences": len(tagged), "words": sum(len(sentence.words) for sentence in tagged)}
    lead = (
        f"{metrics['words']:,} words in {len(tagged):,} sentences are tagged in {desk.open() / 'predictions.conllu'}."
    )
    if truth := _labelled(sentences, model.column)[1]:
        metrics["accuracy"] = np.mean(np.array(_labelled(sentences, model.column, tagged)[1]) == truth)
        lead += f" On the {len(truth):,} that had a tag, the accuracy is {metrics['accuracy']:.4f}."
    return Outcome("Parts of speech", lead, [Part("The first sentences", output=_shown(tagged, model.column))], metrics)


def _read(config: ConfigDict, desk: Desk) -> tuple[str, list[Sentence], list[Sentence]]:
    name, known, notes = read_treebank(config.data)
    if source := fields.test_data(config):
        test = read_treebank(source, named.role_in(source, "test")).sentences
    else:
        known, test = _split(known, fields.share(config, "test_share"), [config.root_seed, 2])
    for side, sentences in (("training", known), ("test", test)):
        if not (words := _labelled(sentences, config.column)[0]):
            advice = "give more sentences, or set --config.column to upos or xpos"
            raise InputError(f"no {side} word of {name} has a tag in the {config.column} column; {advice}")
        untagged = sum(len(sentence.words) for sentence in sentences) - len(words)
        more = f" Another {untagged:,} words have no tag, and only serve as context." * bool(untagged)
        desk.note(f"{side.capitalize()}: {len(words):,} words in {len(sentences):,} sentences.{more}")
    desk.note(*notes)
    return name, known, test


def _split(sentences: list[Sentence], share: float, seed: list[int]) -> tuple[list[Sentence], list[Sentence]]:
    kept, held = learning.split(np.zeros(len(sentences)), share, seed)
    return [sentences[i] for i in kept], [sentences[i] for i in held]


def _labelled(sentences: list[Sentence], column: str, guessed: Sequence[Sentence] = ()) -> tuple[list[str], list[str]]:
    """The words that have a tag; and their tags, or the guesses at them."""
    found = [
        (word, guess)
        for sentence, other in zip(sentences, guessed or sentences, strict=True)
        for word, truth, guess in zip(sentence.words, sentence.tags(column), other.tags(column), strict=True)
        if truth != NO_TAG
    ]
    return [word for word, _ in found], [guess for _, guess in found]


def _untrained(config: ConfigDict, sentences: list[Sentence]) -> Tagger:
    fields.choice(config, "model", "lstm", "rnn")
    fields.limited(config, "length", MAX_LENGTH)
    tags = tuple(sorted(set(_labelled(sentences, config.column)[1])))
    if not 2 <= len(tags) <= MAX_TAGS:
        raise InputError(f"the training words have {len(tags):,} kinds of tag, and need from 2 to {MAX_TAGS:,}")
    words = [word for sentence in sentences for word in sentence.words]
    vocabulary = Vocabulary.of(clue for word in words for clue in clues(word))
    body = networks.body(config, config.length, causal=False)
    network = TokenClassifier(len(vocabulary), config.dimensions, body, len(tags), fields.dropout(config))
    segmenter = Segmenter.of(words, (found for sentence in sentences for found in sentence.contractions()))
    return Tagger(segmenter, vocabulary, tags, config.column, config.length, network)


def _examples(model: Tagger, sentences: list[Sentence]) -> tuple[np.ndarray, np.ndarray]:
    ids = {name: number for number, name in enumerate(model.tags)}
    tags = (np.array([ids.get(name, PADDING) for name in sentence.tags(model.column)]) for sentence in sentences)
    return stacked(model.pieces(model.encode(sentence.words) for sentence in sentences)), stacked(model.pieces(tags))


def _note_long(model: Tagger, sentences: list[Sentence], desk: Desk) -> None:
    if long := sum(len(sentence.words) > model.length for sentence in sentences):
        desk.note(f"Sentences of over {model.length:,} words: {long:,}. Each is read in pieces, and every word counts.")


def _tagged(model: Tagger, sentences: list[Sentence], desk: Desk) -> list[Sentence]:
    tags = model.tag([sentence.words for sentence in sentences], functools.partial(desk.progress, "tagging"))
    tagged = [sentence.tagged(model.column, own) for sentence, own in zip(sentences, tags, strict=True)]
    write_whole(desk.open() / "predictions.conllu", treebanks.written(tagged))
    return tagged


def _shown(sentences: list[Sentence], column: str) -> str:
    return "\n".join(" ".join(map("{}/{}".format, s.words[:40], s.tags(column))) for s in sentences[:3])


def _mistakes(truth: list[str], guesses: list[str]) -> list[Bars | HeatMap]:
    counts, names = collections.Counter(zip(truth, guesses, strict=True)), collections.Counter(truth)
    shown = sorted(name for name, _ in names.most_common(SHOWN))
    shares = np.array([[counts[true, guess] / names[true] for guess in shown] for true in shown])
    wrong = [(f"{true} as {guess}", count) for (true, guess), count in counts.most_common() if true != guess]
    where = HeatMap("Where the words of each tag go", "predicted", "true", shares, columns=shown, rows=shown)
    return [where, Bars("The commonest mistakes", "words", dict(wrong[:8]))] if wrong else [where]
