"""Defaults for the optimizers experiment."""

from ml_collections import ConfigDict

LIMITS = {"batch_size": 100_000_000}


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.data = "breast-cancer"  # a file or a data set's name
    config.target = ""  # a column's name or number; empty means the last
    config.decimal = ""  # point or comma, for a file in which that is ambiguous
    config.l2 = 0.01  # the ridge penalty
    config.optimizers = "sgd,heavy_ball,adagrad,adam,svrg,saga"  # names from the list below, separated by commas
    config.learning_rates = "1e-4,3e-4,1e-3,3e-3,0.01,0.03,0.1,0.3,1"  # separated by commas
    config.batch_size = 1  # terms at each step
    config.sampling = "replacement"  # or without_replacement, or reshuffle
    config.seeds = 64  # runs at each rate
    config.steps = 10000  # steps of each run
    config.root_seed = 0  # another value draws other runs
    return config


def more_help() -> str:
    import textwrap

    from foundations.optim.by_name import names

    return "Optimizers:\n" + textwrap.indent(textwrap.fill(", ".join(names()), 110), "  ")
