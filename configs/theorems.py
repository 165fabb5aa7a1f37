"""Defaults for the theorems experiment."""

from ml_collections import ConfigDict

VARIANTS = {
    "quick": {"seeds": 2048, "steps": 400},
    "full": {"seeds": 16384, "steps": 20000},
}


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.claims = ""  # ids, book numbers or a chapter, separated by commas; empty means all
    config.data = ""  # a file or a data set's name; empty means the shipped tables and constructed instances
    config.target = ""  # a column's name or number; empty means the last
    config.decimal = ""  # point or comma, for a file in which that is ambiguous
    config.l2 = 0.01  # the ridge penalty; Theorem 3.3.1 needs bounded gradients, so it runs without one
    config.seeds = 2048  # runs behind each sampled check
    config.steps = 2000  # steps of each stochastic run on a table
    config.root_seed = 0  # another value draws other runs
    return config


def more_help() -> str:
    from foundations.run.sources import claims

    return "Claims:\n" + "\n".join(f"  {name:<31} {source}" for name, source in claims())
