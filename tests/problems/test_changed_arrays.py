"""A problem keeps the numbers that a NumPy array held when it was built."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from foundations import InputError, precision
from foundations.problems.frozen_loss import read_loss

X = np.ones(2)


@pytest.fixture(autouse=True)
def quickly(quick_compiling):
    quick_compiling(True)


def test_an_array_that_jax_has_narrowed_is_read_again_after_a_change_in_place():
    weights = np.array([1.0, 2.0])
    loss = jax.jit(lambda x, row: weights @ x)
    before = read_loss(loss, X, None)
    weights[:] = 3, 4
    after = read_loss(loss, X, None)
    with jax.enable_x64(False):
        assert [before(X, None), after(X, None)] == [3, 7]
        assert len(jax.make_jaxpr(lambda x: x * weights + weights)(X).consts) == 1


def test_a_rule_with_symbolic_zeros_is_frozen_to_the_second_derivative():
    slope, curvature = np.array([1.0, 2.0]), np.array([3.0, 4.0])
    inner = jax.custom_jvp(lambda x: x)
    inner.defjvp(lambda x, dx: (inner(*x), curvature * dx[0]), symbolic_zeros=True)
    outer = jax.custom_jvp(lambda x: jnp.sum(x))
    outer.defjvp(lambda x, dx: (outer(*x), (slope * inner(*x)) @ dx[0]), symbolic_zeros=True)
    loss = read_loss(lambda x, row: outer(x), X, None)
    slope[:] = curvature[:] = 0
    with precision():
        gradient, product = jax.jit(lambda x: jax.jvp(jax.grad(lambda y: loss(y, None)), (x,), (x,)))(X)
    assert_array_equal([gradient, product], [[1, 2], [3, 8]])


def test_a_local_rule_for_vmap_is_named_as_what_cannot_be_pickled():
    double = jax.custom_batching.custom_vmap(lambda x: 2 * x)
    double.def_vmap(lambda size, is_batched, x: (2 * x, True))
    with pytest.raises(InputError, match="custom_vmap rule"):
        pickle.dumps(read_loss(lambda x, row: double(x) @ x, X, None))
