"""Models that train, apply, save and load. They take plain arguments, and know no config or terminal.

Each has the same verbs: `create` an untrained one, `fit` it, `score` it on test data, `predict`, `save` and `load`.
"""

from foundations.models.columns import Columns
from foundations.models.compact import fit_compactly
from foundations.models.documents import Documents
from foundations.models.few_shot import FewShot
from foundations.models.gpt2 import Gpt2, is_gpt2
from foundations.models.language_model import LanguageModel
from foundations.models.new_text import describe_unknown, read_in_tokens
from foundations.models.predictor import Predictor
from foundations.models.saved import Model, load_model
from foundations.models.tagger import Tagger
from foundations.models.transfer import Transfer
from foundations.models.translator import Translator
from foundations.models.word_vectors import WordVectors

__all__ = [
    "Columns",
    "Documents",
    "FewShot",
    "Gpt2",
    "LanguageModel",
    "Model",
    "Predictor",
    "Tagger",
    "Transfer",
    "Translator",
    "WordVectors",
    "describe_unknown",
    "fit_compactly",
    "is_gpt2",
    "load_model",
    "read_in_tokens",
]
