"""Optimizers as flags name them: with settings, with a schedule, or from a user's file."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from ml_collections import ConfigDict
from numpy.testing import assert_allclose

from foundations import InputError, learning, problems, race, run
from foundations.ensemble import stepping
from foundations.run import optimizers, values

MINE = """\
import jax
import optax


def optimizer(learning_rate, share=0.5):
    return optax.sgd(share * learning_rate)


def per_row(learning_rate, rows, steps=3):
    return optax.sgd(learning_rate * steps / rows)


def wrong(learning_rate):
    return learning_rate


def broken(learning_rate):
    return optax.GradientTransformation(lambda x: (), lambda g, state, x: (g / nothing, state))


def misshapen(learning_rate):
    return optax.GradientTransformation(lambda x: (), lambda g, state, x: (g.sum(), state))


def branching(learning_rate):
    return optax.GradientTransformation(lambda x: (), lambda g, state, x: (g if g[0] else -g, state))


def ahead(learning_rate):
    return optax.lookahead(optax.sgd(learning_rate), 2, 0.5)


def sam(learning_rate):
    return optax.contrib.sam(optax.sgd(learning_rate), optax.sgd(0.5), opaque_mode=True)
"""


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch, quick_compiling):
    quick_compiling(True)
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)


def moves(text, steps=4, **fields):
    """How far training's optimizer moves at each step, under a gradient of 1."""
    optimizer = optimizers.of_config(ConfigDict({"optimizer": text, "learning_rate": 1.0, **fields}), steps, 10, 2)

    def step(carried, _):
        x, state = carried
        updates, state = stepping.update(optimizer, jnp.ones(1), state, x, 0.0, None)
        return (x + updates, state), -updates[0]

    return jax.lax.scan(step, (jnp.ones(1), stepping.initial_state(optimizer, jnp.ones(1))), length=steps)[1]


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        ("mine.py", {"decay": "linear"}, [0.5, 0.375, 0.25, 0.125]),
        ("mine.py(share=2, decay=none)", {"decay": "linear"}, [2, 2, 2, 2]),
        ("mine.py:per_row", {}, [0.3] * 4),
        ("mine.py:ahead", {}, [1, 0, 1, 0]),
        ("sgd(decay=cosine, warmup=0.5)", {}, [0.5, 0.5 + 0.5**1.5, 0.5, 0.5 - 0.5**1.5]),
        ("sgd(momentum=0.5)", {}, [1, 1.5, 1.75, 1.875]),
        ("optax.sgd(momentum=0.5, nesterov=false)", {}, [1, 1.5, 1.75, 1.875]),
        ("rmsprop(decay=0.75, eps=0)", {}, (1 - 0.75 ** np.arange(1, 5)) ** -0.5),
        ("rmsprop(decay=linear, eps=0)", {}, (1 - 0.9 ** np.arange(1, 5)) ** -0.5 * [1, 0.75, 0.5, 0.25]),
    ],
)
def test_settings_and_schedules_reach_the_optimizer(text, fields, expected):
    assert_allclose(moves(text, **fields), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("text", "expected"), [("adamw(weight_decay=0)", 0), ("adamw(weight_decay=0.3)", 0.3), ("adamw", 0.1 + 1e-4)]
)
def test_a_weight_decay_in_brackets_replaces_the_field(text, expected):
    optimizer = optimizers.of_config(
        ConfigDict({"optimizer": text, "learning_rate": 1.0, "weight_decay": 0.1}), 1, 1, 1
    )
    matrix = np.ones((1, 1))
    updates = jax.jit(lambda: optimizer.update(0 * matrix, optimizer.init(matrix), matrix)[0])()
    assert_allclose(-updates, expected, rtol=1e-5)


def test_a_weight_decay_around_lookahead_is_refused_by_its_flag():
    with pytest.raises(InputError, match=r"spoils lookahead.*--config.weight_decay=0"):
        moves("mine.py:ahead(decay=none, warmup=0)", weight_decay=0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("adam(b3=0.9)", r"adam\(b3=0.9\): unknown setting 'b3'"),
        ("adam(b2=2)", "b2 must be at least 0 and below 1"),
        ("adam(0.9)", "name=value"),
        ("adam(b2=0.9", "name=value"),
        ("adam(b2=0.9)(b1=0.5)", "name=value"),
        ("adam(b2=0.9, b2=0.8)", "set twice"),
        ("adam(b2=high)", "b2 must be a number"),
        ("adam(b2=1e999)", "finite"),
        ("adam(debias=no)", "True or False"),
        ("adam(b2=open('made', 'w'))", "finite number, a word"),
        ("adam(learning_rate=1)", "field of its own"),
        ("sgd(decay=cosin)", "did you mean 'cosine'"),
        ("sgd(warmup=100)", "share of the steps"),
        ("armijo(decay=cosine)", "no schedule"),
        ("armijo(shrink=2)", "between 0 and 1"),
        ("theirs.py", "there is no file theirs.py"),
        ("mine.py(shar=1)", "did you mean 'share'"),
        ("mine.py:other", r"must define a function other\("),
        ("mine.py:wrong", "mine.py, line 13: wrong: it must return an optax transformation"),
        ("mine.py:broken", "mine.py, line 18: .*NameError"),
        ("mine.py:misshapen", "mine.py, line 21: misshapen: the updates must be shaped"),
        ("mine.py:branching", "mine.py, line 26: .*jnp.where"),
        ("mine.py:ahead(decay=linear)", "spoils lookahead"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(text, message):
    with pytest.raises(InputError, match=message) as refusal:
        moves(text)
    assert "\n" not in str(refusal.value) and not Path("made").exists()


def test_a_named_optimizer_keeps_the_state_that_stored_checkpoints_hold():
    stored = optax.chain(optax.identity(), optax.adam(0.1), optax.identity(), optax.scale_by_schedule(abs))
    made = learning.recipe("optax.adam", 0.1, steps=1)
    assert jax.tree.structure(made.init(1.0)) == jax.tree.structure(stored.init(1.0))


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("a(x=1, y=(2, 3)), [4,5],, b ", ["a(x=1, y=(2, 3))", "[4,5]", "b"]),
        ("""'a,b',c(d="),"),it's,o'k""", ["'a,b'", 'c(d="),")', "it's", "o'k"]),
    ],
)
def test_a_list_is_split_only_outside_brackets_and_quotes(text, parts):
    assert values.split(text) == parts
    with pytest.raises(InputError, match="do not match"):
        values.split(text + "(")


