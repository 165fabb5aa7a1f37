"""Sparse problems, against the dense problem on the same matrix and against scikit-learn."""

import dataclasses

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from foundations import InputError, problems
from foundations.benchmarks.sparse import RCV1, generated
from foundations.problems import regression, sparse_loss, sparse_solvers


def uneven(rows=60, width=12):
    """A matrix with a full row, an empty row and an empty column; and labels."""
    random = np.random.default_rng(0)
    a = random.normal(size=(rows, width)) * (random.random((rows, width)) < 0.4)
    a[1] = random.normal(size=width)
    a[-1] = 0
    a[:, 3] = 0
    return a, random.integers(2, size=rows).astype(float)


@pytest.fixture
def matrix_free(monkeypatch):
    """A small matrix is treated as a large one is."""
    monkeypatch.setattr(regression, "MAX_CELLS", 0)
    monkeypatch.setattr(sparse_loss, "BLOCK", 200)


@pytest.mark.parametrize(
    ("make", "l2", "shape"),
    [
        (problems.logistic, 0.01, (60, 12)),
        (problems.logistic, 0.0, (60, 12)),
        (problems.least_squares, 0.0, (60, 12)),
        (problems.least_squares, 0.0, (12, 60)),
        (problems.least_squares, 0.01, (12, 60)),
    ],
)
def test_a_sparse_problem_is_the_dense_one(matrix_free, make, l2, shape):
    a, y = uneven(*shape)
    x = np.linspace(-1, 1, shape[1])
    ours = make(sparse.csr_array(a), y, l2=l2, start=x)
    dense = make(a, y, l2=l2, start=x)
    assert ours.is_sparse and ours.quadratic == dense.quadratic
    assert np.linalg.norm(ours.minimizer - dense.minimizer) <= ours.uncertainty + dense.uncertainty + 1e-14 < 1e-9
    assert ours.minimum == pytest.approx(dense.minimum, abs=1e-14)
    assert_allclose(ours.gradient(x), dense.gradient(x), atol=1e-14)
    assert_allclose(ours.term_gradients(x), dense.term_gradients(x), atol=1e-13)
    for name in problems.problem.CONSTANTS:
        assert getattr(ours.constants, name) == pytest.approx(getattr(dense.constants, name), abs=1e-10), name


def test_importance_sampling_has_the_dense_constants():
    a, y = uneven()
    ours, dense = (problems.with_importance(problems.logistic(m, y, l2=0.01)) for m in (sparse.coo_matrix(a), a))
    assert_allclose(ours.probabilities, dense.probabilities)
    assert_allclose(*(jax.tree.leaves(dataclasses.asdict(each.constants)) for each in (ours, dense)))


@pytest.mark.parametrize("entries", [np.positive, np.abs, lambda a: 1e-20 * a])
def test_iterative_bounds_on_the_spectrum_are_on_the_safe_side(monkeypatch, entries):
    monkeypatch.setattr(sparse_solvers, "MAX_GRAM", 2)
    a = entries(uneven(200, 80)[0])
    largest = np.linalg.norm(a, 2) ** 2 / len(a)
    low, high = sparse_solvers.spectrum_bounds(sparse.csr_array(a))
    assert low == 0 and largest <= high <= largest * (1 + 1e-6)
    assert sparse_solvers._bound_from_sizes(sparse.csr_array(a)) / len(a) >= largest


def test_strong_convexity_of_independent_columns_is_a_close_lower_bound():
    a = np.delete(uneven()[0], 3, axis=1)
    least = np.linalg.svd(a, compute_uv=False)[-1] ** 2 / len(a)
    assert least * (1 - 1e-9) < sparse_solvers.spectrum_bounds(sparse.csr_array(a))[0] < least


def test_separable_data_have_no_minimiser_even_if_no_single_feature_shows_it(matrix_free):
    a, _ = uneven()
    scores = a @ np.arange(12)
    in_part = np.vstack([a - np.outer(scores, np.arange(12)) / 506 * (np.arange(60) > 5)[:, None]] * 2)
    labels = np.append(scores > 0, (scores > 0) ^ (np.arange(60) > 5))
    for matrix, y in ((a, scores > 0), (in_part, labels), (np.eye(4), [0, 1, 0, 1])):
        problem = problems.logistic(sparse.csr_array(matrix), y)
        assert problem.minimizer is None and problem.minimum is None and "l2 > 0" in problem.note
        assert_allclose(problem.comparison, problems.logistic(matrix, y, l2=0.01).minimizer, atol=1e-10)


def test_a_minimiser_that_cannot_be_bounded_is_unknown(matrix_free, monkeypatch):
    monkeypatch.setattr(sparse_solvers, "MAX_GRAM", 2)
    a, y = uneven()
    problem = problems.least_squares(sparse.csr_array(a), y)
    assert problem.minimizer is None and problem.constants.noise_offset is None and "cannot bound" in problem.note


def test_unsorted_and_repeated_indices_add_up_and_the_matrix_is_left_as_it_was(matrix_free):
    matrix = sparse.csr_array(([1, 2, 3, 0, 5], [1, 0, 1, 0, 1], [0, 3, 5]), (2, 2))
    problem = problems.least_squares(matrix, [6, 5])
    assert_allclose(problem.minimizer, [1, 1])
    assert problem.constants.max_smoothness == 25 and matrix.indices.tolist() == [1, 0, 1, 0, 1]


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (sparse.csr_array([[0, 0], [0, np.nan]]), r"entry \[1, 1\]"),
        (sparse.csr_array([[1j], [1]]), "real numbers"),
        (sparse.coo_array((2, 10**9)), "1,000,000,000 features, and the limit"),
    ],
)
def test_a_bad_sparse_matrix_is_refused(matrix, message):
    with pytest.raises(InputError, match=message):
        problems.logistic(matrix, [0, 1])


@pytest.mark.slow
def test_the_minimum_at_the_size_of_rcv1_is_scikit_learns():
    a, y = generated(*RCV1)
    l2 = 1 / len(y)
    (x,) = LogisticRegression(solver="newton-cg", fit_intercept=False, tol=1e-12).fit(a, y).coef_
    problem = problems.logistic(a, y, l2=l2)
    assert problem.minimum == pytest.approx(np.logaddexp(0, -y * (a @ x)).mean() + l2 / 2 * x @ x, abs=1e-12)
    assert problem.uncertainty < 1e-9
