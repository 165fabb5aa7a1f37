"""Losses, layers and models. Each is a pure function of one example, under a thin flax module where it has weights."""

from foundations.nn import graph
from foundations.nn.activations import leaky_relu, log_softmax, relu, sigmoid, softmax, tanh
from foundations.nn.encoder_decoder import RecurrentDecoder
from foundations.nn.feedforward import FeedForward
from foundations.nn.information import cross_entropy, entropy, information, kl_divergence
from foundations.nn.logistic import Logistic, Majority, decide, probabilities
from foundations.nn.losses import binary_cross_entropy, log_loss, softmax_cross_entropy, squared_error
from foundations.nn.recurrent import Recurrent
from foundations.nn.sequences import PADDING, SequenceClassifier, Window
from foundations.nn.transformer import Transformer

__all__ = [
    "PADDING",
    "FeedForward",
    "Logistic",
    "Majority",
    "Recurrent",
    "RecurrentDecoder",
    "SequenceClassifier",
    "Transformer",
    "Window",
    "binary_cross_entropy",
    "cross_entropy",
    "decide",
    "entropy",
    "graph",
    "information",
    "kl_divergence",
    "leaky_relu",
    "log_loss",
    "log_softmax",
    "probabilities",
    "relu",
    "sigmoid",
    "softmax",
    "softmax_cross_entropy",
    "squared_error",
    "tanh",
]
