"""translate: train an encoder-decoder on pairs of sentences, and translate a new file."""

import dataclasses
import functools
from typing import Any

import numpy as np
import regex
from ml_collections import ConfigDict

from foundations.data import named
from foundations.data.text.parallel import Pair, read_lines, read_pairs
from foundations.errors import InputError
from foundations.figures import HeatMap
from foundations.learning.batches import stacked
from foundations.nn.encoder_decoder import EncoderDecoder, RecurrentDecoder
from foundations.nn.recurrent import Recurrent
from foundations.nn.sequences import PADDING
from foundations.storage.files import write_whole
from foundations.tasks import fields, networks, training
from foundations.tasks.bitexts import Bitext, Trial, read_bitext
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.tasks.saved import save_model
from foundations.tasks.translation_scores import by_length, length_figure, scores
from foundations.tasks.translator import Side, Translator, require_beams
from foundations.text.vocabulary import UNKNOWN

MODELS = ("plain", "dot", "bilinear", "transformer")
# What an empty field stands for, and what changes with fewer than SMALL pairs.
RECURRENT = {"dimensions": 128, "width": 256, "layers": 1}
TRANSFORMER = {"width": 128, "layers": 2}
USUAL = {"batch_size": 64, "steps": 1000, "optimizer": "muon", "learning_rate": 0.01}
SMALLER = {"dimensions": 32, "width": 64, "batch_size": 32, "steps": 600, "optimizer": "adam", "learning_rate": 0.005}
SMALL = 10_000
MAX_LENGTH, MAX_TOKENS, EVALUATIONS = 512, 50_000, 10


def translate(config: ConfigDict, desk: Desk) -> Outcome:
    fields.choice(config, "model", *MODELS, "compare")
    require_beams(config.beams)
    fields.limited(config, "length", MAX_LENGTH)
    bitext = read_bitext(config, desk)
    sides = [Side.of(sentences, config.tokenizer, config.merges) for sentences in zip(*bitext.train, strict=True)]
    if (tokens := max(len(side.vocabulary) for side in sides)) > MAX_TOKENS:
        raise InputError(
            f"a language has {tokens:,} tokens, and the limit is {MAX_TOKENS:,}; use bpe, with fewer merges"
        )
    configs = [_settled(config, name, bitext) for name in MODELS if config.model in (name, "compare")]
    reverse = config.direction == "reverse"
    models = [Translator(sides[0], sides[1], config.length, _network(own, *sides), reverse=reverse) for own in configs]
    validation = [(source, references[0]) for source, references in bitext.validation]
    examples = (
        _examples(models[0], bitext.train, "training", desk),
        _examples(models[0], validation, "validation", desk),
    )
    _note_limits(models[0], [trial.source for trial in bitext.test], desk)
    if len(models) == 1:
        return _trained(models[0], configs[0], bitext, examples, desk)
    pairs = zip(MODELS, models, configs, strict=True)
    return _compared({name: _trained(m, own, bitext, examples, desk.within(name)) for name, m, own in pairs}, bitext)


def translate_file(model: Translator, source: str, beams: int, desk: Desk) -> Outcome:
    """Line by line. Pairs, or two parallel files, are scored too."""
    whole = named.named_set(source) or ("," in source and not named.is_path(source))
    lines, trials = [] if whole else read_lines(named.locate(source)[0]), []
    if whole or 2 * sum("\t" in line.lstrip() for line in lines) > sum(bool(line.strip()) for line in lines):
        _, pairs, notes = read_pairs(source, named.role_in(source, "test"))
        trials = [Trial(b, [a]) if model.reverse else Trial(a, [b]) for a, b in pairs]
        lines, side = [trial.source for trial in trials], "second" if model.reverse else "first"
        desk.note(f"These are pairs: the {side} of each is translated, and the other is its reference.", *notes)
    if several := sum(bool(regex.search(r"\p{Ll}{2}[.!?] +[¿¡]?\p{Lu}", line)) for line in lines):
        desk.note(f"Lines that seem to hold several sentences: {several:,}. Put one on each line, or some may be lost.")
    if not lines:
        raise InputError(f"{source} is empty; give it a sentence on each line")
    _note_limits(model, lines, desk)
    translations = _translated(model, lines, beams, desk)
    metrics: dict[str, float] = {"sentences": len(lines)}
    lead = f"The translations are in {desk.open() / 'translations.txt'}, a line for each."
    if trials:
        metrics |= scores(translations, trials)[0]
        lead += f" BLEU {metrics['bleu']:.2f}, chrF {metrics['chrf']:.2f}."
    part = Part("The first lines", table=[["source", "translation"], *zip(lines[:8], translations, strict=False)])
    return Outcome("Translations", lead, [part], metrics, {"predictions": translations})


def _settled(config: ConfigDict, name: str, bitext: Bitext) -> ConfigDict:
    usual = USUAL | (TRANSFORMER if name == "transformer" else RECURRENT)
    return training.settled(config, usual | (SMALLER if len(bitext.train) < SMALL else {}), model=name)


