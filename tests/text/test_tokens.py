import collections
import itertools
import unicodedata

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer

from foundations import InputError
from foundations.nn.sparse import Sparse
from foundations.text import bpe, counting
from foundations.text.byte_pairs import BytePairs
from foundations.text.choosing import tokenizer_for
from foundations.text.lexicon import Lexicon
from foundations.text.stop_words import guess_language
from foundations.text.tagging import Segmenter
from foundations.text.tokenizers import KINDS, Tokenizer
from foundations.text.vocabulary import END, Vocabulary, marked


@pytest.mark.parametrize("kind", KINDS)
def test_composed_and_decomposed_accents_give_the_same_tokens(kind):
    tokenizer = Tokenizer(kind).fitted(["el año pasó"] * 2, 4)
    tokens = tokenizer.split(unicodedata.normalize("NFD", "el año pasó"))
    assert tokens == tokenizer.split("el año pasó") and tokenizer.join(tokens) == "el año pasó"


def test_words_stand_apart_from_punctuation_and_join_again():
    assert Tokenizer().split("¿Qué año es?") == ["¿", "Qué", "año", "es", "?"]
    assert Tokenizer().split("It’s 3.5, <unk>.</s>") == ["It's", "3.5", ",", r"\<unk>", ".", r"\</s>"]
    assert Tokenizer().join(Tokenizer().split("¿Qué (año) es, pues?")) == "¿Qué (año) es, pues?"


@pytest.mark.parametrize(
    ("language", "text", "tokens"),
    [
        ("spanish", "¡Los AÑOS no pasaron por las niñas!", ["años", "no", "pas", "niñ"]),
        ("english", "The runners were not running.", ["runner", "not", "run"]),
    ],
)
def test_normalising_keeps_negations_and_the_tilde(language, text, tokens):
    assert guess_language(text) == language
    assert Tokenizer("word", ("lowercase", "punctuation", "stop_words", "stem"), language).split(text) == tokens


@pytest.mark.parametrize("kind", KINDS)
def test_a_word_spelt_like_a_marker_is_text(kind):
    text = r"was <s> 9 </s> now <unk> or \ \</s>" if kind != "word" else "was <s> 9 </s> now <unk>"
    tokenizer = Tokenizer(kind).fitted([text] * 2, 50)
    vocabulary = Vocabulary.of(tokenizer.split(text))
    ids = vocabulary.encode(tokenizer.split(text))
    assert ids.min() > END and tokenizer.join(vocabulary.decode(ids)) == text


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("他用GPU算了3.5天。", ["他", "用", "GPU", "算", "了", "3.5", "天", "。"]),
        ("コーヒーを飲む", list("コーヒーを飲む")),
        ("กินข้าว", ["กิ", "น", "ข้", "า", "ว"]),
        ("他们 昨天 到达 北京", ["他们", "昨天", "到达", "北京"]),
        (
            "They call the capital of the country 北京",
            ["They", "call", "the", "capital", "of", "the", "country", "北京"],
        ),
    ],
)
def test_words_are_letters_only_in_a_text_without_spaces(text, tokens):
    tokenizer = tokenizer_for(text)
    assert tokenizer.split(text) == tokens and tokenizer.join(tokens) == text


def test_a_lexicon_and_a_tagger_find_their_words_in_a_text_without_spaces():
    assert Lexicon(("好吃",), ("不好吃", "贵")).counts("鱼好吃，肉不好吃也很贵") == (1, 2)
    sentences = Segmenter.of(["北京", "北京大学", "大学", "在", "。"], []).sentences("“他在北京大学。”MIT在北京。")
    assert [[form for form, _, _ in tokens] for tokens in sentences] == [
        ["“", "他", "在", "北京大学", "。", "”"],
        ["MIT", "在", "北京", "。"],
    ]


def test_a_step_for_words_is_refused_on_characters():
    with pytest.raises(InputError, match="stem acts on words"):
        Tokenizer("character", ("stem",))


def plain_merges(words, limit):
    """The definition, with every count taken afresh."""
    spaced, merges = {" ".join(word): count for word, count in words.items()}, []
    while len(merges) < limit:
        counts = collections.Counter()
        for word, count in spaced.items():
            for pair in itertools.pairwise(word.split()):
                counts[pair] += count
        if max(counts.values(), default=0) < 2:
            break
        merges.append(best := min(counts, key=lambda pair: (-counts[pair], pair)))
        spaced = {
            f" {w.replace(' ', '  ')} ".replace(" {}  {} ".format(*best), f" {''.join(best)} "): n
            for w, n in spaced.items()
        }
        spaced = {" ".join(word.split()): count for word, count in spaced.items()}
    return tuple(merges), [word.split() for word in spaced]


