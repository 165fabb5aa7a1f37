"""Comparing stored runs: those of release 0.1.0, and small ones that are written here."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from foundations import InputError, read_runs, report
from foundations.run import sources
from tests.promises.make_sample import SAMPLES

RACE_HEADER = "optimizer,learning_rate,step,gradient_evaluations,mean_gap\n"
CLASSIFY = sources.load(sources.default_config("classify")).get_config().to_dict()


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    shutil.unpack_archive(SAMPLES / "0.1.0.tar.xz", folder, filter="data")
    return folder


@pytest.fixture(autouse=True)
def in_scratch(command):
    pass


def store(name, losses=(), metrics=None, experiment="mine", checksums=None, **settings):
    """Writes a run with these validation losses. It is finished if it has metrics."""
    folder = Path(name)
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps({"format": 1, "experiment": experiment, **settings}))
    curves = {"format": 1, "steps": list(range(1, len(losses) + 1)), "history": {"validation_loss": [losses]}}
    if metrics is not None:
        (folder / "results.json").write_text(json.dumps({"format": 1, "metrics": metrics, "data": checksums or {}}))
        curves["validation_loss"] = min(losses, default=None)
    if losses:
        (folder / "curves.json").write_text(json.dumps(curves))


def compared(*folders):
    return report.comparison(*read_runs(folders))


def columns(found):
    tables = [section.table for section in found.sections if section.table]
    return {heading: cells for table in tables for heading, *cells in zip(*table, strict=True)}


def figures(found):
    return {figure.title: figure for section in found.sections for figure in section.figures}


def contents(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def test_the_command_shows_old_runs_under_any_name_and_leaves_them_as_they_were(command, old):
    marked = Path("runs/<i>[b]$x$ & co")
    shutil.copytree(old / "translator", marked)
    shutil.copytree(old / "bilinear", "runs/plain")
    before = contents(Path("runs"))
    status, output, results = command("compare", f"--config.runs=runs/plain,{marked}", "--workdir=work")
    page = Path("work/report.html").read_text("utf-8")
    assert status == 0 and contents(Path("runs")) == before
    assert results["differing"] == ["model"] and results["comparable"]
    assert marked.name in output.out and "&lt;i&gt;[b]$x$ &amp; co" in page and "<i>" not in page
    assert "weight_decay" not in page + output.out and "28.43" in output.out and "<img" in page
    for entry in results["runs"]:  # translate has always reported this loss
        stored = json.loads(Path(entry["folder"], "results.json").read_text())["metrics"]
        assert_allclose(entry["validation_loss"], stored["validation_loss"])


def test_the_curves_of_an_old_run_are_those_that_it_reported_and_a_damaged_checkpoint_is_passed_over(old):
    shutil.copytree(old / "classifier", "run")
    reported = json.loads(Path("run/results.json").read_text())["history"]
    history = read_runs("run").runs["run"].curves[""]
    assert {"step": history.steps.tolist(), **{name: own.tolist() for name, own in history.scores.items()}} == reported

    Path("run/checkpoints/4/_METADATA").write_text("{}")
    earlier = read_runs("run").runs["run"]
    assert earlier.curves[""].steps.tolist() == [1, 2, 3] and earlier.validation_loss is None
    Path("run/checkpoints/3/_METADATA").unlink()
    assert "are left out" in compared("run").notes[0]


def test_every_run_of_the_release_can_be_shown(old):
    runs, _ = read_runs(old / "*")
    assert len(runs) == len(json.loads((old / "index.json").read_text())["runs"])
    for label, run in runs.items():
        assert columns(report.comparison({label: run, "again": run}))["run"] == [label, "again"]
    assert list(runs["ladder"].curves) == ["feedforward", "lstm", "rnn", "transformer"]
    assert runs["ladder"].validation_loss is None and runs["regressor"].validation_loss is None
    assert not runs["vectors"].curves


def test_a_field_that_an_old_run_lacks_differs_only_if_the_behaviour_does(old):
    stored = json.loads((old / "classifier/config.json").read_text())
    store("same", **CLASSIFY | stored | {"missing": "drop", "compact_from": 0, "checkpoint_seconds": 5.0})
    store("other", **CLASSIFY | stored | {"compact_from": 0})
    assert compared(old / "classifier", "same").more["differing"] == []
    assert compared(old / "classifier", "other").more["differing"] == ["missing"]
    assert columns(compared(old / "classifier", "other"))["missing"] == ["drop", "impute"]


def test_a_script_with_the_name_of_ours_gets_none_of_our_fields():
    store("own", experiment="classify", rate=1)
    Path("own/script.sha256").touch()
    assert read_runs("own").runs["own"].settings == {"rate": 1}


def test_the_best_run_is_chosen_by_validation_loss_among_the_finished():
    store("a", [3.0, 1.5, 2.0], {"test_loss": 9.0, "parameters": 7}, rate=0.1, width=4)
    store("b", [3.0, 2.5, 1.75], {"test_loss": 1.0, "parameters": 7}, rate=0.2, width=4)
    store("c", [0.5], rate=0.3, width=4)
    found = compared("a", "b", "c")
    assert columns(found) == {
        "run": ["a", "b", "c"],
        "rate": ["0.1", "0.2", "0.3"],
        "validation loss": ["1.5", "1.75", ""],
        "test_loss": ["9", "1", ""],
        "remark": ["", "", "unfinished"],
    }
    assert found.lead.endswith("is 1.5, of a.") and found.metrics == {"runs": 3, "finished": 2}
    drawn = figures(found)["The validation loss against steps"].series
    assert [(line.label, list(line.y)) for line in drawn][::2] == [("a: rate=0.1", [3, 1.5, 2]), ("c: rate=0.3", [0.5])]


@pytest.mark.parametrize(
    ("one", "other", "warning"),
    [
        ({"data": "a.txt"}, {"data": "b.txt"}, "differ in data"),
        ({"data": "a.txt", "checksums": {"data": "1"}}, {"data": "a.txt", "checksums": {"data": "2"}}, "in data"),
        ({"data": "a.txt", "checksums": {"data": "1"}}, {"data": "moved.txt", "checksums": {"data": "1"}}, ""),
        ({"data": "a.txt", "checksums": {"data": "1"}}, {"data": "a.txt"}, ""),
        ({"test_data": "a.txt", "checksums": {"test_data": "1"}}, {"test_data": ""}, "differ in test_data"),
        ({"tokenizer": "word"}, {"tokenizer": "bpe"}, "losses per token"),
        ({"tokenizer": "word", "experiment": "classify"}, {"tokenizer": "bpe", "experiment": "classify"}, ""),
        ({"experiment": "classify"}, {"experiment": "classify", "root_seed": 1}, "how the data are split"),
        ({"experiment": "language_model"}, {"experiment": "language_model", "root_seed": 1}, ""),
        ({"metrics": {"test_rows": 5}}, {"metrics": {"test_rows": 6}}, "numbers of test_rows"),
    ],
)
def test_scores_that_are_not_comparable_get_a_warning_and_no_winner(one, other, warning):
    store("a", [1.0], **{"metrics": {}} | one)
    store("b", [2.0], **{"metrics": {}} | other)
    found = compared("a", "b")
    assert len(found.notes) == bool(warning) and warning in "".join(found.notes)
    assert found.more["comparable"] == ("least validation loss" in found.lead) == (not warning)


def test_a_race_whose_curves_were_saved_again_by_a_spreadsheet_is_said_to_lack_them(old):
    path = shutil.copytree(old / "race", Path("race")) / "curves.csv"
    path.write_text(path.read_text().replace(",", ";"))
    assert "has other columns" in compared("race", old / "race").notes[0]


def test_a_fresh_start_is_drawn_whole_beside_a_run_that_starts_far_lower():
    store("fresh", [4.0, 2.0], {})
    store("continued", [0.01, 0.005], {})
    assert list(figures(compared("fresh", "continued"))["The validation loss against steps"].series[0].y) == [4, 2]


def test_races_of_many_optimizers_get_a_figure_for_each():
    names = ["sgd", "adam", "saga", "svrg", "lion"]
    for folder in ("a", "b"):
        store(folder, metrics={})
        Path(folder, "curves.csv").write_text(RACE_HEADER + "".join(f"{name},0.1,1,1,0.5\n" for name in names))
    drawn = figures(compared("a", "b"))
    for name in names:
        labels = [line.label for line in drawn[f"The gap of {name} against work"].series]
        assert labels == [f"a: {name} at 0.1", f"b: {name} at 0.1"]


@pytest.mark.parametrize("score", ["gap", "loss"])
def test_a_race_is_drawn_at_each_optimizers_best_rate(score):
    rows = [
        "sgd,0.1,1,8,0.5",
        "sgd,0.1,2,16,0.25",
        "sgd,1,1,8,0.01",
        "sgd,1,2,16,nan",
        "uncounted,0.1,1,,0.5",
        "sgd,0.2,1,8,1",
        "sgd,0.2,2,16,1",
    ]
    for name, l2 in (("a", 0.1), ("b", 0.2)):
        store(name, metrics={}, l2=l2)
        Path(name, "curves.csv").write_text(RACE_HEADER.replace("gap", score) + "\n".join(rows))
    found = compared("a", "b")
    line = figures(found)[f"The {score} against work"].series[0]
    assert (line.label, list(line.x), list(line.y)) == ("a: sgd at 0.1", [8, 16], [0.5, 0.25])
    assert len(figures(found)[f"The {score} against steps"].series) == 4
    assert "different objectives" in found.notes[0]


@pytest.mark.slow
def test_the_best_gap_of_a_race_today_is_the_one_that_it_reports(command):
    sizes = ["--config.optimizers=sgd", "--config.learning_rates=0.001,0.1,50", "--config.seeds=2", "--config.steps=9"]
    metrics = command("optimizers", "--config.data=diabetes", *sizes, "--workdir=work")[2]["metrics"]
    (history,) = read_runs("work").runs["work"].curves.values()
    assert_allclose(history.scores["gap"][0, -1], metrics["final_gap_sgd"])


def test_a_sweep_stands_for_its_points_whatever_became_of_them():
    points = [{"folder": f"point-{i}", "settings": {"rate": 10**i}} for i in range(4)]
    store("sweep/point-0", [2.0], {}, rate=1, width=4)
    store("sweep/point-1", [3.0], rate=10, width=4)
    Path("sweep/point-1/failure.txt").write_text("the loss is NaN or infinite at step 2\n")
    Path("sweep/point-2").mkdir()
    Path("sweep/point-2/failure.txt").write_text("out of memory\n")
    Path("sweep/sweep.json").write_text(json.dumps({"format": 1, "experiment": "mine", "points": points}))
    store("alone", [1.0], {}, rate=5, width=4)
    found = compared("sweep", "alone", "sweep/point-0")
    assert columns(found)["run"] == ["point-0", "point-1", "point-2", "point-3", "alone"]
    assert columns(found)["rate"] == ["1", "10", "100", "1000", "5"] and found.more["differing"] == ["rate"]
    assert columns(found)["remark"] == ["", "failed", "out of memory", "not started", ""]
    assert found.notes == ["point-1 failed: the loss is NaN or infinite at step 2"]
    assert columns(report.comparison({}, {"lost": "out of memory"})) == {"run": ["lost"], "remark": ["out of memory"]}


def test_a_pattern_finds_runs_in_order_and_equal_names_are_told_apart():
    for name in ("x/run-10", "x/run-2", "y/run-2", "x/try[1]", "x/try1"):
        store(name)
    store("x/earlier", experiment="compare")
    Path("x/log.txt").touch()
    assert list(read_runs(["*/run-*", "x/run-2/"]).runs) == ["x/run-2", "run-10", "y/run-2"]
    assert list(read_runs("x/*").runs) == ["run-2", "run-10", "try1", "try[1]"]
    assert list(read_runs("x/try[1]").runs) == ["try[1]"]


def test_of_a_hundred_runs_the_best_four_are_named_and_one_that_blows_up_is_cut_off():
    for i in range(100):
        store(f"run-{i}", [5.0, 1 + abs(i - 60.2) / 100 if i else 1e30], {}, rate=i)
    drawn = figures(compared("run-*"))
    series = drawn["The validation loss against steps"].series
    names = [line.label for line in series if line.label]
    assert names == ["96 others", *(f"run-{i}: rate={i}" for i in (62, 59, 61, 60))]
    assert len(series) == 100 and np.nanmax([line.y for line in series]) == 5
    (line,) = drawn["The validation loss against rate"].series
    assert line.x[np.argmin(line.y)] == 60


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ("", "name the runs"),
        ("{old}/classifier,{old}/worst", "classifier (classify) and worst (worst_case) have nothing in common"),
        ("{old}/classifier,{old}/terms,{old}/ngram,{old}/ladder", "have nothing in common"),
        ("a,lost", "there is no folder lost"),
        ("a,lost*", "no run matches lost*"),
        ("a,a/config.json", "is a file"),
        ("{old}", "for the runs inside it"),
        ("{old}/ladder/rnn", "a part of the run"),
        ("a," + "x" * 300, "File name too long"),
    ],
)
def test_what_cannot_be_compared_gets_one_line_and_no_work_directory(command, old, runs, message):
    store("a")
    status, output, _ = command("compare", f"--config.runs={runs.format(old=old)}", "--workdir=work")
    assert status == 2 and message in output.err.splitlines()[-1] and not Path("work").exists()


@pytest.mark.parametrize("file", ["config.json", "results.json", "curves.json", "sweep.json"])
@pytest.mark.parametrize(
    ("content", "message"), [('{"format": 99}', "from a newer version"), ('{"form', "is damaged"), ("[]", "is damaged")]
)
def test_a_newer_or_damaged_file_is_named(file, content, message):
    store("a", [1.0], {})
    Path("a", file).write_text(content)
    with pytest.raises(InputError, match=f"a/{file}.* {message}"):
        read_runs("a")


@pytest.mark.parametrize(
    ("other", "context", "comparable"),
    [
        ({"examples": 9, "batch": 2}, 8, False),
        ({"examples": 5, "batch": 4}, 8, False),
        ({"examples": 9, "batch": 2}, 4, True),
    ],
)
def test_losses_on_other_examples_or_among_other_batches_are_not_comparable(other, context, comparable):
    for name, validated, own in (("a", {"examples": 5, "batch": 2}, 8), ("b", other, context)):
        store(name, [1.0], {}, context=own)
        file = Path(name, "curves.json")
        file.write_text(json.dumps(json.loads(file.read_text()) | {"validated": validated}))
    assert compared("a", "b").more["comparable"] == comparable


def test_an_edit_between_two_runs_is_noted():
    for name, optimizer, digest in (("a", "mine.py", "1"), ("b", "mine.py(beta=0)", "2"), ("c", "other.py", "3")):
        store(name, [1.0], {}, optimizer=optimizer)
        Path(name, "optimizer.sha256").write_text(digest)
    assert compared("a", "b", "c").notes == ["a and b ran different versions of the optimizer mine.py."]


def test_a_comparison_has_the_precision_of_its_runs(old):
    assert compared(old / "race").precision == "float64" and compared(old / "tagger").precision == "float32"
