import dataclasses
import math

import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from foundations import Claim, InputError, check, hypotheses, measures, problems
from foundations.claims import check_sweep


def descent(step, quantity, bound, **options):
    return Claim("test", lambda c, steps: optax.sgd(step), quantity, bound, **options)


def own_gap(problem, snapshot):
    return problem.objective(snapshot.params) - problem.minimum


def own_distance(problem, snapshot):
    return jnp.sum((snapshot.params - problem.minimizer) ** 2)


@pytest.mark.parametrize("center", [0.0, np.pi, 1e6 * np.pi])
@pytest.mark.parametrize("quantity", [measures.squared_distance, own_distance])
def test_an_exactly_tight_linear_rate_holds_and_a_faster_one_does_not(center, quantity):
    problem = problems.quadratic([1], [center + 1], center=center)
    tight = descent(0.3, quantity, lambda c, t: 0.49**t * c.radius**2)
    assert check(tight, problem, steps=2000).verdict == "holds"
    assert check(dataclasses.replace(tight, bound=lambda c, t: 1.1 * 0.48**t), problem, steps=2000).verdict == "refuted"


def test_a_false_rate_is_caught_far_below_any_fixed_allowance():
    result = check(descent(0.5, measures.gap, lambda c, t: 1e6 * 0.24**t), problems.quadratic([1]), steps=400)
    assert result.verdict == "refuted" and "first fails at step 356" in result.reason  # (25/24)^t > 2e6


@pytest.mark.parametrize("quantity", [measures.gap, own_gap])
def test_a_large_minimum_does_not_refute_a_true_rate(quantity):
    problem = problems.from_function(lambda x: 1e6 + x**2 / 2, 1.0, minimizer=0.0, smoothness=1)
    assert check(descent(0.3, quantity, lambda c, t: 0.49**t / 2), problem, steps=200).verdict == "holds"


@pytest.mark.parametrize(("curvature", "verdict"), [(4, "holds"), (49, "inconclusive")])
def test_a_bound_of_zero_is_met_only_where_nothing_rounds(curvature, verdict):
    problem = problems.quadratic([curvature], [1])  # in floats, 49·(1/49) is not 1
    assert check(descent(1 / curvature, measures.squared_distance, lambda c, t: 0), problem, steps=5).verdict == verdict


def test_a_deterministic_run_is_judged_at_every_step():
    claim = descent(0.0, measures.gap, lambda c, t: np.where(t == 777, 0.25, 1))
    result = check(claim, problems.quadratic([1]), steps=1000)
    assert (result.verdict, result.evidence, result.step) == ("refuted", "exact", 777)
    assert_allclose([result.ratio, result.final_ratio], [2, 0.5])
    assert check(dataclasses.replace(claim, at="last"), problems.quadratic([1]), steps=1000).verdict == "holds"


def test_divergence_refutes_a_bound():
    assert check(descent(50.0, measures.gap, lambda c, t: 1e9), problems.quadratic([1]), steps=999).verdict == "refuted"


def test_the_evidence_is_exact_wherever_it_can_be(examples):
    claim = descent(0.01, measures.gap, lambda c, t: 2 * c.initial_gap)
    squares, logistic = problems.least_squares(*examples), problems.logistic(*examples)
    with_momentum = dataclasses.replace(claim, method=lambda c, steps: optax.sgd(0.01, momentum=0.5))
    assert "recursion" in check(claim, squares, steps=100).reason
    assert "3,600 paths" in check(claim, logistic, steps=2).reason
    assert check(with_momentum, squares, steps=100).evidence == "sampled"


def test_a_random_optimizer_is_sampled_even_with_full_gradients():
    claim = Claim("noisy", lambda c, steps: optax.noisy_sgd(0.1, key=0), measures.gap, lambda c, t: 1, batch_size=None)
    assert check(claim, problems.quadratic([1]), steps=5).evidence == "sampled"


def test_sampling_and_the_recursion_agree_on_the_mean(examples):
    problem = problems.least_squares(*examples)
    exact, sampled = (check(descent(0.05, q, lambda c, t: 1), problem, steps=200) for q in (measures.gap, own_gap))
    assert (exact.evidence, sampled.evidence) == ("exact", "sampled")
    assert_allclose(sampled.comparison.measured, exact.comparison.measured[sampled.comparison.steps - 1], rtol=0.08)


def test_a_sweep_gives_the_verdicts_of_its_members():
    def family(step):
        return descent(step, measures.gap, lambda c, t: 0.5, assumes=[lambda c: step < 3])

    results = check_sweep(family, [4.0, 1.0, 2.5], problems.quadratic([1]), steps=10)
    assert [result.verdict for result in results] == ["not-applicable", "holds", "refuted"]


@pytest.mark.parametrize(
    ("problem", "options", "reason"),
    [
        (problems.rosenbrock(), {"bound": lambda c, t: c.smoothness}, "smoothness is unknown"),
        (problems.huber(1), {"bound": lambda c, t: 1 / c.strong_convexity}, "strong_convexity is 0"),
        (problems.logistic([[1], [-1]], [1, 0]), {}, "separable"),
        (problems.rosenbrock(), {"assumes": ["convex"]}, "not known to be convex"),
        (problems.with_noise(problems.huber(1), [0.5]), {"assumes": hypotheses.unbiased}, "= 0.5"),
        (problems.quadratic([4]), {"assumes": [lambda c: hypotheses.below("L", c.smoothness, "1/α", 1)]}, "L = 4"),
    ],
)
def test_a_failed_hypothesis_is_named(problem, options, reason):
    result = check(dataclasses.replace(descent(0.1, measures.gap, lambda c, t: 1), **options), problem, steps=5)
    assert result.verdict == "not-applicable" and reason in result.reason


def test_a_bound_may_be_written_for_one_step_at_a_time():
    result = check(descent(0.0, measures.gap, lambda c, t: 1 / math.sqrt(t)), problems.quadratic([1]), steps=9)
    assert_allclose(result.ratio, 1.5)


def test_a_mistyped_constant_gets_the_nearest_name():
    with pytest.raises(InputError, match="did you mean 'radius'"):
        check(descent(0.1, measures.gap, lambda c, t: c.radios), problems.quadratic([1]), steps=5)
