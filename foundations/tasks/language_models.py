"""A language model with its tokenizer: it scores text, and continues it."""

from dataclasses import dataclass

import numpy as np

from foundations.errors import InputError
from foundations.learning.decoding import choose
from foundations.tasks.corpora import stream
from foundations.text.ngrams import NgramModel
from foundations.text.tokenizers import Tokenizer
from foundations.text.vocabulary import END, START, UNKNOWN, Vocabulary


@dataclass(frozen=True, eq=False)
class LanguageModel:
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    law: NgramModel

    def encode(self, text: str) -> np.ndarray:
        return self.vocabulary.encode(stream(self.tokenizer, text))

    def log_probabilities(self, text: str) -> np.ndarray:
        """In nats, for each token. Where lines are sentences, the end of each is a token too."""
        return self.law.log_probabilities(self.encode(text))

    def unknown(self, text: str) -> list[str]:
        return [token for token in dict.fromkeys(self.tokenizer.split(text)) if token not in self.vocabulary.ids]

    def generate(
        self, prompt: str = "", length: int = 50, temperature: float = 1.0, top_k: int = 0, seed: int = 0
    ) -> str:
        """What follows the prompt, for `length` tokens. The end of a sentence is a new line; <unk> is never drawn."""
        by_words, random = self.tokenizer.by_words, np.random.default_rng(seed)
        opening = prompt.rpartition("\n")[2] if by_words else prompt
        context = [START, *self.vocabulary.encode(self.tokenizer.split(opening)).tolist()]
        lines: list[list[str]] = [[]]
        for _ in range(length):
            logits = self.law.following(context)
            logits[[UNKNOWN, START] if by_words else [UNKNOWN, START, END]] = -np.inf
            if logits.max() == -np.inf:
                raise InputError("the model expects only an unknown token here; lower min_count, or smooth it")
            if (token := choose(logits, random, temperature, top_k)) == END:
                context, lines = [START], [*lines, []]
            else:
                context.append(token)
                lines[-1].append(self.vocabulary.tokens[token])
        last = [opening[-1]] if opening and not opening[-1].isspace() else []  # it decides whether a space follows
        return "\n".join(map(self.tokenizer.join, [last + lines[0], *lines[1:]]))[len(last) :]
