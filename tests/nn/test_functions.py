import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from foundations import InputError, nn
from foundations.nn import activations, feedforward
from foundations.nn.logistic import class_loss

pytestmark = pytest.mark.usefixtures("x64")
Z = np.array([-1000.0, -40, -1, 0, 1, 40, 1000])


def test_the_sigmoid_and_its_slope_are_exact_in_both_tails_and_at_0():
    value, slope = jax.vmap(jax.value_and_grad(nn.sigmoid))(Z)
    assert_allclose(value, special.expit(Z), rtol=1e-14)
    assert_allclose(slope, special.expit(Z) * special.expit(-Z), rtol=1e-14)


def test_softmax_matches_scipy_where_a_plain_formula_overflows():
    scores = np.array([[1000.0, 999, -1000], [0, -np.inf, 1]])
    assert_allclose(nn.softmax(scores), special.softmax(scores, axis=1), rtol=1e-14)
    assert_allclose(nn.log_softmax(scores), special.log_softmax(scores, axis=1), rtol=1e-14)


@pytest.mark.parametrize("name", ["relu", "leaky_relu", "tanh", "sigmoid"])
def test_an_activation_matches_jax_and_does_not_hide_a_nan(name):
    z = np.append(Z, np.nan)
    assert_allclose(activations.by_name(name)(z), getattr(jax.nn, name)(z), rtol=1e-14)


def test_a_mistyped_activation_gets_the_nearest_name():
    with pytest.raises(InputError, match="did you mean 'relu'"):
        activations.by_name("rellu")


def test_the_logistic_derivatives_at_odds_of_three():
    def loss(theta):
        logits = nn.Logistic().apply({"params": {"weights": theta[None, :2], "bias": theta[2:]}}, np.array([1.0, -2]))
        return class_loss(logits, 1)

    theta, u = np.array([0, 0, np.log(3)]), np.array([1, -2, 1])
    assert_allclose(loss(theta), 0.2876820724517809, rtol=1e-12)
    assert_allclose(jax.grad(loss)(theta), [-1 / 4, 1 / 2, -1 / 4], rtol=1e-12)
    assert_allclose(jax.hessian(loss)(theta), 3 / 16 * np.outer(u, u), rtol=1e-12)


def test_the_losses_neither_overflow_nor_cancel():
    assert_allclose(
        nn.binary_cross_entropy(np.array([-1000.0, 40, -40]), np.array([1, 1, 0])), [1000, *[4.248354255e-18] * 2]
    )
    assert jax.grad(nn.binary_cross_entropy)(0.0, 1) == -0.5
    assert nn.softmax_cross_entropy(np.array([1000.0, 0]), 1) == 1000


@pytest.mark.parametrize("label", [-1, 2])
def test_a_label_out_of_range_is_not_clamped(label):
    assert np.isnan(nn.softmax_cross_entropy(np.zeros(2), label))


def test_the_weather_example_in_bits():
    p, q = np.array([0.75, 0.25]), np.array([0.5, 0.5])
    found = nn.entropy(p, 2), nn.cross_entropy(p, q, 2), nn.kl_divergence(p, q, 2), nn.entropy(np.full(8, 1 / 8), 2)
    assert_allclose(found, [0.8112781244591328, 1, 0.18872187554086714, 3], rtol=1e-12)


@pytest.mark.parametrize(("p", "q"), [([0, 1.0], [0, 1.0]), ([0, 1.0], [0.5, 0.5]), ([0.5, 0.5], [0, 1.0])])
def test_a_probability_of_0_is_treated_as_scipy_does(p, q):
    assert_allclose(
        [nn.entropy(np.array(p)), nn.kl_divergence(np.array(p), np.array(q))], [stats.entropy(p), stats.entropy(p, q)]
    )


def test_a_threshold_is_met_at_equality_and_several_classes_take_the_likeliest():
    logits = np.array([[-1.0], [0.0], [1.0]])
    assert [nn.decide(logits, t).tolist() for t in (0.5, 0.2, 0.8)] == [[0, 1, 1], [1, 1, 1], [0, 0, 0]]
    assert nn.decide(np.array([1.0, 3, 2])) == 1
    assert_allclose(nn.probabilities(np.log([3.0])), [0.25, 0.75])


def test_the_flax_network_computes_equation_52():
    model, x = nn.FeedForward((4, 3), 2, "tanh", dropout=0.5), np.array([1.0, -2])
    p = jax.tree.map(lambda a: np.asarray(a) + 0.1, model.init(jax.random.key(0), x)["params"])
    hidden = np.tanh(p["weights_1"] @ np.tanh(p["weights_0"] @ x + p["bias_0"]) + p["bias_1"])
    assert_allclose(model.apply({"params": p}, x), p["weights_2"] @ hidden + p["bias_2"], rtol=1e-13)
    assert not np.allclose(
        model.apply({"params": p}, x, rngs={"dropout": jax.random.key(0)}), model.apply({"params": p}, x)
    )


def test_dropout_keeps_the_mean():
    kept = feedforward.dropout(np.ones(40_000), 0.25, jax.random.key(0))
    assert set(np.asarray(kept).tolist()) == {0, 4 / 3}
    assert abs(kept.mean() - 1) < 5 * (1 / 3 / 40_000) ** 0.5
