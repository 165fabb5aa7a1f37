"""Defaults for the benchmark experiment."""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.rounds = 5  # timed rounds of each contender; the median counts
    return config
