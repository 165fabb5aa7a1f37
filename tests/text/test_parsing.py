import itertools
import math

import numpy as np
import pytest

from foundations import InputError
from foundations.benchmarks.language import counts_by_nltk, counts_by_us
from foundations.text import derivations
from foundations.text.chart import Parser
from foundations.text.forest import Forest, Tree
from foundations.text.grammar import BOOK, read_grammar

SUM = "E -> E '+' E | 'n'"


def count(grammar, *sentences):
    return counts_by_us(grammar, [sentence.split() for sentence in sentences])


def test_empty_rules():
    assert count("S -> A A 'x'\nA -> 'a' |", "x", "a x", "a a x", "a a a x") == [1, 2, 1, 0]


def test_left_recursion_gives_catalan_numbers_past_64_bits():
    assert count(SUM, *(" + ".join("n" * k) for k in (1, 2, 3, 4, 5, 41))) == [1, 1, 2, 5, 14, math.comb(80, 40) // 41]


def test_the_books_clauses():
    assert count(BOOK["borges"], *(" y ".join(["pozos ve pisos"] * k) for k in range(1, 5))) == [1, 1, 2, 5]


def test_only_a_cycle_that_a_parse_uses_makes_the_count_infinite():
    grammar = "S -> A 'x' | 'a' 'y' | 'b'\nA -> A | 'a'"
    assert count(grammar, "a x", "a y", "b", "a") == [math.inf, 1, 1, 0]


def test_terminals_of_several_words_are_rules_of_their_own_and_a_repeated_rule_is_not():
    parser = Parser(read_grammar("S -> 'a b' | 'a' 'b' | 'a' 'b' | a\na -> \"a b\" ''"))
    assert [str(tree) for tree in Forest(parser, ["a", "b"]).trees(9)].count("(S a b)") == 2
    assert Forest(parser, ["a", "b"]).count == 3


@pytest.mark.parametrize("grammar", ["S -> S 'a' | 'a'", "S -> 'a' S | 'a'"])
def test_a_deep_tree_needs_no_deep_recursion(grammar):
    assert count(grammar, "a " * 1200) == [1]


def random_grammar(seed, empty):
    random, symbols = np.random.default_rng(seed), ["S", "A", "B", "'a'", "'b'", "'a'"]
    lines = [
        f"{head} -> {' '.join(random.choice(symbols, random.integers(0 if empty else 2, 4)))}" for head in "SSSAABB"
    ]
    return "\n".join([*lines, "A -> 'a'", "B -> 'b'"])


STRINGS = [s for n in range(5) for s in itertools.product("ab", repeat=n)]


@pytest.mark.parametrize("seed", range(6))
def test_counts_are_nltks_on_random_grammars(seed):
    grammar, longer = (
        random_grammar(seed, empty=False),
        [s for n in range(1, 8) for s in itertools.product("ab", repeat=n)],
    )
    found = counts_by_us(grammar, longer)
    assert found == counts_by_nltk(grammar, longer)


def trees_up_to_depth(grammar, words, depths):
    """How many trees have at most each depth, by brute force. They settle exactly when they are finitely many."""
    spans, counts, totals = list(itertools.combinations_with_replacement(range(len(words) + 1), 2)), {}, []

    def ways(body, i, j):
        if not body:
            return int(i == j)
        if isinstance(body[0], str):
            return sum(counts.get((body[0], i, k), 0) * ways(body[1:], k, j) for k in range(i, j + 1))
        return ways(body[1:], i + 1, j) if i < j and body[0].words == (words[i],) else 0

    for _ in range(depths):
        counts = {
            (h, *s): min(10**9, sum(ways(r.body, *s) for r in grammar.rules if r.head == h))
            for h in "SAB"
            for s in spans
        }
        totals.append(counts["S", 0, len(words)])
    return totals


def leaves(tree, grammar):
    """The words of a tree, each of whose nodes must be a rule."""
    shape = [child.label if isinstance(child, Tree) else ((child,),) for child in tree.children]
    assert (tree.label, tuple(shape)) in grammar.rules
    return [
        word for child in tree.children for word in (leaves(child, grammar) if isinstance(child, Tree) else [child])
    ]


@pytest.mark.parametrize("seed", range(16))
def test_counts_trees_and_languages_match_brute_force_with_empty_rules_and_cycles(seed):
    grammar = read_grammar(random_grammar(seed, empty=True))
    parser, derived = Parser(grammar), derivations.language(grammar, 4)
    assert derived == {words for words in STRINGS if parser.recognises(words)}
    for words in STRINGS[:15]:
        forest, totals = Forest(parser, words), trees_up_to_depth(grammar, words, 24)
        assert forest.count == (totals[-1] if totals[-1] == totals[13] < 10**9 else math.inf)
        trees = forest.trees(20)
        assert len(set(trees)) == len(trees) and all(leaves(tree, grammar) == list(words) for tree in trees)
        assert len(trees) == min(20, forest.count) or (trees and forest.count == math.inf)
    if derived:
        assert all(parser.recognises(words) for words in derivations.generate(grammar, 3, seed) if len(words) < 60)


def test_nltks_notation():
    grammar = read_grammar(
        "# a note\nA/B -> 'x'\n%start S\nS->A/B \"it's\" \\\n  | '#' '|'  # another \\\nS → 'an\u0303o'"
    )
    assert derivations.language(grammar, 3) == {("x", "it's"), ("#", "|"), ("año",)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S -> A\n\nA 'a'", "line 3: .* is not a rule"),
        ("S -> A\nA -> 'a", "line 2: a quote is not closed"),
        ("S -> 'a' [0.5]", "line 1: probabilities"),
        ("S -> ( S )", "line 1: .*quotes"),
        ("S -> A\nA -> el", "line 2: el has no rule"),
        ("%start T\nS -> 'a'", "line 1: the start symbol T"),
        ("# nothing", "no rule"),
    ],
)
def test_a_grammar_error_names_its_line(text, message):
    with pytest.raises(InputError, match=message):
        read_grammar(text)


