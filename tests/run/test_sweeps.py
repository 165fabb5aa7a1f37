"""Sweeps of a script whose losses have a closed form, and of a real training."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from foundations.run import finish, grids
from foundations.run.experiment import Experiment
from foundations.run.script import execute

# The validation loss is least at rate 2, and the test loss at rate 4. Each call is logged.
SCRIPT = """
from pathlib import Path
from foundations import InputError, report

def main(job):
    config = job.config
    job.folder
    with open("calls", "a") as calls:
        print(config.rate, file=calls)
    if Path(f"stop-{config.rate}").exists():
        raise KeyboardInterrupt
    if Path(f"break-{config.rate}").exists():
        1 / 0
    if config.rate == 50:
        raise SystemExit(1)
    if config.rate > 100:
        raise InputError("it diverged")
    luck = -5.0 * (config.rate == 3 and config.root_seed == 1) + 6.0 * (config.rate == 3 and config.root_seed == 0)
    losses = {"validation_loss": 10 + (config.rate - 2) ** 2 + luck, "test_loss": (config.rate - 4) ** 2}
    return report.show("Losses", {name: loss for name, loss in losses.items() if name in config.scores})
"""
CONFIG = """
def get_config():
    fields = {"rate": 1.0, "root_seed": 0, "hidden": "8", "sizes": (1, 2), "data": "", "tokenizer": "word"}
    return fields | {"scores": "validation_loss,test_loss", "inner": {"depth": 1}}

def sweep(add):
    add(rate=2, hidden=(4, 4))
    add(inner={"depth": 3})
"""


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(SCRIPT)
    Path("mine_config.py").write_text(CONFIG)
    return Experiment.of_script(Path("mine.py"))


@pytest.fixture
def sweep(experiment, capsys, monkeypatch):
    """Returns the status, stderr, the rates that were run, and the sweep's results. Nothing is drawn."""
    monkeypatch.setattr(finish, "paint_all", lambda *_: [])

    def run(line):
        Path("calls").write_text("")
        status = execute(Experiment.of_script(experiment.script), "", [*line.split(), "--workdir=work"])
        results = Path("work/results.json")
        calls = [float(rate) for rate in Path("calls").read_text().split()]
        return status, capsys.readouterr().err, calls, json.loads(results.read_text()) if results.exists() else None

    return run


@pytest.mark.parametrize(
    ("line", "points"),
    [
        ("--sweep.rate=1,2 --sweep.inner.depth 3,4", [{"rate": r, "inner.depth": d} for r in "12" for d in "34"]),
        ("--sweep.rate=(1,2)", [{"rate": "1"}, {"rate": "2"}]),
        ("--sweep.hidden=(4,4),(8,),'2,2',''", [{"hidden": value} for value in ("4,4", "8", "2,2", "")]),
        ("--sweep.hidden=[(4,4)]", [{"hidden": "4,4"}]),
        ("--sweep.sizes=(1,2),(3,)", [{"sizes": "(1, 2)"}, {"sizes": "(3,)"}]),
        ("--sweep.data=a(b=1,c=2),1/n", [{"data": "a(b=1,c=2)"}, {"data": "1/n"}]),
        ("--sweep=mine_config.py", [{"rate": "2", "hidden": "4,4"}, {"inner.depth": "3"}]),
    ],
)
def test_a_grid_is_the_product_of_its_flags(experiment, line, points):
    assert grids.read(experiment, line.split()).points == points


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--sweep.rat=1,2", "'rat'"),
        ("--sweep.rate=1,fast", "rate must be a number"),
        ("--sweep.rate=", "lists no value"),
        ("--sweep.hidden=,8", "no value before it"),
        ("--sweep.rate=1,1.0", "twice"),
        ("--sweep.rate=1,2 --config.rate=3", "another flag sets it"),
        ("--sweep.rate=1,2 --sweep.rate=3", "another flag sets it"),
        ("--sweep.rate=1,2 --sweep=mine_config.py", "another flag sets it"),
        ("--sweep.rate=1,2 --point=2", "from 0 to 1"),
        ("--sweep.rate=1,2 --point=", "from 0 to 1"),
        ("--point=0", "there is none"),
        ("--sweep=mine.py", "must define sweep(add)"),
        ("--sweep=rate=1,2", "--sweep.learning_rate"),
        (" ".join(f"--sweep.{name}=1,2,3,4,5,6" for name in ("rate", "hidden", "data", "sizes")), "1,296 points"),
    ],
)
def test_a_bad_sweep_gets_one_line_before_any_work(sweep, line, cause):
    status, said, calls, _ = sweep(line)
    assert (status, calls, said.count("\n")) == (2, [], 1) and cause in said
    assert not Path("work").exists()


def test_validation_chooses_although_the_test_set_prefers_another_point_and_failures_are_passed(sweep):
    Path("break-3.0").touch()
    status, said, calls, results = sweep("--sweep.rate=1000,3,1,2,4")
    assert (status, calls) == (0, [1000, 3, 1, 2, 4])
    assert results["best"]["settings"] == {"rate": 2} and results["metrics"]["validation_loss"] == 10
    assert json.loads(Path("work/best/config.json").read_text())["rate"] == 2
    failures = [run["failure"] for run in results["runs"]]
    assert failures[:3] == [
        "it diverged",
        "ZeroDivisionError: division by zero",
        None,
    ]
    assert "1 / 0" in said and "edge" not in said

    Path("break-3.0").unlink()
    _, _, calls, results = sweep("--sweep.rate=1000,3,1,2,4")
    assert calls == [1000, 3] and results["metrics"]["finished"] == 4


