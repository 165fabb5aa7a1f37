"""The counts behind an n-gram model, and their smoothing."""

from typing import NamedTuple, Self

import numpy as np

from foundations.data.text.arpa import MAX_ORDER
from foundations.errors import InputError, require_at_most, require_choice, require_count
from foundations.text import ngrams, smoothing
from foundations.text.ngrams import Counts, NgramModel

MAX_NGRAMS = 60_000_000  # tokens × order


class Estimate(NamedTuple):
    counts: list[Counts]  # of each order
    method: str
    k: float
    law: NgramModel
    discounts: list[tuple[float, ...]]  # of each order, for Kneser–Ney

    @classmethod
    def of(cls, stream: np.ndarray, vocabulary: int, order: int, method: str, k: float) -> Self:
        require_choice("smoothing", method, ("kneser_ney", "add_k", "none"))
        require_count("order", order)
        require_at_most("order", order, MAX_ORDER)
        if len(stream) * order > MAX_NGRAMS:
            size = f"{len(stream):,} tokens at order {order} are over the limit of {MAX_NGRAMS:,} n-grams"
            raise InputError(f"{size}; lower the order, or keep a part of the text")
        counts = ngrams.count(stream, vocabulary, order)
        added = k if method == "add_k" else 0.0
        return cls(counts, method, added, *_smoothed(counts, method, added))

    @property
    def is_smoothed(self) -> bool:
        return self.method == "kneser_ney" or self.k > 0

    def losses_by_order(self, stream: np.ndarray) -> list[float]:
        """The loss on a stream of the model that stops at each order."""
        lower = (_smoothed(self.counts[:order], self.method, self.k)[0] for order in range(1, len(self.counts)))
        return [-law.log_probabilities(stream).mean() for law in (*lower, self.law)]


def _smoothed(counts: list[Counts], method: str, k: float) -> tuple[NgramModel, list[tuple[float, ...]]]:
    if method == "kneser_ney":
        return smoothing.kneser_ney(counts)
    return smoothing.add_k(counts, k), []
