"""benchmark: our tools and their peers, on the same work, in turn."""

import functools
import importlib.util
from collections.abc import Callable

import jax
import numpy as np
import optax
from ml_collections import ConfigDict

from foundations import worst_case
from foundations.benchmarks import language
from foundations.benchmarks.timing import in_turn
from foundations.benchmarks.worst_cases import by_pepit
from foundations.data import named, word_files
from foundations.data.texts import read_text
from foundations.errors import unknown
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.tasks.parsing import grammar_text, read_sentences
from foundations.text.grammar import read_grammar
from foundations.text.tokenizers import Tokenizer
from foundations.text.word2vec import Word2Vec

Race = tuple[Part, dict[str, float]]
GENSIM_RATE = 0.025  # its default


def benchmark(config: ConfigDict, desk: Desk) -> Outcome:
    asked = [name.strip().lower() for name in config.peers.split(",")]
    if wrong := [name for name in asked if name not in RACES]:
        raise unknown("peer", wrong[0], RACES)
    jax.config.update("jax_enable_compilation_cache", False)  # compiling counts against us
    parts: list[Part] = []
    metrics: dict[str, float] = {}
    for name in asked:
        module, race = RACES[name]
        if importlib.util.find_spec(module) is None:
            desk.note(f"{module} is not installed, so it was skipped.")
            continue
        part, ratios = race(config, functools.partial(desk.progress, module))
        parts.append(part)
        metrics |= ratios
    lead = f"Seconds are medians of {config.rounds} rounds. A ratio is the peer's time over ours."
    return Outcome("Benchmarks", lead, parts, metrics, precision="")


def _pepit(config: ConfigDict, progress: Callable[[float], None]) -> Race:
    """Each round has a new optimizer, after one that is not counted."""
    table, metrics = [["20 steps of", "ours (s)", "PEPit (s)", "ratio", "values differ by"]], {}
    for name, momentum in {"descent": 0.0, "momentum": 0.5}.items():
        contenders: dict[str, Callable] = {
            "ours": lambda i, m=momentum: worst_case.solve(optax.sgd(0.99**i, m or None), steps=20).upper,
            "PEPit": lambda i, m=momentum: by_pepit([0.99**i] * 20, m),
        }
        for contender in contenders.values():
            contender(config.rounds)
        (ours, found), (theirs, expected) = in_turn(contenders, config.rounds, progress).values()
        metrics[f"pepit_{name}"] = theirs / ours
        table.append(
            [
                name,
                f"{ours:.2f}",
                f"{theirs:.2f}",
                f"{theirs / ours:.1f}",
                f"{np.abs(np.divide(found, expected) - 1).max():.0e}",
            ]
        )
    return Part("Worst cases", table=table), metrics


def _nltk(config: ConfigDict, progress: Callable[[float], None]) -> Race:
    text = grammar_text(config.grammar).replace("se compone", "se' 'compone")  # NLTK takes a terminal as one token
    grammar = read_grammar(text, config.grammar)
    lines = (
        [line for _, line in read_sentences(config.sentences, grammar)[0]]
        if config.sentences
        else [" y ".join(["pozos ve pisos"] * k) for k in range(1, 11)]
    )
    sentences = [grammar.split(line) for line in lines]
    contenders = {
        "ours": lambda _: language.counts_by_us(text, sentences),
        "NLTK": lambda _: language.counts_by_nltk(text, sentences),
    }
    (ours, found), (theirs, expected) = in_turn(contenders, config.rounds, progress).values()
    same = sum(a == b for a, b in zip(found[0], expected[0], strict=True))
    table = [
        ["sentences", "ours (s)", "NLTK (s)", "ratio", "equal counts"],
        [str(len(lines)), f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.1f}", str(same)],
    ]
    return Part("Counting parses", table=table), {"nltk": theirs / ours}


def _gensim(config: ConfigDict, progress: Callable[[float], None]) -> Race:
    corpus = config.corpus or ("english" if named.at_hand(named.SETS["english"]) else "python")
    tests = "small" if corpus == "python" else "word-tests"
    questions, pairs = word_files.read_analogies(tests), word_files.read_similarities(tests)
    sentences = list(
        filter(None, map(Tokenizer("word", ("lowercase", "punctuation")).split, read_text(corpus).text.split("\n")))
    )
    by_gensim = functools.partial(language.vectors_by_gensim, sentences, workers=len(jax.devices("cpu")))
    by_us = functools.partial(language.vectors_by_us, sentences)
    contenders: dict[str, Callable] = {
        "skip-gram, ours": functools.partial(by_us, Word2Vec()),
        "skip-gram, gensim": functools.partial(by_gensim, Word2Vec(learning_rate=GENSIM_RATE)),
        "skip-gram, gensim at our rate": functools.partial(by_gensim, Word2Vec()),
        "CBOW, ours": functools.partial(by_us, Word2Vec("cbow", learning_rate=0.1)),
        "CBOW, ours, 2 epochs": functools.partial(by_us, Word2Vec("cbow", epochs=2, learning_rate=0.1)),
        "CBOW, gensim": functools.partial(by_gensim, Word2Vec("cbow", learning_rate=GENSIM_RATE)),
        "CBOW, gensim at our rate": functools.partial(by_gensim, Word2Vec("cbow", learning_rate=0.1)),
    }
    timed = in_turn(contenders, config.rounds, progress)
    table = [["word2vec", "seconds", "analogies", "similarity"]] + [
        [
            name,
            f"{seconds:.1f}",
            f"{np.median([e.solves(questions).mean() for e in found]):.3f}",
            f"{np.median([e.agreement(pairs)[0] for e in found]):.3f}",
        ]
        for name, (seconds, found) in timed.items()
    ]
    ratios = {
        f"gensim_{key}": timed[f"{name}, gensim"][0] / timed[f"{name}, ours"][0]
        for key, name in (("skipgram", "skip-gram"), ("cbow", "CBOW"))
    }
    text = f"On {corpus}, {sum(map(len, sentences)):,} tokens, tested with {tests}. Times include the vocabulary."
    return Part("Word vectors", text=text, table=table), ratios


RACES = {"pepit": ("PEPit", _pepit), "nltk": ("nltk", _nltk), "gensim": ("gensim", _gensim)}
