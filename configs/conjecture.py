"""Defaults for the conjecture experiment."""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.file = "true"  # a Python file that defines `claim`, or the name of an example in configs/conjectures
    config.data = ""  # a file or a data set's name; empty means the file's own problem, or else iris
    config.target = ""  # a column's name or number; empty means the last
    config.decimal = ""  # point or comma, for a file in which that is ambiguous
    config.l2 = 0.01  # the ridge penalty
    config.steps = 1000  # the horizon
    config.seeds = 4096  # runs, where the evidence has to be sampled
    config.root_seed = 0  # another value draws other runs
    return config
