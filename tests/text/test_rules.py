import itertools
import re

import pytest

from foundations import InputError
from foundations.text import conversation, patterns
from foundations.text.lexicon import Lexicon
from foundations.theorems.language.expressions import ADDRESSES, PRINTED

SCRIPT = """
otherwise = ["Go on."]
[swaps]
my = "your"
your = "my"
[[rule]]
pattern = 'i lost (.+)'
replies = ["Where was {1}?", "Again {1}?"]
"""


def test_the_three_address_patterns_accept_what_the_reference_says():
    tried = PRINTED, PRINTED.replace("] [a", "][a"), patterns.ADDRESS
    found = [[int(bool(re.fullmatch(pattern, text))) for text in ADDRESSES] for pattern in tried]
    assert found == [[0, 0, 0, 1, 0, 0], [0, 0, 0, 0, 1, 1], [1, 1, 1, 0, 0, 0]]


@pytest.mark.parametrize("pattern", [r"\w+", "a*", r"^\w", r"(?<=a)\w", r"\b", r"a{2}b|\d{999}-\d{999}-\d{999}"])
def test_matches_are_those_of_pythons_re(pattern):
    text = "año aab\nbaa"
    assert [m.span() for m in patterns.matches(patterns.compiled(pattern), text)] == [
        m.span() for m in re.finditer(pattern, text, re.M)
    ]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("(a|aa)+$", "ran away"),
        ("(a", "not valid"),
        ("(a{9999}){9999}", "multiply"),
        ("(a{1500}[)]){1500}", "multiply"),
        ("(?x)(a{1500}) {1500}", "multiply"),
        ("(?a)(?u)a", "not valid"),
        ("(?r)a", "backwards"),
    ],
)
def test_a_pattern_that_is_wrong_or_runs_away_is_refused(pattern, message, monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.05)
    with pytest.raises(InputError, match=message):
        list(patterns.matches(patterns.compiled(pattern), "a" * 80 + "b"))


def test_a_match_that_begins_behind_the_search_is_not_found_for_ever():
    assert len(list(itertools.islice(patterns.matches(patterns.compiled(r"(?<=\Ka)"), "ab"), 99))) < 99


def test_a_script_may_have_curly_apostrophes():
    script = conversation.read_script(SCRIPT.replace("i lost", "i’ve lost").replace("my =", '"i’m" ='))
    assert list(conversation.converse(script, ["I've lost what I'm"])) == ["Where was what your?"]


def test_a_lexicon_counts_whole_words_and_the_longest_phrase():
    lexicon = Lexicon(("good", "not bad"), ("bad", "not"))
    assert lexicon.counts("Not bad: GOOD goods, not good, bad.") == (3, 2)


def test_a_conversation_swaps_words_once_and_takes_replies_in_turn():
    said = ["I lost my key to your {1} door!", "hm", "so i LOST it"]
    assert list(conversation.converse(conversation.read_script(SCRIPT), said)) == [
        "Where was your key to my {1} door?",
        "Go on.",
        "Again it?",
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Again {1}", "{2}", r"rule 1: a reply uses \{2\}"),
        ("(.+)", "(.+", "rule 1: the pattern"),
        ("[swaps]", "[swaps", "line 3"),
        pytest.param('"your"', "[" * 2000, "not valid TOML", id="deep"),
        ("'i lost (.+)'", r'"\bi lost (.+)"', "rule 1: .*single quotes"),
        ('otherwise = ["Go on."]', "", "otherwise: it needs"),
        ("[[rule]]", "[[rules]]", "may hold only"),
    ],
)
def test_a_fault_in_a_script_is_placed(old, new, message):
    with pytest.raises(InputError, match=message):
        conversation.read_script(SCRIPT.replace(old, new))
