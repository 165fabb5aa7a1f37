"""Defaults for the benchmark experiment."""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.peers = "engine,growth,torch,gensim,nltk,pepit"  # separated by commas; one that is missing is skipped
    config.rounds = 3  # timed rounds of each contender, after a first one; the median counts
    config.seeds = 1024  # for the engine
    config.steps = 4000  # for the engine; a9a takes a quarter as many, and its sparse race a pass for each 400
    config.grammar = "borges"  # for NLTK; or a file
    config.sentences = ""  # a file of them for that grammar; empty means ever more clauses for borges
    config.corpus = ""  # for gensim; empty means english where it is at hand, and otherwise python
    return config
