"""The first rung of language_model: n-grams."""

import math

import numpy as np
from ml_collections import ConfigDict

from foundations.data.text.arpa import MAX_ORDER, write_arpa
from foundations.errors import InputError
from foundations.figures import Curves, Series
from foundations.tasks import corpora, fields
from foundations.tasks.corpora import Corpus
from foundations.tasks.language_models import LanguageModel
from foundations.tasks.outcome import Desk, Part
from foundations.text import ngrams, smoothing
from foundations.text.ngrams import Counts, NgramModel

MAX_NGRAMS = 60_000_000  # tokens × order


def estimated(config: ConfigDict, corpus: Corpus, desk: Desk) -> tuple[LanguageModel, list[Part], dict[str, float]]:
    fields.choice(config, "smoothing", "kneser_ney", "add_k", "none")
    fields.limited(config, "order", MAX_ORDER)
    if len(corpus.train) * config.order > MAX_NGRAMS:
        size = f"{len(corpus.train):,} tokens at order {config.order} are over the limit of {MAX_NGRAMS:,} n-grams"
        raise InputError(f"{size}; lower the order, or keep a part of the text")
    folder = desk.open()
    desk.say("Counting.")
    counts = ngrams.count(corpus.train, len(corpus.vocabulary), config.order)
    law, discounts = _smoothed(counts, config)
    if fallen := [str(n) for n, found in enumerate(discounts, 1) if found == smoothing.FALLBACK]:
        desk.note(f"The counts of order {', '.join(fallen)} give no discounts, so those fall back to 0.5, 1 and 1.5.")
    if config.smoothing == "kneser_ney" or (config.smoothing == "add_k" and config.k):
        desk.say("Writing model.arpa.")
        write_arpa(law, corpus.vocabulary, folder / "model.arpa")
    lower = [_smoothed(counts[:n], config)[0] for n in range(1, config.order)]
    losses = [-each.log_probabilities(corpus.test).mean() for each in (*lower, law)]
    table = [["order", "n-grams", "test perplexity", *["discounts"] * bool(discounts)]]
    for n, (order, loss) in enumerate(zip(counts, losses, strict=True), 1):
        own = [", ".join(f"{d:.3f}" for d in discounts[n - 1])] if discounts else []
        table.append([str(n), f"{len(order.keys):,}", f"{math.exp(loss):.6g}", *own])
    curve = Series("", np.arange(1, config.order + 1), np.exp(losses), style="marked")
    figures = [Curves("Perplexity by order", "order", "test perplexity", [curve])] * int(np.isfinite(losses).sum() > 1)
    text = "Each perplexity is that of a model which stops at that order."
    parts = [Part("By order", text=text, table=table, figures=figures)]
    return (
        LanguageModel(corpus.tokenizer, corpus.vocabulary, law),
        parts,
        {"train_tokens": corpora.targets(corpus.train)},
    )


def _smoothed(counts: list[Counts], config: ConfigDict) -> tuple[NgramModel, list[tuple[float, ...]]]:
    if config.smoothing == "kneser_ney":
        return smoothing.kneser_ney(counts)
    return smoothing.add_k(counts, config.k if config.smoothing == "add_k" else 0.0), []
