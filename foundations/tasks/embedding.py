"""embed: word2vec on a text, or vectors from a file; then neighbours, analogies, scores and a picture."""

import dataclasses
import itertools
import re
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from foundations.data import named
from foundations.data.text import word_files
from foundations.data.text.texts import read_text
from foundations.errors import InputError
from foundations.figures import Curves, Series
from foundations.tasks.corpora import tokenizer_of
from foundations.tasks.documents import WordVectors
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.tasks.saved import load_as, save_model
from foundations.tasks.training import MAX_NUMBERS, checkpoints_for
from foundations.text import word2vec
from foundations.text.embeddings import Embeddings
from foundations.text.stop_words import STOP_WORDS

MAX_WINDOW = 100
ENOUGH = 1_500_000  # tokens seen in training, for a text too short to give that in five epochs


def embed(config: ConfigDict, desk: Desk) -> Outcome:
    usual = (
        "word-tests"
        if config.data == "english" or (config.data != "python" and named.at_hand(named.SETS["word-tests"]))
        else "small"
    )
    sources = config.analogies or usual, config.similarities or usual
    questions, pairs = word_files.read_analogies(sources[0]), word_files.read_similarities(sources[1])
    model = load_vectors(config.vectors, config) if config.vectors else _trained(config, desk)
    embeddings = model.embeddings
    save_model(model, desk.open())
    word_files.write_vectors(embeddings, desk.open() / "vectors.txt")

    desk.say("Scoring.")
    solved, (spearman, known) = embeddings.solves(questions), embeddings.agreement(pairs)
    accuracy = solved.mean() if len(solved) else np.nan
    if "small" in sources:
        desk.note(
            "The small tests are model-labelled, and only show the method; word-tests has the standard English ones."
        )
    if "word-tests" in sources:
        desk.note(f"Tests: Google's analogies and WordSim-353. Credit: {named.SETS['word-tests'].credit}.")
    table = [
        ["test", "source", "cases with known words", "score"],
        ["analogies, accuracy", sources[0], f"{len(solved):,} of {len(questions):,}", _shown(accuracy)],
        ["similarity, Spearman", sources[1], f"{known:,} of {len(pairs):,}", _shown(spearman)],
    ]
    scores = {"analogy_accuracy": accuracy, "similarity_spearman": spearman}
    metrics = {name: score for name, score in scores.items() if np.isfinite(score)}
    metrics |= {
        "analogies": len(solved),
        "pairs": known,
        "vocabulary": len(embeddings.words),
        "parameters": embeddings.vectors.size,
    }
    lead = f"{len(embeddings.words):,} words in {embeddings.vectors.shape[1]} dimensions, saved as vectors.txt."
    neighbours, found = _neighbours(model, config.words, desk)
    return Outcome("Word vectors", lead, [Part("Scores", table=table), neighbours], metrics, {"neighbours": found})


def _shown(score: float) -> str:
    return f"{score:.3f}" if np.isfinite(score) else "too few cases"


def load_vectors(source: str, config: ConfigDict) -> WordVectors:
    """From the work directory of `embed`, with its own tokenizer, or from a file, with the config's."""
    if (path := Path(source).expanduser()).is_dir():
        return load_as(path, WordVectors)
    return WordVectors(tokenizer_of(config), word_files.read_vectors(path))


def _trained(config: ConfigDict, desk: Desk) -> WordVectors:
    settings = word2vec.Word2Vec(**{field.name: config[field.name] for field in dataclasses.fields(word2vec.Word2Vec)})
    text = read_text(config.data)
    if not (tokenizer := tokenizer_of(config, text.text)).by_words:
        raise InputError("embed needs tokens that are words; choose the word or the whitespace tokenizer")
    if settings.window > MAX_WINDOW or not settings.learning_rate:
        raise InputError(f"window must be at most {MAX_WINDOW}, and learning_rate above 0")
    vocabulary, words, sentences = word2vec.numbered(map(tokenizer.split, text.text.split("\n")), config.min_count)
    if len(vocabulary) < 2 or not np.any(np.diff(sentences) == 0):
        found = f"{text.name} has no line with two words that appear {config.min_count} times"
        raise InputError(f"{found}; lower min_count, or give a longer text")
    if 2 * len(vocabulary) * settings.dimensions > MAX_NUMBERS:
        size = (
            f"{len(vocabulary):,} words × {settings.dimensions:,} dimensions is over the limit of {MAX_NUMBERS // 2:,}"
        )
        raise InputError(f"{size}; raise min_count, or lower dimensions")
    desk.note(
        f"Read {text.name}: {len(words):,} tokens of the {len(vocabulary):,} words that are common enough.",
        *text.notes,
    )
    settings = dataclasses.replace(settings, epochs=config.epochs or int(np.clip(ENOUGH // len(words), 5, 100)))
    total = word2vec.chunks(settings, len(words))
    with checkpoints_for((words, sentences), config, desk) as checkpoints:

        def observe(state: word2vec.State) -> None:
            checkpoints.offer(state)
            desk.progress("training", state.step / total)

        vectors = word2vec.train(settings, words, sentences, config.root_seed, checkpoints.restore, observe)
    return WordVectors(tokenizer, Embeddings(vocabulary, vectors))


def _signed_words(query: str, model: WordVectors) -> tuple[list[str], list[str]]:
    """The words to add and to subtract, from a word or a sum such as king-man+woman."""
    known = model.embeddings.find
    plus: list[str] = []
    minus: list[str] = []
    for sign, word in [("", query)] if known(query) is not None else re.findall(r"([-+−]?)\s*([^-+−\s]+)", query):
        stem = word if known(word) is not None else "".join(model.tokenizer.split(word)) or word
        (plus if sign in ("", "+") else minus).append(stem)
    return plus, minus


def _neighbours(model: WordVectors, asked: str, desk: Desk) -> tuple[Part, dict[str, list]]:
    embeddings, dull = model.embeddings, frozenset().union(*STOP_WORDS.values())
    common = (word for word in embeddings.words if word.isalpha() and len(word) > 3 and word.lower() not in dull)
    found = {}
    for query in (
        [q.strip() for q in asked.split(",") if q.strip()]
        or list(itertools.islice(common, 0, 48, 8))
        or embeddings.words[:6]
    ):
        try:
            found[query] = embeddings.nearest(*_signed_words(query, model))
        except InputError as error:  # a mistyped word should not cost a finished run
            desk.note(f"No neighbours for {query!r}: {error}")
    table = [["query", "nearest, with cosines"]] + [
        [q, ", ".join(f"{w} {c:.2f}" for w, c in near[:6])] for q, near in found.items()
    ]
    owner = {
        word: query for query, near in reversed(list(found.items())[:7]) for word in (*(w for w, _ in near[:4]), query)
    }
    owner = {word: query for word, query in owner.items() if embeddings.find(word) is not None}
    points = dict(zip(owner, embeddings.plane(list(owner)), strict=True)) if len(owner) > 2 else {}
    groups = {query: [word for word in points if owner[word] == query] for query in found}
    series = [
        Series(q, *np.array([points[w] for w in group]).T, style="points", names=group)
        for q, group in groups.items()
        if group
    ]
    caption = "Along the two principal directions of these words. Two dimensions keep only part of each distance."
    figures = [Curves("Some words and their neighbours", "", "", series, caption=caption)] if series else []
    return Part("Neighbours", table=table, figures=figures), found