@pytest.mark.parametrize(("words", "message"), [(2001, "limit is 2,000"), (900, "too long for so ambiguous")])
def test_a_sentence_past_the_limits_is_refused(words, message):
    with pytest.raises(InputError, match=message):
        count("S -> S S | 'a'", "a " * words)


def test_a_grammar_with_no_sentence_generates_none():
    with pytest.raises(InputError, match="for ever"):
        derivations.generate(read_grammar("S -> S 'a'"), 1)


@pytest.mark.parametrize("between", [" | ", " | \\\n", "\nS -> "])
def test_the_limit_on_rules_stops_the_reading_at_once(monkeypatch, between):
    monkeypatch.setattr("foundations.text.grammar.MAX_RULES", 3)
    assert len(read_grammar("S -> " + between.join(["'a'", "'b'", "'a'", "'c'"])).rules) == 3
    with pytest.raises(InputError, match="limit of 3 rules"):
        read_grammar("S -> " + between.join(["'a'", "'b'", "'c'", "'d'", "'not closed"]))


def test_a_very_long_rule_over_many_lines_is_read():
    assert read_grammar("S -> " + "A \\\n" * 30_000 + "\nA -> 'a' 'a' | 'b'").shortest["S"][0] == 30_000


def doubling(last):
    return "".join(f"A{i} -> A{i + 1} A{i + 1}\n" for i in range(40)) + f"A40 -> {last}"


def test_a_tree_a_count_or_a_sentence_that_doubles_with_each_rule_is_refused(monkeypatch):
    monkeypatch.setattr("foundations.text.forest.MAX_NODES", 100)
    with pytest.raises(InputError, match="limit of 100 nodes"):
        Forest(Parser(read_grammar(doubling(""))), []).trees(1)
    with pytest.raises(InputError, match="binary digits"):
        count(doubling("| B\nB ->"), "")
    with pytest.raises(InputError, match="limit of 2,000 words"):
        derivations.generate(read_grammar(doubling("'a'")), 1)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("S -> N[CASE=?c] V", "features"),
        ("V[+AUX, TENSE=past] -> 'did'", "features"),
        ("S -> N V [0.25] | V [.75]", "probabilities"),
    ],
)
def test_features_and_probabilities_are_each_refused_by_name(rule, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause} are not supported"):
        read_grammar(f"% start S\n{rule}")
