"""language_model: learn a model of running text, score it on held-out text, and save it."""

import contextlib
import dataclasses
import time
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from foundations.data.text.arpa import read_arpa
from foundations.errors import InputError
from foundations.figures import Bars
from foundations.models.next_token import NeuralModel
from foundations.storage.ledger import Ledger
from foundations.tasks import corpora, fields, neural_language, ngram_language, training
from foundations.tasks.corpora import Corpus
from foundations.tasks.language_models import LanguageModel
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.tasks.saved import save_model
from foundations.text.vocabulary import UNKNOWN

RUNGS = ("ngram", *neural_language.USUAL)


def language_model(config: ConfigDict, desk: Desk) -> Outcome:
    if fields.choice(config, "model", *RUNGS, "ladder") != "ngram" and config.arpa:
        raise InputError("an ARPA file holds n-grams; leave out --config.arpa, or use language_model:ngram")
    if config.arpa:
        return _from_arpa(config, desk)
    corpus = corpora.read_corpus(config, desk)
    return _ladder(config, corpus, desk) if config.model == "ladder" else _rung(config.model, config, corpus, desk)


def _rung(name: str, config: ConfigDict, corpus: Corpus, desk: Desk) -> Outcome:
    if name == "ngram":
        model, parts, metrics = ngram_language.estimated(config, corpus, desk)
    else:
        model, parts, metrics = neural_language.trained(neural_language.settled(config, name), corpus, desk)
    save_model(model, desk.open())
    return _scored(f"A language model of {corpus.name}: {name}", model, corpus.test, parts, metrics)


def _ladder(config: ConfigDict, corpus: Corpus, desk: Desk) -> Outcome:
    """Each rung has a folder of its own, which `generate` can read."""
    for name in neural_language.USUAL:
        neural_language.untrained(neural_language.settled(config, name), corpus)  # refuses before anything is trained
    table, samples = [["model", "test loss", "perplexity", "parameters", "seconds"]], []
    metrics: dict[str, float] = {}
    seconds = Ledger(desk.open(), corpus.train, desk.say)  # a rerun only reloads, and keeps the first time
    for name in RUNGS:
        desk.say(f"Rung {RUNGS.index(name) + 1} of {len(RUNGS)}: {name}")
        start = time.perf_counter()
        outcome = _rung(name, config, corpus, desk.within(name))
        found = {**outcome.metrics, "seconds": seconds.result(name, float, time.perf_counter() - start)}
        metrics |= {f"{key}_{name}": found[key] for key in ("test_loss", "parameters", "seconds")}
        table.append(
            [
                name,
                f"{found['test_loss']:.4f}",
                f"{found['test_perplexity']:.4g}",
                f"{found['parameters']:,}",
                f"{found['seconds']:.0f}",
            ]
        )
        samples += [
            dataclasses.replace(part, title=f"A sample: {name}", output=f"[{name}]\n{part.output}")
            for part in outcome.parts
            if part.output
        ]
    losses = {name: metrics[f"test_loss_{name}"] for name in RUNGS}
    text = (
        "All have the same tokens and split. A network sees only its window of the test text; n-grams run straight on."
    )
    part = Part(
        "Side by side", text=text, table=table, figures=[Bars("The test loss of each rung", "nats a token", losses)]
    )
    best = min(losses, key=losses.__getitem__)
    lead = f"The least test loss is that of the {best} model: {losses[best]:.4f} nats a token."
    return Outcome(f"From n-grams to the Transformer, on {corpus.name}", lead, [part, *samples], metrics)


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
    law = model.law
    size = training.size(law.params) if isinstance(law, NeuralModel) else sum(len(level.keys) for level in law.levels)
    metrics |= {"vocabulary": len(model.vocabulary), "parameters": size}
    with contextlib.suppress(InputError):  # the model may know nothing but <unk>
        parts = [*parts, Part("A sample", output=model.generate(length=60 if model.tokenizer.by_words else 240))]
    return Outcome(title, lead, parts, metrics, precision="float32" if isinstance(law, NeuralModel) else "")
