"""The network that a config asks for."""

import math
import re

import flax.linen as linen
from ml_collections import ConfigDict

from foundations import nn
from foundations.errors import InputError, unknown
from foundations.nn import activations
from foundations.nn.logistic import Majority
from foundations.nn.recurrent import Recurrent
from foundations.nn.sequences import SequenceClassifier
from foundations.nn.transformer import Transformer
from foundations.tasks.documents import Documents, Tokens
from foundations.tasks.inputs import Columns

MAX_LAYERS = 100


def dropout(config: ConfigDict) -> float:
    if config.dropout >= 1:
        raise InputError(f"dropout must be below 1, not {config.dropout:g}")
    return config.dropout


def choice(config: ConfigDict, field: str, *choices: str) -> str:
    if config[field] not in choices:
        raise unknown(field, config[field], choices)
    return config[field]


def counts(config: ConfigDict, field: str, least: int = 1) -> list[int]:
    """The distinct whole numbers that a field lists, in rising order."""
    listed = re.findall(r"[^\s,;()\[\]'\"]+", config[field])
    if not listed or not all(re.fullmatch(r"0|[1-9][0-9]{0,11}", entry) and int(entry) >= least for entry in listed):
        raise InputError(f"{field} must list whole numbers of at least {least}, such as 4,16; got {config[field]!r}")
    return sorted(set(map(int, listed)))


def layers(config: ConfigDict) -> int:
    if config.layers > MAX_LAYERS:
        raise InputError(f"layers is {config.layers:,}, and the limit is {MAX_LAYERS}")
    return config.layers


def body(config: ConfigDict, context: int, causal: bool) -> Recurrent | Transformer:
    if config.model != "transformer":
        both = not causal and choice(config, "directions", "both", "forward") == "both"
        return Recurrent(config.model, config.width, layers(config), both, dropout(config))
    if config.width % config.heads:
        raise InputError(f"width must be a multiple of heads, and {config.width} is not one of {config.heads}")
    activations.by_name(config.activation)
    form = (
        choice(config, "positions", "learned", "sinusoidal", "none"),
        choice(config, "merge", "concatenate", "sum"),
        choice(config, "norm", "before", "after"),
    )
    return Transformer(
        config.width, layers(config), config.heads, context, causal, *form, config.activation, dropout(config)
    )


def feedforward(config: ConfigDict, outputs: int) -> linen.Module:
    widths = re.findall(r"[^\s,;()\[\]'\"]+", config.hidden)
    if not all(width.isdecimal() and int(width) > 0 for width in widths):
        raise InputError(f"hidden must list the widths of the hidden layers, such as 128,64; got {config.hidden!r}")
    activations.by_name(config.activation)
    return nn.FeedForward(tuple(map(int, widths)), outputs, config.activation, dropout(config))


def regressor(config: ConfigDict, inputs: Columns | Documents, outputs: int) -> linen.Module:
    linear = choice(config, "model", "linear", "feedforward") == "linear"
    return nn.FeedForward((), outputs) if linear else feedforward(config, outputs)


def classifier(config: ConfigDict, inputs: Columns | Documents, outputs: int) -> linen.Module:
    if config.model == "logistic":
        return nn.Logistic(outputs)
    if config.model == "lexicon":
        if outputs > 1:
            raise InputError(
                f"a lexicon tells two classes apart, not {outputs}; try classify:logistic with vectors=lexicon"
            )
        return Majority()
    tokens = inputs.vectors if isinstance(inputs, Documents) and isinstance(inputs.vectors, Tokens) else None
    if config.model == "feedforward" and not tokens:
        return feedforward(config, outputs)
    side = math.isqrt(len(inputs.names))
    if not tokens and (side**2 != len(inputs.names) or side % config.patch):
        found = f"{len(inputs.names):,} features are no square of {config.patch} × {config.patch} patches"
        raise InputError(f"the {config.model} model reads texts or images, and {found}; try classify:feedforward")
    length = tokens.length if tokens else (side // config.patch) ** 2
    mixer = None if config.model == "feedforward" else body(config, length, causal=False)
    pooling = choice(config, "pooling", "mean", "max", "last", "concatenate")
    dimensions = config.width if config.model == "transformer" else config.dimensions
    words = len(tokens.vocabulary) if tokens else 0
    return SequenceClassifier(
        words, dimensions, mixer, feedforward(config, outputs), pooling, config.patch, dropout(config)
    )
