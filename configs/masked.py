"""Defaults for the masked experiment."""

from ml_collections import ConfigDict

CHOICES = {"precision": ("float32", "bfloat16")}
LIMITS = {"layers": 100, "context": 4096, "mask_share": 0.9}
START_KINDS = ("MaskedModel",)
FROM_START = ("context", "width", "layers", "heads", "positions", "tokenizer", "normalize", "merges", "min_count")


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.start_from = ""  # an earlier run's work directory, to train its model further
    config.data = "python"  # a file, a folder or a data set's name
    config.test_data = ""  # a second text; empty means the data set's own, or the last tenth
    config.encoding = ""  # such as cp1251; empty means UTF-8, UTF-16 or Windows-1252
    config.prompt = ""  # a text with ___ or [MASK] for each token to fill in; empty means some of the test text
    config.model = ""  # instead of training, use the model in this work directory of an earlier run
    config.tokenizer = "word"  # or character, whitespace, bpe
    config.normalize = "lowercase"  # any of lowercase, punctuation, stop_words and stem; or none
    config.merges = 2000  # that bpe learns, at most
    config.min_count = 2  # a rarer token is unknown
    config.mask_share = 0.15  # of the tokens, to hide and restore
    config.context = 32  # tokens that it sees at once
    config.width = 64  # of the Transformer
    config.layers = 2  # stacked
    config.heads = 4  # of attention
    config.positions = "learned"  # or sinusoidal, none
    config.dropout = 0.0  # the share of units silenced at each step
    config.steps = 1500  # of training
    config.batch_size = 32  # contexts at each step
    config.optimizer = "muon"  # a name, with any settings as in adam(b2=0.95), or your own FILE.py
    config.learning_rate = 0.01  # at its peak
    config.warmup = 0.1  # the share of the steps over which the rate first rises
    config.decay = "linear"  # or cosine, inverse, none
    config.weight_decay = 0.1  # as in AdamW
    config.clip = 1.0  # the longest gradient; 0 is no limit
    config.precision = "float32"  # or bfloat16, for the matrix products of training
    config.root_seed = 0  # another value draws other blanks and another run
    config.checkpoint_seconds = 20.0  # between checkpoints
    return config
