"""Disturbed repeats move a result by more than its true rounding, and leave exact arithmetic alone."""

from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from foundations import disturbing

pytestmark = pytest.mark.usefixtures("x64")


def changes(function, *arguments):
    repeats = jax.jit(jax.vmap(lambda salt: disturbing.disturbed(function, salt)(*arguments)))(disturbing.salts())
    return np.abs(np.asarray(repeats) - np.asarray(jax.jit(function)(*arguments))).max(axis=0)


def in_a_branch(x):
    return jax.lax.cond(x[0] > 0, lambda: (x + 1e8) * (x - 1e8) + 1e16, lambda: x)


def in_a_loop(x):
    return jax.lax.scan(lambda total, term: (total + term, None), x, jnp.array([1e16, -1e16]))[0] * x


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x + 1e4) ** 2 - 1e8 - 2e4 * x,
        lambda x: jnp.stack([x * x, 1e9 + 0 * x, -1e9 + 0 * x], axis=1) @ np.ones(3),
        lambda x: x.astype("float32").astype(float) * x,
        lambda x: (x * 1e-200) ** 2 / (x * 1e-200) * (x * 1e200),  # underflows on the way
        in_a_branch,
        in_a_loop,
    ],
)
def test_the_change_covers_the_error_in_a_square_computed_badly(function):
    x = np.random.default_rng(0).uniform(0.5, 1, 200)
    computed = np.asarray(jax.jit(function)(x))
    errors = [
        float(abs(Fraction(float(found)) - Fraction(given) ** 2)) for found, given in zip(computed, x, strict=True)
    ]
    assert max(errors) > 1e-9
    assert np.all(2 * changes(function, x) >= errors)


def test_a_well_computed_value_moves_by_a_few_roundings():
    x = np.random.default_rng(0).uniform(0.5, 1, 200)
    moved = changes(lambda x: jnp.sqrt(x * x + 1), x) / np.finfo(float).eps
    assert moved.min() >= 1 and moved.max() < 40


def test_exact_arithmetic_is_left_alone():
    assert not changes(lambda x: jnp.floor((3 * x + 1) / 5) - jnp.sqrt(x * x), np.arange(3.0, 50, 5)).any()
