"""A tokenizer and a vocabulary, from settings as people write them."""

import re
from collections.abc import Iterable

from foundations.errors import InputError
from foundations.text.stop_words import guess_language
from foundations.text.tokenizers import Tokenizer
from foundations.text.unspaced import lacks_spaces
from foundations.text.vocabulary import MARKERS, Vocabulary


def tokenizer_for(sample: str = "", tokenizer: str = "word", normalize: str = "", language: str = "") -> Tokenizer:
    """A tokenizer that has learnt no merges yet. The sample tells the script, and the language if none is named."""
    steps = tuple(step for step in re.findall(r"[^\s,;()\[\]'\"]+", normalize) if step != "none")
    language = language or guess_language(sample) or "english"
    return Tokenizer(tokenizer, steps, language, unspaced=tokenizer == "word" and lacks_spaces(sample))


def vocabulary_of(tokens: Iterable[str], min_count: int, also: Iterable[str] = ()) -> Vocabulary:
    """The vocabulary of some training tokens. It is refused if it would hold only the markers."""
    vocabulary = Vocabulary.of(tokens, min_count, also)
    if len(vocabulary) == len(MARKERS):
        raise InputError(f"no training token appears {min_count:,} times; lower min_count, or give more text")
    return vocabulary
