"""Splits pairs of sentences three ways, so that no held-out sentence trains."""

import collections
from typing import NamedTuple

import numpy as np
import regex
from ml_collections import ConfigDict

from foundations.data import named
from foundations.data.text.parallel import Pair, read_pairs
from foundations.errors import InputError
from foundations.tasks import fields
from foundations.tasks.outcome import Desk

HELD_OUT = 1000  # source sentences at most, for each of validation and test


class Trial(NamedTuple):
    """A sentence to translate, and the translations that count as right."""

    source: str
    references: list[str]


class Bitext(NamedTuple):
    name: str
    train: list[Pair]
    validation: list[Trial]
    test: list[Trial]

    @property
    def overlap(self) -> int:
        """The test sentences that also train."""
        seen = {_key(source) for source, _ in self.train}
        return sum(_key(trial.source) in seen for trial in self.test)


def read_bitext(config: ConfigDict, desk: Desk) -> Bitext:
    order = 1 if fields.choice(config, "direction", "forward", "reverse") == "forward" else -1

    def read(source: str, role: str) -> list[Trial]:
        pairs = read_pairs(source, named.role_in(source, role)).pairs
        return [Trial(a, [b]) for a, b in (pair[::order] for pair in pairs)]

    name, pairs, notes = read_pairs(config.data)
    train, held = [(a, b) for a, b in (pair[::order] for pair in pairs)], {}
    for role, source in (("test", config.test_data), ("validation", "")):
        if source := source or (config.data if named.has(config.data, role) else ""):
            held[role] = read(source, role)
        else:
            train, held[role] = hold_out(train, [config.root_seed, len(held)])
    bitext = Bitext(name, train, **held)
    if not (bitext.test and bitext.validation):
        raise InputError(f"{name} has too few different sentences to hold some out; give at least 12")
    sizes = f"{len(train):,} train, {len(bitext.validation):,} sentences validate and {len(bitext.test):,} test"
    desk.note(f"Read {len(pairs):,} pairs of {name}: {sizes}.", *notes)
    desk.note(f"Test sentences that also train, whatever their case and punctuation: {bitext.overlap:,}.")
    return bitext


def hold_out(pairs: list[Pair], seed: list[int]) -> tuple[list[Pair], list[Trial]]:
    """A tenth of the sources go, with all their translations.

    So does a pair that shares only its translation with one of them, unless that would cost a quarter of the pairs.
    """
    keys = [_key(source) for source, _ in pairs]
    distinct = list(dict.fromkeys(keys))
    order = np.random.default_rng(seed).permutation(len(distinct))
    chosen = {distinct[i] for i in order[: min(HELD_OUT, len(distinct) // 10)]}
    kept, references = [], collections.defaultdict(list)
    for key, (source, target) in zip(keys, pairs, strict=True):
        if key in chosen:
            references[source].append(target)
        else:
            kept.append((source, target))
    answers = {_key(target) for targets in references.values() for target in targets}
    apart = [pair for pair in kept if _key(pair[1]) not in answers]
    trials = [Trial(source, list(dict.fromkeys(targets))) for source, targets in references.items()]
    return apart if 4 * len(apart) >= 3 * len(kept) else kept, trials


_MARKS = regex.compile(r"[\p{P}\s]+")


def _key(sentence: str) -> str:
    return _MARKS.sub(" ", sentence.casefold()).strip() or sentence
