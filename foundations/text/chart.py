"""A bottom-up chart parser for any context-free grammar. It finds which spans each symbol derives.

The rules' bodies share a tree of prefixes. A set of starting positions is one integer, with bit i for position i.
"""

import collections
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from foundations.errors import InputError
from foundations.text.grammar import Grammar, Rule, Terminal

MAX_WORDS = 2_000
MAX_SPLITS = 20_000_000  # ways to extend a prefix by a symbol, in one sentence


@dataclass(eq=False)
class Prefix:
    """The first symbols of some bodies. A word w appears as (w,), apart from any variable of that name."""

    parent: "Prefix | None" = None
    last: Hashable = None
    longer: dict[Hashable, "Prefix"] = field(default_factory=dict)
    rules: list[Rule] = field(default_factory=list)  # whose whole body this is
    skips: list["Prefix"] = field(default_factory=list)  # one symbol longer, by a variable that can be empty


class Column(NamedTuple):
    """The prefixes and symbols that end at one position of the sentence, each with the positions where it starts."""

    prefixes: dict[Prefix, int]
    symbols: dict[Hashable, int]
    finished: dict[str, list[tuple[Rule, Prefix]]]  # by head


class Parser:
    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar
        self.root = Prefix()
        empty = {variable for variable, (length, _) in grammar.shortest.items() if length == 0}
        for rule in grammar.rules:
            prefix = self.root
            for symbol in _flattened(rule):
                if symbol not in prefix.longer:
                    prefix.longer[symbol] = Prefix(prefix, symbol)
                    if symbol in empty:
                        prefix.skips.append(prefix.longer[symbol])
                prefix = prefix.longer[symbol]
            prefix.rules.append(rule)

    def recognises(self, words: Sequence[str]) -> bool:
        return bool(self.chart(words)[-1].symbols.get(self.grammar.start, 0) & 1)

    def chart(self, words: Sequence[str]) -> list[Column]:
        if len(words) > MAX_WORDS:
            raise InputError(f"the sentence has {len(words):,} words, and the limit is {MAX_WORDS:,}")
        columns = []
        splits = 0
        wanted: list[dict] = []  # wanted[k][symbol]: the prefixes that the symbol would give, if it began at k
        for end in range(len(words) + 1):
            column = Column({}, {}, collections.defaultdict(list))
            news: list[tuple[Hashable, int]] = []  # symbols that end here, and where they start
            if end:
                word = (words[end - 1],)
                news.append((word, 1 << (end - 1)))
            agenda = [(self.root, 1 << end)]
            while agenda or news:
                while agenda:
                    _add(column, *agenda.pop(), agenda, news)
                if not news:
                    break
                symbol, starts = news.pop()
                known = column.symbols.get(symbol, 0)
                fresh = starts & ~known
                if not fresh:
                    continue
                column.symbols[symbol] = known | fresh
                for middle in bits(fresh & ~(1 << end)):  # an empty span is a skip
                    agenda += wanted[middle].get(symbol, ())
                    if symbol in self.root.longer:
                        agenda.append((self.root.longer[symbol], 1 << middle))
                splits += sum(starts.bit_count() for _, starts in agenda)
                if splits > MAX_SPLITS:
                    raise InputError(f"the sentence is too long for so ambiguous a grammar: over {MAX_SPLITS:,} splits")
            columns.append(column)
            wanted.append(self._wanted(column))
        return columns

    def _wanted(self, column: Column) -> dict[Hashable, list[tuple[Prefix, int]]]:
        wanted = collections.defaultdict(list)
        for prefix, starts in column.prefixes.items():
            if prefix is self.root:
                continue
            for symbol, longer in prefix.longer.items():
                wanted[symbol].append((longer, starts))
        return wanted


def _add(column: Column, prefix: Prefix, starts: int, agenda: list, news: list) -> None:
    known = column.prefixes.get(prefix, 0)
    fresh = starts & ~known
    if fresh:
        column.prefixes[prefix] = known | fresh
        agenda += [(longer, fresh) for longer in prefix.skips]
        for rule in prefix.rules:
            news.append((rule.head, fresh))
            if not known:
                column.finished[rule.head].append((rule, prefix))


def _flattened(rule: Rule) -> list[Hashable]:
    """The rule's body, with each word w of its terminals as a symbol (w,) of its own."""
    symbols: list[Hashable] = []
    for symbol in rule.body:
        if isinstance(symbol, Terminal):
            symbols += [(word,) for word in symbol.words]
        else:
            symbols.append(symbol)
    return symbols


def bits(positions: int) -> Iterator[int]:
    while positions:
        lowest = positions & -positions
        yield lowest.bit_length() - 1
        positions ^= lowest
