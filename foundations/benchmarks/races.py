"""The races of the benchmark experiment: our tools and their peers, on the same work, in turn."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np

from foundations.benchmarks import ensembles, language, networks, sparse, worst_cases
from foundations.benchmarks.ensembles import Work
from foundations.benchmarks.timing import HEADER, Contender, in_turn
from foundations.data import named
from foundations.data.tables.reading import read_table
from foundations.data.text import word_files
from foundations.data.text.rule_files import grammar_text, read_sentences
from foundations.data.text.texts import read_text
from foundations.text.grammar import read_grammar
from foundations.text.tokenizers import Tokenizer
from foundations.text.word2vec import Word2Vec


@dataclass(frozen=True)
class Settings:
    """The fields of the experiment's config, and where progress and notes go."""

    rounds: int
    seeds: int
    steps: int
    grammar: str
    sentences: str
    corpus: str
    progress: Callable[[str], Callable[[float], None]]
    note: Callable[[str], None]

    def timed(self, name: str, contenders: dict[str, Contender]) -> dict:
        return in_turn(contenders, self.rounds, self.progress(name))


class Timings(NamedTuple):
    title: str
    text: str
    table: list[list[str]]
    metrics: dict[str, float]


class Duel(NamedTuple):
    ours: Contender
    theirs: Contender
    described: Callable[[list], str]  # from what the rounds gave


def logistic_work(data: str, method: str, seeds: int, steps: int) -> Work:
    table = read_table(data)
    features = table.features if data == "a9a" else table.features[:, :-1]  # without the intercept
    signs = np.where(table.target == table.target.max(), 1.0, -1.0)
    return Work(features, signs, method, seeds, steps)


