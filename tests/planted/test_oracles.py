import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.planted import planting
from tests.planted.oracles import contractions, gaussian, measures, methods, moments, objectives, paths
from tests.planted.oracles.arithmetic import FINE_DIGITS, digits, enclose, exact

FEATURES = np.array([[1.0, 0.3], [-0.4, 0.9], [0.2, 0.7]])
TARGETS = np.array([0.5, -1.0, 2.0])
START = exact([1.0, -2.0])


@pytest.fixture(autouse=True)
def fine_arithmetic():
    with digits(FINE_DIGITS):
        yield


def descent_on_a_parabola(steps):
    """Returns the oracle's curve, and the closed form in fractions. The run ends far below the oracle's own digits."""
    parabola = objectives.Quadratic(exact([[1.1]]), exact([0.3]))
    method = methods.descent(0.8)
    curve = enclose(lambda: paths.follow(parabola, exact([1.7]), method, measures.squared_distance, steps))
    factor = 1 - Fraction(0.8) * Fraction(1.1)
    radius = Fraction(1.7) - Fraction(0.3)
    return curve, [(factor**t * radius) ** 2 for t in range(1, steps + 1)]


def test_a_curve_encloses_the_closed_form():
    curve, truth = descent_on_a_parabola(150)
    for low, value, high in zip(curve.low, truth, curve.high, strict=True):
        assert Fraction(low) <= value <= Fraction(high)


def test_a_planted_bound_is_true_exactly_when_it_is_said_to_be():
    curve, truth = descent_on_a_parabola(100)
    for seed in range(100):
        bound = planting.plant(np.random.default_rng(seed), curve)
        true = all(value <= Fraction(limit) for value, limit in zip(truth, bound.values, strict=True))
        assert true == (bound.excess.max() <= 0)
        assert true == bound.story.startswith("true")


@pytest.mark.parametrize("quantity", ["gap", "average_gap", "squared_distance", "squared_gradient"])
def test_the_moment_recursion_agrees_with_the_mean_of_all_paths(quantity):
    f = objectives.LeastSquares(exact(FEATURES), exact(TARGETS), START)
    listed = paths.follow(f, START, methods.descent(0.4), getattr(measures, quantity), 4, paths.replacement)
    recursed = moments.means(f, START, exact([0.4] * 4), quantity)
    assert max(abs(np.array(listed) - recursed)) < 1e-80


def test_least_squares_takes_the_minimiser_nearest_the_start():
    repeated = FEATURES[:, [0, 0]]
    start = START.astype(float)
    expected = start + np.linalg.pinv(repeated) @ (TARGETS - repeated @ start)
    found = objectives.LeastSquares(exact(repeated), exact(TARGETS), START).minimizer
    assert_allclose(found.astype(float), expected, rtol=1e-13)


def test_the_logistic_gradient_vanishes_at_the_minimiser():
    f = objectives.Logistic(exact(FEATURES), Decimal("0.001"))
    assert max(abs(f.gradient(f.minimizer))) < 1e-85


@pytest.mark.parametrize("z", [-2.0, 0.0, 0.5, 8.0])
def test_the_normal_tail_agrees_with_the_error_function(z):
    assert_allclose(float(gaussian.upper_tail(Decimal(z))), math.erfc(z / math.sqrt(2)) / 2, rtol=1e-13)


def test_eigenvalues_agree_with_numpy():
    matrix = FEATURES.T @ FEATURES
    assert_allclose(contractions.eigenvalues(exact(matrix)).astype(float), np.linalg.eigvalsh(matrix), rtol=1e-14)
