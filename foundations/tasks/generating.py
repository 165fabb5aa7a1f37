"""generate: a saved language model continues a prompt."""

import functools
import unicodedata
from pathlib import Path

from ml_collections import ConfigDict

from foundations.data.text.arpa import read_arpa
from foundations.data.text.texts import read_text
from foundations.errors import InputError
from foundations.models.gpt2 import is_gpt2, read_gpt2
from foundations.models.next_token import NeuralModel
from foundations.tasks import fields
from foundations.tasks.corpora import stream
from foundations.tasks.language_models import Gpt2, LanguageModel
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.tasks.saved import load_as
from foundations.text import ngrams, smoothing
from foundations.text.tokenizers import Tokenizer
from foundations.text.vocabulary import Vocabulary

MAX_LENGTH = 20_000


def generate(config: ConfigDict, desk: Desk) -> Outcome:
    fields.limited(config, "length", MAX_LENGTH)
    cache = fields.choice(config, "cache", "on", "off") == "on"
    model = _model(config.model, desk)
    prompt = read_prompt(model, config.prompt, desk)
    if isinstance(model.law, NeuralModel) and (length := len(model.encode(prompt))) > model.law.context:
        desk.note(
            f"The prompt has {length:,} tokens and the context holds {model.law.context:,}, so only its end is read."
        )
    options = {name: config[name] for name in ("length", "temperature", "top_k", "root_seed")}
    progress = functools.partial(desk.progress, "generating")
    following = model.generate(prompt, cache=cache, progress=progress, **options)
    lead = f"{config.length:,} tokens at temperature {config.temperature:g}."
    more = {"text": prompt + following, "continuation": following}
    return Outcome(
        "Generated text",
        lead,
        [Part("The text", output=more["text"])],
        {"tokens": config.length},
        more,
        "float32" if isinstance(model.law, NeuralModel) else "",
    )


def read_prompt(model: LanguageModel | Gpt2, prompt: str, desk: Desk) -> str:
    prompt = unicodedata.normalize("NFC", prompt)
    if unknown := model.unknown(prompt):
        desk.note(f"The model does not know {', '.join(map(repr, unknown[:10]))}, and reads that as <unk>.")
    return prompt


def _model(source: str, desk: Desk) -> LanguageModel | Gpt2:
    if not source:
        desk.note("No model was named, so this is a trigram model of sentences from the grammar of Example 2.1.4.")
        tokens = stream(Tokenizer(), read_text("borges").text)
        vocabulary = Vocabulary.of(tokens)
        return LanguageModel(
            Tokenizer(), vocabulary, smoothing.add_k(ngrams.count(vocabulary.encode(tokens), len(vocabulary), 3), 0)
        )
    if is_gpt2(source):
        return Gpt2(*read_gpt2(source))
    if (path := Path(source).expanduser()).is_file():
        law, vocabulary = read_arpa(path)
        if any(token.isspace() for token in vocabulary.tokens):
            raise InputError(f"the tokens of {path} are not words; name the work directory, which holds its tokenizer")
        return LanguageModel(Tokenizer("whitespace"), vocabulary, law)
    return load_as(source, LanguageModel)
