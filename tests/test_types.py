"""An input's type is kept, widened or refused, and never changed so that its value is lost."""

import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose
from scipy import special

from foundations import InputError, learning, nn, precision, problems


@pytest.mark.parametrize("wide_first", [False, True])
def test_a_numpy_constant_has_the_precision_of_each_program_that_reads_it(wide_first):
    thirds = np.array([1, 2]) / 3
    objective = learning.Objective(lambda key: np.zeros(2), lambda x, example, key: (x * thirds).sum())
    for wide in (wide_first, not wide_first):
        with precision() if wide else jax.enable_x64(False):
            state = learning.train(objective, learning.Epochs(np.zeros(1)), optax.sgd(1.0), steps=1)
        assert state.best[0].tolist() == (-thirds).astype(np.float64 if wide else np.float32).tolist()


@pytest.mark.parametrize(
    "call",
    [
        lambda z: problems.from_function(lambda x: abs(x).sum(), z),
        lambda z: problems.finite_sum(lambda x, y: abs(x["w"] - y).sum(), np.ones(3), {"w": z}),
        lambda z: problems.with_start(problems.quadratic([1, 1]), z.tolist()),
        lambda z: learning.evaluate(learning.Objective(None, lambda x, y, key: abs(x)), z, np.ones(3)),
        lambda z: nn.squared_error(z, 1),
        nn.relu,
        nn.softmax,
        nn.log_loss,
    ],
)
def test_complex_numbers_are_refused(call):
    with pytest.raises(InputError, match="must be real, not complex"):
        call(np.array([1 + 2j, 3]))


@pytest.mark.parametrize(
    ("function", "formula"),
    [
        (nn.sigmoid, special.expit),
        (nn.softmax, special.softmax),
        (lambda z: nn.probabilities(z[:1]), lambda z: special.expit([-z[0], z[0]])),
        (lambda z: nn.binary_cross_entropy(z, 0), lambda z: np.logaddexp(0, z)),
        (lambda z: nn.squared_error(z, z[::-1]), lambda z: (z - z[::-1]) ** 2),
    ],
)
def test_unsigned_inputs_do_not_wrap_around(function, formula):
    z = np.array([3, 20], np.uint8)
    assert_allclose(jax.jit(function)(z), formula(z.astype(float)), rtol=1e-5)
