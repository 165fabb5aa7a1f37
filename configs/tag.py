"""Defaults for the tag experiment."""

from ml_collections import ConfigDict

VARIANTS = {"lstm": {"model": "lstm"}, "rnn": {"model": "rnn"}}
ZERO_ALLOWED = ("batch_size",)
CHOICES = {"model": ("lstm", "rnn"), "directions": ("both", "forward"), "precision": ("float32", "bfloat16")}
LIMITS = {"length": 1024, "layers": 100, "epochs": 100_000, "test_share": 0.5, "validation_share": 0.5}
START_KINDS = ("tagger",)
FROM_START = ("model", "directions", "dimensions", "width", "layers", "length", "column")


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.start_from = ""  # an earlier run's work directory, to train its model further
    config.data = "generated"  # a CoNLL-U or CoNLL-2003 file, a folder of them, ud-english or ud-spanish
    config.test_data = ""  # a second one; empty means the data set's own, or a share of the sentences
    config.encoding = ""  # such as cp1251; empty means UTF-8, UTF-16 or Windows-1252
    config.column = "upos"  # the tags to learn; or xpos; in CoNLL-2003, the last column and the second
    config.test_share = 0.2  # of the sentences, if there is no test file
    config.validation_share = 0.05  # of the training sentences; the epoch that does best there is kept
    config.model = "lstm"  # or rnn
    config.directions = "both"  # or forward, as in the book's figure
    config.dimensions = 96  # of an embedding
    config.width = 96  # of the state, in each direction
    config.layers = 1  # stacked
    config.length = 128  # words read at once; a longer sentence goes in pieces
    config.dropout = 0.4  # the share of clues and units silenced at each step
    config.epochs = 15  # passes over the training sentences
    config.batch_size = 32  # sentences at each step; 0 is all
    config.optimizer = "adam"  # a name, with any settings as in adam(b2=0.95), or your own FILE.py
    config.learning_rate = 0.01  # at its peak
    config.warmup = 0.05  # the share of the steps over which the rate first rises
    config.decay = "linear"  # or cosine, inverse, none
    config.weight_decay = 0.1  # as in AdamW
    config.clip = 1.0  # the longest gradient; 0 is no limit
    config.patience = 0  # stop after this many epochs with no better validation loss; 0 is never
    config.precision = "float32"  # or bfloat16, for the matrix products of training
    config.root_seed = 0  # another value draws another split and run
    config.checkpoint_seconds = 20.0  # between checkpoints
    return config
