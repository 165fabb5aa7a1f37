"""Defaults for the conjecture experiment."""

from ml_collections import ConfigDict

CHOICES = {"checkpoints": ("spaced", "every")}
LIMITS = {"horizon": 40}


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.file = "true"  # a Python file that defines `claim`, or the name of an example in configs/conjectures
    config.data = ""  # a table, a data set's name or a counterexample; empty means the file's problem, or iris
    config.target = ""  # a column's name or number; empty means the last
    config.decimal = ""  # point or comma, for a file in which that is ambiguous
    config.l2 = 0.01  # the ridge penalty
    config.steps = 1000  # the horizon
    config.horizon = 20  # how many of those steps a full-gradient claim is checked for over its class; at most 40
    config.seeds = 4096  # runs, where the evidence has to be sampled
    config.evidence = "best"  # or sampled, to sample a random run even where its exact mean is known
    config.checkpoints = "spaced"  # sampled runs are judged at about 32 steps; or every, for all steps
    config.root_seed = 0  # another value draws other runs
    return config
