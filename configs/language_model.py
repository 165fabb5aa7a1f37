"""Defaults for the language_model experiment."""

from ml_collections import ConfigDict

VARIANTS = {"ngram": {"model": "ngram"}}


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.data = "python"  # a file, a folder or a data set's name
    config.test_data = ""  # a second text; empty means the data set's own, or the last tenth
    config.tokenizer = "word"  # or character, whitespace, bpe; with words, a line is a sentence
    config.normalize = ""  # any of lowercase, punctuation, stop_words and stem, separated by commas
    config.language = ""  # english or spanish, for stop words and stems; empty means as the text suggests
    config.merges = 2000  # that bpe learns, at most
    config.min_count = 1  # a rarer token is unknown
    config.model = "ngram"  # the kind of model
    config.order = 3  # the N of the N-grams
    config.smoothing = "kneser_ney"  # or add_k, or none for maximum likelihood
    config.k = 1.0  # what add_k adds to each count
    config.arpa = ""  # score this ARPA file on the whole text, instead of estimating a model
    return config
