"""From counts to probabilities. Equation 4 is the book's; the smoothing is from Chen and Goodman (1998).

Every estimate has one form: P(w | h) = (own(h w) + spare(h)·P(w | a shorter h)) / total(h). Below the unigrams lies the
uniform law on every token but START, which is also what a context that was never seen falls back on.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foundations.text.ngrams import Counts, Level, NgramModel
from foundations.text.vocabulary import START

FALLBACK = (0.5, 1.0, 1.5)


class Masses(NamedTuple):
    own: np.ndarray  # what each n-gram keeps
    given_up: np.ndarray  # and what it hands to the shorter context
    added: float = 0.0  # each context hands on this much more


def add_k(orders: Sequence[Counts], k: float) -> NgramModel:
    """P(w | h) = (count(h w) + k)/(Σᵥ count(h v) + k·V). With k = 0 that is maximum likelihood, equation 4."""
    outcomes = len(orders[0].keys) - 1
    masses = []
    for order in orders:
        is_used = order.initial | (order is orders[-1])  # only a sentence's start has a shorter context
        counts = np.where(is_used, order.counts, 0)
        masses.append(Masses(counts, 0.0 * counts, k * outcomes))
    return _interpolated(orders, masses)


def kneser_ney(orders: Sequence[Counts]) -> tuple[NgramModel, list[tuple[float, ...]]]:
    """Interpolated modified Kneser–Ney as KenLM computes it, and the discounts of each order."""
    masses = []
    discounts = []
    for order, longer in zip(orders, [*orders[1:], None], strict=True):
        counts = order.counts
        if longer is not None:  # a lower order counts the different tokens that come before
            counts = np.where(order.initial, counts, np.bincount(longer.suffixes, minlength=len(counts)))
        discounts.append(_discounts(counts))
        taken = np.array([0, *discounts[-1]])[np.minimum(counts, 3)]
        masses.append(Masses(counts - taken, taken))
    return _interpolated(orders, masses), discounts


def _discounts(counts: np.ndarray) -> tuple[float, ...]:
    """Dⱼ = j − (j + 1)·Y·tⱼ₊₁/tⱼ, where tⱼ n-grams have count j and Y = t₁/(t₁ + 2t₂). D₃ serves from 3 up."""
    t = np.bincount(np.minimum(counts, 5), minlength=5)
    j = np.arange(1, 4)
    if not t[j].all():
        return FALLBACK
    discounts = j - (j + 1) * t[1] / (t[1] + 2 * t[2]) * t[j + 1] / t[j]
    return tuple(discounts.tolist()) if (discounts > 0).all() else FALLBACK


def _interpolated(orders: Sequence[Counts], masses: Sequence[Masses]) -> NgramModel:
    size = len(orders[0].keys)
    p = np.array([1 / (size - 1)])
    chances = []
    weights = []
    for order, (own, given_up, added) in zip(orders, masses, strict=True):
        contexts = order.keys // size
        spare = np.bincount(contexts, given_up, len(p)) + added
        total = np.bincount(contexts, own, len(p)) + spare
        seen = total > 0
        spare = np.where(seen, spare, 1)
        total = np.where(seen, total, 1)
        p = (own + spare[contexts] * p[order.suffixes]) / total[contexts]
        chances.append(p)
        weights.append(spare / total)
    chances[0][START] = 0
    with np.errstate(divide="ignore"):
        columns = zip(orders, chances, [*weights[1:], np.ones(len(p))], strict=True)
        return NgramModel([Level(order.keys, np.log(p), np.log(weight)) for order, p, weight in columns])
