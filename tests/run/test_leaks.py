"""A run from a start warns if its test or validation data are examples that the start trained on."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from foundations import data, models
from foundations.run import Job, leaks, sources
from foundations.run.launch import Launch
from tests.run.starting import STILL, parsed, sample, stored_runs, trained, watched  # noqa: F401 (fixtures)


def rows_of(**split):
    splits = data.read_splits("diabetes", "quantity", **split)
    return set(splits.train.lines), set(splits.validation.lines), set(splits.test.lines)


def watched_rows(line, folder):
    experiment, config, _ = parsed(f"regress {line}")
    with Launch(experiment, config, folder) as launch:
        job = Job(launch, config)
        job.watch_test(data.read_splits(config.data, "quantity", **job.fields("root_seed", "validation_share")))
        job.checkpoints(())
    shutil.copytree("old/regressor/model", Path(folder, "model"))
    return " ".join(launch.notes)


def test_test_rows_that_any_earlier_run_trained_on_are_counted():
    first, second, third = (rows_of(root_seed=seed) for seed in (1, 2, 3))
    watched_rows("root_seed=1", "first")
    assert watched_rows("start_from=first", "same") == ""
    notes = watched_rows("start_from=first root_seed=2", "second")
    test = second[2]
    assert f"{len(test - first[2])} of the {len(test)} test rows were in the training data of first" in notes
    notes = watched_rows("start_from=second root_seed=3", "third")
    test = third[2]
    assert test & second[2] - first[2] and f"{len(test - (first[2] & second[2]))} of the {len(test)} test rows" in notes


def test_validation_rows_that_the_start_trained_on_are_counted():
    watched_rows("", "first")
    train, _, _ = rows_of()
    _, validation, _ = rows_of(validation_share=0.3)
    notes = watched_rows("start_from=first validation_share=0.3", "second")
    assert f"first trained on {len(train & validation)} of the {len(validation)} validation rows" in notes
    assert "test" not in notes


@pytest.mark.slow
def test_a_start_is_not_called_better_on_rows_that_it_trained_on():
    trained(f"regress epochs=1 seeds=1 hidden=2 validation_share=0 {STILL}", "first")
    notes = trained(f"regress start_from=first epochs=1 seeds=1 validation_share=0.2 {STILL}")
    assert "not compared with the start" in notes and "no step improved" not in notes


@pytest.mark.parametrize(("flag", "doubt"), [("", "if the data have changed"), ("missing=impute", "are too good")])
def test_a_start_with_no_record_may_always_leak(flag, doubt):
    with Path("table.csv").open("a") as file:
        file.write("1,a,no,2\n" * 20)
    notes = watched(f"classify start_from=old/classifier {flag}", "new")
    assert "a leak is possible" in notes and doubt in notes and not leaks.read_record(Path("new")).is_complete


def write_lines(name, seed=0, order=slice(None), more=()):
    """Writes 100 lines of 12 words, too few for a passage. Returns them."""
    words = np.random.default_rng(seed).choice(Path("text.txt").read_text("utf-8").split(), (100, 12))
    lines = [" ".join(own) for own in words][order]
    Path(name).write_text("".join("\n".join([line, *more, ""]) for line in lines), "utf-8")
    return lines


def test_a_texts_validation_part_is_watched_too():
    write_lines("lines.txt")
    watched("language_model start_from=old/ladder/rnn data=lines.txt validation_share=0.1", "first")
    assert "Warning" not in watched("language_model start_from=first", "same")
    assert "first trained on" in watched("language_model start_from=first validation_share=0.3", "more")


@pytest.mark.parametrize("field", ["model", "start_from"])
def test_transfer_takes_its_start_alike_from_either_field(field):
    lines = write_lines("lines.txt")
    write_lines("other.txt", seed=1)
    rows = [f"{line},{'ab'[i % 2]}\n" for i, line in enumerate(lines)]
    Path("rows.csv").write_text("".join(["text,label\n", *rows]), "utf-8")
    watched("language_model start_from=old/ladder/rnn data=lines.txt test_data=other.txt validation_share=0", "first")
    line = f"transfer {field}=first data=rows.csv"
    assert "20 of the 20 test rows were in the training data of first" in watched(line, "second")
    first, second = (leaks.read_record(Path(folder)) for folder in ("first", "second"))
    assert np.isin(first.trained, second.trained).all() and not second.is_complete
    experiment, config, _ = parsed(line)
    task = sources.load(experiment.script).task_of(Job(Launch(experiment, config, "third"), config))
    assert (task.model.network.dropout, task.model.network.body.dropout) == (0.1, 0)


@pytest.mark.parametrize("tokenizer", ["word", "character", "bpe", "GPT-2"])
def test_reordered_lines_are_found_and_common_ones_are_not(tokenizer):
    def hashes(name):
        if tokenizer == "GPT-2":
            return leaks.hashes_of(models.Gpt2.load("old/tiny").read_corpus(name))[:1]
        return leaks.hashes_of(data.read_corpus(name, tokenizer=tokenizer, merges=10))[:1]

    common = ["Thank you.", "All rights are reserved by the publisher."]
    write_lines("lines.txt", more=common)
    write_lines("back.txt", order=slice(None, None, -1))
    write_lines("other.txt", seed=1)
    with Path("other.txt").open("a") as file:
        file.write("\n".join(common))
    earlier = leaks.Record().extended(hashes("lines.txt"))
    assert "test lines of 20 letters" in leaks.in_test(hashes("back.txt"), earlier, "first")[0]
    assert not leaks.in_test(hashes("other.txt"), earlier, "first")


def test_a_test_text_that_the_start_trained_on_is_found_wherever_it_lies():
    corpus = data.read_corpus("text.txt")
    ids = np.random.default_rng(0).integers(3, len(corpus.vocabulary), 3000)
    corpus = corpus._replace(train=ids[:2000], test=ids[2000:])
    earlier = leaks.Record().extended(leaks.hashes_of(corpus))
    assert not leaks.in_test(leaks.hashes_of(corpus._replace(train=ids[:500])), earlier, "first")
    moved = leaks.hashes_of(corpus._replace(train=ids[2000:], test=ids[333:999]))
    count = len(moved[1].test)
    assert f"{count} of the {count} test passages" in leaks.in_test(moved, earlier, "first")[0]
