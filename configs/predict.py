"""Defaults for the predict experiment."""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.model = ""  # the work directory of a finished run
    config.data = ""  # a file like the one it was trained on, with or without the target; or text to tag or translate
    config.decimal = ""  # point or comma, for a file in which that is ambiguous
    config.threshold = ""  # of two classes, predict the second from this probability up; empty means as trained
    config.beams = 4  # translations kept while searching; 1 is greedy
    return config
