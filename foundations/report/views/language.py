"""How a language model did on its test text, with a sample and a look inside."""

import contextlib
import math

import numpy as np

from foundations import nn
from foundations.data import Corpus
from foundations.errors import InputError
from foundations.explain import heads
from foundations.figures import Curves, HeatMap, Series
from foundations.models import Gpt2, LanguageModel
from foundations.models.language_model import TextScores
from foundations.models.next_token import NeuralModel
from foundations.models.ngram_counts import Estimate
from foundations.nn.attention import positional_encoding
from foundations.report.model import Report, Section
from foundations.report.views.registry import view
from foundations.report.views.training import learning_curves
from foundations.text import smoothing

DRAWN_TOKENS = 24


@view.register
def _scores(found: TextScores) -> Report:
    model = found.model
    sections = []
    notes = []
    if model.counts:
        sections.append(_by_order(model.counts, found.corpus))
        notes = _fallbacks(model.counts)
    if model.training:
        sections.append(learning_curves(model.training))
    if isinstance(model.law, NeuralModel) and isinstance(model.law.network.body, nn.Transformer):
        sections.append(_inside(model, model.law, found.corpus))
    with contextlib.suppress(InputError):  # the model may know nothing but <unk>
        has_long_tokens = model.tokenizer.by_words or isinstance(model, Gpt2)
        sample = model.generate(length=60 if has_long_tokens else 240)
        sections.append(Section("A sample", output=sample))

    metrics = found.metrics
    lead = f"Test perplexity: {metrics['test_perplexity']:.6g}, or {metrics['test_loss']:.5g} nats a token."
    if metrics["impossible_tokens"]:
        impossible = f"{metrics['impossible_tokens']:,} of {metrics['test_tokens']:,} tokens are impossible"
        lead = f"Test perplexity: infinite. With no smoothing, {impossible}."
    precision = "float32" if model.context else "widest"
    return Report(sections=sections, lead=lead, metrics=metrics, notes=notes, precision=precision)


def _by_order(estimate: Estimate, corpus: Corpus) -> Section:
    losses = estimate.losses_by_order(corpus.test)
    table = [["order", "n-grams", "test perplexity"]]
    for order, (counts, loss) in enumerate(zip(estimate.counts, losses, strict=True), 1):
        table.append([str(order), f"{len(counts.keys):,}", f"{math.exp(loss):.6g}"])
    if estimate.discounts:
        table[0].append("discounts")
        for row, discounts in zip(table[1:], estimate.discounts, strict=True):
            row.append(", ".join(f"{discount:.3f}" for discount in discounts))
    figures = []
    if np.isfinite(losses).sum() > 1:
        curve = Series("", np.arange(1, len(losses) + 1), np.exp(losses), style="marked")
        figures.append(Curves("Perplexity by order", "order", "test perplexity", [curve]))
    text = "Each perplexity is that of a model which stops at that order."
    return Section("By order", text=text, table=table, figures=figures)


def _fallbacks(estimate: Estimate) -> list[str]:
    orders = [str(order) for order, own in enumerate(estimate.discounts, 1) if own == smoothing.FALLBACK]
    if not orders:
        return []
    return [f"The counts of order {', '.join(orders)} give no discounts, so those fall back to 0.5, 1 and 1.5."]


def _inside(model: LanguageModel, law: NeuralModel, corpus: Corpus) -> Section:
    body = law.network.body
    ids = corpus.test[1:][: min(DRAWN_TOKENS, law.context)]
    names = [visible(model.token(token)) for token in ids.tolist()]
    maps = heads.inside(law, ids).attention
    figures = []
    for layer in sorted({0, body.layers - 1}):
        for head in sorted({0, body.heads - 1}):
            title = f"Attention in layer {layer + 1}, head {head + 1}"
            figures.append(HeatMap(title, "key", "query", maps[layer, head], columns=names, rows=names))
    if body.positions != "none":
        table = law.params["body"].get("positions")
        if table is None:
            table = positional_encoding(np.arange(law.context), body.width)
        in_use = np.asarray(table)[: law.context]
        figures.append(HeatMap(f"The {body.positions} positional encoding", "feature", "position", in_use))
    text = "Attention on the start of the test text. Each row sums to 1."
    return Section("Inside the Transformer", text=text, figures=figures)


def visible(token: str) -> str:
    """The token, with a mark for each space and line end."""
    return token.replace(" ", "␣").replace("\n", "↵")
