import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets, linear_model, metrics, preprocessing

from foundations import InputError, learning, load_model
from foundations.data.splits import TEST
from foundations.storage.arrays import load_arrays

SMALL = "--config.hidden=8", "--config.epochs=3", "--config.seeds=2"


def write(name, features, target=None):
    header = [f"x{i}" for i in range(features.shape[1])] + ["y"] * (target is not None)
    rows = (
        features.tolist() if target is None else [[*row, y] for row, y in zip(features.tolist(), target, strict=True)]
    )
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def read(name):
    with Path(name).open(newline="") as file:
        return list(csv.reader(file))


def weights():
    return np.array([row[1:] for row in read("work/weights.csv")[1:]], float)


@pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_iris])
def test_logistic_regression_has_scikit_learns_weights_and_predictions(command, load):
    x, y = load(return_X_y=True)
    test = np.arange(len(y)) % 4 == 0
    write("train.csv", x[~test], y[~test]), write("test.csv", x[test], y[test]), write("new.csv", x[test])
    files = "--config.data=train.csv", "--config.test_data=test.csv"
    status, _, results = command("classify:logistic", *files, "--workdir=work", "--config.seeds=2")
    scaler = preprocessing.StandardScaler().fit(x[~test])
    peer = linear_model.LogisticRegression(C=1 / (1e-3 * np.sum(~test)), solver="newton-cg", tol=1e-12)
    peer.fit(scaler.transform(x[~test]), y[~test])
    assert status == 0
    assert_allclose(weights(), np.vstack([peer.coef_.T, peer.intercept_]), rtol=0, atol=1e-5)
    expected = peer.predict(scaler.transform(x[test]))
    assert results["confusion"] == metrics.confusion_matrix(y[test], expected).tolist()
    found = [results["metrics"][name] for name in ("train_rows", "test_rows", "test_accuracy", "parameters")]
    assert found == [np.sum(~test), test.sum(), np.mean(expected == y[test]), weights().size]

    assert command("predict", "--config.model=work", "--config.data=new.csv", "--workdir=out")[0] == 0
    table = np.array(read("out/predictions.csv")[1:], float)
    assert table[:, :2].T.tolist() == [list(range(2, test.sum() + 2)), expected.tolist()]
    assert_allclose(table[:, 2:], peer.predict_proba(scaler.transform(x[test])), atol=1e-5)
    if len(peer.classes_) == 2:
        command("predict", "--config.model=work", "--config.data=new.csv", "--config.threshold=0.99", "--workdir=high")
        assert json.loads(Path("high/results.json").read_text())["predictions"] == (table[:, 3] >= 0.99).tolist()


def test_linear_regression_has_the_least_squares_error_in_the_targets_units(command):
    x, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    write("train.csv", x[100:], y[100:]), write("test.csv", x[:100], y[:100])
    files = "--config.data=train.csv", "--config.test_data=test.csv"
    results = command("regress:linear", *files, "--config.l2=0", "--config.seeds=1", "--workdir=work")[2]
    expected = linear_model.LinearRegression().fit(x[100:], y[100:]).predict(x[:100])
    assert_allclose(results["metrics"]["test_rmse"], metrics.root_mean_squared_error(y[:100], expected), rtol=1e-7)
    assert_allclose(load_model("work").predict("test.csv")["prediction"], expected, rtol=1e-6)


def saved(folder):
    return json.loads(Path(folder, "model", "model.json").read_text())


def test_test_rows_steer_neither_the_model_nor_its_encoding(command):
    y = np.arange(60) % 2
    table = np.array([[f"{np.sin(i):.3f}", "ab"[i % 3 == 0]] for i in range(60)], object)
    write("data.csv", table, y)
    table[learning.split(y, 0.2, [0, TEST])[1]] = "1000", "new"
    write("changed.csv", table, y)
    for name in ("data", "changed"):
        status, output, _ = command("classify", f"--config.data={name}.csv", f"--workdir={name}", *SMALL)
        assert status == 0
    assert saved("data") == saved("changed")  # it names the weights by their checksum
    assert "x1 has a new value" in output.err


@pytest.fixture
def trained(command):
    random = np.random.default_rng(0)
    write("data.csv", random.normal(size=(60, 2)), ["=1+1", "<b>x</b>", "$a$"] * 20)
    return command("classify", "--config.data=data.csv", "--workdir=work", *SMALL)


