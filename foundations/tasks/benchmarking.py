"""benchmark: our tools and their peers, on the same work, in turn."""

import functools
import importlib.util
from collections.abc import Callable, Iterator
from typing import TypeAlias

import jax
import numpy as np
from ml_collections import ConfigDict

from foundations.benchmarks import ensembles, language, networks, worst_cases
from foundations.benchmarks.ensembles import Work
from foundations.benchmarks.timing import HEADER, Contender, in_turn
from foundations.data import named
from foundations.data.tables.reading import read_table
from foundations.data.text import word_files
from foundations.data.text.texts import read_text
from foundations.errors import InputError, unknown
from foundations.tasks import fields
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.tasks.parsing import grammar_text, read_sentences
from foundations.text.grammar import read_grammar
from foundations.text.tokenizers import Tokenizer
from foundations.text.word2vec import Word2Vec

Races: TypeAlias = Iterator[tuple[Part, dict[str, float]]]


def benchmark(config: ConfigDict, desk: Desk) -> Outcome:
    asked = [name.lower() for name in fields.names(config, "peers")]
    if wrong := [name for name in asked if name not in RACES]:
        raise unknown("peer", wrong[0], RACES)
    if jax.process_count() > 1:
        raise InputError("benchmark starts processes of its own; run it as one")
    parts: list[Part] = []
    metrics: dict[str, float] = {}
    for module, races in map(RACES.__getitem__, asked):
        if importlib.util.find_spec(module) is None:
            desk.note(f"{module} is not installed, so it was skipped.")
            continue
        for part, ratios in races(config, desk):
            parts.append(part)
            metrics |= ratios
    lead = f"Seconds are medians of {config.rounds} rounds. They follow a first round, whose extra time is mostly "
    lead += "compiling. A ratio is the peer's time over ours. Memory is the host's."
    return Outcome("Benchmarks", lead, parts, metrics, precision="")


def _timed(name: str, contenders: dict[str, Contender], config: ConfigDict, desk: Desk) -> dict:
    return in_turn(contenders, config.rounds, functools.partial(desk.progress, name))


def _work(data: str, method: str, seeds: int, steps: int) -> Work:
    table = read_table(data)
    features = table.features if data == "a9a" else table.features[:, :-1]  # less the intercept
    return Work(features, np.where(table.target == table.target.max(), 1.0, -1.0), method, seeds, steps)


