"""The neural rungs of language_model: the window network, the RNN, the LSTM and the Transformer."""

import dataclasses
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from foundations.errors import InputError
from foundations.explain import heads
from foundations.figures import HeatMap
from foundations.models.next_token import NeuralModel, windows
from foundations.nn.attention import positional_encoding
from foundations.nn.sequences import PADDING, NextToken, Window
from foundations.nn.transformer import Transformer
from foundations.tasks import corpora, fields, networks, training
from foundations.tasks.corpora import Corpus
from foundations.tasks.inspection import visible
from foundations.tasks.language_models import LanguageModel
from foundations.tasks.outcome import Desk, Part

# What an empty field stands for. On characters, all but the RNN have 0.7 to 0.85 million parameters.
USUAL: dict[str, dict[str, Any]] = {
    "feedforward": {"dimensions": 32, "width": 768, "layers": 2, "batch_size": 12, "learning_rate": 0.002},
    "rnn": {"dimensions": 64, "width": 384, "layers": 1, "batch_size": 16, "learning_rate": 0.003},
    "lstm": {"dimensions": 64, "width": 384, "layers": 1, "batch_size": 16, "learning_rate": 0.01},
    "transformer": {"width": 128, "layers": 4, "batch_size": 12, "learning_rate": 0.01, "optimizer": "muon"},
}
BUDGET = 1_536_000  # training tokens, at most, unless `steps` is given
MAX_OVERLAP = 32_000_000  # tokens in the overlapping windows of a long run
LEAST_STEPS, EVALUATIONS, MAX_CONTEXT = 100, 10, 4096


def settled(config: ConfigDict, name: str) -> ConfigDict:
    """The config for one model, with its usual values filled in."""
    return training.settled(config, {"optimizer": "adam"} | USUAL[name], model=name)


def untrained(config: ConfigDict, corpus: Corpus) -> NeuralModel:
    fields.limited(config, "context", MAX_CONTEXT)
    if len(corpus.train) <= 2 * config.context:
        found = f"{corpus.name} has {len(corpus.train):,} training tokens, too few for a context of {config.context:,}"
        raise InputError(f"{found}; give a text of over twice that, or lower context")
    body: Any
    if config.model == "feedforward":
        if config.window > config.context:
            raise InputError(f"window is {config.window:,}, which is more than the context of {config.context:,}")
        body = Window(config.window, config.width, networks.layers(config), fields.dropout(config))
    else:
        body = networks.body(config, config.context, causal=True)
    tied = isinstance(body, Transformer)
    return NeuralModel(
        NextToken(len(corpus.vocabulary), config.width if tied else config.dimensions, body, tied), config.context
    )


def trained(config: ConfigDict, corpus: Corpus, desk: Desk) -> tuple[LanguageModel, list[Part], dict[str, float]]:
    """The end of the training text validates."""
    law = untrained(config, corpus)
    rows = windows(corpus.train, config.context)
    held = int(np.ceil(fields.share(config, "validation_share") * len(rows)))
    held += held == 1 and rows[-1, -1] == PADDING  # the last window may have a single target
    examples, validation = rows[: len(rows) - held], rows[len(rows) - held :] if held else None
    each = min(config.batch_size, len(examples)) * config.context
    steps = config.steps or max(1, min(BUDGET // each, max(LEAST_STEPS, 2 * len(corpus.train) // each)))
    if (passes := min(steps * each // examples.size, MAX_OVERLAP // examples.size)) > 2:  # or it learns them by heart
        starts = np.random.default_rng(config.root_seed).permutation((len(examples) - 1) * config.context + 1)
        examples = np.append(examples[:, :-1], examples[-1, -1])[
            starts[: passes * len(examples), None] + np.arange(config.context + 1)
        ]
    state = training.fit(law.objective(), examples, validation, config, desk, steps, every=-(-steps // EVALUATIONS))
    law = dataclasses.replace(law, params=training.best_params(state, 0))
    metrics = {"train_tokens": corpora.targets(corpus.train), "tokens_seen": state.step * each, "steps": state.step}
    metrics |= {"validation_loss": state.best_loss[0]} if held else {}
    parts = [Part("Learning curves", figures=training.learning_curves(state))]
    return LanguageModel(corpus.tokenizer, corpus.vocabulary, law), parts + _inside(law, corpus), metrics


def _inside(law: NeuralModel, corpus: Corpus) -> list[Part]:
    if not isinstance(body := law.network.body, Transformer):
        return []
    ids = corpus.test[1:][: min(24, law.context)].tolist()
    names, maps = [*map(visible, corpus.vocabulary.decode(ids))], heads.inside(law, np.array(ids)).attention
    shown = dict.fromkeys((layer, head) for layer in (0, body.layers - 1) for head in (0, body.heads - 1))
    figures = [
        HeatMap(f"Attention in layer {i + 1}, head {j + 1}", "key", "query", maps[i, j], columns=names, rows=names)
        for i, j in shown
    ]
    if body.positions != "none":
        table = (
            law.params["body"].get("positions")
            if body.positions == "learned"
            else positional_encoding(np.arange(law.context), body.width)
        )
        figures.append(HeatMap(f"The {body.positions} positional encoding", "feature", "position", np.asarray(table)))
    return [
        Part(
            "Inside the Transformer",
            text="Attention on the start of the test text. Each row sums to 1.",
            figures=figures,
        )
    ]