def _engine(settings: Settings) -> Iterator[Timings]:
    yield _engine_on("breast-cancer", settings.steps, settings)
    if named.at_hand(named.SETS["a9a"]):
        yield _engine_on("a9a", -(-settings.steps // 4), settings)
    else:
        settings.note("a9a is not at hand, so it was skipped; any run with --config.data=a9a fetches it.")
    yield from _sparse(settings)


def _engine_on(data: str, steps: int, settings: Settings) -> Timings:
    table = [[data, "seeds", *HEADER, "million steps a second", "ratio", "loss"]]
    metrics = {}
    for method in ensembles.RATES:
        work = logistic_work(data, method, settings.seeds, steps)
        fewer = work._replace(seeds=min(work.seeds, 64 if method == "sgd" else 1))
        contenders = {
            "ours": Contender(ensembles.by_us, (work,), ours=True),
            "jax": Contender(ensembles.by_plain_jax, (work,)),
            "numpy": Contender(ensembles.by_numpy, (work,)),
            "sklearn": Contender(ensembles.by_scikit_learn, (fewer,)),
        }
        speeds = {}
        for name, timing in settings.timed(f"{method} on {data}", contenders).items():
            seeds = contenders[name].arguments[0].seeds
            speeds[name] = seeds * steps / timing.seconds / 1e6
            ratio = speeds["ours"] / speeds[name]
            figures = [f"{speeds[name]:.3g}", f"{ratio:,.1f}", f"{np.mean(timing.results):.4f}"]
            table.append([f"{method}, {name}", f"{seeds:,}", *timing.cells(), *figures])
            if name != "ours":
                metrics[f"{name}_{method}_{data}"] = ratio
    text = (
        f"Averaged logistic regression, {steps:,} steps. scikit-learn fits seed by seed, so it runs fewer; its "
        "momentum and Adam have an intercept and no average, so their loss differs."
    )
    return Timings(f"The engine on {data}", text, table, metrics)


def _growth(settings: Settings) -> Iterator[Timings]:
    sizes = {
        "base": (settings.seeds, settings.steps),
        "seeds": (10 * settings.seeds, settings.steps),
        "steps": (settings.seeds, 10 * settings.steps),
        "wide": (1000 * settings.seeds, 100),
    }
    contenders = {}
    for name, (seeds, steps) in sizes.items():
        contenders[name] = Contender(
            ensembles.ensemble, (logistic_work("breast-cancer", "sgd", seeds, steps),), ours=True
        )
    wide = {"wide": contenders.pop("wide")}
    timed = settings.timed("growth", contenders)
    timed |= in_turn(wide, 1, settings.progress("many seeds"))
    table = [["seeds × steps", *HEADER]]
    table += [[f"{seeds:,} × {steps:,}", *timed[name].cells()] for name, (seeds, steps) in sizes.items()]
    metrics = {f"ten_times_{name}": timed[name].seconds / timed["base"].seconds for name in ("seeds", "steps")}
    metrics["wide_gigabytes"] = timed["wide"].peak / 1e9
    text = "SGD on breast-cancer, with the gap at the default checkpoints. The last row has one round."
    yield Timings("How the cost grows", text, table, metrics)


def _against(peer: str, title: str, text: str, duels: dict[str, Duel], settings: Settings) -> Timings:
    table = [[title, *HEADER, "ratio", "result"]]
    metrics = {}
    for name, duel in duels.items():
        timed = settings.timed(name, {"ours": duel.ours._replace(ours=True), peer: duel.theirs})
        for who, timing in timed.items():
            ratio = timing.seconds / timed["ours"].seconds
            table.append([f"{name}, {who}", *timing.cells(), f"{ratio:.2f}", duel.described(timing.results)])
        metrics[f"{peer.lower()}_{name}"] = timed[peer].seconds / timed["ours"].seconds
    return Timings(title, text, table, metrics)


def _sparse(settings: Settings) -> Iterator[Timings]:
    seeds = min(settings.seeds, 16)
    passes = -(-settings.steps // 400)
    work = sparse.RCV1, seeds, passes
    ours = Contender(sparse.by_us, work)
    theirs = Contender(sparse.by_scikit_learn, work)
    duels = {"sparse_sgd": Duel(ours, theirs, lambda objectives: f"{objectives[0]:.4f}")}
    text = (
        f"Logistic regression with a ridge penalty, on a generated matrix of rcv1's shape: {seeds} seeds of {passes} "
        "passes. SGDClassifier fits seed by seed on one core. It shuffles the rows where we draw with replacement, so "
        "its objective, which is the result, differs."
    )
    yield _against("sklearn", "Sparse SGD", text, duels, settings)


def _torch(settings: Settings) -> Iterator[Timings]:
    device = "cuda" if jax.default_backend() == "gpu" else "cpu"
    duels = {}
    for name, size in networks.SIZES.items():
        ours = Contender(networks.by_us, (size,))
        theirs = Contender(networks.by_pytorch, (size, device))
        duels[name] = Duel(ours, theirs, lambda losses: f"{losses[0]:.2f}")
    text = f"{networks.STEPS} steps on the {device}. Ours start afresh in each round. The result is the loss."
    yield _against("PyTorch", "Training steps", text, duels, settings)


def _pepit(settings: Settings) -> Iterator[Timings]:
    duels = {}
    for name, momentum in {"descent": 0.0, "momentum": 0.5}.items():
        for suffix, steps in {"": 20, "_40": 40}.items():
            ours = Contender(functools.partial, (worst_cases.solved_by_us, momentum, steps))
            theirs = Contender(functools.partial, (worst_cases.solved_by_pepit, momentum, steps))
            duels[name + suffix] = Duel(ours, theirs, lambda values: f"{values[0]:.7f}")
    yield _against("PEPit", "Worst cases", "20 steps, or 40, both with Clarabel.", duels, settings)
    yield _proof(settings)


def _proof(settings: Settings) -> Timings:
    timing = settings.timed("a proof", {"ours": Contender(functools.partial, (worst_cases.proved_by_us, 60))})["ours"]
    table = [["steps", *HEADER, "bound"], ["60", *timing.cells(), f"{timing.results[0]:.7f}"]]
    metrics = {"proof_seconds": timing.seconds, "proof_peak_bytes": timing.peak}
    return Timings("An exact proof", "Heavy ball's worst case is solved, replayed, proved and checked.", table, metrics)


def _nltk(settings: Settings) -> Iterator[Timings]:
    rules = grammar_text(settings.grammar).replace("se compone", "se' 'compone")  # NLTK takes a terminal as one token
    grammar = read_grammar(rules, settings.grammar)
    lines = [" y ".join(["pozos ve pisos"] * clauses) for clauses in range(1, 11)]
    if settings.sentences:
        numbered, _ = read_sentences(settings.sentences, grammar)
        lines = list(numbered.values())
    sentences = [grammar.split(line) for line in lines]
    ours = Contender(language.each_round, (language.counts_by_us, rules, sentences))
    theirs = Contender(language.each_round, (language.counts_by_nltk, rules, sentences))
    duels = {"parses": Duel(ours, theirs, lambda counts: f"{sum(counts[0]):,} trees")}
    yield _against("NLTK", "Counting parses", f"{len(lines):,} sentences.", duels, settings)


def _gensim(settings: Settings) -> Iterator[Timings]:
    corpus = settings.corpus or ("english" if named.at_hand(named.SETS["english"]) else "python")
    tests = "small" if corpus == "python" else "word-tests"
    questions = word_files.read_analogies(tests)
    pairs = word_files.read_similarities(tests)
    tokenizer = Tokenizer("word", ("lowercase", "punctuation"))
    lines = map(tokenizer.split, read_text(corpus).text.split("\n"))
    sentences = [words for words in lines if words]

    def quality(rounds: list) -> str:
        analogies = np.median([vectors.solves(questions).mean() for vectors in rounds])
        similarity = np.median([vectors.agreement(pairs)[0] for vectors in rounds])
        return f"{analogies:.3f}, {similarity:.3f}"

    duels = {}
    for method, rate in {"skipgram": 0.033, "cbow": 0.1}.items():
        ours = (language.vectors_by_us, sentences, Word2Vec(method, epochs=4, learning_rate=rate))
        theirs = (language.vectors_by_gensim, sentences, Word2Vec(method, learning_rate=rate), len(jax.devices("cpu")))
        duels[method] = Duel(Contender(functools.partial, ours), Contender(functools.partial, theirs), quality)
    text = (
        f"On {corpus}, {sum(map(len, sentences)):,} tokens, with the vocabulary. gensim makes 5 epochs at our "
        f"learning rate, and we make 4. The result is the scores on the {tests} analogies and similarities."
    )
    yield _against("gensim", "Word vectors", text, duels, settings)


# Under each peer's name: the module that it needs, and its races.
RACES: dict[str, tuple[str, Callable[[Settings], Iterator[Timings]]]] = {
    "engine": ("jax", _engine),
    "growth": ("jax", _growth),
    "sparse": ("sklearn", _sparse),  # a part of "engine", by itself
    "torch": ("torch", _torch),
    "gensim": ("gensim", _gensim),
    "nltk": ("nltk", _nltk),
    "pepit": ("PEPit", _pepit),
}
