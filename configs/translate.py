"""Defaults for the translate experiment."""

from ml_collections import ConfigDict

VARIANTS = {name: {"model": name} for name in ("plain", "dot", "bilinear", "transformer", "compare")}
CHOICES = {
    "model": ("plain", "dot", "bilinear", "transformer", "compare"),
    "directions": ("both", "forward"),
    "precision": ("float32", "bfloat16"),
}
LIMITS = {"length": 512, "layers": 100, "beams": 32}
START_KINDS = ("translator",)
FROM_START = (
    *("model", "cell", "directions", "dimensions", "width", "layers", "heads", "merge", "positions", "norm"),
    *("activation", "length", "tokenizer", "merges", "direction"),
)


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.start_from = ""  # an earlier run's work directory, to train its model further
    config.data = "generated"  # a table of pairs, two parallel files as SOURCE,TARGET, multi30k or tatoeba
    config.test_data = ""  # more of the same; empty means the data set's own, or a tenth, up to 1,000 sentences
    config.encoding = ""  # such as cp1251; empty means UTF-8, UTF-16 or Windows-1252
    config.separator = ""  # comma, semicolon, tab, bar, space or a character; empty means as the file suggests
    config.sheet = ""  # a workbook's sheet, by name or number; empty means the only one with a table
    config.header = ""  # yes, no, or the header's line; empty means as the file suggests
    config.ignore = ""  # columns to leave out, by name or number, with commas between them
    config.direction = "forward"  # or reverse, from the second side to the first
    config.tokenizer = "bpe"  # or character, word, whitespace
    config.merges = 3000  # that bpe learns for each language, at most
    config.length = 64  # tokens in a sentence, at most; a longer one does not train, and is translated in pieces
    config.model = "transformer"  # or plain, dot, bilinear; compare is all four
    config.cell = "lstm"  # of the recurrent models; or rnn
    config.directions = "both"  # in which a recurrent encoder reads; or forward, as in the book
    config.dimensions = 0  # of a recurrent model's embeddings; 0, here and below, suits the model and the data's size
    config.width = 0  # of a state
    config.layers = 0  # of the encoder, and of a Transformer's decoder
    config.batch_size = 0  # pairs at each step
    config.steps = 0  # of training
    config.heads = 4  # of a Transformer's attention
    config.merge = "concatenate"  # the heads; or sum
    config.positions = "sinusoidal"  # or learned, none
    config.norm = "before"  # each branch; or after each skip connection
    config.activation = "relu"  # in the Transformer; or gelu and others
    config.dropout = 0.0  # the share of units silenced at each step
    config.optimizer = ""  # a name, with any settings as in adam(b2=0.95), or your own FILE.py; empty means muon, or adam for under 10,000 pairs  # noqa: E501
    config.learning_rate = 0.0  # at its peak
    config.warmup = 0.1  # the share of the steps over which the rate first rises
    config.decay = "linear"  # or cosine, inverse, none
    config.weight_decay = 0.1  # as in AdamW
    config.clip = 1.0  # the longest gradient; 0 is no limit
    config.patience = 0  # stop after this many of the ten evaluations with no better loss; 0 is never
    config.beams = 4  # translations kept while searching; 1 is greedy
    config.precision = "float32"  # or bfloat16, for the matrix products of training
    config.root_seed = 0  # another value draws another split and run
    config.checkpoint_seconds = 20.0  # between checkpoints
    return config
