import json
import math
import os
import re
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.feature_extraction.text import TfidfVectorizer

from foundations import InputError, load_model
from foundations.data import named
from foundations.data.text.arpa import read_arpa
from foundations.data.text.labelled import read_examples
from foundations.text.vocabulary import marked

WORK = "--workdir=work"


def result(folder):
    return json.loads(Path(folder, "results.json").read_text())


def reference(name, file):
    path = Path(os.environ.get("FOUNDATIONS_DATA", os.devnull), name, file)
    if not path.is_file():
        pytest.skip(f"{name} is not in FOUNDATIONS_DATA")
    return path


@pytest.mark.parametrize(("order", "perplexity"), [(3, 53.9532), (5, 52.6477)])
def test_kneser_ney_has_kenlms_perplexity_on_multi30k(command, order, perplexity):
    if not named.at_hand(named.SETS["multi30k"]):
        pytest.skip("multi30k is not in FOUNDATIONS_DATA")
    options = "--config.data=multi30k", "--config.tokenizer=whitespace", f"--config.order={order}"
    metrics = command("language_model:ngram", *options, WORK)[2]["metrics"]
    assert (metrics["test_tokens"], metrics["unknown_tokens"]) == (12_877, 235)
    assert_allclose(metrics["test_perplexity"], perplexity, rtol=1e-5)


def test_kenlms_own_test_model_gives_its_scores():
    model, vocabulary = read_arpa(reference("arpa", "test.arpa"))
    found = model.log_probabilities(vocabulary.encode(marked([["looking", "on", "a", "little", "the", "biarritz"]])))
    assert_allclose(
        found[:6] / math.log(10), [-0.484652, -0.348837, -0.0155266, -0.00306122, -4.04005, -1.9889], rtol=1e-5
    )


def test_every_atis_count_is_right(command):
    grammar, sentences = reference("atis", "atis.cfg"), reference("atis", "atis_sentences.txt")
    listed = [int(count) for count in re.findall(r"^(\d+) : ", sentences.read_text("latin-1"), re.M)]
    found = command("parse", f"--config.grammar={grammar}", f"--config.data={sentences}", "--config.trees=0", WORK)[2]
    assert found["parses"] == listed and len(listed) == 98


def test_parse_names_unknown_words_and_writes_huge_and_infinite_counts(command):
    doubling = "".join(f"A{i} -> A{i + 1} A{i + 1}\n" for i in range(14))
    Path("g.cfg").write_text(f"S -> 'x' A0 | C | 'n' '+'\nC -> C | '<b>'\n{doubling}A14 -> B |\nB ->\n")
    Path("s.txt").write_text("x\n\n<b>\nn zebra\n+ n\n")
    status, output, results = command(
        "parse", "--config.grammar=g.cfg", "--config.data=s.txt", "--config.trees=0", WORK
    )
    assert (status, results["parses"]) == (0, [2**2**14, "infinite", 0, 0])
    assert "Line 4: the grammar lacks 'zebra'" in output.err and "&lt;b&gt;" in Path("work/report.html").read_text()


def test_rules_extracts_addresses_with_their_lines_and_converses(command):
    Path("t.txt").write_bytes("nada\r\nen Calle Colón 12, o Av. Italia\r\n7.".encode("cp1252"))
    assert command("rules", "--config.data=t.txt", WORK)[2]["matches"] == [
        {"line": 2, "text": "Calle Colón 12", "groups": ["Calle", "Colón", "12"]},
        {"line": 2, "text": "Av. Italia\n7", "groups": ["Av.", "Italia", "7"]},
    ]
    command("rules:converse", "--config.script=spanish", "--workdir=talk")
    assert result("talk")["conversation"][1]["reply"] == "¿Desde cuándo estás preocupada por tu examen?"


@pytest.mark.parametrize("tokenizer", ["character", "whitespace", "word", "bpe"])
def test_a_saved_model_recites_its_text_with_its_accents_and_scores_as_it_did(command, tokenizer):
    line = "¿Qué año pasó aquí, niña?\n"
    Path("t.txt").write_text(unicodedata.normalize("NFD", line * 40), encoding="utf-16")
    options = "--config.data=t.txt", f"--config.tokenizer={tokenizer}", "--config.order=5", "--config.merges=6"
    status, output, results = command("language_model:ngram", *options, WORK)
    assert status == 0 and "fall back to 0.5, 1 and 1.5" in output.err
    assert_allclose(-load_model("work").log_probabilities(line * 4).mean(), results["metrics"]["test_loss"], rtol=0.2)
    command("generate", "--config.model=work", "--config.prompt=¿Qué año", "--config.temperature=0", "--workdir=out")
    assert result("out")["text"].startswith(line * 2)


def test_the_last_tenth_of_one_long_paragraph_is_a_tenth(command):
    Path("t.txt").write_text("Title\n" + "word " * 1000)
    assert_allclose(command("language_model", "--config.data=t.txt", WORK)[2]["metrics"]["test_tokens"], 100, atol=2)


def test_the_test_text_steers_neither_the_merges_nor_the_vocabulary(command):
    Path("train.txt").write_text("ab ab cab\n" * 5)
    for name, text in (("one", "ab"), ("two", "zz zz zz ca ca")):
        Path(f"{name}.txt").write_text(text)
        command(
            "language_model",
            "--config.data=train.txt",
            f"--config.test_data={name}.txt",
            "--config.tokenizer=bpe",
            f"--workdir={name}",
        )
    assert Path("one/model/model.json").read_text() == Path("two/model/model.json").read_text()
    assert result("two")["metrics"]["unknown_tokens"] == 6


