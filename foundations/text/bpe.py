"""Byte-pair encoding (Sennrich, Haddow and Birch, 2016), on characters, so that no token splits an accent.

A merge touches only the places where its pair stands, so long runs of text without spaces cost no more than words do.
"""

import collections
import heapq
import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

Pair: TypeAlias = tuple[str, str]


class _Chain:
    """The pieces of some words, each at the place of its first letter. "" marks a word's edge, or a piece's inside."""

    def __init__(self, words: Iterable[str]) -> None:
        self.pieces = [""]
        for word in words:
            self.pieces += [*word, ""]
        self.previous = list(range(-1, len(self.pieces) - 1))

    def pair_at(self, place: int) -> Pair:
        """The piece at `place` and the next one. Past the end of a word, that is ""."""
        piece = self.pieces[place]
        return piece, self.pieces[place + len(piece)]

    def join(self, place: int) -> None:
        """Makes one piece of the pair at `place`."""
        first, second = self.pair_at(place)
        self.pieces[place] = first + second
        self.pieces[place + len(first)] = ""
        self.previous[place + len(first) + len(second)] = place


def learn_merges(
    words: Mapping[str, int], limit: int, progress: Callable[[float], None] | None = None
) -> tuple[Pair, ...]:
    """Joins the commonest pair of neighbouring pieces, again and again. Ties go to the first in the alphabet.

    `words` has the count of each word. At most `limit` merges are learnt, and `progress` takes the share that is done.
    """
    chain = _Chain(words)
    weights = [0]
    for word, count in words.items():
        weights += [count] * (len(word) + 1)
    counts: dict[Pair, int] = collections.defaultdict(int)
    places: dict[Pair, list[int]] = collections.defaultdict(list)  # where each pair stands, or once stood
    changed: set[Pair] = set()

    def tally(starts: Iterable[int], sign: int) -> None:
        for place in starts:
            pair = chain.pair_at(place)
            if all(pair):
                counts[pair] += sign * weights[place]
                changed.add(pair)
                if sign > 0:
                    places[pair].append(place)

    tally(range(len(weights)), 1)
    queue: list[tuple[int, Pair]] = []
    merges: list[Pair] = []
    while len(merges) < limit:
        if progress:
            progress(len(merges) / limit)
        for pair in changed:
            if counts[pair] > 1:  # a pair that stands once is not worth a token
                heapq.heappush(queue, (-counts[pair], pair))
        changed.clear()
        while queue and -queue[0][0] != counts[queue[0][1]]:  # the entry is out of date
            heapq.heappop(queue)
        if not queue:
            break
        _, best = heapq.heappop(queue)
        merges.append(best)
        for place in sorted(places.pop(best)):
            if chain.pair_at(place) == best:
                before = chain.previous[place]
                tally((before, place, place + len(best[0])), -1)
                chain.join(place)
                tally((before, place), 1)
    return tuple(merges)


def split_word(word: str, ranks: Mapping[Pair, int]) -> list[str]:
    """Cuts a word into pieces, by repeating the merges in the order in which they were learnt."""
    chain = _Chain([word])
    queue = [(ranks[pair], place) for place, pair in enumerate(itertools.pairwise(word), 1) if pair in ranks]
    heapq.heapify(queue)
    while queue:
        lowest = queue[0][0]
        touched = []
        while queue and queue[0][0] == lowest:
            _, place = heapq.heappop(queue)
            if ranks.get(chain.pair_at(place)) == lowest:
                chain.join(place)
                touched += [chain.previous[place], place]
        for place in touched:
            rank = ranks.get(chain.pair_at(place))
            if rank is not None:
                heapq.heappush(queue, (rank, place))
    return list(filter(None, chain.pieces))
