"""Defaults for the optimizers experiment."""

from ml_collections import ConfigDict

LIMITS = {"batch_size": 100_000_000, "gap": 10**15}
NO_EFFECT = ("gap",)
OVER_ROWS = ("l2",)


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.data = "breast-cancer"  # a file or a data set's name
    config.target = ""  # a column's name or number; empty means the last
    config.encoding = ""  # such as cp1251; empty means UTF-8, UTF-16 or Windows-1252
    config.separator = ""  # comma, semicolon, tab, bar, space or a character; empty means as the file suggests
    config.sheet = ""  # a workbook's sheet, by name or number; empty means the only one with a table
    config.header = ""  # yes, no, or the header's line; empty means as the file suggests
    config.decimal = ""  # point or comma, for a file in which that is ambiguous
    config.ignore = ""  # columns to leave out, by name or number, with commas between them
    config.keep = ""  # columns to use whatever they hold; and rows, to keep rows that look like totals
    config.missing = "drop"  # for a row that lacks a feature: impute it, or drop the row
    config.l2 = 0.01  # the ridge penalty; or a number over the rows, such as 1/n
    config.hidden = ""  # the widths of a network's hidden layers, such as 32,32; empty means a linear model
    config.optimizers = "sgd,heavy_ball,adagrad,adam,svrg,saga"  # written as below, separated by commas
    config.learning_rates = "1e-4,3e-4,1e-3,3e-3,0.01,0.03,0.1,0.3,1"  # numbers, or such as 0.1/L or 1/Lmax
    config.batch_size = 1  # terms at each step
    config.sampling = "replacement"  # or without_replacement, or reshuffle
    config.seeds = 64  # runs at each rate
    config.steps = 10000  # steps of each run
    config.passes = 0.0  # in place of steps: each method gets the gradients of this many passes over the data
    config.gap = 0.001  # the report gives the passes to reach this gap, or on a network this loss; 0 leaves that out
    config.root_seed = 0  # another value draws other runs
    return config


def more_help() -> str:
    import textwrap

    from foundations.optim.by_name import names

    listed = textwrap.indent(textwrap.fill(", ".join(names()), 110), "  ")
    return (
        f"Optimizers:\n{listed}\n"
        "Each takes its own settings and a schedule, as in adam(b2=0.95) or sgd(decay=cosine, warmup=0.1).\n"
        "Your own is mine.py, which defines optimizer(learning_rate, …); or mine.py:other; or mine.py(beta=0.8).\n"
        "In a learning rate, L is the smoothness of f, and Lmax is the largest smoothness of one term."
    )
