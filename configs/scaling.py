"""Defaults for the scaling experiment."""

from ml_collections import ConfigDict

VARIANTS = {name: {"model": name} for name in ("transformer", "lstm", "rnn")}
CHOICES = {"model": ("transformer", "lstm", "rnn"), "precision": ("float32", "bfloat16")}
LIMITS = {"context": 4096, "layers": 100}


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.data = "python"  # a file, a folder or a data set's name
    config.test_data = ""  # a second text; empty means the data set's own, or the last tenth
    config.encoding = ""  # such as cp1251; empty means UTF-8, UTF-16 or Windows-1252
    config.widths = "16,32,64,128"  # of the models, separated by commas
    config.tokens = ""  # that each trains on, once; empty means all up to 400,000, and a half, a quarter and an eighth
    config.tokenizer = "character"  # or word, whitespace, bpe
    config.normalize = ""  # any of lowercase, punctuation, stop_words and stem, separated by commas
    config.language = ""  # english or spanish, for stop words and stems; empty means as the text suggests
    config.merges = 2000  # that bpe learns, at most
    config.min_count = 1  # a rarer token is unknown
    config.model = "transformer"  # or lstm, rnn
    config.context = 32  # tokens that a network sees at once
    config.layers = 1  # stacked
    config.heads = 4  # of attention
    config.merge = "concatenate"  # the heads; or sum
    config.positions = "learned"  # or sinusoidal, none
    config.norm = "before"  # each branch; or after each skip connection
    config.activation = "relu"  # in the Transformer; or gelu and others
    config.dropout = 0.0  # the share of units silenced at each step
    config.batch_size = 8  # contexts at each step
    config.optimizer = "adam"  # a name, with any settings as in adam(b2=0.95), or your own FILE.py
    config.learning_rate = 0.005  # at its peak, for every run
    config.warmup = 0.1  # the share of the steps over which the rate first rises
    config.decay = "linear"  # or cosine, inverse, none
    config.weight_decay = 0.1  # as in AdamW
    config.clip = 1.0  # the longest gradient; 0 is no limit
    config.precision = "float32"  # or bfloat16, for the matrix products of training
    config.root_seed = 0  # another value draws other runs
    config.checkpoint_seconds = 20.0  # between checkpoints
    return config
