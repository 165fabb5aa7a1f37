"""Defaults for the transfer experiment."""

from ml_collections import ConfigDict

VARIANTS = {
    "classify": {"task": "classify"},
    "language_model": {
        "task": "language_model",
        "data": "python",
        "steps": 100,
        "batch_size": 8,
        "learning_rate": 0.003,
    },
    "prompt": {"task": "prompt", "model": "distilbert/distilgpt2"},
}
CHOICES = {"task": ("classify", "language_model", "prompt"), "precision": ("float32", "bfloat16")}
START_KINDS = ("language model", "GPT-2", "classifier")
FROM_START: tuple[str, ...] = ()
NOT_FROM_START = ("dropout",)  # it acts in the new classifier, and the start's body keeps its own
FOR_GPT2 = {"learning_rate": 1e-4, "batch_size": 4}  # pretrained weights need far smaller steps


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.start_from = ""  # in place of model: a language model, a GPT-2, or a classifier of tokens
    config.task = "classify"  # or language_model; prompt trains nothing, and scores labels by their likelihood
    config.model = ""  # the work directory of a neural language_model run; for prompt, a GPT-2
    config.data = "reviews"  # labelled texts; for language_model, running text
    config.test_data = ""  # a second file; empty means the data set's own, or a share of the first
    config.target = ""  # the column of labels; empty means the last
    config.text = ""  # the column of texts; empty means any that is found
    config.encoding = ""  # such as cp1251; empty means UTF-8, UTF-16 or Windows-1252
    config.separator = ""  # comma, semicolon, tab, bar, space or a character; empty means as the file suggests
    config.sheet = ""  # a workbook's sheet, by name or number; empty means the only one with a table
    config.header = ""  # yes, no, or the header's line; empty means as the file suggests
    config.ignore = ""  # columns to leave out, by name or number, with commas between them
    config.keep = ""  # columns to use whatever they hold; and rows, to keep rows that look like totals
    config.sizes = ""  # how many examples to train on, separated by commas; empty means 20, 100, 500 and all
    config.seeds = 3  # draws of the examples, for each size
    config.steps = 400  # of each run
    config.batch_size = 32  # examples at each step
    config.dropout = 0.1  # of a classifier's embeddings
    config.optimizer = "adam"  # a name, with any settings as in adam(b2=0.95), or your own FILE.py
    config.learning_rate = 0.01  # at its peak, for both starts
    config.warmup = 0.1  # the share of the steps over which the rate first rises
    config.decay = "linear"  # or cosine, inverse, none
    config.weight_decay = 0.0  # as in AdamW
    config.clip = 1.0  # the longest gradient; 0 is no limit
    config.shots = "0,2,8"  # for prompt: how many labelled examples it shows
    config.template = "Review: {text}\\nSentiment:"  # for prompt: what comes before a label
    config.labels = ""  # for prompt: a word for each class, in their order; empty means their names
    config.test_rows = 200  # for prompt: the test texts scored, at most
    config.precision = "float32"  # or bfloat16, for the matrix products of training
    config.root_seed = 0  # another value draws another split and other runs
    return config
