"""What results.json says of a run's origin, and which files a rerun leaves."""

import dataclasses
import gzip
import hashlib
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import jaxlib
import numpy as np
import pytest

import foundations
from foundations import data, report
from foundations.data import named
from foundations.data.text.word_files import read_lexicon
from foundations.run import provenance
from foundations.run.experiment import Experiment
from foundations.run.script import execute
from foundations.storage import checksums
from foundations.theorems import CATALOGUE

TABLE = "x,y\n" + "".join(f"{i},{i % 2}\n" for i in range(20))
PAIRS = "".join(f"word {'abcdefghijklmnopqrst'[i] * 3}\n" for i in range(20))


def sha256(*files):
    """As `sha256sum FILE`, or for several `sha256sum FILES | cut -c1-64 | sha256sum`."""
    digests = [hashlib.sha256(Path(file).read_bytes()).hexdigest() for file in files]
    return digests[0] if len(files) == 1 else hashlib.sha256("\n".join([*digests, ""]).encode()).hexdigest()


def recorded(read, **fields):
    with checksums.recording() as record:
        read()
    return provenance.data(record, fields)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_file_has_the_checksum_that_it_had_on_the_disk_when_it_was_read():
    Path("a.gz").write_bytes(gzip.compress(TABLE.encode()))
    Path("b.csv").write_text(TABLE)
    expected = {"data": sha256("a.gz"), "test_data": sha256("b.csv")}

    def read():
        data.read_splits("./a.gz", test_data="b.csv")
        Path("b.csv").write_text("changed")

    assert recorded(read, data="./a.gz", test_data="b.csv", target="") == expected


def test_a_folder_has_one_checksum_without_its_readme_and_a_pair_of_files_has_two():
    Path("texts/more").mkdir(parents=True)
    for name in ("b.txt", "more/a.txt", "README"):
        Path("texts", name).write_text(PAIRS + name)
    first, second = "texts/b.txt", "texts/more/a.txt"
    found = recorded(lambda: [data.read_text(first), data.read_text("texts")], data="texts/")
    assert found == {"data": sha256(first, second), first: sha256(first)}
    pair = f"{first},{second}"
    assert recorded(lambda: data.read_bitext(pair), data=pair) == {first: sha256(first), second: sha256(second)}


def test_a_named_data_set_goes_by_its_name_and_counts_only_the_files_that_were_read(monkeypatch):
    Path("mine").mkdir()
    files = []
    for role in ("train", "test", "unused"):
        Path("mine", role).write_text(TABLE + f"{len(role)},1\n")
        files.append(named.File(role, 0, sha256(f"mine/{role}"), role))
    monkeypatch.setitem(named.SETS, "mine", named.DataSet("mine", "", files))
    monkeypatch.setenv("FOUNDATIONS_DATA", str(Path.cwd()))
    assert recorded(lambda: data.read_splits("mine"), data="mine") == {"mine": sha256("mine/test", "mine/train")}


@pytest.mark.parametrize(
    ("read", "name"),
    [
        (foundations.read_table, "iris"),
        (data.read_splits, "iris"),
        (data.read_splits, "reviews"),
        (data.read_text, "addresses"),
        (data.read_grammar, "parentheses"),
        (data.read_script, "spanish"),
        (read_lexicon, "book"),
        (lambda name: data.read_word_tests(name, name), "small"),
        pytest.param(data.read_tagged, "generated", marks=pytest.mark.slow),
        pytest.param(data.read_bitext, "generated", marks=pytest.mark.slow),
    ],
)
def test_bundled_and_generated_data_go_by_their_name(read, name):
    assert list(recorded(lambda: read(name), language=name)) == [name]


def test_the_checksum_of_rows_in_memory_changes_with_one_number():
    rows = np.arange(40.0).reshape(20, 2)
    found = [recorded(lambda x=x: data.read_splits((x, [0, 1] * 10))) for x in (rows, rows.copy(), rows + (rows == 7))]
    assert found[0] == found[1] != found[2]


