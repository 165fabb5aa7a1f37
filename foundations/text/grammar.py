"""Context-free grammars (section 2.1.2), read from NLTK's notation."""

import functools
import heapq
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from foundations.errors import InputError

MAX_RULES = 200_000
_VARIABLE = r"[\w/](?:(?!->)[\w/^<>-])*"
_HEAD = re.compile(rf"({_VARIABLE})\s*(?:->|→)")
_PART = re.compile(rf"""\s*(?:({_VARIABLE})|'([^']*)'|"([^"]*)"|(\|)|#.*|$)""")


class Terminal(NamedTuple):
    """One word, several, or none."""

    words: tuple[str, ...]


class Rule(NamedTuple):
    head: str
    body: tuple[str | Terminal, ...]  # a plain string is a variable


@dataclass(frozen=True, eq=False)
class Grammar:
    start: str
    rules: tuple[Rule, ...]
    undefined: Mapping[str, int] = field(
        default_factory=dict
    )  # variables with no rule, and the line of their first use

    @functools.cached_property
    def words(self) -> frozenset[str]:
        return frozenset(word for rule in self.rules for s in rule.body if isinstance(s, Terminal) for word in s.words)

    @functools.cached_property
    def shortest(self) -> dict[str, tuple[int, Rule]]:
        """For each variable that derives a sentence: the fewest words, and a rule that leads there without a loop."""
        found: dict[str, tuple[int, Rule]] = {}
        users: dict[str, list[int]] = {}  # Knuth's form of Dijkstra's algorithm, on the rules' numbers
        for number, rule in enumerate(self.rules):
            for variable in variables(rule):
                users.setdefault(variable, []).append(number)
        lacking = [len(variables(rule)) for rule in self.rules]
        lengths = [sum(len(s.words) for s in rule.body if isinstance(s, Terminal)) for rule in self.rules]
        ready = sorted((length, number) for number, length in enumerate(lengths) if not lacking[number])
        while ready:
            length, number = heapq.heappop(ready)
            if (rule := self.rules[number]).head not in found:
                found[rule.head] = length, rule
                for user in users.get(rule.head, ()):
                    lengths[user] += length
                    lacking[user] -= 1
                    if not lacking[user]:
                        heapq.heappush(ready, (lengths[user], user))
        return found

    def split(self, sentence: str) -> list[str]:
        """At spaces; and between signs that the grammar knows, so that (()) needs none."""
        words = []
        for word in unicodedata.normalize("NFC", sentence).split():
            signs = word not in self.words and all(c in self.words and not c.isalnum() for c in word)
            words += list(word) if signs else [word]
        return words


def variables(rule: Rule) -> list[str]:
    return [symbol for symbol in rule.body if isinstance(symbol, str)]


def read_grammar(text: str, name: str = "the grammar") -> Grammar:
    """Lines such as `S -> NP VP | 'se compone' |`. The start is the first head, unless `%start` names another."""
    start = None
    rules: dict[Rule, int] = {}  # with the line of each
    for number, line in _lines(unicodedata.normalize("NFC", text)):
        try:
            if directive := re.fullmatch(rf"%\s*start\s+({_VARIABLE})\s*(#.*)?", line):
                start = directive[1], number
            else:
                for rule in _rules(line):
                    rules.setdefault(rule, number)
                    if len(rules) > MAX_RULES:
                        raise InputError(f"there are more than the limit of {MAX_RULES:,} rules")
        except InputError as error:
            raise InputError(f"{name}, line {number}: {error}") from None
    if not rules:
        raise InputError(f"{name} has no rule; write one as S -> NP VP")
    heads = {rule.head for rule in rules}
    first, number = start or next((rule.head, line) for rule, line in rules.items())
    if first not in heads:
        raise InputError(f"{name}, line {number}: the start symbol {first} has no rule")
    undefined = {v: line for rule, line in reversed(rules.items()) for v in variables(rule) if v not in heads}
    grammar = Grammar(first, tuple(rules), dict(sorted(undefined.items(), key=lambda entry: entry[1])))
    if first not in grammar.shortest and undefined:
        variable, number = next(iter(grammar.undefined.items()))
        raise InputError(f"{name}, line {number}: {variable} has no rule, so there is no sentence; a word needs quotes")
    return grammar


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Without comments and blank lines. One that ends in a backslash goes on in the next."""
    held: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = line.strip()
        if line.endswith("\\") and "#" not in re.sub(r"'[^']*'|\"[^\"]*\"", "", line):
            held.append(line[:-1])
            continue
        if (whole := " ".join([*held, line]).strip()) and not whole.startswith("#"):
            yield number - len(held), whole
        held = []


def _rules(line: str) -> Iterator[Rule]:
    if not (head := _HEAD.match(line)):
        raise InputError(f"{line!r:.60} is not a rule; write a variable, then ->, then what it becomes")
    body: list[str | Terminal] = []
    place = head.end()
    while place < len(line):
        if not (part := _PART.match(line, place)):
            rest = line[place:].strip()
            causes = dict.fromkeys("'\"", "a quote is not closed") | {"[": "probabilities are not supported"}
            raise InputError(f"{causes.get(rest[0], 'a word or a sign needs straight quotes')}, at {rest!r:.40}")
        variable, single, double, bar = part.groups()
        if bar:
            yield Rule(head[1], tuple(body))
            body = []
        elif variable or single is not None or double is not None:
            body.append(variable or Terminal(tuple((single or double or "").split())))
        place = part.end()
    yield Rule(head[1], tuple(body))


# Examples 2.1.3 and 2.1.4.
BOOK = {
    "parentheses": "S -> S S | '(' S ')' |",
    "borges": """
        S -> NP VP
        NP -> ADJ N | ART N | N
        VP -> V NP | V PP NP
        ART -> 'el' | 'la' | 'los' | 'las'
        ADJ -> 'indefinido' | 'infinito' | 'hexagonales' | 'vastos' | 'bajísimas'
        N -> 'universo' | 'Biblioteca' | 'número' | 'galerías' | 'pozos' | 'ventilación'
        N -> 'barandas' | 'pisos' | 'anaqueles' | 'bibliotecario'
        V -> 'se compone' | 'excede' | 'cubren' | 've'
        PP -> 'de' | 'en' | 'por'
        CONJ -> 'y' | 'o' | 'pero'
        S -> S CONJ S
    """,
}
