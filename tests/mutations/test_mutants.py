"""A bug in the library changes a verdict of the catalogue. Each one in mutants.toml is planted in a copy."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import jax
import pytest

HERE = Path(__file__).parent
LIBRARY = HERE.parents[1] / "foundations"
MUTANTS = tomllib.loads((HERE / "mutants.toml").read_text("utf-8"))


@pytest.fixture
def library(tmp_path):
    """A copy of the package that a test may change. Python drops the bytecode of a file whose date has changed."""
    return shutil.copytree(LIBRARY, tmp_path / "foundations")


def mutated(mutant):
    """Returns the text of the mutant's file, with the bug in it."""
    source = (LIBRARY / mutant["file"]).read_text("utf-8")
    places = source.count(mutant["old"])
    assert places == 1, f"{mutant['file']} has {mutant['old']!r} in {places} places; update mutants.toml"
    return source.replace(mutant["old"], mutant["new"])


def surprises(library, entries):
    """Returns each entry's first check with an unexpected verdict. A crash is no verdict, so it fails the test."""
    command = [sys.executable, HERE / "first_surprise.py", *entries]
    environment = os.environ | {"PYTHONPATH": str(library.parent)}
    # A program is looked up by its content, so only those that a bug leaves as they were are reused.
    environment["JAX_COMPILATION_CACHE_DIR"] = jax.config.jax_compilation_cache_dir
    environment["JAX_NUM_CPU_DEVICES"] = "2"
    environment["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    environment["JAX_TRACEBACK_IN_LOCATIONS_LIMIT"] = "0"
    finished = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert finished.returncode == 0, finished.stderr
    report = json.loads(finished.stdout)
    assert Path(report["library"]).parent.samefile(library)
    return report["surprises"]


@pytest.mark.parametrize("name", MUTANTS)
def test_a_mutant_still_applies_to_the_code(name):
    compile(mutated(MUTANTS[name]), name, "exec")


@pytest.mark.slow
def test_without_a_bug_the_copy_gives_every_verdict_as_expected(library):
    """This shows that copying causes no surprise. The catalogue's own tests run all the entries without a bug."""
    assert surprises(library, ["descent-lemma", "ngram-mle"]) == {}


@pytest.mark.slow
@pytest.mark.parametrize("name", MUTANTS)
def test_a_mutant_changes_a_verdict(library, name):
    mutant = MUTANTS[name]
    (library / mutant["file"]).write_text(mutated(mutant), "utf-8")
    found = surprises(library, [mutant["entry"]])
    assert found, f"{mutant['entry']} gives every verdict as expected"
    print(found)


@pytest.mark.slow
def test_rates_that_cannot_say_whether_they_are_vacuous_are_refuted_if_nothing_moves(library):
    """These are judged from whole runs, or from sums that the optimizer keeps, so `Result.vacuous` is None."""
    rates = (
        "newton-quadratic",
        "armijo-stationarity",
        "line-search-stationarity",
        "constant-step-stationarity",
        "diminishing-step-stationarity",
        "sgd-step-tuning",
        "adagrad-norm",
    )
    motionless = {"file": "ensemble/method.py", "old": "optax.apply_updates(params, updates)", "new": "params"}
    (library / motionless["file"]).write_text(mutated(motionless), "utf-8")
    verdicts = {name: check["verdict"] for name, check in surprises(library, rates).items()}
    assert verdicts == dict.fromkeys(rates, "refuted")
