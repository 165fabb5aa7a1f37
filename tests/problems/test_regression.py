import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets, linear_model

from foundations import InputError, problems
from foundations.nn import log_loss
from foundations.problems.spot_check import spot_check


def with_intercept(features):
    features = features[:, features.std(axis=0) > 0]
    return np.column_stack([(features - features.mean(axis=0)) / features.std(axis=0), np.ones(len(features))])


@pytest.mark.parametrize(
    ("margin", "value", "slope"), [(0.0, np.log(2), -0.5), (-1000.0, 1000, -1), (40.0, np.exp(-40), -np.exp(-40))]
)
def test_the_logistic_loss_has_no_kink_overflow_or_cancellation(x64, margin, value, slope):
    assert_allclose(jax.value_and_grad(log_loss)(margin), (value, slope), rtol=1e-14)


@pytest.mark.parametrize("l2", [0, 0.1])
def test_the_logistic_minimiser_agrees_with_scikit_learn(examples, l2):
    strength = 1 / (60 * l2) if l2 else 1e30
    peer = linear_model.LogisticRegression(C=strength, fit_intercept=False, solver="newton-cholesky", tol=1e-14)
    problem = problems.logistic(*examples, l2=l2)
    assert_allclose(problem.minimizer, peer.fit(*examples).coef_[0], rtol=1e-8)
    assert problem.residual < 1e-15


@pytest.mark.parametrize("labels", [[1, 1, 0], [1, 1, -1], [2, 2, 1], ["yes", "yes", "no"], [True, True, False]])
def test_the_larger_label_is_the_positive_class(labels):
    assert_allclose(problems.logistic(np.ones((3, 1)), labels).minimizer, np.log(2), rtol=1e-14)


def test_separable_data_have_no_minimiser_and_other_data_do():
    cancer, benign = datasets.load_breast_cancer(return_X_y=True)
    digits, digit = datasets.load_digits(return_X_y=True)
    iris, species = datasets.load_iris(return_X_y=True)
    diabetes, progression = datasets.load_diabetes(return_X_y=True)
    for features, labels in ((cancer, benign), (digits, digit % 2)):
        problem = problems.logistic(with_intercept(features), labels)
        assert problem.minimizer is None and problem.constants.radius is None and "separable" in problem.note
    for features, labels in ((iris[50:], species[50:]), (diabetes, progression > np.median(progression))):
        assert problems.logistic(with_intercept(features), labels).residual < 1e-14


@pytest.mark.parametrize("make", [problems.logistic, problems.least_squares])
def test_of_many_minimisers_the_nearest_to_the_start_is_chosen(make):
    problem = make(np.tile([1.0, 3.0], (3, 1)), [1, 1, 0], start=[3, -1])
    margin = np.log(2) if make is problems.logistic else 2 / 3
    assert_allclose(problem.minimizer, np.array([3, -1]) + margin * np.array([0.1, 0.3]), rtol=1e-12)
    assert problem.constants.strong_convexity == 0


def test_features_in_very_different_units_leave_the_minimum_alone(examples):
    features, labels = examples
    rescaled = problems.logistic(features * [1e8, 1, 1e-8, 1], labels)
    assert_allclose(rescaled.minimum, problems.logistic(features, labels).minimum, rtol=1e-13)


def test_the_smoothness_of_the_mean_is_not_that_of_a_term():
    c = problems.least_squares([[1, 0], [0, 3]], [0, 0]).constants
    assert (c.smoothness, c.max_smoothness, c.strong_convexity) == (4.5, 9, 0.5)


def test_h2_for_four_parabolas():
    roots = np.sqrt([1, 2, 3, 4])
    problem = problems.least_squares(roots[:, None], roots * [1, -1, 2, -2])
    c = problem.constants
    assert_allclose([problem.minimizer[0], c.noise_slope**2, c.noise_offset**2], [-0.3, 15, 48.75])
    assert_allclose(np.mean(problem.term_gradients([2.0]) ** 2), 73.25)


@pytest.mark.parametrize("make", [problems.logistic, problems.least_squares])
@pytest.mark.parametrize("l2", [0, 0.5])
def test_the_formulas_for_the_constants_agree_with_autodiff(examples, make, l2):
    problem = make(*examples, l2=l2)
    spot_check(problem)
    with pytest.raises(InputError, match="smoothness"):
        spot_check(problem.replace(smoothness=0.95 * problem.constants.smoothness))


def test_the_objective_is_float64_outside_any_scope(examples):
    problem = problems.logistic(*examples)
    assert abs(problem.objective(np.zeros(4)) - np.log(2)) < 1e-15


@pytest.mark.parametrize(
    ("features", "labels", "message"),
    [
        ([[1], [2]], [1, 1], "two distinct labels"),
        ([[1], [np.nan]], [0, 1], r"entry \[1, 0\]"),
        ([[1], [2]], [0, np.nan], "finite"),
        ([[1], [2]], [0, 1, 1], "2 rows"),
        ([1, 2], [0, 1], "matrix"),
        (np.zeros((2, 2001)), [0, 1], "limit"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(features, labels, message):
    with pytest.raises(InputError, match=message):
        problems.logistic(features, labels)