def test_an_interrupted_sweep_keeps_what_finished_and_takes_the_interrupted_point_last(sweep):
    Path("stop-2.0").touch()
    status, said, calls, results = sweep("--sweep.rate=1,2,3")
    assert (status, calls, results) == (130, [1, 2], None) and "mine.py --sweep.rate=1,2,3 --workdir=work" in said
    assert "holds a sweep" in sweep("--config.rate=5")[1]
    Path("stop-2.0").unlink()
    assert sweep("--sweep.rate=1,2,3")[2] == [3, 2]


def test_a_wider_grid_runs_only_its_new_points(sweep):
    _, _, _, results = sweep("--sweep.rate=0.25,0.5,1")
    assert results["best"]["folder"] == "point-2" and "a larger one may do better" in results["notes"][-1]
    _, _, calls, results = sweep("--sweep.rate=4,2,1.0")
    assert calls == [4, 2] and results["metrics"]["runs"] == 5 and not results["notes"]
    assert Path("work/best").resolve().name == "point-4"


def test_seeds_are_averaged_so_that_a_lucky_one_is_not_chosen(sweep):
    _, _, _, results = sweep("--sweep.rate=3,2 --sweep.root_seed=0,1")
    assert [run["validation_loss"] for run in results["runs"]] == [17, 6, 10, 10]
    assert results["best"]["points"] == ["point-2", "point-3"]


def test_more_seeds_repeat_no_point_and_count_only_once_all_settings_have_them(sweep):
    sweep("--sweep.rate=3,2")
    _, _, calls, results = sweep("--sweep.rate=3 --sweep.root_seed=0,1")
    assert calls == [3] and results["best"]["points"] == ["point-1"] and "leaves out point-2" in results["notes"][-1]
    _, _, calls, results = sweep("--sweep.rate=3,2 --sweep.root_seed=0,1")
    assert calls == [2] and results["best"]["points"] == ["point-1", "point-3"]


@pytest.mark.parametrize(
    "line", ["--sweep.rate=2,4 --config.scores=test_loss", "--sweep.tokenizer=word,bpe", "--sweep.root_seed=0,1"]
)
def test_nothing_is_chosen_without_a_fair_validation_loss(sweep, line):
    status, _, _, results = sweep(line)
    assert status == 0 and results["best"] is None and not Path("work/best").is_symlink()


def test_the_last_task_of_an_array_writes_the_report_even_if_it_fails(sweep):
    line = "--sweep.rate=1,2,1000"
    assert [sweep(f"{line} --point={number}")[2:] for number in (1, 0)] == [([2], None), ([1], None)]
    status, _, _, results = sweep(f"{line} --point=2")
    assert status == 2 and results["best"]["folder"] == "point-1" and results["command"].endswith(line)


def test_a_sweep_whose_every_point_fails_is_an_error(sweep):
    status, said, _, _ = sweep("--sweep.rate=200,50")
    assert status == 2 and said.endswith("error: every point failed; point-0: it diverged\n")


@pytest.mark.parametrize(
    ("file", "more", "cause"),
    [("mine.py", "", "mine.py has changed"), ("t.txt", "", "t.txt has changed"), ("", "--config.hidden=9", "hidden=")],
)
def test_finished_points_are_not_kept_once_what_made_them_has_changed(sweep, file, more, cause):
    Path("t.txt").write_text("one")
    sweep("--sweep.rate=1 --config.data=t.txt")
    if file:
        Path(file).write_text(f"{Path(file).read_text()}\n# edited")
    status, said, calls, _ = sweep(f"--sweep.rate=1,2 --config.data=t.txt {more}")
    assert (status, calls) == (2, []) and cause in said


def test_a_sweep_leaves_the_folder_of_a_single_run_alone(sweep):
    sweep("--config.rate=1")
    before = sorted(Path("work").iterdir())
    assert sweep("--sweep.rate=1,2")[0] == 2 and sorted(Path("work").iterdir()) == before


@pytest.mark.slow
def test_after_kill_9_a_sweep_of_trainings_ends_with_the_weights_of_single_runs(tmp_path, command):
    training = ["classify", "--config.data=iris", "--config.hidden=8", "--config.epochs=2", "--config.optimizer=sgd"]
    line = [*training, "--config.checkpoint_seconds=0", "--sweep.learning_rate=0.1,1e30", "--workdir=work"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), "JAX_NUM_CPU_DEVICES": "2"}
    with subprocess.Popen([sys.executable, "-m", "foundations", *line], env=environment, stderr=-3) as process:
        while process.poll() is None and not any(tmp_path.glob("work/point-0/checkpoints/*[0-9]/checksums.json")):
            time.sleep(0.005)
        process.kill()
    status, output, results = command(*line)
    assert status == 0 and "Resumed from" in output.err and "NaN or infinite" in results["runs"][1]["failure"]
    command(*training, "--config.learning_rate=0.1", "--workdir=alone")
    assert Path("work/best/model/model.json").read_bytes() == Path("alone/model/model.json").read_bytes()
