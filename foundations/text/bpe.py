"""Byte-pair encoding (Sennrich, Haddow and Birch, 2016), on characters, so that no token splits an accent."""

import collections
import heapq
import itertools
from collections.abc import Mapping, Sequence
from typing import TypeAlias

Pair: TypeAlias = tuple[str, str]


def learn_merges(words: Mapping[str, int], limit: int) -> tuple[Pair, ...]:
    """Joins the commonest pair of neighbouring pieces, again and again. Ties go to the first in the alphabet."""
    pieces = {word: list(word) for word in words}
    counts: collections.Counter[Pair] = collections.Counter()
    holders: dict[Pair, set[str]] = collections.defaultdict(set)

    def tally(word: str, sign: int) -> list[Pair]:
        pairs = list(itertools.pairwise(pieces[word]))
        for pair in pairs:
            counts[pair] += sign * words[word]
            holders[pair].add(word)
        return pairs

    for word in words:
        tally(word, 1)
    queue = sorted((-count, pair) for pair, count in counts.items())
    merges: list[Pair] = []
    while queue and len(merges) < limit:
        priority, best = heapq.heappop(queue)
        count = -priority
        if count != counts[best] or count < 2:  # the entry is out of date, or not worth a token
            continue
        merges.append(best)
        changed = set()
        for word in list(holders[best]):
            changed.update(tally(word, -1))
            pieces[word] = _joined(pieces[word], best)
            changed.update(tally(word, 1))
        for pair in changed:
            heapq.heappush(queue, (-counts[pair], pair))
    return tuple(merges)


def split_word(word: str, ranks: Mapping[Pair, int]) -> list[str]:
    """Cuts a word into pieces, by repeating the merges in the order in which they were learnt."""
    pieces = list(word)
    while True:
        known = [pair for pair in itertools.pairwise(pieces) if pair in ranks]
        if not known:
            return pieces
        pieces = _joined(pieces, min(known, key=ranks.__getitem__))


def _joined(pieces: Sequence[str], pair: Pair) -> list[str]:
    joined: list[str] = []
    for piece in pieces:
        if joined and piece == pair[1] and joined[-1] == pair[0]:
            joined[-1] += piece
        else:
            joined.append(piece)
    return joined