def test_a_saved_model_moves_with_its_folder_and_labels_stay_text(command, trained):
    shutil.move("work", "moved")
    Path("new.csv").write_text("x1,x0,y\n0.5,,=1+1\n1,2,unheard\n")
    status, output, _ = command("predict", "--config.model=moved", "--config.data=new.csv", "--workdir=work")
    header, first, _ = read("work/predictions.csv")
    assert (status, first[-2:]) == (0, ["'=1+1", "x0 is missing"])
    assert header[2:5] == ["P($a$)", "P(<b>x</b>)", "P(=1+1)"]
    assert "line 3: training never saw that class" in output.err
    assert "<b>x</b>" not in Path("work/report.html").read_text() + Path("moved/report.html").read_text()


def test_a_rerun_changes_nothing_and_mends_a_damaged_model_but_other_settings_or_data_are_refused(command, trained):
    before, arguments = saved("work"), ("classify", "--config.data=data.csv", "--workdir=work", *SMALL)
    for path in Path("work/model").rglob("d/*"):
        path.write_bytes(b"")
    with pytest.raises(InputError, match="repeat the command"):
        load_model("work")
    status, output, results = command(*arguments)
    assert (status, results, saved("work")) == (0, trained[2], before) and "Resumed" in output.err
    assert len(load_model("work").predict("data.csv")["prediction"]) == 60

    status, output, _ = command(*arguments, "--config.learning_rate=0.5")
    assert status == 2 and "learning_rate=0.01, not 0.5" in output.err
    write("data.csv", np.random.default_rng(1).normal(size=(60, 2)), ["a", "b", "c"] * 20)
    status, output, results = command(*arguments)
    assert (status, results, saved("work")) == (2, trained[2], before) and "data have changed" in output.err


def test_a_nan_loss_stops_the_run_and_keeps_a_finite_checkpoint(command):
    too_fast = "--config.optimizer=sgd", "--config.learning_rate=10", "--config.seeds=1"
    status, output, results = command("regress", *too_fast, "--workdir=work")
    (checkpoint,) = Path("work/checkpoints").iterdir()
    assert (status, results) == (2, None)
    assert "NaN or infinite at step" in output.err and f"last good checkpoint is {checkpoint}" in output.err
    assert all(np.isfinite(a).all() for name, a in load_arrays(checkpoint).items() if name.startswith("params"))
    with pytest.raises(InputError, match="has not finished"):
        load_model("work")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("classify --config.data=diabetes", "too many for classes.*use regress"),
        ("regress --config.data=iris", "is text; use classify"),
        ("classify --config.threshold=0.3", "needs two classes"),
        ("classify --config.hidden=12x", "hidden must list"),
        ("classify --config.hidden=100000,100000", "the limit is 400,000,000"),
        ("classify --config.optimizer=newton", "newton takes at most"),
        ("classify --config.optimizer=adamm", "did you mean 'adam'"),
        ("classify --config.decay=cos", "did you mean 'cosine'"),
        ("classify --config.test_share=20", "below 1"),
        ("classify --config.test_share=0", "no row is left"),
        ("classify --config.model=linear", "unknown model"),
        ("classify --config.test_data=iris", "lacks columns"),
        ("predict --config.data=iris", "needs --config.model"),
        ("predict --config.data=iris --config.model=.", "holds no saved model"),
    ],
)
def test_bad_input_is_refused_before_a_work_directory_is_made(command, arguments, message):
    status, output, _ = command(*arguments.split(), "--workdir=work")
    assert status == 2 and re.search(message, output.err.splitlines()[-1])
    assert not Path("work").exists()


@pytest.mark.slow
def test_the_advice_runs_every_study_and_its_table_comes_from_the_runs(command):
    small = "--config.data=iris", "--config.epochs=1", "--config.seeds=2", "--config.hidden=4"
    status, _, results = command("advice", *small, "--workdir=work")
    finals = results["final_train_loss"]
    assert status == 0 and len(list(Path("work/figures").glob("*.svg"))) == 9
    assert (
        finals["Batch size"]["batches of 32"] == finals["Learning rate"]["α = 0.1"] > finals["Learning rate"]["α = 1"]
    )
