"""Defaults for the embed experiment."""

from ml_collections import ConfigDict

VARIANTS = {"skipgram": {"method": "skipgram"}, "cbow": {"method": "cbow", "learning_rate": 0.1}}
START_KINDS = ("set of word vectors",)
FROM_START = ("dimensions", "tokenizer", "normalize", "language", "min_count")


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.start_from = ""  # an earlier run's work directory, to train its vectors further
    config.data = "python"  # a file, a folder or a data set's name; a line is a sentence
    config.encoding = ""  # such as cp1251; empty means UTF-8, UTF-16 or Windows-1252
    config.vectors = ""  # instead of training, examine these: a word2vec or GloVe file, or an earlier work directory
    config.words = ""  # whose neighbours to show, separated by commas; a sum such as king-man+woman works too
    config.analogies = ""  # a file, word-tests or small; empty means word-tests where it is at hand
    config.similarities = ""  # the same, for pairs of words with scores
    config.tokenizer = "word"  # or whitespace
    config.normalize = "lowercase,punctuation"  # any of those, stop_words and stem; or none
    config.language = ""  # english or spanish, for stop words and stems; empty means as the text suggests
    config.min_count = 5  # a rarer word is left out
    config.method = "skipgram"  # or cbow
    config.dimensions = 100  # of each vector
    config.window = 5  # the farthest neighbour
    config.negatives = 5  # noise words for each true pair
    config.subsample = 1e-3  # words commoner than this share are thinned; 0 keeps all
    config.epochs = 0  # passes over the text; 0 means 5, or up to 100 for a short one
    config.learning_rate = 0.033  # at the start; it falls to 0
    config.root_seed = 0  # another value draws another run
    config.checkpoint_seconds = 30.0  # between checkpoints
    return config
