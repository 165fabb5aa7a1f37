"""Each claim beyond the book that has a tight instance is refuted once its bound is moved just past that instance."""

import dataclasses

import pytest

from foundations import check, problems
from foundations.theorems import instances
from foundations.theorems.beyond import (
    acceleration,
    descent_rates,
    noise_tails,
    proximal_rates,
    quadratics,
    stochastic_rates,
)


def silver_huber(level):
    return descent_rates.worst_huber(acceleration.SILVER_RATIO**level - 1)


def steep_axis():
    return problems.quadratic([100.0, 1.0], [1.0, 0.0])


def fista_lasso():
    return proximal_rates.worst_lasso(acceleration.nesterov_travel(100))


def parabola_with_signs():
    return problems.with_noise(instances.parabola(3.0), stochastic_rates.SIGNS)


# The claim, its instance, the steps, and the factor on its bound. The sizes are the entry's, so no program is new.
TWINS = {
    "ista": (proximal_rates.ista(), lambda: proximal_rates.worst_lasso(100), 100, 0.499),
    "ista, strongly convex": (proximal_rates.ISTA_CONTRACTION, proximal_rates.valley_lasso, 100, 0.999),
    "fista": (proximal_rates.fista(), fista_lasso, 100, 0.985),
    "high probability": (noise_tails.confident_sgd(0.95), noise_tails.noisy_parabola, 100, 0.95),
    "clipping": (noise_tails.clipped_sgd(0.02, 4.0), noise_tails.heavy_tailed_huber, 1000, 0.85),
    "lower bound": (quadratics.LOWER_BOUND_CLAIM, lambda: quadratics.worst_quadratic(50), 50, 1.02),
    "lower bound at every step": (quadratics.SPAN_BOUND_CLAIM, lambda: quadratics.worst_quadratic(50), 50, 1.001),
    "heavy ball": (quadratics.TUNED_HEAVY_BALL, steep_axis, 100, 0.999),
    "Polyak–Łojasiewicz": (descent_rates.PL_DESCENT, descent_rates.flat_valley, 100, 0.989),
    "non-convex SGD": (stochastic_rates.nonconvex_sgd(16), parabola_with_signs, 16, 0.96),
    "silver steps": (acceleration.silver_descent(7), lambda: silver_huber(1), 127, 0.71),
    "silver steps, best iterate": (acceleration.SILVER_BEST_ITERATE, lambda: silver_huber(7), 128, 0.5),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", TWINS)
def test_a_bound_moved_just_past_its_tight_instance_is_refuted(name):
    claim, instance, steps, factor = TWINS[name]
    twin = dataclasses.replace(claim, bound=lambda c, t: factor * claim.bound(c, t))
    assert check(twin, instance(), steps=steps, seeds=noise_tails.SEEDS).verdict == "refuted"


def test_the_high_probability_bound_is_refuted_without_its_logarithm():
    claim = noise_tails.confident_sgd(0.5)
    twin = dataclasses.replace(claim, bound=lambda c, t: 4 * c.initial_gap / t + 0.5)
    assert check(twin, noise_tails.noisy_parabola(), steps=100, seeds=noise_tails.SEEDS).verdict == "refuted"


@pytest.mark.parametrize(
    ("claim", "instance", "steps"),
    [
        (descent_rates.PL_DESCENT, descent_rates.two_wells, 300),
        (quadratics.TUNED_HEAVY_BALL, lambda: instances.wavy().replace(strong_convexity=1.0), 100),
    ],
    ids=["a local minimum", "not a quadratic"],
)
def test_a_claim_does_not_apply_where_its_hypothesis_fails(claim, instance, steps):
    assert check(claim, instance(), steps=steps).verdict == "not-applicable"
