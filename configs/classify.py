"""Defaults for the classify experiment."""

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
SEQUENCES = {"data": "reviews", "hidden": "", "l2": 0.0, "clip": 1.0, "epochs": 0, "patience": 0, "seeds": 1}
VARIANTS = {
    "logistic": {"model": "logistic", "scaling": "standard", "l2": 1e-3, **TO_THE_MINIMISER},
    "feedforward": {"model": "feedforward"},
    "lexicon": {"model": "lexicon", "data": "reviews", "validation_share": 0.0},
    "rnn": {"model": "rnn", **SEQUENCES, "learning_rate": 0.005, "dropout": 0.5, "pooling": "max"},
    "lstm": {"model": "lstm", **SEQUENCES, "learning_rate": 0.005, "dropout": 0.5, "pooling": "max"},
    "transformer": {"model": "transformer", **SEQUENCES, "learning_rate": 0.001, "dropout": 0.3},
}
ZERO_ALLOWED = ("batch_size", "epochs", "patience", "compact_from")
CHOICES = {
    "model": ("logistic", "feedforward", "lexicon", "rnn", "lstm", "transformer"),
    "directions": ("both", "forward"),
}
LIMITS = {"epochs": 100_000, "order": 8, "length": 100_000, "layers": 100}
FORMERLY = {"missing": "drop", "compact_from": 0}
START_KINDS = ("classifier",)
FROM_START = (
    *("model", "hidden", "dimensions", "width", "layers", "directions", "heads", "merge", "positions", "norm"),
    *("pooling", "activation", "patch", "length", "scaling", "vectors", "order", "min_count", "tokenizer"),
    *("normalize", "language", "merges", "lexicon", "embeddings"),
)


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.start_from = ""  # an earlier run's work directory, to train its model further
    config.data = "digits"  # a file or a data set's name
    config.test_data = ""  # a second file; empty means a share of the first
    config.target = ""  # a column's name or number; empty means the last
    config.text = ""  # the column of texts; empty means any that is found, and none means read a table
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
    config.scaling = "range"  # of numbers: standard, range or none
    config.vectors = ""  # tfidf, one_hot, bag, book_tfidf, lexicon, embeddings or tokens; empty suits the model
    config.order = 2  # tokens in the longest term
    config.min_count = 1  # a rarer term is left out
    config.tokenizer = "word"  # or character, whitespace, bpe
    config.normalize = ""  # any of lowercase, punctuation, stop_words, stem; or none; empty means what suits
    config.language = ""  # english or spanish, for stop words and stems; empty means as the text suggests
    config.merges = 2000  # that bpe learns, at most
    config.lexicon = ""  # book, opinion-lexicon, or a file; empty means the data set's own, or the book's
    config.embeddings = ""  # a word2vec or GloVe file, or the work directory of embed
    config.model = "feedforward"  # or logistic, lexicon, rnn, lstm, transformer
    config.hidden = "256"  # the widths of the hidden layers, separated by commas
    config.length = 128  # a network reads at most this many tokens of a text
    config.patch = 2  # the side of the squares that are an image's tokens
    config.dimensions = 64  # of an embedding
    config.width = 64  # of a recurrent state, or of the Transformer
    config.layers = 1  # of those
    config.directions = "both"  # of a recurrent network; or forward
    config.heads = 4  # of attention
    config.merge = "concatenate"  # the heads; or sum
    config.positions = "learned"  # or sinusoidal, none
    config.norm = "before"  # each branch; or after each skip connection
    config.pooling = "mean"  # over the tokens; or max, last, concatenate
    config.activation = "relu"  # or leaky_relu, tanh, sigmoid, identity
    config.dropout = 0.2  # the share of hidden units silenced at each step
    config.l2 = 1e-4  # adds (l2/2)·‖W‖² to the mean loss
    config.threshold = 0.5  # of two classes, predict the second from this probability up
    config.optimizer = "adam"  # a name, with any settings as in adam(b2=0.95), or your own FILE.py
    config.learning_rate = 0.01  # at the start
    config.decay = "cosine"  # or linear, inverse, none
    config.warmup = 0.0  # the share of the steps over which the rate first rises
    config.weight_decay = 0.0  # as in AdamW
    config.clip = 0.0  # the longest gradient; 0 is no limit
    config.batch_size = 64  # rows at each step; 0 is all of them
    config.epochs = 60  # at most; 0 means 4, or as many as make 400 steps
    config.patience = 20  # stop after this many epochs with no better validation loss; 0 is never
    config.tolerance = 0.0  # stop once the gradient is this short
    config.precision = "float32"  # or float64; or bfloat16, for the matrix products of training
    config.seeds = 5  # runs, trained at once
    config.compact_from = 200_000  # weights from which logistic saves memory, and runs one seed; 0 is never
    config.root_seed = 0  # another value draws another split and other runs
    config.checkpoint_seconds = 10.0  # between checkpoints; 0 saves every step
    return config
