"""LIBSVM files that are too large to be dense."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import LogisticRegression

from foundations import InputError, data, load_model, models, nn, precision, read_table
from foundations.benchmarks.sparse import generated
from foundations.data.tables.libsvm import is_libsvm
from foundations.problems import regression
from foundations.theorems import Check, Lab, select


@pytest.fixture
def wide(tmp_path):
    matrix, labels = generated(80, 2500, 30)
    dump_svmlight_file(matrix, labels, str(tmp_path / "wide.svm"), zero_based=False)
    return tmp_path / "wide.svm"


def test_a_file_stays_sparse_only_past_a_dense_tables_limits(tmp_path):
    path = tmp_path / "rows.svm"
    path.write_text("1 1:2\n-1 2000:3\n")
    assert not read_table(path).is_sparse
    path.write_text("1 1:2\n-1\n-1 2:0 2001:3\n")
    table = read_table(path)
    assert table.is_sparse and table.features.shape == (3, 2001)
    assert_array_equal(table.features[:, [0, 2000]].toarray(), [[2, 0], [0, 0], [0, 3]])
    path.write_text("1 1:2\n-1 2000:1\n" * 5001)
    assert read_table(path).is_sparse


def test_too_many_non_zeros_are_refused(wide, monkeypatch):
    monkeypatch.setitem(regression.MAX_SPARSE, "non-zeros", 100)
    with pytest.raises(InputError, match="non-zeros, and the limit is 100 "):
        read_table(wide)


@pytest.mark.parametrize("index", ["2000000000", "+900000000", "5000001"])
def test_too_high_an_index_is_refused(tmp_path, index):
    (tmp_path / "high.svm").write_text(f"1 1:1\n-1 2:1\n1 1:1 {index}:2\n")
    with pytest.raises(InputError, match="features, and the limit is 5,000,000 "):
        read_table(tmp_path / "high.svm")


@pytest.mark.parametrize("label", ["1", "+1", "1.0", "+1.0"])  # so that the millionth character is in each place
def test_a_line_of_over_a_megabyte_is_libsvm(label):
    pairs = " ".join(f"{index}:1" for index in range(100_000, 220_000))
    assert all(is_libsvm(" " * blanks + f"{label} {pairs}\n") for blanks in (0, 4))


@pytest.mark.slow
def test_a_sparse_classifier_is_scikit_learns_and_reads_a_small_later_file(wide, tmp_path):
    splits = data.read_splits(wide, validation_share=0)
    with precision():
        model = models.Predictor.create(splits, nn.Logistic())
        model = models.fit_compactly(model, splits, l2=0.01, epochs=500, tolerance=1e-10, precision="float64")
    train = splits.train.matrix.toarray()
    largest = np.where(train.any(axis=0), train.max(axis=0), 1)
    peer = LogisticRegression(C=100 / len(train), tol=1e-12).fit(train / largest, splits.train.target.values)
    model.save(tmp_path / "model")
    index = int(train.any(axis=0).argmax())
    (tmp_path / "later.svm").write_text(f"1 {index}:0.5\n")
    row = 0.5 * (np.arange(len(largest)) == index) / largest
    found = load_model(tmp_path / "model").predict(tmp_path / "later.svm")
    assert_allclose(found["P(1)"], peer.predict_proba([row])[:, 1], atol=1e-6)


@pytest.mark.slow
def test_the_oracles_theorems_hold_on_a_sparse_file(wide):
    lab = Lab([read_table(wide)], own_data=True)
    with precision():
        found = [one for entry in select("incremental-unbiased,h2-logistic,h2-finite-sum") for one in entry.run(lab)]
    assert [one.result.verdict for one in found if isinstance(one, Check)] == ["holds"] * 3
