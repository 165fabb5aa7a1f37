"""The experiments that take a user's table, optimizer or conjecture."""

import csv
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from foundations import problems
from foundations.run import sources

EXAMPLES = sources.HOME / "configs" / "conjectures"

HOSTILE = "<script>alert(1)</script>"
TEMPLATE = (EXAMPLES / "false.py").read_text()


@pytest.fixture
def table(tmp_path, examples):
    np.savetxt(tmp_path / "t.csv", np.column_stack(examples), delimiter=",", header=f"a,b,c,d,{HOSTILE}", comments="")
    return "--config.data=t.csv"


def verdicts(results):
    return {(check["claim"], check["verdict"]) for check in results["checks"]}


@pytest.mark.slow
def test_the_theorems_run_on_a_file_and_its_names_stay_text(command, table):
    status, output, results = command("theorems", table, "--workdir=work", "--config.steps=60")
    assert status == 0 and "60 rows and 4 features" in output.err
    assert {verdict for _, verdict in verdicts(results)} == {"holds"} and len(verdicts(results)) == 21
    page = Path("work/report.html").read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page


@pytest.mark.slow
def test_a_hypothesis_that_fails_on_a_file_is_an_answer(command, table):
    arguments = "theorems", table, "--config.claims=3.3.1,3.3.2", "--config.l2=0", "--config.steps=20"
    status, output, results = command(*arguments, "--workdir=work", "--config.target=a")
    assert status == 0 and verdicts(results) == {
        ("sgd-convex-average", "not-applicable"),
        ("sgd-strongly-convex", "holds"),
    }
    assert "H2 is known only with slope" in output.out


def test_an_edited_file_is_not_answered_from_the_saved_run(command, table):
    arguments = "theorems", table, "--workdir=work", "--config.claims=descent-lemma"
    before = command(*arguments)[2]["checks"]
    Path("t.csv").write_text("x,y\n1,0\n2,1\n3,0\n")
    assert command(*arguments)[2]["checks"] != before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("example", "verdict"),
    [
        ("true", "holds"),
        ("false", "refuted"),
        ("inconclusive", "inconclusive"),
        ("one_step", "holds"),
        pytest.param("lasso", "holds", marks=pytest.mark.slow),
        pytest.param("pointwise", "holds", marks=pytest.mark.slow),
        pytest.param("probability", "refuted", marks=pytest.mark.slow),
        pytest.param("network", "holds", marks=pytest.mark.slow),
    ],
)
def test_each_shipped_conjecture_gets_its_verdict(command, example, verdict):
    status, _, results = command(
        "conjecture", f"--config.file={EXAMPLES}/{example}.py", "--workdir=work", "--config.steps=300"
    )
    assert (status, results["checks"][0]["verdict"]) == (verdict == "refuted", verdict)


def test_a_claim_about_quadratics_saves_a_quadratic_that_replays(command):
    arguments = "conjecture", "--config.file=quadratics", "--config.steps=20"
    status, _, results = command(*arguments, "--workdir=work")
    assert (status, [check["verdict"] for check in results["checks"]]) == (1, ["not-applicable", "refuted"])
    Path("work").rename("first")
    replayed = command(*arguments, "--config.data=first/counterexample.npz", "--workdir=work")[2]["checks"][0]
    assert replayed["verdict"] == "refuted"
    assert_allclose(replayed["ratio"], 4 * (2 / 3) ** 2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("import optax", "import optx", "line 3: `import optx`: ModuleNotFoundError"),
        ("claim = Claim(", "claim = Claim((", "line 7"),
        ("c.radius", "c.radios", "line 11: `bound=lambda c, t:"),
        ("optax.sgd(1 /", "optax.sdg(1 /", "line 9: `method="),
        ("lambda c, steps:", "lambda c:", "method must be a function of (c, steps)"),
        ("measures.squared_distance", "lambda p, s: s.parms", "line 10: `quantity="),
        ("measures.squared_distance", "lambda p, s: s.params", "must be one number"),
        ("claim = ", "theorem = ", "must define `claim`"),
    ],
)
def test_an_error_in_a_conjecture_shows_the_users_own_line(command, old, new, message):
    Path("mine.py").write_text(TEMPLATE.replace(old, new))
    status, output, _ = command("conjecture", "--config.file=mine.py", "--config.steps=10", "--config.seeds=8")
    assert status == 2 and "Traceback" not in output.err
    assert message in output.err.splitlines()[-1] and "mine.py" in output.err.splitlines()[-1]


def test_a_statement_stays_text(command):
    Path("mine.py").write_text(
        TEMPLATE.replace("    name=", r'    statement=r"<b> $\text{<img/>}$ $5 {$",' + "\n    name=")
    )
    command("conjecture", "--config.file=mine.py", "--workdir=work", "--config.steps=3", "--config.seeds=8")
    assert "<img/>" not in Path("work/report.html").read_text()


def test_a_race_writes_the_true_gap_for_ours_and_optax(command, table, examples):
    sizes = "--config.steps=300", "--config.seeds=8", "--config.learning_rates=0.05,1e4"
    status, _, results = command(
        "optimizers", table, "--workdir=work", "--config.optimizers=adam,optax.adam,svrg", *sizes
    )
    features = (examples[0] - examples[0].mean(axis=0)) / examples[0].std(axis=0)
    metrics = results["metrics"]
    assert (status, metrics["rows"], metrics["features"]) == (0, 60, 4)
    assert_allclose(metrics["minimum"], problems.logistic(features, examples[1], l2=0.01).minimum, rtol=1e-13)
    assert_allclose(metrics["final_gap_adam"], metrics["final_gap_optax.adam"], rtol=1e-9)
    *_, last = csv.DictReader(Path("work/curves.csv").read_text().splitlines())
    assert (last["optimizer"], last["gradient_evaluations"], last["diverged"]) == ("svrg", "900", "8")


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("--config.optimizers=sgd,adamm", "did you mean 'adam'"),
        ("--config.learning_rates=0,1", "positive"),
        ("--config.l2=0", "separable"),
        ("--config.data=hart", "did you mean 'heart'"),
    ],
)
def test_a_bad_race_is_refused_before_it_starts(command, tmp_path, argument, message):
    status, output, _ = command("optimizers", argument)
    assert status == 2 and message in output.err and not list(tmp_path.iterdir())
