"""Rounding refutes no true claim, and hides no false one."""

import jax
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
    newton = problem, lambda c, steps: optim.newton(), measures.squared_distance
    assert verdict(*newton, lambda c, t: 1e-12, 3) == "holds"
    assert verdict(*newton, lambda c, t: 0, 3) == "inconclusive"


def test_a_one_step_claim_is_tested_at_every_step_of_the_first_run():
    spike = optax.sgd(lambda k: jnp.where(k == 2345, 2.5, 1e-3))
    claim = StepClaim("spike", lambda c, steps: spike, measures.squared_distance, 1.0)
    assert check(claim, problems.quadratic([1]), steps=2345).verdict == "holds"
    assert check(claim, problems.quadratic([1]), steps=2346).verdict == "refuted"


def test_a_violation_far_below_a_large_minimum_is_refuted():
    problem = problems.least_squares([[2.0], [2.0]], [3e5, -3e5], start=[1.0])  # the gap is 2x², and f* is 4.5e10
    halving = problem, lambda c, steps: optax.sgd(0.125), measures.gap
    assert verdict(*halving, lambda c, t: 1.9 * 0.25**t, 3) == "refuted"
    assert verdict(*halving, lambda c, t: 2.1 * 0.25**t, 60) == "holds"


@pytest.mark.parametrize("start", [1.0, 1e-9])
def test_a_search_that_stalls_refutes_no_rate(start):
    """A step of 1/2 always meets Armijo's rule on x²/2, so the squared distance falls to a quarter."""
    problem = problems.from_function(lambda x: 1 + x**2 / 2, start, minimizer=0.0)
    armijo = problem, lambda c, steps: optim.armijo(0.5), measures.squared_distance
    assert verdict(*armijo, lambda c, t: 0.26**t * start**2, 100) != "refuted"


def test_a_sum_that_stalls_refutes_no_rate():
    """Each step is under half of x's last digit, so the computed run never moves."""
    problem = problems.quadratic([1.0], [1 + 2e-13], center=1.0)
    slow = problem, lambda c, steps: optax.sgd(2e-4), measures.squared_distance
    assert verdict(*slow, lambda c, t: (1 - 2e-4) ** (2 * t) * c.radius**2, 20_000) != "refuted"


@pytest.mark.parametrize("size", [1e-60, 1e60])
def test_a_state_that_float32_cannot_hold_refutes_no_rate(size):
    narrow = optax.chain(optax.stateless(lambda g, x: g.astype("float32").astype(float)), optax.sgd(0.5))
    halving = problems.quadratic([1.0], [size]), lambda c, steps: narrow, measures.squared_distance
    assert verdict(*halving, lambda c, t: 0.26**t * size**2, 20) == "inconclusive"


def test_a_bound_that_underflows_on_the_way_refutes_nothing():
    halving = problems.quadratic([1.0], [1.1e150]), lambda c, steps: optax.sgd(0.5), measures.squared_distance
    assert verdict(*halving, lambda c, t: 0.25**t * c.radius**2, 600) == "holds"  # 0.25^t is 0 from t = 538


def test_a_logarithm_that_stays_positive_is_not_refuted_at_its_floor():
    problem = problems.quadratic([1.0], [1e100 * 4 / 3], center=1e100 / 3)
    falling = problem, lambda c, steps: optax.sgd(0.1), lambda p, s: jnp.log(measures.squared_distance(p, s))
    assert verdict(*falling, lambda c, t: np.log(1e200) + t * np.log(0.82), 900) == "holds"


def test_weights_that_overflow_whole_numbers_refute_nothing():
    """Each point is an average of the start and of noise in [−1, 1], so any average of them has a gap under 1/2."""
    problem = problems.with_noise(problems.quadratic([1.0]), [[1.0], [-1.0]])

    def weighted(power):
        weights = lambda c, steps: lambda k: (k + 1) ** power  # noqa: E731
        return Claim("", lambda c, steps: optax.sgd(0.1), measures.average_gap, lambda c, t: 0.5001, weights=weights)

    assert check(weighted(6), problem, steps=1400).verdict == "holds"  # the sum overflows, and no weight does
    assert check(weighted(9), problem, steps=1400).verdict != "refuted"


def test_the_minimum_of_a_function_with_kinks_is_found_closely_enough_to_judge_by():
    """The minimiser of Σ|x − a| + ‖x‖²/2 is a, clipped to [−1, 1]."""
    a = np.array([0.3, -0.7, 2.0, 0.1])
    problem = problems.from_function(lambda x: jnp.sum(jnp.abs(x - a)) + x @ x / 2, np.zeros(4), strong_convexity=1)
    assert np.linalg.norm(problem.minimizer - a.clip(-1, 1)) <= problem.uncertainty < 1e-5
    idle = problem, lambda c, steps: optax.sgd(0.0), measures.squared_distance
    assert [verdict(*idle, lambda c, t, b=b: b, 1) for b in (1.58, 1.6)] == ["refuted", "holds"]


def test_a_line_search_of_ones_own_may_stall_and_a_repeat_of_it_still_ends():
    """With α = β = 1/2, backtracking shrinks the gap by 1 − m/2L at each step (Boyd and Vandenberghe, section 9.3)."""

    def update(g, state, x, *, value, value_fn, **_):
        size = jax.lax.while_loop(lambda a: value_fn(x - a * g) > value - a * (g @ g) / 2, lambda a: a / 2, 1.0)
        return -size * g, state

    search = optax.GradientTransformationExtraArgs(lambda x: (), update)
    h = np.array([1.0, 3.0])
    problem = problems.from_function(lambda x: 1 + h @ (x - 0.3) ** 2 / 2, [1.1, 2.3], minimizer=[0.3, 0.3])
    for rate, expected in [(5 / 6, "holds"), (0.01, "refuted")]:
        bound = lambda c, t, rate=rate: 2 * c.initial_gap * rate**t  # noqa: E731
        assert verdict(problem, lambda c, steps: search, measures.squared_distance, bound, 400) == expected


def test_rounding_that_delays_conjugate_gradients_does_not_refute_that_they_end():
    h = np.geomspace(1, 1e4, 20)

    def update(g, state, x=None):
        direction, before = state
        direction = -g + (g @ g) / before * direction
        return -(g @ direction) / (direction @ (h * direction)) * direction, (direction, g @ g)

    method = optax.GradientTransformation(lambda x: (jnp.zeros_like(x), jnp.ones(())), update)
    claim = Claim("", lambda c, steps: method, measures.squared_distance, lambda c, t: 1e-6, at="last")
    assert check(claim, problems.quadratic(h), steps=20).verdict == "inconclusive"
    assert check(claim, problems.quadratic(h), steps=5).verdict == "refuted"


def test_a_run_that_only_rounding_pushes_off_a_saddle_is_judged_until_then():
    """The start lies on the line u = 0, along which the exact run goes to the saddle at 0."""

    def well(x):
        return ((x[0] + 3 * x[1]) ** 2 - 1) ** 2 / 40 + (3 * x[0] - x[1]) ** 2 / 20

    claim = Claim(
        "", lambda c, steps: optax.sgd(0.3), lambda p, s: s.params @ s.params, lambda c, t: 10 * 0.49**t + 1e-6
    )
    result = check(claim, problems.from_function(well, [3.0, -1.0]), steps=400)
    assert result.comparison.measured[-1] > 0.09
    assert result.verdict == "holds" and result.judged[-1] < 150
