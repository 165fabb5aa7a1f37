"""Results from beyond the book, against values computed in rational or 50-digit arithmetic."""

import numpy as np
from numpy.testing import assert_allclose

from foundations import check, measures, optim, problems, simulate
from foundations.ensemble import enumerate_paths, exact_means
from foundations.theorems import instances
from foundations.theorems.beyond import acceleration, adaptive, descent_rates, finite_sums, stochastic_rates

DISTANCE = measures.squared_distance


def within_sampling_error(samples, expected):
    return abs(samples.mean() - expected) < 4 * samples.std() / len(samples) ** 0.5


def test_nesterov_on_its_worst_huber_function():
    result = check(acceleration.accelerated(), descent_rates.worst_huber(19.76734734500252), steps=10)
    assert_allclose(result.comparison.measured[-1], 0.012335112027457528, rtol=1e-10)
    assert result.comparison.bound[-1] < 2 / 121


def test_the_variance_of_the_average(x64):
    covariance = stochastic_rates.scaled_covariance(optim.diminishing(1.0, power=2 / 3), 10_000)
    assert_allclose(covariance[2, -1], 8.434332849943432, rtol=1e-9)


def test_the_error_of_a_batch_of_three():
    gradients = np.array([[1.0, 0], [2, -1], [-3, 4], [0, 0], [5, 2]])
    problem = problems.finite_sum(lambda x, g: g @ x, gradients, np.zeros(2))
    errors = [stochastic_rates.batch_errors(problem, way, [3])[0] for way in ("replacement", "without_replacement")]
    assert_allclose(errors, [10 / 3, 5 / 3])


def test_saga_over_all_paths_of_ten_steps():
    problem, claim = instances.four_parabolas(0.7), finite_sums.SAGA_CLAIM
    trace = enumerate_paths(problem, claim.method(problem.constants, 10), steps=10, measure=DISTANCE, checkpoints=1)
    assert_allclose(trace["squared_distance"].mean(), 0.03940682791562249, rtol=1e-10)
    assert_allclose(claim.bound(problem.constants, 10), 0.8522482719541813, rtol=1e-10)


def test_an_epoch_of_svrg():
    problem, claim = instances.four_parabolas(), finite_sums.SVRG_CLAIM
    c = problem.constants
    gaps = simulate(problem, claim.method(c, 80), steps=80, seeds=2**17, checkpoints=1)["gap"]
    assert within_sampling_error(gaps / c.initial_gap, 0.10714476855871233)
    assert_allclose(claim.bound(c, 80) / c.initial_gap, 0.5)


def test_fifty_epochs_with_and_without_reshuffling():
    problem = instances.four_parabolas(1.0)
    x = simulate(problem, optim.sgd(0.02), steps=200, seeds=8192, sampling="reshuffle", checkpoints=1).final
    assert within_sampling_error((x + 0.3) ** 2, 0.0005289770509115157)
    assert_allclose(exact_means(problem, 0.02, DISTANCE, steps=200)[-1], 0.1005170173054689, rtol=1e-10)
    assert_allclose(finite_sums.reshuffled_sgd(0.08).bound(problem.constants, 200), 0.10772362976366945, rtol=1e-10)


def test_where_amsgrad_ends_in_the_game_that_adam_loses():
    x, _ = adaptive.adam_game(optim.amsgrad(optim.diminishing(0.5, power=0.5), 0.0, 1 / 17, 0.0, debias=False))
    assert_allclose(x[-1], -0.9953043881379139, rtol=1e-9)