def _network(config: ConfigDict, source: Side, target: Side) -> EncoderDecoder:
    sizes, dropout = (len(source.vocabulary), len(target.vocabulary)), fields.dropout(config)
    if config.model == "transformer":
        encoder, decoder = (networks.body(config, config.length + 1, causal) for causal in (False, True))
        return EncoderDecoder(*sizes, config.width, encoder, decoder, dropout)
    cell = fields.choice(config, "cell", "lstm", "rnn")
    both = fields.choice(config, "directions", "both", "forward") == "both"
    if both and config.width % 2:
        raise InputError(f"the encoder's two directions share the width, so it must be even, not {config.width}")
    reader = Recurrent(cell, config.width // (1 + both), networks.layers(config), both, dropout)
    return EncoderDecoder(
        *sizes, config.dimensions, reader, RecurrentDecoder(cell, config.width, config.model, dropout), dropout
    )


def _examples(model: Translator, pairs: list[Pair], role: str, desk: Desk) -> tuple[np.ndarray, np.ndarray]:
    encoded = (model.example(*pair) for pair in pairs)
    kept = [pair for pair in encoded if max(map(len, pair)) <= model.length + 1]
    if not kept:
        raise InputError(f"every {role} pair has a side of over {model.length:,} tokens; raise length")
    if long := len(pairs) - len(kept):
        desk.note(f"Left out of the {role} loss, for a side of over {model.length:,} tokens: {long:,} pairs.")
    return stacked([source for source, _ in kept]), stacked([target for _, target in kept])


def _note_limits(model: Translator, sentences: list[str], desk: Desk) -> None:
    encoded = [model.source.encode(sentence) for sentence in sentences]
    if long := sum(len(ids) > model.length for ids in encoded):
        desk.note(
            f"Sources of over {model.length:,} tokens: {long:,}. They are translated in pieces, and stay in any score."
        )
    if strange := sum(UNKNOWN in ids for ids in encoded):
        desk.note(f"Sources with a token that training never saw, which is read as <unk>: {strange:,}.")


def _translated(model: Translator, sentences: list[str], beams: int, desk: Desk) -> list[str]:
    translations = model.translate(sentences, beams, functools.partial(desk.progress, "translating"))
    write_whole(desk.open() / "translations.txt", "".join(f"{line}\n" for line in translations))
    return translations


def _trained(model: Translator, config: ConfigDict, bitext: Bitext, examples: Any, desk: Desk) -> Outcome:
    lengths = np.max([np.sum(side != PADDING, axis=1) for side in examples[0]], axis=0)
    every = -(-config.steps // EVALUATIONS)
    state = training.fit(model.objective(), examples[0], examples[1], config, desk, config.steps, every, lengths)
    model = dataclasses.replace(model, params=training.best_params(state, 0))
    save_model(model, desk.open())
    sources = [trial.source for trial in bitext.test]
    translations = _translated(model, sources, config.beams, desk)
    rows = ("\t".join([trial.source, *trial.references]) + "\n" for trial in bitext.test)
    write_whole(desk.open() / "references.txt", "".join(rows))

    (found, signature), groups = scores(translations, bitext.test), by_length(translations, bitext.test)
    metrics = found | {
        "validation_loss": state.best_loss[0],
        "steps": state.step,
        "parameters": training.size(model.params),
    }
    metrics |= {"train_pairs": len(lengths), "test_sentences": len(sources), "test_in_train": bitext.overlap}
    metrics["long_test_sentences"] = sum(len(model.pieces(source)) > 1 for source in sources)
    order = np.argsort([len(source) for source in sources], kind="stable")
    shown = list(dict.fromkeys(order[(np.array([0.25, 0.5, 0.75]) * len(order)).astype(int)]))
    table = [["source", "translation", "reference"]] + [
        [sources[i], translations[i], bitext.test[i].references[0]] for i in shown
    ]
    maps = [_map(model, sources[i], translations[i]) for i in shown[:2] if config.model != "plain"]
    parts = [
        Part("Scores", text=f"sacrebleu's signature is {signature}.", figures=[length_figure({config.model: groups})]),
        Part("Some test sentences", table=table, figures=[figure for figure in maps if figure]),
        Part("Learning curves", figures=training.learning_curves(state)),
    ]
    lead = f"Test BLEU {found['bleu']:.2f} and chrF {found['chrf']:.2f}, after {state.step:,} steps."
    return Outcome(f"Translating {bitext.name}: {config.model}", lead, parts, metrics, {"by_length": groups})


def _map(model: Translator, source: str, translation: str) -> HeatMap | None:
    read, written = model.example(source, translation)
    if max(len(read), len(written)) > model.length + 1:
        return None
    columns, rows = model.source.vocabulary.decode(read), model.target.vocabulary.decode(written)
    caption = "Each row sums to 1. For a Transformer, this is the mean of the heads in its last layer."
    weights = model.alignment(source, translation)
    return HeatMap(
        "Attention to the source", "source", "translation", weights, columns=columns, rows=rows, caption=caption
    )


def _compared(outcomes: dict[str, Outcome], bitext: Bitext) -> Outcome:
    forms = {"bleu": ".2f", "chrf": ".2f", "validation_loss": ".3f", "parameters": ",", "steps": ","}
    table = [["model", "BLEU", "chrF", "validation loss", "parameters", "steps"]]
    table += [
        [name, *(format(own.metrics[key], form) for key, form in forms.items())] for name, own in outcomes.items()
    ]
    groups = {name: own.more["by_length"] for name, own in outcomes.items()}
    parts = [Part("Side by side", table=table, figures=[length_figure(groups)])]
    parts += [dataclasses.replace(own.parts[1], title=f"Some test sentences: {name}") for name, own in outcomes.items()]
    best = min(outcomes, key=lambda name: outcomes[name].metrics["validation_loss"])
    metrics = {f"{key}_{name}": own.metrics[key] for name, own in outcomes.items() for key in forms}
    lead = f"The {best} model has the least validation loss. {outcomes[best].lead}"
    return Outcome(
        f"Four translators of {bitext.name}", lead, parts, {**outcomes[best].metrics, **metrics}, {"by_length": groups}
    )
