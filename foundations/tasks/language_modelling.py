"""language_model: estimate a model of running text, score it on held-out text, and save it."""

import contextlib
import math
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from foundations.data.arpa import read_arpa, write_arpa
from foundations.errors import InputError, unknown
from foundations.figures import Curves, Series
from foundations.tasks import corpora
from foundations.tasks.language_models import LanguageModel
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.tasks.saved import save_model
from foundations.text import ngrams, smoothing
from foundations.text.ngrams import Counts, NgramModel
from foundations.text.vocabulary import UNKNOWN

SMOOTHINGS = ("kneser_ney", "add_k", "none")
MAX_ORDER = 20
MAX_NGRAMS = 60_000_000  # tokens × order


def language_model(config: ConfigDict, desk: Desk) -> Outcome:
    if config.model != "ngram":
        raise unknown("model", config.model, ["ngram"])
    return _from_arpa(config, desk) if config.arpa else _ngram(config, desk)


def _ngram(config: ConfigDict, desk: Desk) -> Outcome:
    if config.smoothing not in SMOOTHINGS:
        raise unknown("smoothing", config.smoothing, SMOOTHINGS)
    if config.order > MAX_ORDER:
        raise InputError(f"order is {config.order:,}, and the limit is {MAX_ORDER}")
    corpus = corpora.read_corpus(config, desk)
    if len(corpus.train) * config.order > MAX_NGRAMS:
        size = f"{len(corpus.train):,} tokens at order {config.order} are over the limit of {MAX_NGRAMS:,} n-grams"
        raise InputError(f"{size}; lower the order, or keep a part of the text")
    folder = desk.open()
    desk.say("Counting.")
    counts = ngrams.count(corpus.train, len(corpus.vocabulary), config.order)
    law, discounts = _smoothed(counts, config)
    if fallen := [str(n) for n, found in enumerate(discounts, 1) if found == smoothing.FALLBACK]:
        desk.note(f"The counts of order {', '.join(fallen)} give no discounts, so those fall back to 0.5, 1 and 1.5.")
    model = LanguageModel(corpus.tokenizer, corpus.vocabulary, law)
    desk.say("Saving.")
    save_model(model, folder)
    if config.smoothing == "kneser_ney" or (config.smoothing == "add_k" and config.k):
        write_arpa(law, corpus.vocabulary, folder / "model.arpa")
    lower = [_smoothed(counts[:n], config)[0] for n in range(1, config.order)]
    losses = [-each.log_probabilities(corpus.test).mean() for each in (*lower, law)]
    table = [["order", "n-grams", "test perplexity", *["discounts"] * bool(discounts)]] + [
        [
            str(n),
            f"{len(order.keys):,}",
            f"{math.exp(loss):.6g}",
            *(", ".join(f"{d:.3f}" for d in ds) for ds in discounts[n - 1 : n]),
        ]
        for n, (order, loss) in enumerate(zip(counts, losses, strict=True), 1)
    ]
    curve = Series("", np.arange(1, config.order + 1), np.exp(losses), style="marked")
    figures = [Curves("Perplexity by order", "order", "test perplexity", [curve])] * int(np.isfinite(losses).sum() > 1)
    part = Part(
        "By order", text="Each perplexity is that of a model which stops at that order.", table=table, figures=figures
    )
    return _scored(
        f"N-grams of {corpus.name}", model, corpus.test, [part], {"train_tokens": corpora.targets(corpus.train)}
    )


def _smoothed(counts: list[Counts], config: ConfigDict) -> tuple[NgramModel, list[tuple[float, ...]]]:
    if config.smoothing == "kneser_ney":
        return smoothing.kneser_ney(counts)
    return smoothing.add_k(counts, config.k if config.smoothing == "add_k" else 0.0), []


def _from_arpa(config: ConfigDict, desk: Desk) -> Outcome:
    """Nothing is estimated, so all of the text tests."""
    text = corpora.read_test(config)
    if (tokenizer := corpora.tokenizer_of(config, text.text)).kind == "bpe":
        raise InputError("an ARPA file does not hold its BPE merges; use the work directory that made it")
    law, vocabulary = read_arpa(Path(config.arpa).expanduser())
    if tokenizer.by_words and any(token.isspace() for token in vocabulary.tokens):
        raise InputError(f"the tokens of {config.arpa} are not words; set --config.tokenizer=character")
    model = LanguageModel(tokenizer, vocabulary, law)
    if not corpora.targets(test := model.encode(text.text)):
        raise InputError(f"{text.name} leaves no token to score")
    desk.note(
        f"Read a model of order {len(law.levels)}, and {text.name}.",
        *text.notes,
        tokenizer.describe(),
        corpora.describe_test(test, tokenizer),
    )
    save_model(model, desk.open())
    return _scored(f"{Path(config.arpa).name} on {text.name}", model, test, [], {"train_tokens": 0})


def _scored(title: str, model: LanguageModel, test: np.ndarray, parts: list[Part], metrics: dict) -> Outcome:
    log_p = model.law.log_probabilities(test)
    with np.errstate(over="ignore"):
        loss, perplexity, impossible = -log_p.mean(), np.exp(-log_p.mean()), int(np.sum(log_p == -np.inf))
    lead = f"Test perplexity: {perplexity:.6g}, or {loss:.5g} nats a token."
    if impossible:
        lead = f"Test perplexity: infinite. With no smoothing, {impossible:,} of {len(log_p):,} tokens are impossible."
    metrics |= {"test_loss": loss, "test_perplexity": perplexity, "test_tokens": len(log_p)}
    metrics |= {"unknown_tokens": int(np.sum(test == UNKNOWN)), "impossible_tokens": impossible}
    metrics |= {"vocabulary": len(model.vocabulary), "parameters": sum(len(level.keys) for level in model.law.levels)}
    with contextlib.suppress(InputError):  # the model may know nothing but <unk>
        parts = [*parts, Part("A sample", output=model.generate(length=60 if model.tokenizer.by_words else 240))]
    return Outcome(title, lead, parts, metrics, precision="float64")
