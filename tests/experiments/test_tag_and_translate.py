import itertools
import json
import shutil
from pathlib import Path

import conllu
import pytest

from foundations import load_model
from foundations.data.text.bitexts import Trial, hold_out
from foundations.models.translation_scores import scores

WORK = "--workdir=work"


def options(text):
    return [f"--config.{option}" for option in text.split()]


@pytest.mark.slow
def test_a_tagger_reads_endings_and_context_and_tags_text_and_conllu(command):
    metrics = command("tag", *options("epochs=2 width=8 dimensions=16 length=8 learning_rate=0.05"), WORK)[2]["metrics"]
    assert metrics["test_unseen_accuracy"] > 0.9 > 0.5 > metrics["baseline_unseen_accuracy"]
    assert metrics["test_accuracy"] > metrics["baseline_accuracy"]
    written = conllu.parse(Path("work/predictions.conllu").read_text())
    assert sum(map(len, written)) == metrics["test_words"] and max(map(len, written)) > 8

    Path("new.txt").write_text("the zzzous duck zzzize the zzzations.\n\n#1 park")
    assert command("predict", *options("model=work data=new.txt"), "--workdir=new")[0] == 0
    first, second = conllu.parse(Path("new/predictions.conllu").read_text())
    assert [word["upos"] for word in first] == ["DET", "ADJ", "NOUN", "VERB", "DET", "NOUN", "PUNCT"]
    assert second.metadata["text"] == "#1 park"
    said = command("predict", *options("model=work data=new/predictions.conllu"), "--workdir=again")[1].out
    assert "On the 10 that had a tag, the accuracy is 1.0000" in said


@pytest.mark.slow
def test_a_translator_learns_to_reverse_resumes_and_keeps_long_sentences_in_the_score(command):
    words = list(itertools.product("abcd", repeat=4))
    Path("from").write_text("".join(" ".join(own) + "\n" for own in words) + "a " * 7)
    Path("to").write_text("".join(" ".join(own[::-1]).upper() + "\n" for own in words) + "A " * 7)
    Path("test").write_text("D C B A\ta b c d\nA C B B C A D D\tb b c a d d a c\n")
    run = options(
        "data=to,from direction=reverse test_data=test width=32 dimensions=8 steps=150 length=4 optimizer=adam"
    )
    run = "translate:dot", *run, *options("learning_rate=0.03 checkpoint_seconds=0.3"), WORK
    status, output, first = command(*run)
    assert status == 0 and Path("work/translations.txt").read_text() == "D C B A\nA C B B C A D D\n"
    assert first["metrics"]["bleu"] == pytest.approx(100) and first["metrics"]["long_test_sentences"] == 1
    assert "over 4 tokens: 1 pairs" in output.err
    assert load_model("work").alignment("a b c d", "D C B A").sum(axis=1) == pytest.approx(1, abs=1e-3)

    model = Path("work/model/model.json").read_text()  # it names the weights by their checksum
    shutil.rmtree("work/checkpoints/150")
    assert command(*run)[2]["metrics"] == first["metrics"] and Path("work/model/model.json").read_text() == model

    assert "BLEU 100.00" in command("predict", *options("model=work data=test"), "--workdir=pairs")[1].out
    Path("new").write_text("d a b b\n\nc c a d\n")
    command("predict", *options("model=work data=new beams=1"), "--workdir=new-work")
    assert json.loads(Path("new-work/results.json").read_text())["predictions"] == ["B B A D", "", "D A C C"]


def test_bleu_has_its_closed_form_and_takes_any_number_of_references():
    trials = [Trial("", ["a b c d e f"]), Trial("", ["z z z z", "g h i j"])]
    expected = 100 * (9 / 10 * 7 / 8 * 5 / 6 * 3 / 4) ** 0.25
    assert scores(["a b c d e x", "g h i j"], trials)[0]["bleu"] == pytest.approx(expected)


def test_no_held_out_sentence_trains_on_either_side():
    pairs = [(f"{go} {i}{mark}", f"ve {i // 2}") for i in range(100) for go, mark in (("Go", "."), ("go", "!"))]
    kept, trials = hold_out(pairs, [0])
    assert len(trials) == 20 and len(kept) >= 160
    assert not {trial.references[0] for trial in trials} & {target for _, target in kept}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tag --config.column=xpos", "has a tag in the xpos column"),
        ("tag --config.data=pairs", "line 1: 'b c' is no tag"),
        ("translate --config.data=pairs", "too few different sentences"),
        ("translate --config.length=2", "raise length"),
        ("translate --config.beams=99", "limit is 32"),
        ("translate:dot --config.width=7", "must be even"),
    ],
)
def test_bad_input_is_refused_before_a_work_directory_is_made(command, arguments, message):
    Path("pairs").write_text("a\tb c\n")
    status, output, _ = command(*arguments.split(), WORK)
    assert status == 2 and message in output.err.splitlines()[-1] and not Path("work").exists()