def launched(main):
    Path("mine.py").touch()
    assert execute(Experiment.of_script(Path("mine.py")), "", ["--workdir=work"], main) == 0
    return json.loads(Path("work/results.json").read_bytes())


def test_a_rerun_leaves_no_file_or_checksum_of_the_first_run_and_keeps_the_users_own():
    def first(job):
        data.read_text("addresses")
        figure = report.Bars("t", "x", {"a": 1})
        return report.show(
            "t", report.Section("a", table=[["a"]]), report.Section("b", table=[["b"]], figures=[figure])
        )

    results = launched(first)
    assert list(results["data"]) == ["addresses"] and results["environment"]["jaxlib"] == jaxlib.__version__
    assert files() == {"mine-1.tex", "mine-2.tex", *(f"mine-2-1.{kind}" for kind in ("svg", "png", "pdf", "csv"))}
    assert "tables/mine-2.tex" in Path("work/report.html").read_text()
    Path("work/figures/mine-2-1-edited.pdf").touch()
    results = launched(lambda job: report.Report("t", [report.Section("a", table=[["a"]])], more={"command": 1}))
    assert results["data"] == {} and files() == {"mine-1.tex", "mine-2-1-edited.pdf"}
    assert results["command"] == 1 and results["run_command"].endswith(" mine.py")


def files():
    return {path.name for folder in ("figures", "tables") for path in Path("work", folder).glob("*")}


@pytest.mark.slow
def test_the_command_repeats_the_run_in_a_shell(command, monkeypatch):
    Path("it's $HOME.txt").write_text("a 'b' c\n")
    monkeypatch.delenv("FOUNDATIONS_COMMAND", raising=False)
    _, _, results = command("rules", "--config.data=it's $HOME.txt", r"--config.pattern='\w' .", "--workdir=work")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    subprocess.run(results["command"], shell=True, check=True, env=environment, capture_output=True)
    (again,) = Path("runs").glob("*/results.json")
    assert json.loads(again.read_bytes())["matches"] == results["matches"] != []
    assert results["data"] == {"data": sha256("it's $HOME.txt")}


def test_the_command_names_a_program_that_a_shell_finds_and_the_chosen_precision(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("FOUNDATIONS_PRECISION", "float32")
    found = [shlex.split(provenance.pasteable(f"{start} 'a b'")) for start in ("foundations", "python", "launch.sh")]
    starts = [[sys.executable, "-m", "foundations"], [sys.executable], ["./launch.sh"]]
    assert found == [["FOUNDATIONS_PRECISION=float32", *start, "a b"] for start in starts]


@pytest.mark.slow
def test_the_catalogue_adds_its_files_on_request_and_then_keeps_them_up_to_date(command, monkeypatch):
    line = ("theorems", "--config.claims=descent-lemma", "--workdir=work")

    def draws(*values):
        figures = [report.Bars("t", "x", {"a": value}) for value in values]
        entry = dataclasses.replace(CATALOGUE["descent-lemma"], checks=lambda lab: iter(figures), on_table=None)
        monkeypatch.setitem(CATALOGUE, "descent-lemma", entry)

    def named_files(count, *kinds):
        return {f"descent-lemma-{number + 1}.{kind}" for number in range(count) for kind in kinds}

    tables = {"catalogue.tex", "descent-lemma-verdicts.tex"}
    draws(1, 2)
    assert command(*line)[0] == 0 and files() == named_files(2, "svg", "png")
    assert command(*line, "--config.paper=true")[0] == 0
    assert files() == named_files(2, "svg", "png", "pdf", "csv") | tables
    draws(3)
    Path("work/parts/descent-lemma.json").unlink()
    assert command(*line)[0] == 0 and files() == named_files(1, "svg", "png", "pdf", "csv") | tables
    assert Path("work/figures/descent-lemma-1.csv").read_text().split() == ["name,value", "a,3"]
