"""Defaults for the align experiment."""

from ml_collections import ConfigDict

CHOICES = {"precision": ("float32", "bfloat16")}
LIMITS = {"layers": 100, "length": 4096, "epochs": 100_000}
START_KINDS = ("Alignment",)
FROM_START = ("dimensions", "hidden", "length", "width", "layers", "heads", "scaling")


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.start_from = ""  # an earlier run's work directory, to train its model further
    config.data = ""  # a table with a column of captions; empty means the digits, with generated captions
    config.test_data = ""  # a second file; empty means a share of the first
    config.target = ""  # the column of captions, by name or number; empty means the last
    config.encoding = ""  # such as cp1251; empty means UTF-8, UTF-16 or Windows-1252
    config.separator = ""  # comma, semicolon, tab, bar, space or a character; empty means as the file suggests
    config.sheet = ""  # a workbook's sheet, by name or number; empty means the only one with a table
    config.header = ""  # yes, no, or the header's line; empty means as the file suggests
    config.decimal = ""  # point or comma, for a file in which that is ambiguous
    config.ignore = ""  # columns to leave out, by name or number, with commas between them
    config.keep = ""  # columns to use whatever they hold; and rows, to keep rows that look like totals
    config.missing = "drop"  # for a row that lacks a feature: impute it, or drop the row
    config.test_share = 0.2  # of the rows, if there is no test_data
    config.validation_share = 0.1  # of the other rows; the epoch that does best there is kept
    config.scaling = "range"  # of numbers: standard, range or none
    config.dimensions = 32  # of the shared space
    config.hidden = "256"  # the widths of the hidden layers of the rows' tower, separated by commas
    config.dropout = 0.2  # the share of those units silenced at each step
    config.length = 32  # the captions' tower reads at most this many tokens
    config.width = 32  # of that tower, which is a Transformer
    config.layers = 1  # of that Transformer
    config.heads = 4  # of its attention
    config.epochs = 60  # passes over the pairs
    config.batch_size = 64  # pairs at each step, each of which must be told from the others
    config.optimizer = "adam"  # a name, with any settings as in adam(b2=0.95), or your own FILE.py
    config.learning_rate = 0.01  # at its peak
    config.warmup = 0.05  # the share of the steps over which the rate first rises
    config.decay = "cosine"  # or linear, inverse, none
    config.weight_decay = 0.1  # as in AdamW
    config.clip = 1.0  # the longest gradient; 0 is no limit
    config.precision = "float32"  # or bfloat16, for the matrix products of training
    config.root_seed = 0  # another value draws another split and run
    config.checkpoint_seconds = 20.0  # between checkpoints
    return config
