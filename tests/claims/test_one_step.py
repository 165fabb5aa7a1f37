import dataclasses

import numpy as np
import optax
import pytest
from scipy import sparse

from foundations import StepClaim, check, measures, optim, problems
from foundations.claims import one_step, step_search
from foundations.testing import assert_holds, assert_refuted
from foundations.theorems import instances


def sgd_step(step, contraction, offset=0.0, **options):
    return StepClaim(
        "step", lambda c, steps: optax.sgd(step), measures.squared_distance, contraction, offset, **options
    )


@pytest.mark.parametrize(
    ("contraction", "offset", "verdict"),
    [(13 / 16, 0.01, "holds"), (0.812, 0.01, "refuted"), (13 / 16, 0.0099, "refuted")],
)
def test_an_equality_holds_and_either_constant_made_smaller_does_not(contraction, offset, verdict):
    result = check(sgd_step(0.1, contraction, offset), instances.multiplicative(10), steps=50)
    assert (result.verdict, result.evidence) == (verdict, "exact")


@pytest.mark.parametrize(("target", "offset"), [(1e-8, 1e-3), (1.0, 1e30)])
def test_an_offset_far_above_v_at_the_start_does_not_hide_a_false_contraction(target, offset):
    """On (x − target)²/2, a step of 1/2 multiplies the squared distance by 1/4."""
    problem = problems.least_squares(np.ones((1, 1)), [target])
    assert_refuted(sgd_step(0.5, 0.24, offset), problem, steps=1)
    assert_holds(sgd_step(0.5, 0.26, offset), problem, steps=1)


def test_the_rows_of_a_sparse_problem_are_listed_so_that_one_large_row_is_seen(monkeypatch):
    """A step on the large row multiplies the error in x₀ by 1 − 100²/2, and each other row halves it."""
    monkeypatch.setattr(one_step, "MAX_STARTS", 3)
    monkeypatch.setattr(step_search, "worst_points", lambda *_: np.eye(1, 101_000))  # the search would take a minute
    matrix = sparse.csr_array(np.append(np.ones(199), 100.0)[:, None])
    matrix.resize(200, 101_000)
    problem = problems.least_squares(matrix, np.zeros(200))
    result = check(sgd_step(0.5, 1.0), problem, steps=1, seeds=2)
    assert (result.verdict, result.evidence) == ("refuted", "exact")
    assert result.ratio == pytest.approx((199 / 4 + 4999**2) / 200)


def test_the_search_finds_the_one_bad_direction_among_forty():
    problem = problems.quadratic([0.1] + [1.0] * 39, np.append(0, np.ones(39)) + 3, center=3.0)
    assert_holds(sgd_step(0.5, 0.95**2), problem, steps=1)
    assert_refuted(sgd_step(0.5, 0.94**2), problem, steps=1)


def test_the_flattest_direction_of_an_ill_conditioned_bowl_is_found():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(40, 40)))[0]
    hessian = turn @ np.diag(np.geomspace(1e-6, 1, 40)) @ turn.T
    problem = problems.quadratic((hessian + hessian.T) / 2)
    assert_holds(sgd_step(1.0, (1 - 1e-6) ** 2), problem, steps=1)
    assert_refuted(sgd_step(1.0, (1 - 1.1e-6) ** 2), problem, steps=1)


def test_gaussian_noise_is_sampled():
    problem = problems.with_noise(problems.quadratic([1.0]), 1.0)
    assert assert_holds(sgd_step(0.5, 0.3, 0.3), problem, steps=10).evidence == "sampled"
    assert_refuted(sgd_step(0.5, 0.25, 0.15), problem, steps=10)


def test_an_optimizer_with_its_own_noise_is_averaged_over_it():
    claim = dataclasses.replace(sgd_step(0, 0.3, 0.3), method=lambda c, steps: optax.noisy_sgd(0.5, 1.0, 0.0, key=0))
    assert_holds(claim, problems.quadratic([1.0]), steps=10)
    assert_refuted(dataclasses.replace(claim, offset=0.15), problems.quadratic([1.0]), steps=10)


def test_a_line_search_is_checked_though_it_cannot_be_differentiated():
    claim = StepClaim("armijo", lambda c, steps: optim.armijo(), measures.gap, 1.0, batch_size=None)
    assert assert_holds(claim, instances.bowl(), steps=5).ratio < 1


def test_the_helper_fails_with_the_reason():
    with pytest.raises(AssertionError, match="expected holds, got not-applicable: smoothness is unknown"):
        assert_holds(sgd_step(0.1, lambda c: 1 / c.smoothness), problems.rosenbrock(), steps=5)
