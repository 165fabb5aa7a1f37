"""The manual's examples run, and what it points to is there."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn import datasets

from foundations.data import generated, named
from foundations.run import flags, grids, points, sources
from foundations.run.experiment import Experiment
from foundations.theorems import CATALOGUE, select

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
# Training and races are cut short, and the largest networks are made small. All else runs as it is written.
BRIEFLY = {
    "theorems": "steps=100",
    "optimizers": "seeds=4",
    "classify": "epochs=2",
    "classify:lstm": "epochs=1 dimensions=8 width=8",
    "advice": "epochs=1 seeds=2",
    "language_model": "steps=3 width=16 layers=1",
    "embed": "epochs=1",
    "recall": "steps=2 distances=4,16 width=8",
    "masked": "steps=3 width=16 layers=1",
    "align": "epochs=1",
    "tag": "epochs=1 dimensions=8 width=8",
    "translate": "steps=3 beams=1 width=16 layers=1 merges=200",
    "explain": "steps=2",
    "transfer": "steps=2 seeds=1 sizes=20,100",
    "transfer:prompt": "seeds=1 test_rows=4",
    "scaling": "widths=4,8,16 tokens=2560,5120,10240",
}
# These give verdicts or run at full size, as GPT-2 does, so they are compiled as a reader's are.
OPTIMISED = ("theorems", "conjecture", "worst_case", "optimizers", "regress", "embed")
OF_FILES = ("scripts.md", "day.md")  # their Python is saved as files, which commands then run


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[name].read_text("utf-8"), re.DOTALL)


def parse(experiment, arguments):
    name, _, variant = experiment.partition(":")
    script = Experiment.of_script(sources.experiments()[name])
    arguments = [re.sub(r"(?<=--config.start_from=).*", "", argument) for argument in arguments]  # no run is there yet
    if grids.is_asked(arguments):
        points.planned(script, variant, grids.read(script, arguments))
    else:
        flags.parse(script, variant, arguments)


def commands(name):
    """Each with the comment beside it. The bare main job has a test of its own, in a browser."""
    lines = re.findall(r"^\./launch\.sh ((?!test)\w[^#\n]*)(.*)", "".join(blocks(name, "sh")), re.MULTILINE)
    return [(shlex.split(line), comment) for line, comment in lines]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PAGES if blocks(name, "python") and name not in OF_FILES])
def test_python_examples_print_what_their_comments_say(name, capsys, tmp_path, monkeypatch, quick_compiling):
    quick_compiling(name in ("models.md", "training.md"))
    monkeypatch.chdir(tmp_path)
    code = "\n".join(blocks(name, "python"))
    exec(code, {})
    promised = re.findall(r"^print\(.*  # (.*)$", code, re.MULTILINE)
    assert promised and capsys.readouterr().out.splitlines() == promised


@pytest.mark.slow
def test_a_newcomers_script_trains_a_changed_transformer_and_generates_its_language(tmp_path):
    script, config = blocks("scripts.md", "python")
    assert len(script.splitlines()) < 40
    (tmp_path / "mine.py").write_text(script, encoding="utf-8")
    (tmp_path / "mine_config.py").write_text(config, encoding="utf-8")
    line = [sys.executable, "mine.py", "--config=mine_config.py", "--workdir=work"]
    subprocess.run(line, cwd=tmp_path, check=True, capture_output=True)
    results = json.loads((tmp_path / "work/results.json").read_bytes())
    assert results["metrics"]["test_loss"] < 1 < np.log(results["metrics"]["vocabulary"]) / 2
    assert "Generated" in (tmp_path / "work/report.html").read_text("utf-8")


@pytest.fixture
def own_files(command):
    """Those that the manual supposes a reader to have."""
    iris, digits, pairs = datasets.load_iris(), datasets.load_digits(), generated.sentence_pairs(300)
    rows = zip(iris.data.tolist(), iris.target_names[iris.target], strict=True)
    english, other = ("\n".join(side) for side in zip(*pairs, strict=True))
    files = {
        "momentum.py": blocks("README.md", "python")[0],
        "signum.py": blocks("day.md", "python")[0],
        "mine.csv": "a,b,c,d,species\n" + "".join(f"{','.join(map(str, row))},{kind}\n" for row, kind in rows),
        "proof.json": blocks("proofs.md", "json")[-1],
        "pairs.tsv": "\n".join(map("\t".join, pairs)),
        **dict.fromkeys(("mine.txt", "story.txt", "train.en"), english),
        **dict.fromkeys(("train.de", "new.de"), other),
    }
    for name, text in files.items():
        Path(name).write_text(text, encoding="utf-8")
    np.savetxt("new.csv", digits.data[:3], delimiter=",", fmt="%d")


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PAGES if commands(name)])
def test_the_commands_of_a_page_run_in_their_order(name, command, own_files, quick_compiling):
    values = {argument.partition("=")[2] for line, _ in commands(name) for argument in line}
    if lacking := [data for data in sorted(values & set(named.SETS)) if not named.at_hand(named.SETS[data])]:
        pytest.skip(f"{', '.join(lacking)} not in FOUNDATIONS_DATA")
    for line, comment in commands(name):
        experiment = line[0].partition(":")[0]
        quick_compiling(experiment not in OPTIMISED and "gpt2" not in " ".join(line))
        shorter = BRIEFLY.get(line[0], BRIEFLY.get(experiment, "")).split()
        status, output, _ = command(*line, *(f"--config.{field}" for field in shorter))
        if "the hub did not give" in output.err:
            pytest.skip("distilbert/distilgpt2 is neither cached nor within reach")
        assert status == ("refuted" in comment), (line, output.err)
    for document in blocks(name, "latex"):
        if not shutil.which("pdflatex"):
            pytest.skip("the commands ran, but pdflatex is not installed")
        Path("paper.tex").write_text(document, encoding="utf-8")
        subprocess.run(["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"], check=True)


@pytest.mark.slow
def test_the_conjecture_in_the_readme_is_refuted(command, own_files):
    (line,) = (line for line, _ in commands("README.md") if line[0] == "conjecture")
    status, output, _ = command(*line)
    assert status == 1 and "refuted" in output.out


@pytest.mark.parametrize("name", PAGES)
def test_a_page_names_only_flags_and_places_that_exist(name):
    for (first, *arguments), _ in commands(name):
        parse(first, arguments)
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[name].read_text("utf-8")):
        target = PAGES[name].parent / (file or name)
        assert target.is_file()
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_map_of_the_book_places_every_claim_and_the_manual_every_page_and_experiment():
    rows = re.findall(r"^\|[^|]*\|(.*`.*)\|(.*)\|(.*)\|$", PAGES["book.md"].read_text("utf-8"), re.MULTILINE)
    code, claims, experiments = (re.findall("`(.*?)`", "".join(column)) for column in zip(*rows, strict=True))
    assert [path for path in code if not (ROOT / "foundations" / path).exists()] == []
    assert [entry.id for entry in select(",".join(claims))] == list(CATALOGUE)
    for section, listed in re.findall(
        r"^\| ([\d.]+) [A-Z][^|]*\|[^|]*\| (`[^|]*)\|", PAGES["book.md"].read_text("utf-8"), re.MULTILINE
    ):
        beneath = {entry.id for entry in select(f"section {section}")}
        assert {entry.id for entry in select(listed.replace("`", ""))} <= beneath, section
    for experiment in experiments:
        parse(experiment, [])
    listed = re.findall(r"^\| \[`(\w+)`\]", PAGES["running.md"].read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(sources.experiments())
    assert set(re.findall(r"\(docs/([\w-]+\.md)\)", PAGES["README.md"].read_text("utf-8"))) == {*PAGES} - {"README.md"}
