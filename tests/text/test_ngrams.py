import collections
import functools
import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from foundations import InputError, models
from foundations.data.text.arpa import read_arpa, write_arpa
from foundations.learning.decoding import choose
from foundations.text import ngrams, smoothing
from foundations.text.vocabulary import START, Vocabulary, marked

TOY = ["a b", "a c", "b c"]
SMOOTHINGS = {
    "none": lambda counts: smoothing.add_k(counts, 0),
    "add_one": lambda counts: smoothing.add_k(counts, 1),
    "kneser_ney": lambda counts: smoothing.kneser_ney(counts)[0],
}


def counted(lines, order):
    vocabulary = Vocabulary.of(stream := marked(line.split() for line in lines))
    return ngrams.count(vocabulary.encode(stream), len(vocabulary), order), vocabulary


def chance(model, vocabulary, word, *context):
    return math.exp(model.following(vocabulary.encode(context).tolist())[vocabulary.encode([word])[0]])


def zipf_lines(seed, count):
    random = np.random.default_rng(seed)
    return [" ".join(map(str, random.zipf(1.6, random.integers(1, 8)) % 150)) for _ in range(count)]


def test_the_bigram_probabilities_of_three_sentences():
    counts, vocabulary = counted(["el árbol alto", "el árbol verde", "el río alto"], 2)
    queries = vocabulary.encode(marked(text.split() for text in ("el árbol alto", "el río alto", "el río verde")))
    assert_allclose(
        np.exp(smoothing.add_k(counts, 0).log_probabilities(queries).reshape(3, 4).sum(axis=1)), [1 / 3, 1 / 3, 0]
    )


def test_add_one_and_kenlms_values_on_a_toy_corpus():
    counts, vocabulary = counted(TOY, 2)
    model, discounts = smoothing.kneser_ney(counts)
    found = [chance(model, vocabulary, *query) for query in (("b", "a"), ("?",), ("?", "a"))]
    assert_allclose([*found, chance(smoothing.add_k(counts, 1), vocabulary, "b", "a")], [13 / 35, 0.1, 0.05, 2 / 7])
    assert smoothing.FALLBACK in discounts


@pytest.mark.parametrize("order", [1, 2, 3, 6])
@pytest.mark.parametrize("name", SMOOTHINGS)
def test_every_context_seen_or_not_sums_to_1_and_never_predicts_a_start(name, order):
    counts, vocabulary = counted(TOY, order)
    model, tokens = SMOOTHINGS[name](counts), vocabulary.encode("abc?").tolist()
    laws = np.exp([model.following([START, *rest]) for n in range(4) for rest in itertools.product(tokens, repeat=n)])
    assert_allclose(laws.sum(axis=1), 1)
    assert not laws[:, START].any()


def by_definition(lines, order, name):
    """P(w | h) from dictionaries of counts, by recursion."""
    sentences = [("<s>", *line.split(), "</s>") for line in lines]
    raw = collections.Counter(
        s[i : i + n] for s in sentences for n in range(1, order + 1) for i in range(len(s) - n + 1)
    )
    del raw["<s>",]
    outcomes = len({gram[-1] for gram in raw}) + 1
    before = collections.Counter(gram[1:] for gram in raw)
    adjusted = {gram: n if len(gram) == order or gram[0] == "<s>" else before[gram] for gram, n in raw.items()}

    @functools.cache
    def discount(length, count):
        t = collections.Counter(n for gram, n in adjusted.items() if len(gram) == length)
        return count and count - (count + 1) * t[1] / (t[1] + 2 * t[2]) * t[count + 1] / t[count]

    def p(word, context):
        if name == "add_one":
            return (raw[(*context, word)] + 1) / (sum(n for gram, n in raw.items() if gram[:-1] == context) + outcomes)
        after = {gram[-1]: n for gram, n in adjusted.items() if gram[:-1] == context}
        shorter = p(word, context[1:]) if context else 1 / outcomes
        taken = {w: discount(len(context) + 1, min(n, 3)) for w, n in after.items()}
        own = after.get(word, 0) - taken.get(word, 0)
        return (own + sum(taken.values()) * shorter) / sum(after.values()) if after else shorter

    return p


@pytest.mark.parametrize("name", ["add_one", "kneser_ney"])
def test_scoring_and_the_next_token_law_both_follow_the_definition(name):
    lines, test = zipf_lines(0, 400), [*zipf_lines(1, 10), "1 new 1"]
    counts, vocabulary = counted(lines, 3)
    model, p = SMOOTHINGS[name](counts), by_definition(lines, 3, name)
    steps = [(s[i], tuple(s[:i])) for line in test for s in [marked([line.split()])] for i in range(1, len(s))]
    expected = [p(word, context[-2:]) for word, context in steps]
    assert_allclose(np.exp(model.log_probabilities(vocabulary.encode(marked(map(str.split, test))))), expected)
    assert_allclose([chance(model, vocabulary, word, *context) for word, context in steps], expected)


