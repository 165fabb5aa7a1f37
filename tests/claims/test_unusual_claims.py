"""Bounds, measures and problems as people write them, each with a verdict known in closed form."""

import jax.numpy as jnp
import numpy as np
import optax
import pytest

from foundations import Claim, InputError, StepClaim, check, measures, problems, simulate

LINE = problems.quadratic([1.0], [1.0])
TRIANGLE = problems.quadratic(3 * np.eye(3) - 1, [1.0, 1.7, 2.4])  # eigenvalues 3, 3 and 0


def verdict(rate, quantity, bound, problem=LINE, steps=100, batch_size=None):
    claim = Claim("", lambda c, steps: optax.sgd(rate), quantity, bound, batch_size=batch_size)
    return check(claim, problem, steps=steps).verdict


def test_the_largest_of_two_curves_is_taken_at_each_step():
    assert verdict(0.1, measures.gap, lambda c, t: np.max([0.5**t, 1 / t**4])) == "refuted"
    assert verdict(0.5, measures.gap, lambda c, t: np.min([1 / t, 0.9**t])) == "holds"
    with pytest.raises(InputError, match="other steps"):
        verdict(0.5, measures.gap, lambda c, t: 1 / np.cumsum(t**-0.5))


def test_a_function_whose_global_has_changed_does_not_run_its_old_program():
    settings = {}
    optimizer = optax.stateless(lambda g, x: -settings["rate"] * g)

    def scaled(problem, snapshot):
        return settings["scale"] * snapshot.params[0]

    for rate, scale in ((0.5, 1.0), (3.0, 1.0), (3.0, 2.0)):
        settings.update(rate=rate, scale=scale)
        assert simulate(LINE, optimizer, steps=1, measure=scaled)["value"].item() == scale * (1 - rate)


@pytest.mark.parametrize(("bound", "expected"), [(11, "refuted"), (12, "holds")])
def test_a_count_of_nonzeros_gets_no_allowance(bound, expected):
    sparse = problems.quadratic(np.ones(20), np.zeros(20), center=np.arange(20.0) < 12)
    assert verdict(0.5, lambda p, s: jnp.count_nonzero(s.params), lambda c, t: bound, sparse) == expected


@pytest.mark.parametrize(("rate", "expected"), [(0.80, "refuted"), (0.82, "holds")])
def test_a_logarithm_is_not_refuted_where_rounding_stops_its_fall(rate, expected):
    def log_distance(problem, snapshot):
        return jnp.log(measures.squared_distance(problem, snapshot))

    third = problems.quadratic([1.0], [4 / 3], center=1 / 3)
    assert verdict(0.1, log_distance, lambda c, t: t * np.log(rate), third, steps=600) == expected


@pytest.mark.parametrize(("rate", "expected"), [(0.24, "refuted"), (0.25, "holds")])
def test_a_linear_rate_where_the_run_settles_far_from_the_stated_minimiser(rate, expected):
    assert verdict(1 / 6, measures.gap, lambda c, t: c.initial_gap * rate**t, TRIANGLE) == expected
    assert verdict(1 / 6, measures.squared_gradient, lambda c, t: 6 * c.initial_gap * rate**t, TRIANGLE) == expected
    step = StepClaim("", lambda c, steps: optax.sgd(1 / 6), measures.gap, rate, batch_size=None)
    assert check(step, TRIANGLE, steps=100).verdict == expected

    far = problems.from_function(lambda x: jnp.sum((x - 1e5 / 3) ** 2) / 2, np.zeros(1), smoothness=1.0, convex=True)
    assert verdict(0.5, measures.squared_gradient, lambda c, t: 1e10 / 9 * rate**t, far) == expected


@pytest.mark.parametrize(("rate", "expected"), [(0.49, "refuted"), (0.5, "holds")])
def test_kaczmarz_on_two_orthogonal_rows_halves_the_mean_gap(rate, expected):
    rows = problems.with_start(problems.least_squares([[0.6, 0.8, 0], [0, 0, 1]], [1.0, 1]), [1.0, 2, 3])
    assert verdict(1.0, measures.gap, lambda c, t: c.initial_gap * rate**t, rows, 200, batch_size=1) == expected
