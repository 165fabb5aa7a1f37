"""Defaults for the predict experiment."""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.model = ""  # the work directory of a finished run
    config.data = ""  # a file like the one it was trained on, with or without the target; or text to tag or translate
    config.encoding = ""  # such as cp1251; empty means UTF-8, UTF-16 or Windows-1252
    config.separator = ""  # comma, semicolon, tab, bar, space or a character; empty means as the file suggests
    config.sheet = ""  # a workbook's sheet, by name or number; empty means the only one with a table
    config.header = ""  # yes, no, or the header's line; empty means as the file suggests
    config.decimal = ""  # point or comma, for a file in which that is ambiguous
    config.ignore = ""  # columns to leave out, by name or number, with commas between them
    config.threshold = ""  # of two classes, predict the second from this probability up; empty means as trained
    config.beams = 4  # translations kept while searching; 1 is greedy
    return config
