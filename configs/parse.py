"""Defaults for the parse experiment."""

from ml_collections import ConfigDict

ZERO_ALLOWED = ("trees",)
LIMITS = {"trees": 10_000, "generate": 10_000}


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.grammar = "borges"  # or parentheses, or a file in NLTK's notation
    config.data = ""  # a file with a sentence a line; empty means sentences generated from the grammar
    config.encoding = ""  # such as cp1251; empty means UTF-8, UTF-16 or Windows-1252
    config.trees = 3  # to list for each sentence, at most
    config.generate = 0  # sentences to generate; with no data, 0 means 8
    config.root_seed = 0  # another value generates other sentences
    return config
