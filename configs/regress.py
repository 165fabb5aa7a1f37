"""Defaults for the regress experiment."""

from ml_collections import ConfigDict

# A convex loss needs no early stopping: it is solved to its minimiser.
TO_THE_MINIMISER = {
    "optimizer": "lbfgs",
    "batch_size": 0,
    "epochs": 2000,
    "tolerance": 1e-9,
    "validation_share": 0.0,
    "precision": "float64",
    "seeds": 3,
}
VARIANTS = {
    "linear": {"model": "linear", "l2": 1e-3, **TO_THE_MINIMISER},
    "feedforward": {"model": "feedforward"},
}
ZERO_ALLOWED = ("batch_size", "patience")
CHOICES = {"model": ("linear", "feedforward")}
LIMITS = {"epochs": 100_000}
FORMERLY = {"missing": "drop"}
START_KINDS = ("regressor",)
FROM_START = ("model", "hidden", "activation", "scaling")


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.start_from = ""  # an earlier run's work directory, to train its model further
    config.data = "diabetes"  # a file or a data set's name
    config.test_data = ""  # a second file; empty means a share of the first
    config.target = ""  # a column's name or number; empty means the last
    config.encoding = ""  # such as cp1251; empty means UTF-8, UTF-16 or Windows-1252
    config.separator = ""  # comma, semicolon, tab, bar, space or a character; empty means as the file suggests
    config.sheet = ""  # a workbook's sheet, by name or number; empty means the only one with a table
    config.header = ""  # yes, no, or the header's line; empty means as the file suggests
    config.decimal = ""  # point or comma, for a file in which that is ambiguous
    config.ignore = ""  # columns to leave out, by name or number, with commas between them
    config.keep = ""  # columns to use whatever they hold; and rows, to keep rows that look like totals
    config.missing = "impute"  # for a row that lacks a feature: impute it, or drop the row
    config.test_share = 0.2  # of the rows, if there is no test_data
    config.validation_share = 0.1  # of the other rows, for early stopping; 0 keeps the last step
    config.scaling = "standard"  # of numbers: standard, range or none
    config.model = "feedforward"  # or linear
    config.hidden = "64,64"  # the widths of the hidden layers, separated by commas
    config.activation = "relu"  # or leaky_relu, tanh, sigmoid, identity
    config.dropout = 0.1  # the share of hidden units silenced at each step
    config.l2 = 1e-4  # adds (l2/2)·‖W‖² to the mean loss
    config.optimizer = "adam"  # a name, with any settings as in adam(b2=0.95), or your own FILE.py
    config.learning_rate = 0.003  # at the start
    config.decay = "cosine"  # or linear, inverse, none
    config.warmup = 0.0  # the share of the steps over which the rate first rises
    config.weight_decay = 0.0  # as in AdamW
    config.clip = 0.0  # the longest gradient; 0 is no limit
    config.batch_size = 64  # rows at each step; 0 is all of them
    config.epochs = 100  # at most
    config.patience = 20  # stop after this many epochs with no better validation loss; 0 is never
    config.tolerance = 0.0  # stop once the gradient is this short
    config.precision = "float32"  # or float64; or bfloat16, for the matrix products of training
    config.seeds = 5  # runs, trained at once
    config.root_seed = 0  # another value draws another split and other runs
    config.checkpoint_seconds = 10.0  # between checkpoints; 0 saves every step
    return config
