import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from foundations import InputError, problems, simulate


def bowl(x):
    return jnp.sum(jnp.array([10.0, 1.0]) * x**2) / 2


def test_the_gap_is_measured_from_the_true_minimum_and_not_from_the_run():
    assert_allclose(simulate(problems.quadratic([1]), optax.sgd(0.1), steps=3)["gap"][0, -1], 0.9**6 / 2)


def test_a_strongly_convex_sum_gets_its_minimiser_from_the_solver(examples):
    def loss(p, example):
        return jnp.logaddexp(0, -(2 * example["y"] - 1) * (example["x"] @ p["w"])) + 0.05 * jnp.sum(p["w"] ** 2)

    known = problems.logistic(*examples, l2=0.1)
    data = dict(zip("xy", examples, strict=True))
    problem = problems.finite_sum(loss, data, {"w": np.zeros(4)}, strong_convexity=0.1)
    assert np.linalg.norm(problem.minimizer["w"] - known.minimizer) <= problem.uncertainty + 1e-15 < 1e-12
    assert_allclose(problem.constants.variance_at_minimum, known.constants.variance_at_minimum)


def test_what_is_not_declared_is_unknown():
    problem = problems.from_function(bowl, [1, 1])
    assert problem.minimizer is None and problem.constants.smoothness is None


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ({"smoothness": 9}, "smoothness = 9 is too small"),
        ({"strong_convexity": 1.1}, "strong_convexity = 1.1 is too large"),
        ({"minimizer": [0, 0.1]}, "minimizer"),
        ({"minimum": 1}, "minimum is wrong"),
        ({"minimizer": [0, 0], "radius": 1}, "radius"),
        ({"minimizer": [0, 0], "noise_slope": 1, "noise_offset": 0}, "noise_offset"),
        ({"smoothnes": 10}, "did you mean 'smoothness'"),
        ({"minimizer": [0, 0, 0]}, "shape"),
    ],
)
def test_a_wrong_declaration_is_caught(known, message):
    with pytest.raises(InputError, match=message):
        problems.from_function(bowl, [1, 1], **known)


def test_a_false_claim_of_convexity_is_caught():
    with pytest.raises(InputError, match="not convex"):
        problems.from_function(lambda x: x**2 + 3 * jnp.sin(x) ** 2, 3.0, convex=True)


def test_exact_declarations_pass():
    problem = problems.from_function(bowl, [3, 4], smoothness=10, strong_convexity=1, minimizer=[0, 0])
    assert (problem.constants.radius, problem.constants.initial_gap) == (5, 53)


def test_a_random_start_has_the_root_mean_square_radius():
    assert problems.with_random_start(problems.huber(1), [100] + [0] * 99).constants.radius == 10


def test_gaussian_noise_has_the_stationary_variance_of_the_closed_form():
    problem = problems.from_function(lambda x: jnp.sum(x**2) / 2, np.zeros(3), noise=2.0)
    x = simulate(problem, optax.sgd(0.5), steps=30, seeds=8192, checkpoints=1).final
    assert problem.constants.variance == 12
    assert_allclose(np.cov(x.T), np.eye(3) * 4 / 3, atol=5 * 4 / 3 * (2 / 8192) ** 0.5)


def test_noise_with_a_mean_is_recorded_as_bias():
    assert problems.with_noise(problems.quadratic([1]), [-0.5, 1.5]).constants.bias == 0.5
