"""Text without networks: tokens, patterns, grammars, n-grams and word vectors."""

from foundations.text.conversation import converse
from foundations.text.derivations import generate
from foundations.text.embeddings import Embeddings
from foundations.text.extraction import extract
from foundations.text.parsing import parse
from foundations.text.tokenizers import Tokenizer
from foundations.text.vocabulary import END, START, UNKNOWN, Vocabulary

__all__ = [
    "END",
    "START",
    "UNKNOWN",
    "Embeddings",
    "Tokenizer",
    "Vocabulary",
    "converse",
    "extract",
    "generate",
    "parse",
]
