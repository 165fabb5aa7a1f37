"""Counts and lists the parses of many sentences."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from foundations.errors import InputError
from foundations.text.chart import Parser
from foundations.text.forest import Forest, Tree
from foundations.text.grammar import Grammar


class Parse(NamedTuple):
    line: int
    sentence: str
    words: list[str]
    unknown: list[str]  # the words that the grammar lacks
    total: int | str  # the number of parses, or "infinite"
    trees: list[Tree] | None  # None if they are too large to list


class Parses(NamedTuple):
    sentences: list[Parse]


def parse(
    grammar: Grammar, sentences: Mapping[int, str], *, trees: int = 1, progress: Callable[[float], None] | None = None
) -> Parses:
    """Parses each sentence.

    Args:
        grammar: a context-free grammar.
        sentences: each sentence, under the number of its line.
        trees: the most trees to list for each.
        progress: takes the share that is done.

    Returns:
        A value for `report.show`. Each of its `sentences` has the `total` number of parses, and the first `trees`.
    """
    parser = Parser(grammar)
    found: list[Parse] = []
    for line, sentence in sentences.items():
        if progress:
            progress(len(found) / len(sentences))
        words = grammar.split(sentence)
        unknown = [word for word in dict.fromkeys(words) if word not in grammar.words]
        if unknown:
            found.append(Parse(line, sentence, words, unknown, 0, []))
            continue
        try:
            forest = Forest(parser, words)
        except InputError as error:
            raise InputError(f"the sentence on line {line}: {error}") from None
        total = "infinite" if forest.count == math.inf else int(forest.count)
        found.append(Parse(line, sentence, words, [], total, _listed(forest, trees)))
    return Parses(found)


def _listed(forest: Forest, limit: int) -> list[Tree] | None:
    try:
        trees = forest.trees(limit) if limit else []
        for tree in trees:
            str(tree)  # a tree may be too deep to write out
    except (RecursionError, InputError):
        return None
    return trees
