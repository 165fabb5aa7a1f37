"""Defaults for the explain experiment."""

from ml_collections import ConfigDict

CHOICES = {"precision": ("float32", "bfloat16")}
START_KINDS = ("language model",)
FROM_START: tuple[str, ...] = ()


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.start_from = ""  # the work directory of an earlier run with no model, to train it further
    config.model = ""  # a work directory or a GPT-2; empty trains a small Transformer, and finds its induction heads
    config.prompt = ""  # the text to explain
    config.data = ""  # or, for a classifier or regressor, a file like the one that it was trained on
    config.rows = ""  # which of its rows, counted from 1 and separated by commas; empty means the first three
    config.encoding = ""  # such as cp1251; empty means UTF-8, UTF-16 or Windows-1252
    config.separator = ""  # comma, semicolon, tab, bar, space or a character; empty means as the file suggests
    config.sheet = ""  # a workbook's sheet, by name or number; empty means the only one with a table
    config.header = ""  # yes, no, or the header's line; empty means as the file suggests
    config.decimal = ""  # point or comma, for a file in which that is ambiguous
    config.samples = 256  # orders of the features, where there are over 14 of them
    config.steps = 2000  # of training, with no model
    config.precision = "float32"  # or bfloat16, for the matrix products of training
    config.root_seed = 0  # another value draws other samples, or another run
    config.checkpoint_seconds = 20.0  # between checkpoints
    return config
