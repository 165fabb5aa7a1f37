"""The network that a config asks for."""

import math

import flax.linen as linen
from ml_collections import ConfigDict

from foundations import nn
from foundations.errors import InputError
from foundations.nn import activations
from foundations.nn.logistic import Majority
from foundations.nn.recurrent import Recurrent
from foundations.nn.sequences import SequenceClassifier
from foundations.nn.transformer import Transformer
from foundations.tasks import fields
from foundations.tasks.documents import Documents, Tokens
from foundations.tasks.inputs import Columns

MAX_LAYERS = 100


def layers(config: ConfigDict) -> int:
    return fields.limited(config, "layers", MAX_LAYERS)


def body(config: ConfigDict, context: int, causal: bool) -> Recurrent | Transformer:
    if config.model != "transformer":
        both = not causal and fields.choice(config, "directions", "both", "forward") == "both"
        return Recurrent(config.model, config.width, layers(config), both, fields.dropout(config))
    if config.width % config.heads:
        raise InputError(f"width must be a multiple of heads, and {config.width} is not one of {config.heads}")
    activations.by_name(config.activation)
    form = (
        fields.choice(config, "positions", "learned", "sinusoidal", "none"),
        fields.choice(config, "merge", "concatenate", "sum"),
        fields.choice(config, "norm", "before", "after"),
    )
    return Transformer(
        config.width, layers(config), config.heads, context, causal, *form, config.activation, fields.dropout(config)
    )


def feedforward(config: ConfigDict, outputs: int) -> linen.Module:
    activations.by_name(config.activation)
    return nn.FeedForward(
        tuple(fields.whole_numbers(config, "hidden")), outputs, config.activation, fields.dropout(config)
    )


def regressor(config: ConfigDict, inputs: Columns | Documents, outputs: int) -> linen.Module:
    linear = fields.choice(config, "model", "linear", "feedforward") == "linear"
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
    pooling = fields.choice(config, "pooling", "mean", "max", "last", "concatenate")
    dimensions = config.width if config.model == "transformer" else config.dimensions
    words = len(tokens.vocabulary) if tokens else 0
    return SequenceClassifier(
        words, dimensions, mixer, feedforward(config, outputs), pooling, config.patch, fields.dropout(config)
    )
