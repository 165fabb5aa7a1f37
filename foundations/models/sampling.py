"""Draws the tokens that follow a context, from n-grams or from a network."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foundations.errors import InputError
from foundations.learning.decoding import choose
from foundations.models.next_token import Cached, NeuralModel
from foundations.text.ngrams import NgramModel
from foundations.text.vocabulary import START


@dataclass(frozen=True)
class Sampling:
    """The options of `LanguageModel.generate`."""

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
        """The tokens that follow the context. After an `end`, a new sentence starts."""
        following = law.following
        if self.cache and isinstance(law, NeuralModel) and law.has_stock_body:
            following = Cached(law).following
        random = np.random.default_rng(self.root_seed)
        context = list(context)
        drawn: list[int] = []
        while len(drawn) < self.length:
            logits = following(context)
            logits[banned] = -np.inf
            if logits.max() == -np.inf:
                raise InputError("the model expects only an unknown token here; lower min_count, or smooth it")
            token = choose(logits, random, self.temperature, self.top_k)
            drawn.append(token)
            context.append(token)
            if token == end:
                context.append(START)
            if self.progress:
                self.progress(len(drawn) / self.length)
        return drawn
