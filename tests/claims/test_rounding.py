"""The allowance for rounding refutes no true claim, and hides no false one."""

import jax.numpy as jnp
import numpy as np
import optax
import pytest

from foundations import Claim, StepClaim, check, measures, optim, problems


def descent(c, steps):
    return optax.sgd(1 / c.smoothness)


def verdict(problem, method, quantity, bound, steps):
    return check(Claim("test", method, quantity, bound, batch_size=None), problem, steps=steps).verdict


def kinked(x):
    return jnp.sum(jnp.abs(x - 1)) + 0.005 * jnp.sum((x - 1) ** 2)


@pytest.mark.parametrize("quantity", [measures.gap, measures.squared_distance])
def test_a_slope_at_a_kink_is_no_excuse(quantity):
    declared = problems.from_function(kinked, [3, 3], strong_convexity=0.01, minimizer=[1, 1])
    solved = problems.from_function(kinked, [3, 3], strong_convexity=0.01)
    idle = lambda c, steps: optax.sgd(0.0), quantity, lambda c, t: 0.0, 5
    assert verdict(declared, *idle) == "refuted" and verdict(solved, *idle) != "holds"


@pytest.mark.parametrize(
    "quantity",
    [
        lambda p, s: jnp.mean(p.data @ s.params < 0),
        lambda p, s: measures.gap(p, s) / measures.squared_distance(p, s),
        lambda p, s: jnp.log(1 + 1 / measures.squared_distance(p, s)),
    ],
)
def test_a_measure_that_jumps_or_blows_up_at_the_minimiser_is_judged_where_the_run_is(examples, quantity):
    assert verdict(problems.logistic(*examples), descent, quantity, lambda c, t: 1e-3, 5) == "refuted"


@pytest.mark.parametrize("seed", range(4))
def test_the_linear_rate_holds_when_targets_dwarf_residuals(seed):
    random = np.random.default_rng(seed)
    features = random.normal(size=(40, 3))
    problem = problems.least_squares(features, features @ [1e6, -2e6, 3e6] + random.normal(size=40))
    rate = 1 - problem.constants.strong_convexity / problem.constants.smoothness
    assert verdict(problem, descent, measures.gap, lambda c, t: rate**t * c.initial_gap, 300) == "holds"
    assert check(StepClaim("step", descent, measures.gap, rate, batch_size=None), problem, steps=100).verdict == "holds"


@pytest.mark.parametrize("quantity", [measures.gap, measures.squared_distance])
def test_a_formula_that_cancels_to_zero_keeps_its_true_rate(quantity):
    problem = problems.from_function(lambda x: jnp.sum(jnp.exp(x) - 1 - x + x**2 / 2), [-1, -1], minimizer=[0, 0])
    for rate, expected in ((0.81, "holds"), (0.5, "refuted")):
        found = verdict(problem, lambda c, steps: optax.sgd(0.1), quantity, lambda c, t, r=rate: r**t * 2, 600)
        assert found == expected


def test_newton_solves_a_nearly_singular_quadratic_in_one_step(examples):
    a = examples[0]
    problem = problems.least_squares(np.column_stack([a[:, :3], a[:, 0] + 1e-3 * a[:, 3]]), a[:, :3] @ [1, -2, 3])
    assert verdict(problem, lambda c, steps: optim.newton(), measures.squared_distance, lambda c, t: 0, 3) == "holds"


def test_a_one_step_claim_is_tested_at_every_step_of_the_first_run():
    spike = optax.sgd(optax.piecewise_constant_schedule(0.1, {20: 30.0, 22: 1 / 30}))
    claim = StepClaim("spike", lambda c, steps: spike, measures.squared_distance, 0.81)
    assert check(claim, problems.quadratic([1]), steps=100).verdict == "refuted"
