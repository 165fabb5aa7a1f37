"""Round trips on random texts and grammars. test_parsing.py compares the counts of parses with NLTK and brute force."""

import contextlib
import random
import unicodedata

import nltk
import pytest

from foundations import InputError
from foundations.text import bpe, conversation, derivations, patterns
from foundations.text.byte_pairs import BytePairs
from foundations.text.chart import Parser
from foundations.text.forest import Forest
from foundations.text.grammar import Terminal, read_grammar
from foundations.text.tokenizers import KINDS, Tokenizer
from foundations.text.vocabulary import unescaped

LETTERS = [*"aaabn   \n\t'1.,_¿語😀\u0303\u200d\u00a0\x1c\0", "<s>", "'s"]


def texts():
    return ["".join(random.Random(seed).choices(LETTERS, k=seed)) for seed in range(100)]


@pytest.mark.parametrize("kind", KINDS)
def test_tokens_hold_the_whole_text_in_order(kind):
    tokenizer = Tokenizer(kind).fitted(texts()[::2], 30)
    for text in texts():
        tokens, composed = tokenizer.split(text), unicodedata.normalize("NFC", text)
        words = map(unescaped, tokens)
        assert all(tokens) and "".join(words) == ("".join(composed.split()) if tokenizer.by_words else composed)


def test_byte_pairs_decode_what_they_encode():
    merges = bpe.learn_merges({"Ġaab": 3, "Â¿": 2}, 9)
    tokenizer = BytePairs((*map(chr, range(33, 324)), *map("".join, merges)), merges)
    assert [tokenizer.decode(tokenizer.encode(text)) for text in texts()] == texts()
    assert len(tokenizer.encode(" aab¿")) == 2


def random_grammar(draw):
    symbols = ["S", "A", "N/P", "'a'", '"it\'s"', "'#'", "'|'", "'->'"]
    bodies = (" ".join(draw.choices(symbols, k=draw.randint(0, 3))) for _ in range(99))
    lines = [f"{head} -> {next(bodies)}" + draw.choice([" | ", " \\\n | "]) + next(bodies) for head in symbols[:3] * 2]
    return "\n".join(lines)


def test_rules_are_nltks_and_the_shortest_sentence_is_that_of_the_language():
    for draw in map(random.Random, range(100)):
        grammar = read_grammar(text := random_grammar(draw))
        assert set(grammar.rules) == {
            (str(rule.lhs()), tuple(Terminal((s,)) if isinstance(s, str) else str(s) for s in rule.rhs()))
            for rule in nltk.CFG.fromstring(text).productions()
        }
        shortest = min(map(len, derivations.language(grammar, 3)), default=4)
        assert min(grammar.shortest.get("S", [4])[0], 4) == shortest


def damaged(text, draw):
    for _ in range(draw.randint(1, 3)):
        at = draw.randrange(len(text) + 1)
        piece = draw.choice([*"\n'\"\\|#()[]{}*?=²", "", "", "->", "(?u)", "\\g<", "9" * 5000])
        text = text[:at] + piece + text[at + draw.randint(0, 2) :]
    return text


def test_a_damaged_grammar_is_refused_or_parses_its_own_sentences():
    counts = []
    for draw in map(random.Random, range(300)):
        with contextlib.suppress(InputError):
            grammar = read_grammar(damaged(random_grammar(draw), draw))
            counts += [Forest(Parser(grammar), w).count for w in derivations.generate(grammar, 2) if len(w) < 10]
    assert counts and all(counts)


def test_a_damaged_script_is_refused_or_answers_every_line(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.1)
    script = "otherwise = ['Go on.']\n[[rule]]\npattern = '(?a)\\bi (lost|\\w{2,4}) (.+)'\nreplies = ['Why {2}?']\n"
    replies = []
    for draw in map(random.Random, range(500)):
        with contextlib.suppress(InputError):
            replies.append(
                list(conversation.converse(conversation.read_script(damaged(script, draw)), ["I lost it", ""]))
            )
    assert {len(some) for some in replies} == {2}
