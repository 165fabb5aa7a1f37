"""generate: a saved language model continues a prompt."""

import unicodedata
from pathlib import Path

from ml_collections import ConfigDict

from foundations.data.arpa import read_arpa
from foundations.data.texts import read_text
from foundations.errors import InputError
from foundations.tasks.corpora import stream
from foundations.tasks.language_models import LanguageModel
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.tasks.saved import load_model
from foundations.text import ngrams, smoothing
from foundations.text.tokenizers import Tokenizer
from foundations.text.vocabulary import Vocabulary

MAX_LENGTH = 20_000


def generate(config: ConfigDict, desk: Desk) -> Outcome:
    if config.length > MAX_LENGTH:
        raise InputError(f"length is {config.length:,}, and the limit is {MAX_LENGTH:,} tokens")
    model, prompt = _model(config.model, desk), unicodedata.normalize("NFC", config.prompt)
    if unknown := model.unknown(prompt):
        desk.note(f"The model does not know {', '.join(map(repr, unknown[:10]))}, and reads that as <unk>.")
    following = model.generate(prompt, config.length, config.temperature, config.top_k, config.root_seed)
    lead = f"{config.length:,} tokens at temperature {config.temperature:g}."
    more = {"text": prompt + following, "continuation": following}
    return Outcome(
        "Generated text", lead, [Part("The text", output=more["text"])], {"tokens": config.length}, more, "float64"
    )


def _model(source: str, desk: Desk) -> LanguageModel:
    if not source:
        desk.note("No model was named, so this is a trigram model of sentences from the grammar of Example 2.1.4.")
        tokens = stream(Tokenizer(), read_text("borges").text)
        vocabulary = Vocabulary.of(tokens)
        return LanguageModel(
            Tokenizer(), vocabulary, smoothing.add_k(ngrams.count(vocabulary.encode(tokens), len(vocabulary), 3), 0)
        )
    if (path := Path(source).expanduser()).is_file():
        law, vocabulary = read_arpa(path)
        if any(token.isspace() for token in vocabulary.tokens):
            raise InputError(f"the tokens of {path} are not words; name the work directory, which holds its tokenizer")
        return LanguageModel(Tokenizer("whitespace"), vocabulary, law)
    return load_model(source, LanguageModel)
