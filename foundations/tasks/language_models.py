"""A language model with its tokenizer: it scores text, and continues it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from foundations.errors import InputError
from foundations.learning.decoding import choose
from foundations.models.next_token import Cached, NeuralModel
from foundations.tasks.corpora import stream
from foundations.text.byte_pairs import BytePairs
from foundations.text.ngrams import NgramModel
from foundations.text.tokenizers import Tokenizer
from foundations.text.vocabulary import END, START, UNKNOWN, Vocabulary


@dataclass(frozen=True)
class Sampling:
    """`length` tokens, drawn as `choose` does. Without the `cache`, a network reads its context again for each."""

    length: int = 50
    temperature: float = 1.0
    top_k: int = 0
    root_seed: int = 0
    cache: bool = True
    progress: Callable[[float], None] | None = None

    def __post_init__(self) -> None:
        for name in ("length", "temperature", "top_k", "root_seed"):
            if not getattr(self, name) >= 0:
                raise InputError(f"{name} must be 0 or more, not {getattr(self, name)}")

    def tokens(
        self, law: NgramModel | NeuralModel, context: list[int], banned: list[int], end: int | None = None
    ) -> list[int]:
        """Those that follow the context. After an `end`, a new sentence starts."""
        following = (Cached(law) if self.cache and isinstance(law, NeuralModel) else law).following
        random, context = np.random.default_rng(self.root_seed), list(context)
        drawn: list[int] = []
        while len(drawn) < self.length:
            logits = following(context)
            logits[banned] = -np.inf
            if logits.max() == -np.inf:
                raise InputError("the model expects only an unknown token here; lower min_count, or smooth it")
            drawn.append(choose(logits, random, self.temperature, self.top_k))
            context += [drawn[-1], START] if drawn[-1] == end else drawn[-1:]
            if self.progress:
                self.progress(len(drawn) / self.length)
        return drawn


@dataclass(frozen=True, eq=False)
class LanguageModel:
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    law: NgramModel | NeuralModel

    def encode(self, text: str) -> np.ndarray:
        return self.vocabulary.encode(stream(self.tokenizer, text))

    def log_probabilities(self, text: str) -> np.ndarray:
        """In nats, for each token. Where lines are sentences, the end of each is a token too."""
        return self.law.log_probabilities(self.encode(text))

    def unknown(self, text: str) -> list[str]:
        return [token for token in dict.fromkeys(self.tokenizer.split(text)) if token not in self.vocabulary.ids]

    def token(self, number: int) -> str:
        return self.vocabulary.tokens[number]

    def opening(self, prompt: str) -> np.ndarray:
        """The ids of a text whose last sentence has not ended."""
        by_words = self.tokenizer.by_words
        closed, _, last = prompt.rpartition("\n") if by_words else ("", "", prompt)
        return self.vocabulary.encode([*stream(self.tokenizer, closed) * by_words, "<s>", *self.tokenizer.split(last)])

    def generate(self, prompt: str = "", **sampling: Any) -> str:
        """What follows the prompt, with the options of `Sampling`. Each sentence ends a line."""
        by_words = self.tokenizer.by_words
        banned = [UNKNOWN, START] if by_words else [UNKNOWN, START, END]
        last = list(prompt[-1:].strip())  # it decides whether a space follows
        lines = [list(last)]
        for token in Sampling(**sampling).tokens(self.law, self.opening(prompt).tolist(), banned, END):
            if token == END:
                lines.append([])
            else:
                lines[-1].append(self.vocabulary.tokens[token])
        return "\n".join(map(self.tokenizer.join, lines))[len(last) :]


@dataclass(frozen=True, eq=False)
class Gpt2:
    """The same for published weights, whose tokens are their own."""

    law: NeuralModel
    tokenizer: BytePairs

    def encode(self, text: str) -> np.ndarray:
        return np.array(self.tokenizer.encode(text) or [self.tokenizer.separator], np.int32)

    def unknown(self, text: str) -> list[str]:
        return []

    def token(self, number: int) -> str:
        return self.tokenizer.decode([number]) if number < len(self.tokenizer.tokens) else f"<{number}>"

    def opening(self, prompt: str) -> np.ndarray:
        return self.encode(prompt)

    def generate(self, prompt: str = "", **sampling: Any) -> str:
        added = list(range(len(self.tokenizer.tokens), self.law.network.vocabulary))  # such as a token for padding
        return self.tokenizer.decode(Sampling(**sampling).tokens(self.law, self.encode(prompt).tolist(), added))
