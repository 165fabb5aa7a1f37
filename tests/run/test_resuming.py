"""Saved work is resumed under equivalent settings, and never under others."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import pytest

from foundations.run.equivalence import are_equivalent

SCRIPT = """
from typing import NamedTuple
from foundations import report, run

class State(NamedTuple):
    step: int
    rate: float

def main(job):
    inner = job.within(job.config.within) if job.config.within else job
    if job.config.ledger:
        return report.show("", {"rate": inner.ledger(()).result("rate", float, job.config.rate)})
    with inner.checkpoints(()) as checkpoints:
        state = checkpoints.restore(State(1, job.config.rate))
        checkpoints.offer(state)
    return report.show("", {"rate": state.rate})

run.script(main)
"""
FIELDS = {"rate": 1.0, "data": "", "checkpoint_seconds": 5.0, "colour": "red", "ledger": False, "within": ""}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a script that reports the rate with which its saved work was done. Returns the status and stderr."""
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(SCRIPT)
    configure(FIELDS)

    def run(*fields, workdir="work"):
        flags = [f"--config.{field}" for field in fields]
        monkeypatch.setattr(sys, "argv", [str(tmp_path / "mine.py"), *flags, f"--workdir={workdir}"])
        with pytest.raises(SystemExit) as ended:
            runpy.run_path(sys.argv[0], run_name="__main__")
        return ended.value.code, capsys.readouterr().err

    return run


def configure(fields):
    Path("mine_config.py").write_text(f"NO_EFFECT = ('colour',)\ndef get_config():\n    return {fields}")


@pytest.mark.parametrize("kind", ["ledger=false", "ledger=true", "within=first"])
def test_saved_work_without_its_config_is_refused_and_left_as_it_is(run, kind):
    run(kind)
    for name in ("config.json", "results.json", "report.html"):
        Path("work", name).unlink()
    before = sorted(Path("work").rglob("*"))
    status, said = run(kind, "rate=2")
    assert status == 2 and "no config.json" in said and sorted(Path("work").rglob("*")) == before


def test_a_folder_that_only_holds_other_work_directories_is_free(run):
    run(workdir="work/inner")
    assert run("rate=2")[0] == 0


@pytest.mark.parametrize("kind", ["ledger=false", "ledger=true"])
def test_saved_work_knows_its_settings_whatever_the_config_beside_it_says(run, kind):
    run(kind)
    stored = Path("work/config.json")
    stored.write_text(json.dumps(json.loads(stored.read_text()) | {"rate": 2.0}))
    status, said = run(kind, "rate=2")
    assert status == 2 and "saved with rate=1.0, not 2.0" in said


def test_a_field_added_since_the_run_must_keep_its_default(run):
    run()
    configure(FIELDS | {"momentum": 0.0})
    assert "momentum=0.0, not 0.9" in run("momentum=0.9")[1]
    assert "Resumed" in run()[1]


def test_other_names_for_a_file_and_fields_without_effect_resume(run, monkeypatch):
    Path("t.csv").write_text("a")
    shutil.copy("t.csv", "copy.csv")
    run("data=t.csv")
    assert "Resumed" in run("data=./t.csv", "checkpoint_seconds=0", "colour=blue")[1]
    assert "data='t.csv', not 'copy.csv'" in run("data=copy.csv")[1]
    monkeypatch.chdir("work")
    assert "Resumed" in run("data=../t.csv", workdir=".")[1]


@pytest.mark.parametrize(
    ("stored", "given", "expected"),
    [
        ("a,b", "./a,./b", True),
        ("a,b", "b,a", False),
        ("", ".", False),
        ("64,8", "64, 8", True),
        ("64,8", "6,48", False),
        ("yes,no", "yes, no", False),
        ("absent", "./absent", False),
    ],
)
def test_lists_are_equivalent_if_their_files_or_numbers_are(tmp_path, monkeypatch, stored, given, expected):
    monkeypatch.chdir(tmp_path)
    Path("a").touch()
    Path("b").touch()
    assert are_equivalent(stored, given, Path()) == expected