@pytest.mark.parametrize("text", ["sgd,adam", "sgd adam", "sgd; adam", "[sgd, adam]", "('sgd', 'adam', 'sgd')"])
def test_a_list_of_bare_names_may_be_written_in_any_released_way(text):
    assert list(run.named_optimizers(text)) == ["sgd", "adam"]


def test_the_files_of_a_config_include_their_own_imports_and_are_found_without_jax():
    folder = Path("my (old) work")
    (folder / "tools").mkdir(parents=True)
    (folder / "new.py").write_text("import os, helper\n")
    (folder / "helper.py").write_text("from tools import steps\nimport new\n")
    (folder / "tools/steps.py").write_text("from . import sizes\n")
    (folder / "tools/sizes.py").write_text("")
    fields = {
        "optimizers": f"adam(b1=0, b2=0),{folder}/new.py:f(a=1, b=2),gone.py",
        "optimizer": "mine.py",
        "data": "x.py",
    }
    code = f"""
import sys
from foundations.run.optimizers import files
print([path.name for path in files({fields!r})], "jax" in sys.modules)
"""
    root = Path(optimizers.__file__).parents[2]
    line = [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(root)!r})\n{code}"]
    printed = subprocess.run(line, check=True, capture_output=True, text=True).stdout
    assert printed == "['mine.py', 'new.py', 'helper.py', 'steps.py', 'sizes.py'] False\n"


@pytest.mark.slow
def test_sam_from_a_file_pays_for_both_its_gradients():
    parabola = problems.least_squares(np.ones((10, 1)), np.ones(10))
    (lap,) = race(parabola, run.named_optimizers("mine.py:sam"), [0.1], passes=1, seeds=1).laps
    assert (lap.steps[-1], lap.evaluations[-1]) == (5, 10)
    assert_allclose(lap.final, (1 - 0.1 * 1.5) ** 10 / 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fields", "metric", "expected"),
    [
        (["optimizer=sgd(decay=linear)", "steps=2", "functions=composite"], "upper", 1 / (4 * 1.5)),
        (["optimizer=mine.py", "task=rate", "strong_convexity=0.1"], "upper", 0.95),
    ],
)
def test_a_worst_case_takes_files_and_schedules(command, fields, metric, expected):
    flags = [f"--config.{field}" for field in fields]
    status, _, results = command("worst_case", "--workdir=work", *flags)
    assert status == 0 and results["metrics"][metric] == pytest.approx(expected, rel=1e-4)


@pytest.mark.slow
def test_the_command_races_a_file_on_a_network_with_l2_over_the_rows(command):
    Path("my work").mkdir()
    Path("mine.py").rename("my work/mine.py")
    Path("table.csv").write_text("a,b,y\n" + "".join(f"{i % 3},{i % 4},{i % 2}\n" for i in range(20)))
    fields = "data=table.csv", "hidden=3", "l2=2/n", "passes=2", "seeds=2", "learning_rates=0.1"
    line = ["optimizers", "--workdir=work", *(f"--config.{field}" for field in fields)]
    status, output, results = command(*line, "--config.optimizers=sgd,my work/mine.py(share=1, warmup=0)")
    assert status == 0 and "l2 = 0.1" in Path("work/report.html").read_text("utf-8"), output.err
    metrics = results["metrics"]
    assert metrics["final_loss_sgd"] == pytest.approx(metrics["final_loss_my work/mine.py(share=1, warmup=0)"])
    first, *_, last = csv.DictReader(Path("work/curves.csv").read_text().splitlines())
    assert float(last["mean_loss"]) < float(first["mean_loss"]) and last["gradient_evaluations"] == "40"
    assert json.loads(Path("work/config.json").read_bytes())["l2"] == "2/n"


def test_a_training_does_not_resume_under_an_edited_optimizer(command):
    line = ["classify", "--config.data=iris", "--config.epochs=1", "--config.optimizer=own.py", "--workdir=work"]
    Path("own.py").write_text("from optax import sgd as optimizer")
    assert command(*line)[0] == 0
    Path("own.py").write_text("from optax import adam as optimizer")
    status, output, _ = command(*line)
    assert status == 2 and "own.py has changed since it trained" in output.err