@pytest.mark.parametrize("name", ["add_one", "kneser_ney"])
def test_a_model_comes_back_from_arpa_with_spaces_and_line_ends_as_tokens(name, tmp_path):
    vocabulary = Vocabulary.of(stream := ["<s>", *"el año\npasó y el\taño", "<U+0020>"])
    model = SMOOTHINGS[name](ngrams.count(ids := vocabulary.encode(stream), len(vocabulary), 3))
    write_arpa(model, vocabulary, tmp_path / "model")
    again, tokens = read_arpa(tmp_path / "model")
    test = np.append(ids, [0, *ids[:0:-1]])
    assert tokens == vocabulary
    assert_allclose(again.log_probabilities(test), model.log_probabilities(test), atol=1e-5)


PRUNED = """made by hand
\\data\\
ngram 1=4
ngram 2=1
ngram 3=1

\\1-grams:
-1 a -0.5
-2 b -0.25
-99 <s> -0.125
-3 </s>
\\2-grams:
-0.75 b a -4
\\3-grams:
-0.0625 a b a
\\end\\
"""


def test_an_arpa_file_with_a_pruned_context_and_no_unknown_backs_off_by_the_rule(tmp_path):
    (tmp_path / "model").write_text(PRUNED)
    model, vocabulary = read_arpa(tmp_path / "model")
    found = model.log_probabilities(vocabulary.encode(marked([["a", "b", "a", "c"]]))) / math.log(10)
    assert_allclose(found, [-0.125 - 1, -0.5 - 2, -0.0625, -4 - 0.5 - 100, -3])


BIGRAMS = """\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-1.5\t<unk>\t-0.0625
-99\t<s>\t-0.25
-0.75\t</s>
-0.5\tsea\t-0.125

\\2-grams:
-0.375\t<s> sea
-2\t<unk> </s>

\\end\\
"""
CMU_PREAMBLE = "Beginning of data mark: \\data\\\nngram 1=nr  # number of 1-grams\n\n\\1-grams:\np_1 wd_1 bo_wt_1\n\n"
DIALECTS = {
    "srilm": "\n" + BIGRAMS,
    "kenlm": BIGRAMS.replace("-99", "0").replace("0.75\t</s>", "0.75\t</s>\t0"),
    "cmu": CMU_PREAMBLE + BIGRAMS.replace("<unk>", "<UNK>").replace("\t", " ").replace("\n", " \n"),
    "capitals": BIGRAMS.replace("<unk>", "<Unk>").replace("s>", "S>"),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_tools_arpa_file_gives_the_same_scores_and_never_predicts_a_start(tmp_path, dialect):
    (tmp_path / "model").write_text(DIALECTS[dialect])
    model = models.LanguageModel.load(tmp_path / "model")
    assert_allclose(model.log_probabilities("sea gull") / math.log(10), [-0.375, -0.125 - 1.5, -2])
    assert model.predict(["sea"])["prediction"] == ["sea"]


@pytest.mark.parametrize(("listing", "is_noted"), [(PRUNED, True), (BIGRAMS, False)], ids=["closed", "open"])
def test_unknown_words_under_a_closed_vocabulary_get_a_note(tmp_path, listing, is_noted):
    (tmp_path / "model").write_text(listing)
    (tmp_path / "text").write_text("a gull\n")
    corpus = models.LanguageModel.load(tmp_path / "model").read_corpus(str(tmp_path / "text"), train=False)
    assert any("swamp" in note for note in corpus.notes) == is_noted


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\end\\\n", "", "truncated"),
        ("2=1", "2=2", "declares"),
        ("-0.75 b a", "-0.75 b z", "line 13: the word 'z'"),
        ("-0.75", "x", "line 13: expected"),
        ("-0.75", "nan", "line 13: expected"),
        ("-3 </s>", "-3 a", "line 11: this n-gram was listed before"),
        ("\\data\\", "", "not an ARPA file"),
        ("</s>", "c", "no </s> among its 1-grams"),
        ("made by hand", "mmap lm http://kheafield.com/code format version 5\n\0", "built from"),
    ],
)
def test_a_bad_arpa_file_is_refused_with_the_cause(tmp_path, old, new, message):
    (tmp_path / "model").write_text(PRUNED.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_arpa(tmp_path / "model")


@pytest.mark.parametrize(
    ("temperature", "top_k", "weights"),
    [(0, 0, [0, 1, 0]), (1e-320, 0, [0, 1, 0]), (2, 0, np.exp([0.5, 1.5, 1])), (1, 2, [0, np.e, 1])],
)
def test_draws_follow_the_tempered_law(temperature, top_k, weights):
    random, p = np.random.default_rng(0), np.divide(weights, np.sum(weights))
    drawn = np.bincount([choose(np.array([1.0, 3, 2]), random, temperature, top_k) for _ in range(2000)], minlength=3)
    assert (np.abs(drawn / 2000 - p) <= 5 * np.sqrt(p * (1 - p) / 2000)).all()