@pytest.mark.parametrize("seed", range(8))
def test_bpe_learns_and_repeats_the_merges_of_its_definition(seed):
    random = np.random.default_rng(seed)
    words = collections.Counter("".join(random.choice(list("aab"), random.integers(1, 9))) for _ in range(60))
    merges, pieces = plain_merges(words, 12)
    assert bpe.learn_merges(words, 12) == merges
    assert [bpe.split_word(word, {pair: i for i, pair in enumerate(merges)}) for word in words] == pieces


@pytest.mark.parametrize("seed", range(8))
def test_bpe_loses_nothing_of_any_text(seed):
    text = "".join(np.random.default_rng(seed).choice(list("añ  \n\t1¿_😀\u00a0\x1c"), 300))
    tokenizer = Tokenizer("bpe").fitted([text[:150]], 20)
    assert tokenizer.join(tokenizer.split(text)) == text and len(tokenizer.split(text)) < len(text)


def test_a_merge_looks_only_where_its_pair_stands_and_reports_progress(monkeypatch):
    word = "".join(np.random.default_rng(0).choice(list("acgt"), 5000))
    looks, shares, pair_at = itertools.count(), [], bpe._Chain.pair_at
    monkeypatch.setattr(bpe._Chain, "pair_at", lambda *place: (next(looks), pair_at(*place))[1])
    merges = bpe.learn_merges({word: 1}, 200, shares.append)
    assert "".join(bpe.split_word(word, {pair: i for i, pair in enumerate(merges)})) == word
    assert next(looks) < 20 * len(word)  # a pass over the word for each merge would take hundreds
    assert shares == [done / 200 for done in range(200)]


def test_the_end_of_a_text_is_one_token_of_gpt2s():
    tokenizer = BytePairs(("a", "<|endoftext|>", "Ġ"), ())
    assert tokenizer.encode("<|endoftext|>a <|endoftext|> a") == [1, 0, 2, 1, 2, 0]


def test_byte_pairs_decode_added_and_spare_tokens_and_refuse_merges_of_another_vocabulary():
    tokenizer = BytePairs(("a", "Ġ", "<fin →>"), (("a", "a"),))
    assert tokenizer.decode([0, 1, 2, 3]) == "a <fin →>"
    with pytest.raises(InputError, match="lacks the token 'aa'"):
        tokenizer.encode("aa")


def test_a_vocabulary_maps_rare_tokens_to_unknown_and_refuses_an_id_out_of_range():
    vocabulary = Vocabulary.of(marked([["b", "a", "b"], [], ["<s>", "c", "a", "b", "</s>"]]), min_count=2)
    assert vocabulary.decode(vocabulary.encode("abc")) == ["a", "b", "<unk>"]
    with pytest.raises(InputError, match="id 7"):
        vocabulary.decode([7])


def test_tfidf_is_scikit_learns_on_new_texts_and_multiplies_as_a_dense_vector():
    train, test = ["a b a c", "b d", "c c c a b"], ["a b e a b", "e", "d"]
    peer = TfidfVectorizer(tokenizer=str.split, token_pattern=None, ngram_range=(1, 2)).fit(train)
    documents = [[counting.terms(text.split(), 2) for text in texts] for texts in (train, test)]
    vocabulary = Vocabulary.of(itertools.chain(*documents[0]))
    counts = [counting.count_matrix(some, vocabulary) for some in documents]
    ours = counting.weighted(counts[1], "tfidf", counting.frequencies(counts[0]), 3)
    expected = peer.transform(test).toarray()[:, [peer.vocabulary_[term] for term in vocabulary.tokens[3:]]]
    assert_allclose(ours.toarray(), expected, rtol=1e-14)
    padded, matrix = Sparse.of_rows(ours), np.random.default_rng(0).normal(size=(2, ours.shape[1]))
    products = [Sparse(*row, padded.size).__rmatmul__(matrix) for row in zip(padded.places, padded.values, strict=True)]
    assert_allclose(products, expected @ matrix.T, atol=1e-6)
