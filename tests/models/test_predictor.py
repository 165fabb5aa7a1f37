import enum

import flax.linen as linen
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from foundations import InputError, data, load_model, models, nn

RANDOM = np.random.default_rng(0)
COLUMNS = {"size": RANDOM.normal(50, 10, 40), "kind": ["u", "v"] * 20, "age": RANDOM.normal(size=40)}
TRUTH = 2 * COLUMNS["size"] + 3 * (np.arange(40) % 2) - COLUMNS["age"]


class Mine(linen.Module):
    outputs: int
    activation: object = linen.tanh

    @linen.compact
    def __call__(self, x):
        return linen.Dense(self.outputs)(self.activation(linen.Dense(8)(x)))


@pytest.fixture(scope="module")
def linear():
    splits = data.read_splits((COLUMNS, TRUTH), "quantity", validation_share=0)
    model = models.Predictor.create(splits, nn.FeedForward(()))
    return model.fit(splits, optax.sgd(0.3), batch_size=None, steps=150, evaluations=1)


@pytest.mark.parametrize(
    "rows",
    [
        {"Age": [1, -2], "kind": ["v", "u"], "size": [10, 60.5], "unused": [0, 0]},
        [[10, "v", 1], [60.5, "u", -2]],
        np.array([["10", "v", "1"], ["60.5", "u", "-2"]]),
    ],
)
def test_a_loaded_model_predicts_from_columns_and_arrays_in_their_own_units(linear, tmp_path, rows):
    linear.save(tmp_path)
    assert_allclose(load_model(tmp_path).predict(rows)["prediction"], [22, 123], atol=0.02)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"size": [1], "kind": ["u"]}, "lack columns that the model needs: 'age'"),
        ({"size": [1, 2], "kind": ["u"], "age": [1]}, "same number of rows"),
        ([[1, "u"]], "have 2 columns, and the model needs its 3"),
        ([1, "u", 2], r"array \[rows, features\]"),
        ([["u", 1, 2]], "'size' must hold numbers"),
        ([[np.inf, "u", 2]], "infinite"),
        ({"size": [], "kind": [], "age": []}, "no rows"),
    ],
)
def test_rows_that_do_not_match_are_refused(linear, rows, message):
    with pytest.raises(InputError, match=message):
        linear.predict(rows)


def test_a_missing_or_new_value_brings_a_warning(linear):
    with pytest.warns(UserWarning) as caught:
        linear.predict([[None, "w", 1]])
    assert ["size is missing" in str(caught[0].message), "kind has a new value" in str(caught[1].message)] == [True] * 2


def test_a_module_of_ones_own_trains_and_loads_only_with_its_class(tmp_path):
    x = RANDOM.normal(size=(200, 2))
    splits = data.read_splits((x, np.where(x[:, 0] > 0, "right", "left")))
    model = models.Predictor.create(splits, Mine(splits.outputs)).fit(splits, optax.adam(0.05), epochs=10)
    model.save(tmp_path)
    loaded = models.Predictor.load(tmp_path, classes=[Mine])
    assert loaded.predict(np.array([[2.0, 0], [-2, 0]]))["prediction"] == ["right", "left"]
    assert loaded.score(splits).metrics["test_accuracy"] == model.score(splits).metrics["test_accuracy"] > 0.9
    with pytest.raises(InputError, match=r"classes=\[Mine\]"):
        load_model(tmp_path)
    with pytest.raises(InputError, match=r"cannot save model\.network\.activation"):
        models.Predictor.create(splits, Mine(1, linen.relu)).save(tmp_path)
    with pytest.raises(InputError, match=r"shape \(1,\), not \(3,\)"):
        models.Predictor.create(splits, Mine(3)).fit(splits, optax.adam(0.05))
    with pytest.raises(InputError, match="batch_stats"):
        models.Predictor.create(splits, linen.BatchNorm(True)).fit(splits, optax.adam(0.05))


def test_columns_numbered_from_0_are_taken_in_order_and_a_mask_means_missing():
    x = RANDOM.normal(size=(30, 2))
    splits = data.read_splits((x, x[:, 0]), "quantity", validation_share=0)
    model = models.Predictor.create(splits, nn.FeedForward([], 1))  # a list, which JAX cannot hash
    model = model.fit(splits, optax.sgd(0.3), batch_size=None, steps=100, evaluations=1)
    assert_allclose(model.predict({0: [5.0], 1: [7.0]})["prediction"], [5], atol=0.01)
    with pytest.raises(InputError, match="have 3 columns"):
        model.predict({0: [5.0], 1: [7.0], 2: [9.0]})
    with pytest.warns(UserWarning, match="2 is missing"):
        model.predict(np.ma.masked_greater([[5.0, 7.0]], 6))


def test_what_would_load_as_something_else_is_not_saved(linear, tmp_path):
    shared = nn.FeedForward((), 3)
    for network, message in [
        (Mine(1, enum.StrEnum("Kind", "TANH").TANH), "cannot save model.network.activation"),
        (linen.Sequential((shared, shared)), "another field holds too"),
    ]:
        with pytest.raises(InputError, match=message):
            models.Predictor(linear.inputs, network, linear.goal).save(tmp_path)


def test_a_classifier_of_texts_predicts_from_a_list():
    texts = [f"a {word} film number {i}" for i in range(15) for word in ("splendid", "dreadful")]
    splits = data.read_splits((texts, ["good", "bad"] * 15), validation_share=0)
    model = models.Predictor.create(splits, nn.Logistic(), models.Documents.fit(splits.train, order=1))
    with pytest.raises(InputError, match="not been trained"):
        model.predict(["splendid"])
    model = model.fit(splits, optax.adam(0.1), steps=30, evaluations=1)
    assert model.predict(["so dreadful", "Splendid!"])["prediction"] == ["bad", "good"]
    with pytest.raises(InputError, match="list of texts"):
        model.predict([[1.0, 2.0]])
