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
    """`count` is an exact integer, or math.inf where a cycle of rules can be gone round any number of times."""

    def __init__(self, parser: Parser, words: Sequence[str]) -> None:
        self._columns, self._top = parser.chart(words), (parser.grammar.start, 0, len(words))
        self._counts: dict[Node, int] = {}
        self._ranks: dict[Node, int] = {}
        parsed = self._columns[-1].symbols.get(parser.grammar.start, 0) & 1
        self.count: int | float = self._count() if parsed else 0

    def trees(self, limit: int) -> list[Tree]:
        """The first ones. Of infinitely many, some that go round no cycle."""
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
            middles = bits(column.symbols[what.last] >> start << start) if what.parent.parent else [start]
            ways = [
                (None, ((what.parent, start, middle), (what.last, middle, end)))
                for middle in middles
                if self._columns[middle].prefixes.get(what.parent, 0) >> start & 1
            ]
        if self._ranks:  # only a part with the same span can lead back here
            rank = self._ranks[node]
            return [way for way in ways if all(p[1:] != node[1:] or self._ranks[p] < rank for p in way[1])]
        return ways

    def _count(self) -> int | float:
        """A sum of products, depth first. Every node has a parse, so one within itself gives infinitely many."""
        counts, begun = self._counts, set()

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
            if (needed := next(stack[-1], None)) is None:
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
                if any(all(p in ranks or p[1:] != node[1:] for p in parts) for _, parts in self._ways(node)):
                    ranks[node] = len(ranks)
            nodes = [node for node in nodes if node not in ranks]
        return ranks

    def _chosen(self, node: Node, number: int) -> tuple[Any, tuple[Node, ...], int]:
        for rule, parts in self._ways(node):
            if number < (size := math.prod(self._counts[part] for part in parts)):
                return rule, parts, number
            number -= size
        raise IndexError(number)

    def _tree(self, node: Node, number: int, nodes: Iterator[int]) -> Tree:
        if next(nodes) > MAX_NODES:
            raise InputError(f"a tree has more than the limit of {MAX_NODES:,} nodes")
        rule, (prefix,), number = self._chosen(node, number)
        subtrees = []
        while (step := self._chosen(prefix, number))[1]:
            _, (prefix, last), number = step
            number, own = divmod(number, self._counts[last])
            if isinstance(last[0], str):
                subtrees.append(self._tree(last, own, nodes))
        children = [" ".join(s.words) if isinstance(s, Terminal) else subtrees.pop() for s in rule.body]
        return Tree(rule.head, tuple(filter(None, children)))


def diagram(tree: Tree, title: str) -> Diagram:
    """Each word has a column, and each variable stands above the middle of its children."""
    boxes: list[Box] = []
    edges: list[tuple[int, int, str]] = []
    leaves = itertools.count()

    def place(node: Tree | str, depth: int) -> int:
        if isinstance(node, str):
            boxes.append(Box(node.replace(" ", "\n"), next(leaves), -depth))
        else:
            below = [place(child, depth + 1) for child in node.children or ["ε"]]
            boxes.append(Box(node.label, (boxes[below[0]].x + boxes[below[-1]].x) / 2, -depth))
            edges.extend((len(boxes) - 1, child, "") for child in below)
        return len(boxes) - 1

    place(tree, 0)
    return Diagram(title or "The empty sentence", boxes, edges, arrows=False)
