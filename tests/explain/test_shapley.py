import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from foundations import InputError
from foundations.explain import shapley_values


def tangled(z, xp=jnp):
    return xp.sin(z[0] * z[1]) + z[2] * xp.maximum(z[3], z[4]) * z[0]


def test_exact_values_are_the_mean_over_all_orders_by_brute_force():
    x, *rows = np.random.default_rng(0).normal(size=(4, 5))

    def worth(present):
        return np.mean([tangled([x[i] if i in present else row[i] for i in range(5)], np) for row in rows])

    orders = list(itertools.permutations(range(5)))
    expected = [np.mean([worth(o[: o.index(i) + 1]) - worth(o[: o.index(i)]) for o in orders]) for i in range(5)]
    found = shapley_values(tangled, x, rows)
    assert found.exact and not found.errors.any()
    assert_allclose([*found.values, found.empty, found.full], [*expected, worth(()), tangled(x, np)], atol=1e-14)


def test_many_features_are_sampled_and_the_standard_errors_are_the_true_ones():
    """The members of a product of ones share it equally."""
    found = shapley_values(lambda z: z.reshape(-1, 3).prod(axis=1).sum(), np.ones(120), np.zeros(120), samples=200)
    assert not found.exact and "over the exact method's limit" in found.method
    assert_allclose(found.values.sum(), 40)
    assert_allclose(found.errors.mean(), (1 / 18 / 100) ** 0.5, rtol=0.05)  # a pair gives 1/2 twice in three, or else 0
    assert 0.6 < np.std((found.values - 1 / 3) / found.errors) < 1.4


def test_a_group_is_one_feature():
    assert_allclose(shapley_values(jnp.sum, [1, 2, 4], [0, 0, 0], groups=[0, 1, 0]).values, [5, 2])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((jnp.sum, [1, 2], [0]), "like it"),
        ((jnp.sum, [1j, 2], [0, 0]), "baseline must be real"),
        ((lambda z: 1j * z.sum(), [1, 2], [0, 0]), "value must be real"),
        ((jnp.sin, [1, 2], [0, 0]), "one number"),
        ((lambda z: jnp.log(z).sum(), [1, 2], [0, 0]), "another baseline"),
        ((jnp.sum, np.ones(2001), np.ones(2001)), "the limit"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        shapley_values(*arguments)


@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
def test_a_feature_that_mattered_in_no_sampled_order_still_has_an_error(size):
    """The least of 40 ones gains `size` only when the last arrives, so by symmetry each is worth size/40."""
    found = shapley_values(lambda z: size * z.min(), np.ones(40), np.zeros(40), samples=40)
    assert (found.values == 0).any()
    assert (np.abs(found.values - size / 40) < 4 * found.errors).all()
    assert (found.errors < size / 10).all()


def test_a_sample_in_which_nothing_varied_says_what_it_cannot_rule_out():
    half = np.arange(30) % 2
    found = shapley_values(lambda z: (z == half).all(), np.ones(30), np.zeros(30), samples=8)
    assert "do not rule out" in found.method


@pytest.mark.parametrize(
    ("function", "point", "expected"),
    [
        (lambda ids: jnp.array([10.0, 13, 17])[ids].sum(), [2, 1], [7, 3]),
        (lambda ids: (ids % 2).sum(), np.array([2**60 + 1, 2**60]), [1, 0]),
        (lambda flags: (~flags).sum(), np.array([True, False]), [-1, 0]),
        (lambda z: z.at[0].multiply(0.5).sum(), [3, 1], [1.5, 1]),
        (lambda z: jax.grad(lambda z: (z**2).sum())(z).sum(), np.array([3, 1]), [6, 2]),
    ],
    ids=["indices", "beyond float64", "booleans", "a list means floats", "needs floats"],
)
def test_a_function_gets_the_type_that_it_needs(function, point, expected):
    assert_allclose(shapley_values(function, point, np.zeros(2)).values, expected)
