"""Defaults for the theorems experiment."""

from ml_collections import ConfigDict

VARIANTS = {
    "quick": {"seeds": 2048, "steps": 400},
    "full": {"seeds": 16384, "steps": 20000},
}
NO_EFFECT = ("paper",)


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.claims = ""  # ids, book numbers or a chapter, separated by commas; empty means all
    config.data = ""  # a file or a data set's name; empty means the shipped tables and constructed instances
    config.target = ""  # a column's name or number; empty means the last
    config.encoding = ""  # such as cp1251; empty means UTF-8, UTF-16 or Windows-1252
    config.separator = ""  # comma, semicolon, tab, bar, space or a character; empty means as the file suggests
    config.sheet = ""  # a workbook's sheet, by name or number; empty means the only one with a table
    config.header = ""  # yes, no, or the header's line; empty means as the file suggests
    config.decimal = ""  # point or comma, for a file in which that is ambiguous
    config.ignore = ""  # columns to leave out, by name or number, with commas between them
    config.keep = ""  # columns to use whatever they hold; and rows, to keep rows that look like totals
    config.missing = "drop"  # for a row that lacks a feature: impute it, or drop the row
    config.l2 = 0.01  # the ridge penalty; Theorem 3.3.1 needs bounded gradients, so it runs without one
    config.seeds = 2048  # runs behind each sampled check
    config.steps = 2000  # steps of each stochastic run on a table
    config.root_seed = 0  # another value draws other runs
    config.paper = False  # also save each figure as PDF and CSV, and the verdicts as LaTeX tables
    return config


def more_help() -> str:
    from foundations.run.sources import claims

    return "Claims:\n" + "\n".join(f"  {name:<31} {source}" for name, source in claims())
