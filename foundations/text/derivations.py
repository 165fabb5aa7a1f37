"""Sentences from a grammar: some at random, or all up to a length."""

import collections

import numpy as np

from foundations.errors import InputError
from foundations.text.chart import MAX_WORDS
from foundations.text.grammar import Grammar, Rule, Terminal, variables

MAX_DEPTH = 12
FREE_CHOICES = 200
BRANCH_WEIGHT = 0.4  # of a rule with its own head twice in its body, against 1; such rules make sentences explode


def generate(grammar: Grammar, count: int, seed: int = 0) -> list[list[str]]:
    """Draws sentences from a grammar. Each variable takes one of its rules at random.

    Past a depth of MAX_DEPTH, or after FREE_CHOICES choices in one sentence, a variable takes its shortest derivation.

    Args:
        grammar: the grammar, as `read_grammar` returns it.
        count: the number of sentences. They need not differ.
        seed: the seed of the random choices.

    Returns:
        The sentences, each a list of words.
    """
    random = np.random.default_rng(seed)
    shortest = grammar.shortest
    if grammar.start not in shortest:
        raise InputError(f"the grammar has no sentence: every derivation from {grammar.start} goes on for ever")
    choices: dict[str, list[Rule]] = collections.defaultdict(list)
    for rule in grammar.rules:
        if all(variable in shortest for variable in variables(rule)):
            choices[rule.head].append(rule)
    cumulative_weights = {head: np.cumsum([_weight(rule) for rule in rules]) for head, rules in choices.items()}

    def sentence() -> list[str]:
        words: list[str] = []
        pending: list[tuple[str | Terminal, int]] = [(grammar.start, 0)]
        draws = random.random(FREE_CHOICES).tolist()
        while pending:
            symbol, depth = pending.pop()
            if isinstance(symbol, Terminal):
                words += symbol.words
            elif draws and depth < MAX_DEPTH:
                cumulative = cumulative_weights[symbol]
                chosen = np.searchsorted(cumulative, draws.pop() * cumulative[-1])
                rule = choices[symbol][chosen]
                pending += [(part, depth + 1) for part in reversed(rule.body)]
            else:
                length, rule = shortest[symbol]
                if length:
                    pending += [(part, depth) for part in reversed(rule.body)]
            if len(words) > MAX_WORDS:
                raise InputError(f"a generated sentence passed the limit of {MAX_WORDS:,} words")
        return words

    return [sentence() for _ in range(count)]


def _weight(rule: Rule) -> float:
    return BRANCH_WEIGHT if rule.body.count(rule.head) > 1 else 1


def language(grammar: Grammar, longest: int) -> set[tuple[str, ...]]:
    """Every sentence of at most `longest` words: applies the rules until they give nothing new."""
    derived: dict[str, set[tuple[str, ...]]] = collections.defaultdict(set)
    waiting = list(reversed(grammar.rules))
    while waiting:
        rule = waiting.pop(0)
        found: set[tuple[str, ...]] = {()}
        for symbol in rule.body:
            endings = {symbol.words} if isinstance(symbol, Terminal) else derived[symbol]
            found = {(*a, *b) for a in found for b in endings if len(a) + len(b) <= longest}
        if not found <= derived[rule.head]:
            derived[rule.head] |= found
            waiting += [user for user in grammar.rules if rule.head in user.body and user not in waiting]
    return derived[grammar.start]
