"""A script outside the checkout has the flags, the work directory, the resuming and the report of one of ours."""

import html
import json
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from foundations.run import sources

CONFIG = """
from ml_collections import ConfigDict

VARIANTS = {"fast": {"rate": 0.5}}
LIMITS = {"steps": 10}


def get_config():
    config = ConfigDict()
    config.steps = 2  # of training
    config.rate = 0.25
    config.shift = -1.0
    config.loud = True
    config.sizes = (1, 2)
    config.inner = ConfigDict({"name": "a"})
    return config
"""
SCRIPT = '''
"""Finds a mean."""
import jax.numpy as jnp, numpy as np, optax
from foundations import learning, report, run


def main(job):
    objective = learning.Objective(lambda key: jnp.zeros(()), lambda mean, x, key: (mean - x) ** 2 / 2)
    sgd = optax.sgd(job.config.rate)
    state = learning.fit(objective, np.array([2.0, 6.0]), sgd, steps=job.config.steps, **job.training())
    return report.show("Mine", {"mean": state.best_params()}, report.Report(more={"config": job.config.to_dict()}))


run.script(main)
'''


@pytest.fixture
def python(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(SCRIPT)
    Path("mine_config.py").write_text(CONFIG)

    def run(line):
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        with pytest.raises(SystemExit) as ended:
            runpy.run_path(sys.argv[0], run_name="__main__")
        output = capsys.readouterr()
        return ended.value.code, output.out + output.err

    return run


def results(folder):
    return json.loads(Path(folder, "results.json").read_bytes())


def test_it_takes_flags_of_each_type_and_its_report_holds_the_command_that_resumes_it(python):
    flags = "--config.shift=-3 --config.loud=false --config.sizes=4,5,6 --config.inner.name=b"
    assert python(f"mine.py --config=mine_config.py:fast {flags} --workdir=work")[0] == 0
    fields = {"steps": 2, "rate": 0.5, "shift": -3, "loud": False, "sizes": [4, 5, 6], "inner": {"name": "b"}}
    assert (results("work")["config"], results("work")["metrics"]) == (fields, {"mean": 3})
    command = Path("work/report.html").read_text().partition("<footer>")[2].split("pre>")[1].removesuffix("</")
    status, output = python(html.unescape(command).removeprefix("python ") + " --workdir=work")
    assert status == 0 and "Resumed from the checkpoint at step 2" in output


@pytest.mark.parametrize(
    ("default", "flag", "expected"),
    [
        (((1, 2),), "((5,6),(7,8))", [[5, 6], [7, 8]]),
        (("a",), "new york,la,7", ["new york", "la", "7"]),
        (("adam", 0.1), "sgd,0.5", ["sgd", 0.5]),
        ((1, 0.5), "0,0.5", [0, 0.5]),
        ((3, 4), "0", [0]),
    ],
)
def test_a_tuple_keeps_its_shape_and_its_types(python, default, flag, expected):
    Path("mine_config.py").write_text(CONFIG.replace("(1, 2)", repr(default)))
    assert python(f"mine.py --config.sizes={shlex.quote(flag)} --workdir=work")[0] == 0
    assert results("work")["config"]["sizes"] == expected


def test_a_changed_script_does_not_resume_the_old_training(python):
    assert python("mine.py --workdir=work")[0] == 0
    Path("mine.py").write_text(SCRIPT.replace("** 2 / 2", "** 2"))
    status, output = python("mine.py --workdir=work")
    assert status == 2 and "mine.py has changed since it trained" in output
    assert results("work")["metrics"] == {"mean": 4 * (1 - 0.75**2)}


def test_a_run_from_before_a_field_existed_keeps_its_former_value_however_often_it_is_repeated(python):
    assert python("mine.py --workdir=old")[0] == 0
    newer = CONFIG.replace("    return", "    config.gaps = 'fill'\n    return") + "FORMERLY = {'gaps': 'skip'}"
    Path("mine_config.py").write_text(newer)
    for flag in ("", "--config.gaps=skip", ""):
        assert "Resumed" in python(f"mine.py --workdir=old {flag}")[1]
        assert results("old")["config"]["gaps"] == "skip"
    status, output = python("mine.py --workdir=old --config.gaps=fill")
    assert status == 2 and "gaps='skip', not 'fill'" in output
    assert python("mine.py --workdir=new")[0] == 0
    assert results("new")["config"]["gaps"] == "fill"


def test_a_second_training_cannot_take_the_checkpoints_of_the_first(python):
    second = "    learning.fit(objective, np.array([2.0, 6.0]), optax.adam(1.0), steps=2, **job.training())\n    return"
    Path("mine.py").write_text(SCRIPT.replace("    return", second))
    status, output = python("mine.py --workdir=work")
    assert status == 2 and "job.within" in output


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--help", 0, "--config.steps=2                   of training"),
        ("--config.step=3", 2, "did you mean 'steps'"),
        ("--config.steps=11", 2, "the limit is 10"),
        ("--config.loud=maybe", 2, "value of loud"),
        ("--config.sizes=1,x", 2, "sizes must list whole numbers"),
        ("--config=absent.py", 2, "no file absent.py"),
    ],
)
def test_help_and_a_bad_flag_run_nothing(python, flags, status, message):
    found, output = python(f"mine.py {flags}")
    assert found == status and message in output and not Path("runs").exists()


def test_a_copy_of_one_of_our_scripts_gives_our_results(python, command):
    shutil.copy(sources.experiments()["language_model"], "copy.py")
    shutil.copy(sources.default_config("language_model"), "defaults.py")
    assert python("copy.py --config=defaults.py:ngram --config.data=borges --workdir=copied")[0] == 0
    assert (
        command("language_model:ngram", "--config.data=borges", "--workdir=work")[2]["metrics"]
        == results("copied")["metrics"]
    )


def test_a_crash_shows_its_traceback_as_text_and_is_no_refutation(python):
    Path("mine.py").write_text(SCRIPT.replace("    objective =", "    raise OSError('\\x1b[2J')\n    objective ="))
    status, output = python("mine.py")
    assert status == 4 and "Traceback" in output and output.endswith("OSError: \\x1b[2J\n")


@pytest.mark.parametrize("library", ["np", "jnp"])
def test_more_memory_than_can_be_addressed_gets_one_line(python, library):
    Path("mine.py").write_text(
        SCRIPT.replace("    objective =", f"    {library}.zeros(2**50).item(0)\n    objective =")
    )
    status, output = python("mine.py")
    assert status == 2 and output.startswith("error: out of memory") and output.count("\n") == 1


def test_its_numbers_are_held_only_to_its_own_limits(python):
    assert python("mine.py --config.shift=-1e200 --workdir=work")[0] == 0