def test_an_arpa_file_scores_and_generates_as_the_run_that_wrote_it_and_no_smoothing_writes_none(command):
    Path("train.txt").write_text("a b\na c\n\nb c\n")
    Path("test.txt").write_text("a b ?")
    files = "--config.data=train.txt", "--config.test_data=test.txt", "--config.order=2"
    ours = command("language_model", *files, "--config.smoothing=add_k", WORK)[2]["metrics"]
    assert_allclose([ours["train_tokens"], ours["test_perplexity"]], [9, (3 / 8 * 2 / 7 * 1 / 7 * 1 / 5) ** -0.25])
    command("language_model", *files, "--config.arpa=work/model.arpa", "--workdir=again")
    assert_allclose(result("again")["metrics"]["test_perplexity"], ours["test_perplexity"], rtol=1e-6)
    for name, model in (("x", "work"), ("y", "work/model.arpa")):
        command("generate", f"--config.model={model}", f"--workdir={name}")
    assert result("x")["text"] == result("y")["text"] != ""
    output = command("language_model", *files, "--config.smoothing=none", "--workdir=mle")[1]
    assert "infinite" in output.out and not Path("mle/model.arpa").exists()


@pytest.fixture
def reviews(command):
    frame = read_examples("reviews")
    texts, labels = frame.features[0].values[:150], frame.target.values[:150]
    for name, rows in (("train.txt", slice(100)), ("test.txt", slice(100, None))):
        Path(name).write_text(
            "".join(f"{label} {text}\n" for label, text in zip(labels[rows], texts[rows], strict=True))
        )
    return texts, labels, ("--config.data=train.txt", "--config.test_data=test.txt", "--config.seeds=1")


def test_logistic_regression_on_tfidf_has_scikit_learns_probabilities_after_reloading(command, reviews):
    texts, labels, files = reviews
    assert command("classify:logistic", *files, "--config.normalize=none", "--config.scaling=none", WORK)[0] == 0
    vectors = TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2)).fit(texts[:100])
    peer = linear_model.LogisticRegression(C=10, solver="newton-cg", tol=1e-12).fit(
        vectors.transform(texts[:100]), labels[:100]
    )
    Path("new.txt").write_text("\n".join(texts[100:]))
    assert_allclose(
        load_model("work").predict("new.txt")["P(positivo)"],
        peer.predict_proba(vectors.transform(texts[100:]))[:, 1],
        atol=1e-6,
    )


def test_the_lexicon_finds_which_label_is_positive_and_calls_a_tie_negative(command):
    Path("train.txt").write_text("bueno es excelente\nmalo es muy malo\n" * 3 + "malo ni fu ni fa\n")
    Path("new.txt").write_text("Me ENCANTÓ\nexcelente pero defectuoso\n")
    assert (
        command("classify:lexicon", "--config.data=train.txt", "--config.test_data=train.txt", WORK)[2]["metrics"][
            "test_accuracy"
        ]
        == 1
    )
    assert load_model("work").predict("new.txt") == {"line": [1, 2], "prediction": ["bueno", "malo"]}


def test_a_classifier_keeps_the_embeddings_that_it_was_trained_on(command, reviews):
    small = "--config.dimensions=8", "--config.epochs=2", "--config.min_count=1", "--config.words=libro,zebra"
    status, output, _ = command("embed", "--config.data=train.txt", *small, "--workdir=vectors")
    assert status == 0 and "No neighbours for 'zebra'" in output.err
    options = "--config.vectors=embeddings", "--config.embeddings=vectors/vectors.txt"
    accuracy = command("classify:logistic", *reviews[2], *options, WORK)[2]["metrics"]["test_accuracy"]
    Path("vectors/vectors.txt").unlink()
    assert np.mean(load_model("work").predict("test.txt")["prediction"] == reviews[1][100:]) == accuracy
    status, output, _ = command("generate", "--config.model=vectors", "--workdir=no")
    assert status == 2 and "'word vectors', and not 'language model'" in output.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("language_model --config.data=empty", "empty is empty"),
        ("language_model --config.data=word", "no test token"),
        ("language_model --config.order=99", "limit is 20"),
        ("language_model --config.tokenizer=words", "did you mean 'word'"),
        ("embed --config.data=empty", "empty is empty"),
        ("embed --config.data=word", "lower min_count"),
        ("generate --config.length=1000000", "limit is 20,000"),
        ("parse --config.grammar=word", "word, line 1"),
        ("parse --config.grammar=borjes", "did you mean 'borges'"),
        ("rules --config.pattern=(", "not valid"),
        ("classify:lexicon --config.data=breast-cancer", "was read as a table"),
        ("classify --config.data=reviews --config.vectors=embeddings", "go together"),
    ],
)
def test_bad_input_is_refused_before_a_work_directory_is_made(command, arguments, message):
    Path("empty").write_text("\n")
    Path("word").write_text("word\n")
    status, output, _ = command(*arguments.split(), WORK)
    assert status == 2 and message in output.err.splitlines()[-1]
    assert not Path("work").exists()


def test_a_loaded_model_names_a_bad_argument(command):
    command("language_model", "--workdir=words")
    with pytest.raises(InputError, match="temperature must be 0 or more"):
        load_model("words").generate(temperature=-1)
    command("classify:lexicon", "--workdir=rule")
    with pytest.raises(InputError, match="list of texts"):
        load_model("rule").predict([1.0])


def test_the_shipped_reviews_are_negated_too_seldom_to_turn_the_lexicon_round(command):
    assert "positive is 'positivo'" in command("classify:lexicon")[1].err
