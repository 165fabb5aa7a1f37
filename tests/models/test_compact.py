import numpy as np
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from foundations import data, load_model, models


def test_a_large_logistic_model_trains_few_numbers_and_has_scikit_learns_weights(command, tmp_path):
    random = np.random.default_rng(0)
    lines = [f"c{i % 3}\tw{i % 3} " + " ".join(f"w{n}" for n in random.integers(40, size=5)) for i in range(60)]
    (tmp_path / "texts").write_text("label\ttext\n" + "\n".join(lines))
    status, _, results = command(
        "classify:logistic",
        "--config.data=texts",
        "--config.text=text",
        "--config.compact_from=100",
        "--workdir=work",
    )
    assert status == 0 and len(results["test_accuracy_by_seed"]) == 1

    model = load_model(tmp_path / "work")
    inputs, labels = model.examples(data.read_splits("texts", "class", text="text", validation_share=0).train)
    rows = inputs.rows()
    peer = LogisticRegression(C=1 / (1e-3 * len(labels)), solver="newton-cg", tol=1e-12).fit(rows, labels)
    assert_allclose(model.weights().matrix, peer.coef_, atol=1e-5)
    assert models.compact.spanning_basis(rows).shape[1] < rows.shape[1] / 2
