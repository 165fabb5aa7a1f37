import numpy as np
from numpy.testing import assert_allclose

from foundations.learning.power_laws import fit_power_law

N, D = (axis.ravel() for axis in np.meshgrid(np.geomspace(1e4, 1e8, 5), np.geomspace(1e5, 1e10, 5)))
LOSS = 1.69 + 406.4 / N**0.34 + 410.7 / D**0.28


def test_known_constants_are_recovered_and_predict_a_run_that_was_left_out():
    fit = fit_power_law(N[:-1], D[:-1], LOSS[:-1], draws=3)
    assert_allclose(fit.constants, [1.69, 406.4, 0.34, 410.7, 0.28], rtol=1e-5)
    assert_allclose(fit.forecast(N[-1], D[-1]), LOSS[-1], rtol=1e-6)


def test_with_noise_the_interval_is_as_wide_as_the_scatter_of_repeated_fits():
    noises = np.exp(0.01 * np.random.default_rng(0).normal(size=(20, len(LOSS))))
    exponents = [fit_power_law(N, D, LOSS * noise, draws=1).constants[2] for noise in noises]
    low, high = fit_power_law(N, D, LOSS * noises[0], draws=100).interval("size_exponent")
    assert_allclose(np.mean(exponents), 0.34, atol=3 * np.std(exponents) / 20**0.5)
    assert 0.5 < (high - low) / (2 * 1.96 * np.std(exponents)) < 2
