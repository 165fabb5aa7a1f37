"""All the parses of a sentence, read off its chart: how many there are, and any one of them by its number."""

import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from foundations.errors import InputError
from foundations.figures import Box, Diagram
from foundations.text.chart import Parser, Prefix, bits
from foundations.text.grammar import Rule, Terminal

MAX_BITS = 1_000_000  # in a count
MAX_NODES = 100_000  # in a tree; empty rules can make one of any size
Node: TypeAlias = tuple[Hashable, int, int]  # a symbol or a prefix, over words[start:end]


class Tree(NamedTuple):
    label: str
    children: tuple["Tree | str", ...]

    def __str__(self) -> str:
        return f"({' '.join([self.label, *map(str, self.children)])})"


class Forest:
    """All the parses of one sentence.

    `count` is their exact number, or math.inf where a cycle of rules can be gone round any number of times.
    """

    def __init__(self, parser: Parser, words: Sequence[str]) -> None:
        self._columns = parser.chart(words)
        self._top = (parser.grammar.start, 0, len(words))
        self._counts: dict[Node, int] = {}
        self._ranks: dict[Node, int] = {}
        parsed = self._columns[-1].symbols.get(parser.grammar.start, 0) & 1
        self.count: int | float = self._count() if parsed else 0

    def trees(self, limit: int) -> list[Tree]:
        """The first `limit` parse trees. If there are infinitely many, it returns some that go round no cycle."""
        if self.count == math.inf and not self._ranks:
            self._ranks = self._ranked()
            self._count()
        numbers = range(min(limit, self._counts.get(self._top, 0)))
        return [self._tree(self._top, number, itertools.count(1)) for number in numbers]

    def _ways(self, node: Node) -> list[tuple[Rule | None, tuple[Node, ...]]]:
        """Each way to make a node from smaller ones. A variable's ways have their rule."""
        what, start, end = node
        column = self._columns[end]
        ways: list[tuple[Rule | None, tuple[Node, ...]]] = [(None, ())]
        if isinstance(what, str):
            ways = [
                (rule, ((body, start, end),))
                for rule, body in column.finished[what]
                if column.prefixes[body] >> start & 1
            ]
        elif isinstance(what, Prefix) and what.parent:
            from_start_on = column.symbols[what.last] >> start << start
            middles = bits(from_start_on) if what.parent.parent else [start]
            ways = [
                (None, ((what.parent, start, middle), (what.last, middle, end)))
                for middle in middles
                if self._columns[middle].prefixes.get(what.parent, 0) >> start & 1
            ]
        if self._ranks:
            return [(rule, parts) for rule, parts in ways if self._descends(node, parts)]
        return ways

    def _descends(self, node: Node, parts: tuple[Node, ...]) -> bool:
        """Whether no part can lead back to the node. Only one with the same span could, unless its rank is lower."""
        rank = self._ranks[node]
        return all(self._ranks[part] < rank for part in _with_same_span(node, parts))

    def _count(self) -> int | float:
        """Counts the parses as a sum of products, depth first. A node that lies within itself gives infinitely many."""
        counts = self._counts
        begun = set()

        def total(node: Node) -> Iterator[Node]:
            found = 0
            for _, parts in self._ways(node):
                product = 1
                for part in parts:
                    if part not in counts:
                        yield part
                    product *= counts[part]
                found += product
            if found.bit_length() > MAX_BITS:
                raise InputError(f"the number of parses has over {MAX_BITS:,} binary digits")
            counts[node] = found

        counts.clear()
        stack = [total(self._top)]
        while stack:
            needed = next(stack[-1], None)
            if needed is None:
                stack.pop()
            elif needed in begun:
                return math.inf
            else:
                begun.add(needed)
                stack.append(total(needed))
        return counts[self._top]

    def _ranked(self) -> dict[Node, int]:
        """An order in which each node can be made from earlier ones."""
        nodes: list[Node] = [self._top]
        seen = set(nodes)
        for node in nodes:
            fresh = [part for _, parts in self._ways(node) for part in parts if part not in seen]
            seen.update(fresh)
            nodes += dict.fromkeys(fresh)
        ranks: dict[Node, int] = {}
        while nodes:
            for node in reversed(nodes):
                for _, parts in self._ways(node):
                    if all(part in ranks for part in _with_same_span(node, parts)):
                        ranks[node] = len(ranks)
                        break
            nodes = [node for node in nodes if node not in ranks]
        return ranks

    def _chosen(self, node: Node, number: int) -> tuple[Any, tuple[Node, ...], int]:
        """The way in which parse `number` makes a node: its rule, its parts, and the number among that way's parses."""
        for rule, parts in self._ways(node):
            size = math.prod(self._counts[part] for part in parts)
            if number < size:
                return rule, parts, number
            number -= size
        raise IndexError(number)

    def _tree(self, node: Node, number: int, nodes: Iterator[int]) -> Tree:
        if next(nodes) > MAX_NODES:
            raise InputError(f"a tree has more than the limit of {MAX_NODES:,} nodes")
        rule, (prefix,), number = self._chosen(node, number)
        subtrees = []
        while True:
            _, parts, number = self._chosen(prefix, number)
            if not parts:
                break
            prefix, last = parts
            number, own = divmod(number, self._counts[last])
            if isinstance(last[0], str):
                subtrees.append(self._tree(last, own, nodes))
        children = [" ".join(s.words) if isinstance(s, Terminal) else subtrees.pop() for s in rule.body]
        return Tree(rule.head, tuple(filter(None, children)))


def _with_same_span(node: Node, parts: tuple[Node, ...]) -> list[Node]:
    return [part for part in parts if part[1:] == node[1:]]


def diagram(tree: Tree, title: str) -> Diagram:
    """Draws a tree. Each word has a column, and each variable stands above the middle of its children."""
    boxes: list[Box] = []
    edges: list[tuple[int, int, str]] = []
    leaves = itertools.count()

    def place(node: Tree | str, depth: int) -> int:
        if isinstance(node, str):
            boxes.append(Box(node.replace(" ", "\n"), next(leaves), -depth))
        else:
            below = [place(child, depth + 1) for child in node.children or ["ε"]]
            middle = (boxes[below[0]].x + boxes[below[-1]].x) / 2
            boxes.append(Box(node.label, middle, -depth))
            edges.extend((len(boxes) - 1, child, "") for child in below)
        return len(boxes) - 1

    place(tree, 0)
    return Diagram(title or "The empty sentence", boxes, edges, arrows=False)