def _engine(config: ConfigDict, desk: Desk) -> Races:
    tables = {"breast-cancer": config.steps, "a9a": -(-config.steps // 4)}
    if not named.at_hand(named.SETS["a9a"]):
        del tables["a9a"]
        desk.note("a9a is not at hand, so it was skipped; any run with --config.data=a9a fetches it.")
    for data, steps in tables.items():
        rows = [[data, "seeds", *HEADER, "million steps a second", "ratio", "loss"]]
        metrics: dict[str, float] = {}
        for method in ensembles.RATES:
            work = _work(data, method, config.seeds, steps)
            fewer = work._replace(seeds=min(work.seeds, 64 if method == "sgd" else 1))
            contenders = {
                "ours": Contender(ensembles.by_us, (work,), ours=True),
                "jax": Contender(ensembles.by_plain_jax, (work,)),
                "numpy": Contender(ensembles.by_numpy, (work,)),
                "sklearn": Contender(ensembles.by_scikit_learn, (fewer,)),
            }
            timed, speeds = _timed(f"{method} on {data}", contenders, config, desk), {}
            for name, own in timed.items():
                seeds = contenders[name].arguments[0].seeds
                speeds[name] = seeds * steps / own.seconds / 1e6
                figures = f"{speeds[name]:.3g}", f"{speeds['ours'] / speeds[name]:,.1f}", f"{np.mean(own.results):.4f}"
                rows.append([f"{method}, {name}", f"{seeds:,}", *own.cells(), *figures])
            metrics |= {f"{name}_{method}_{data}": speeds["ours"] / speeds[name] for name in list(speeds)[1:]}
        text = f"Averaged logistic regression, {steps:,} steps. scikit-learn fits seed by seed, so it runs fewer; its "
        text += "momentum and Adam have an intercept and no average, so their loss differs."
        yield Part(f"The engine on {data}", text=text, table=rows), metrics


def _growth(config: ConfigDict, desk: Desk) -> Races:
    seeds, steps = config.seeds, config.steps
    sizes = {
        "base": (seeds, steps),
        "seeds": (10 * seeds, steps),
        "steps": (seeds, 10 * steps),
        "wide": (1000 * seeds, 100),
    }
    contenders = {
        name: Contender(ensembles.ensemble, (_work("breast-cancer", "sgd", *size),), True)
        for name, size in sizes.items()
    }
    wide = {"wide": contenders.pop("wide")}
    timed = _timed("growth", contenders, config, desk) | in_turn(
        wide, 1, functools.partial(desk.progress, "many seeds")
    )
    rows = [
        ["seeds × steps", *HEADER],
        *(["{:,} × {:,}".format(*sizes[name]), *own.cells()] for name, own in timed.items()),
    ]
    metrics = {f"ten_times_{name}": timed[name].seconds / timed["base"].seconds for name in ("seeds", "steps")}
    text = "SGD on breast-cancer, with the gap at the default checkpoints. The last row has one round."
    yield Part("How the cost grows", text=text, table=rows), metrics | {"wide_gigabytes": timed["wide"].peak / 1e9}


def _against(title: str, text: str, peer: str, races: dict[str, tuple], config: ConfigDict, desk: Desk) -> Races:
    """Each race has our contender, the peer's, and a function that describes what the rounds gave."""
    rows, metrics = [[title, *HEADER, "ratio", "result"]], {}
    for name, (ours, theirs, described) in races.items():
        timed = _timed(name, {"ours": ours._replace(ours=True), peer: theirs}, config, desk)
        for who, own in timed.items():
            metrics[f"{peer.lower()}_{name}"] = ratio = own.seconds / timed["ours"].seconds
            rows.append([f"{name}, {who}", *own.cells(), f"{ratio:.2f}", described(own.results)])
    yield Part(title, text=text, table=rows), metrics


def _torch(config: ConfigDict, desk: Desk) -> Races:
    device = "cuda" if jax.default_backend() == "gpu" else "cpu"
    races = {
        name: (
            Contender(networks.by_us, (size,)),
            Contender(networks.by_pytorch, (size, device)),
            lambda losses: f"{losses[0]:.2f}",
        )
        for name, size in networks.SIZES.items()
    }
    text = f"{networks.STEPS} steps on the {device}. Ours start afresh in each round. The result is the loss."
    yield from _against("Training steps", text, "PyTorch", races, config, desk)


def _pepit(config: ConfigDict, desk: Desk) -> Races:
    solvers = worst_cases.solved_by_us, worst_cases.solved_by_pepit
    races = {
        name: (
            *(Contender(functools.partial, (solver, momentum)) for solver in solvers),
            lambda values: f"{values[0]:.7f}",
        )
        for name, momentum in {"descent": 0.0, "momentum": 0.5}.items()
    }
    yield from _against("Worst cases", "20 steps, both with Clarabel.", "PEPit", races, config, desk)


def _nltk(config: ConfigDict, desk: Desk) -> Races:
    text = grammar_text(config.grammar).replace("se compone", "se' 'compone")  # NLTK takes a terminal as one token
    grammar = read_grammar(text, config.grammar)
    lines = [" y ".join(["pozos ve pisos"] * k) for k in range(1, 11)]
    if config.sentences:
        lines = [line for _, line in read_sentences(config.sentences, grammar)[0]]
    sentences = [grammar.split(line) for line in lines]
    both = (
        Contender(language.each_round, (count, text, sentences))
        for count in (language.counts_by_us, language.counts_by_nltk)
    )
    races = {"parses": (*both, lambda counts: f"{sum(counts[0]):,} trees")}
    yield from _against("Counting parses", f"{len(lines):,} sentences.", "NLTK", races, config, desk)


def _gensim(config: ConfigDict, desk: Desk) -> Races:
    corpus = config.corpus or ("english" if named.at_hand(named.SETS["english"]) else "python")
    tests = "small" if corpus == "python" else "word-tests"
    questions, pairs = word_files.read_analogies(tests), word_files.read_similarities(tests)
    split = Tokenizer("word", ("lowercase", "punctuation")).split
    sentences = list(filter(None, map(split, read_text(corpus).text.split("\n"))))

    def quality(found: list) -> str:
        analogies, similarity = np.median([(e.solves(questions).mean(), e.agreement(pairs)[0]) for e in found], axis=0)
        return f"{analogies:.3f}, {similarity:.3f}"

    def race(method: str, rate: float) -> tuple[Contender, Contender, Callable]:
        ours = language.vectors_by_us, sentences, Word2Vec(method, epochs=4, learning_rate=rate)
        theirs = language.vectors_by_gensim, sentences, Word2Vec(method, learning_rate=rate), len(jax.devices("cpu"))
        return Contender(functools.partial, ours), Contender(functools.partial, theirs), quality

    text = (
        f"On {corpus}, {sum(map(len, sentences)):,} tokens, with the vocabulary. gensim makes 5 epochs at our learning "
    )
    text += f"rate, and we make 4. The result is the scores on the {tests} analogies and similarities."
    yield from _against(
        "Word vectors", text, "gensim", {"skipgram": race("skipgram", 0.033), "cbow": race("cbow", 0.1)}, config, desk
    )


RACES = {
    "engine": ("jax", _engine),
    "growth": ("jax", _growth),
    "torch": ("torch", _torch),
    "gensim": ("gensim", _gensim),
    "nltk": ("nltk", _nltk),
    "pepit": ("PEPit", _pepit),
}
