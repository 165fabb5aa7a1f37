"""Defaults for the benchmark experiment."""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.peers = "pepit,nltk,gensim"  # separated by commas; one that is not installed is skipped
    config.rounds = 3  # timed rounds of each contender; the median counts
    config.grammar = "borges"  # for NLTK; or a file
    config.sentences = ""  # a file of them for that grammar; empty means ever more clauses for borges
    config.corpus = ""  # for gensim; empty means english where it is at hand, and otherwise python
    return config
