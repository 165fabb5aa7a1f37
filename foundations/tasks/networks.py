"""The network that a config asks for."""

import re

import flax.linen as linen
from ml_collections import ConfigDict

from foundations import nn
from foundations.errors import InputError, unknown
from foundations.nn import activations
from foundations.nn.logistic import Majority


def feedforward(config: ConfigDict, outputs: int) -> linen.Module:
    widths = re.findall(r"[^\s,;()\[\]'\"]+", config.hidden)
    if not all(width.isdecimal() and int(width) > 0 for width in widths):
        raise InputError(f"hidden must list the widths of the hidden layers, such as 128,64; got {config.hidden!r}")
    if config.dropout >= 1:
        raise InputError(f"dropout must be below 1, not {config.dropout:g}")
    activations.by_name(config.activation)
    return nn.FeedForward(tuple(map(int, widths)), outputs, config.activation, config.dropout)


def lexicon(config: ConfigDict, outputs: int) -> linen.Module:
    if outputs > 1:
        raise InputError(
            f"a lexicon tells two classes apart, not {outputs}; try classify:logistic with vectors=lexicon"
        )
    return Majority()


CLASSIFIERS = {"logistic": lambda config, outputs: nn.Logistic(outputs), "feedforward": feedforward, "lexicon": lexicon}
REGRESSORS = {"linear": lambda config, outputs: nn.FeedForward((), outputs), "feedforward": feedforward}


def build(choices: dict, config: ConfigDict, outputs: int) -> linen.Module:
    if config.model not in choices:
        raise unknown("model", config.model, choices)
    return choices[config.model](config, outputs)
