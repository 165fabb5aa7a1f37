"""A solver's doubt covers its true error, also where the gradient's own rounding hides that error."""

from decimal import Decimal

import jax.numpy as jnp
import numpy as np

from foundations import problems
from tests.planted.oracles import objectives
from tests.planted.oracles.arithmetic import digits, exact


def table(seed):
    """Two columns that nearly agree, and targets that are far from any fit."""
    random = np.random.default_rng(seed)
    column = random.normal(size=5)
    features = np.column_stack([column, column + 1e-5 * random.normal(size=5)])
    misfit = np.linalg.svd(features)[0][:, -1]
    return features, features @ [0.3, -0.2] + misfit


def error(problem, oracle):
    return np.linalg.norm((oracle.minimizer - exact(np.asarray(problem.minimizer))).astype(float))


def test_the_doubt_of_least_squares_covers_its_error():
    for seed in range(20):
        features, targets = table(seed)
        problem = problems.least_squares(features, targets)
        with digits(60):
            oracle = objectives.LeastSquares(exact(features), exact(targets), exact(np.zeros(2)))
            assert error(problem, oracle) <= problem.uncertainty


def test_the_doubt_of_logistic_regression_covers_its_error_and_is_small():
    labels = np.array([1.0, -1, 1, -1, 1])
    for seed in range(20):
        features, _ = table(seed)
        problem = problems.logistic(features, labels, l2=1e-4)
        with digits(60):
            oracle = objectives.Logistic(exact(features * labels[:, None]), Decimal.from_float(1e-4))
            assert error(problem, oracle) <= problem.uncertainty < 1e-10


def test_a_gradient_that_rounds_to_zero_leaves_a_doubt():
    center = np.array([1e8 + 0.25, 1e8 - 0.5])
    problem = problems.from_function(
        lambda x: jnp.sum(np.array([1, 0.3]) * (x + 1e8 - center) ** 2) / 2, [np.pi, np.e], strong_convexity=0.3
    )
    assert problem.residual == 0 < np.linalg.norm(problem.minimizer - [0.25, -0.5]) <= problem.uncertainty
