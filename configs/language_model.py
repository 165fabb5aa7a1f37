"""Defaults for the language_model experiment."""

from ml_collections import ConfigDict

QUICK = {"data": "borges", "tokenizer": "character"}
# nanoGPT's recipe for Shakespeare's characters on a GPU. docs/training.md lists what still differs.
NANOGPT = {"layers": 6, "heads": 6, "width": 384, "context": 256, "batch_size": 64, "steps": 5000, "dropout": 0.2}
NANOGPT |= {"learning_rate": 0.001, "warmup": 0.02, "attention_dropout": 0.2, "input_dropout": 0.2, "evaluations": 20}
VARIANTS: dict[str, dict] = {
    "ngram": {"model": "ngram"},
    **{name: {"model": name, **QUICK} for name in ("feedforward", "rnn", "lstm", "transformer")},
    "nanogpt": {
        "model": "transformer",
        "data": "shakespeare",
        "tokenizer": "character",
        **NANOGPT,
        "optimizer": "adam",
        "decay": "cosine",
        "activation": "gelu",
    },
    "ladder": {"model": "ladder", "order": 6, **QUICK},
}
CHOICES = {
    "model": ("ngram", "feedforward", "rnn", "lstm", "transformer", "ladder"),
    "precision": ("float32", "bfloat16"),
}
LIMITS = {"context": 4096, "layers": 100, "validation_share": 0.5}
FORMERLY = {"attention_dropout": 0.0, "input_dropout": 0.0, "evaluations": 10}
START_KINDS = ("language model", "GPT-2")
FROM_START = (
    *("model", "context", "window", "dimensions", "width", "layers", "heads", "merge", "positions", "norm"),
    *("activation", "tokenizer", "normalize", "language", "merges", "min_count", "arpa"),
)
# Pretrained weights need far smaller steps. The context is one that a CPU trains, and a checkpoint takes gigabytes.
FOR_GPT2 = {"optimizer": "adam", "learning_rate": 1e-4, "context": 64, "batch_size": 4, "checkpoint_seconds": 300.0}


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.start_from = ""  # an earlier run's work directory, or a GPT-2's folder or hub name, to train further
    config.data = "python"  # a file, a folder or a data set's name
    config.test_data = ""  # a second text; empty means the data set's own, or the last tenth
    config.encoding = ""  # such as cp1251; empty means UTF-8, UTF-16 or Windows-1252
    config.tokenizer = "word"  # or character, whitespace, bpe; with words, a line is a sentence
    config.normalize = ""  # any of lowercase, punctuation, stop_words and stem, separated by commas
    config.language = ""  # english or spanish, for stop words and stems; empty means as the text suggests
    config.merges = 2000  # that bpe learns, at most
    config.min_count = 1  # a rarer token is unknown
    config.model = "ngram"  # or feedforward, rnn, lstm, transformer; ladder is all five
    config.order = 3  # the N of the N-grams
    config.smoothing = "kneser_ney"  # or add_k, or none for maximum likelihood
    config.k = 1.0  # what add_k adds to each count
    config.arpa = ""  # score this ARPA file on the whole text, instead of estimating a model
    config.context = 64  # tokens that a network sees at once
    config.window = 8  # of those, how many the feed-forward network takes
    config.dimensions = 0  # of an embedding; 0, here and below, means the model's usual value
    config.width = 0  # of a hidden layer or state
    config.layers = 0  # stacked
    config.batch_size = 0  # contexts at each step
    config.learning_rate = 0.0  # at its peak
    config.steps = 0  # 0 means two epochs, but at least 100 steps and at most 1,536,000 tokens
    config.heads = 4  # of attention
    config.merge = "concatenate"  # the heads; or sum
    config.positions = "learned"  # or sinusoidal, none
    config.norm = "before"  # each branch; or after each skip connection
    config.activation = "relu"  # in the Transformer; or gelu and others
    config.dropout = 0.0  # the share of units silenced at each step
    config.attention_dropout = 0.0  # the same, of a Transformer's attention weights
    config.input_dropout = 0.0  # and of its inputs
    config.optimizer = ""  # a name, with any settings as in adam(b2=0.95), or your own FILE.py; empty means adam, or muon for our Transformer  # noqa: E501
    config.warmup = 0.1  # the share of the steps over which the rate first rises
    config.decay = "linear"  # or cosine, inverse, none
    config.weight_decay = 0.1  # as in AdamW
    config.clip = 1.0  # the longest gradient; 0 is no limit
    config.validation_share = 0.02  # of the training text, from its end; the step that does best there is kept
    config.evaluations = 10  # of the validation text, at equal intervals
    config.patience = 0  # stop after this many evaluations with no better loss; 0 is never
    config.precision = "float32"  # or bfloat16, for the matrix products of training
    config.root_seed = 0  # another value draws another run
    config.checkpoint_seconds = 20.0  # between checkpoints
    return config
