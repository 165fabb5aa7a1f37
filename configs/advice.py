"""Defaults for the advice experiment."""

from ml_collections import ConfigDict

LIMITS = {"epochs": 100_000}


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.data = "digits"  # a file or a data set's name, whose target is a class
    config.target = ""  # a column's name or number; empty means the last
    config.decimal = ""  # point or comma, for a file in which that is ambiguous
    config.validation_share = 0.3  # of the rows
    config.hidden = "64"  # the widths of the hidden layers, separated by commas
    config.activation = "tanh"  # or relu, leaky_relu, sigmoid, identity
    config.dropout = 0.0  # the share of hidden units silenced at each step
    config.epochs = 20  # of each run
    config.seeds = 8  # runs of each setting
    config.root_seed = 0  # another value draws another split and other runs
    return config
