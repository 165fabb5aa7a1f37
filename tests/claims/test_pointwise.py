"""A user's own constants, and hypotheses that are tested at the points of the runs."""

import dataclasses

import jax.numpy as jnp
import numpy as np
import optax
import pytest

from foundations import Claim, InputError, StepClaim, check, check_class, hypotheses, measures, problems, simulate


def is_dominated(problem, x, c):
    return jnp.sum(problem.gradient(x) ** 2) >= 2 * c.pl * (problem.objective(x) - problem.minimum)


PL = hypotheses.pointwise("PL", is_dominated)
RATE = Claim(
    "pl",
    lambda c, steps: optax.sgd(0.5 / c.smoothness),
    measures.gap,
    lambda c, t: (1 - 0.75 * c.pl / c.smoothness) ** t * c.initial_gap,
    batch_size=None,
    assumes=[PL],
)


def shifted_parabola(pl):
    """It meets the inequality with equality for 3, and near x* both sides are all rounding."""
    known = {"smoothness": 3.0, "strong_convexity": 3.0, "constants": {"pl": pl}}
    return problems.from_function(lambda x: 1.5 * x @ x - np.pi * x[0] + 100, [2.0], **known)


@pytest.mark.slow
def test_rounding_does_not_fail_a_hypothesis_that_is_an_equality():
    result = check(RATE, shifted_parabola(3.0), steps=100)
    assert result.verdict == "holds"
    assert {"pl = 3", "PL holds at every point of the run"} <= {condition.text for condition in result.conditions}


@pytest.mark.slow
@pytest.mark.parametrize(("factor", "verdict"), [(2, "holds"), (2 + 1e-9, "not-applicable")])
def test_an_identity_holds_at_a_hundred_thousand_points(factor, verdict):
    def test(problem, x, c):
        return problem.gradient(x) @ (x - problem.minimizer) >= factor * (problem.objective(x) - problem.minimum)

    problem = problems.least_squares([[1.0, 0.0], [0.0, 2.0], [1.0, 1.0]], [1.0, 2.0, 3.5], start=[2.0, 1.0])
    identity = hypotheses.pointwise("identity", test)
    claim = Claim("loose", lambda c, steps: optax.sgd(0.1), measures.gap, lambda c, t: 1e3, assumes=identity)
    assert check(claim, problem, steps=200, seeds=512).verdict == verdict


@pytest.mark.parametrize(
    "assumes",
    [
        lambda c: [c.radius > 0, c.smoothness > 5],
        lambda c: (hypotheses.below("L", c.smoothness, "its limit", 0.5),),
        (hypothesis for hypothesis in [lambda c: False]),
    ],
)
def test_a_failed_hypothesis_is_never_read_as_met(assumes):
    claim = dataclasses.replace(RATE, bound=lambda c, t: 0, assumes=assumes)
    assert [check(claim, problems.quadratic([1.0]), steps=5).verdict for _ in range(2)] == ["not-applicable"] * 2
    with pytest.raises(InputError, match="goes in assumes itself"):
        check(dataclasses.replace(claim, assumes=lambda c: PL), problems.quadratic([1.0]), steps=5)


def test_a_point_whose_square_overflows_can_fail_a_hypothesis():
    small = hypotheses.pointwise("small", lambda problem, x, c: abs(x[0]) < 1)
    claim = dataclasses.replace(RATE, bound=lambda c, t: 1, assumes=small)
    assert check(claim, problems.huber(1.0, 1e160), steps=5).verdict == "not-applicable"


def test_a_claim_does_not_apply_to_a_problem_that_lacks_its_constant():
    result = check(RATE, problems.quadratic([1.0]), steps=5)
    assert result.verdict == "not-applicable" and "constants={'pl': …}" in result.reason


def test_a_failed_hypothesis_names_its_point_and_refutes_nothing():
    problem = shifted_parabola(3.001)
    result = check(RATE, problem, steps=100)
    assert (result.verdict, result.reason) == ("not-applicable", "PL fails at step 0, where x = [2]")
    control = check(RATE, problem, steps=100, enforce=False)
    assert control.verdict == "refuted" and not all(condition.met for condition in control.conditions)
    assert check_class(RATE, problem, steps=5).verdict == "not-applicable"


@pytest.mark.parametrize("evidence", ["best", "sampled"])
def test_a_hypothesis_is_tested_at_every_step_of_every_run(evidence):
    problem = problems.with_noise(problems.quadratic([1.0], [0.0]), np.linspace(-1, 1, 9))
    points = simulate(
        problem, optax.sgd(0.1), steps=300, seeds=512, checkpoints="every", measure=lambda p, s: s.params[0]
    )["value"]
    seed, column = np.unravel_index(points.argmax(), points.shape)
    limit = np.sort(points, axis=None)[-2:].mean()
    below = hypotheses.pointwise("x ≤ limit", lambda problem, x, c: x[0] <= limit)
    claim = Claim("floor", lambda c, steps: optax.sgd(0.1), measures.gap, lambda c, t: 1.0, assumes=below)
    result = check(claim, problem, steps=300, seeds=512, evidence=evidence)
    assert result.reason == f"x ≤ limit fails at step {column + 1} of seed {seed}, where x = [{points.max():.6g}]"


@pytest.mark.parametrize(("pl", "verdict"), [(3.0, "holds"), (3.001, "not-applicable")])
def test_a_one_step_claim_tests_the_hypothesis_at_its_states(pl, verdict):
    claim = StepClaim("pl", RATE.method, measures.gap, lambda c: 1 - c.pl / 4, assumes=[PL])
    assert check(claim, shifted_parabola(pl), steps=20).verdict == verdict


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (lambda problem, x, c: x >= 0, "must return one bool"),
        (lambda problem, x, c: 1 - x @ x, "must return one bool"),
        (lambda problem, x, c: 0 < x[0] < 1, "must be a JAX function"),
        (lambda problem, x, c: x[0] < c.ppl, "unknown constant 'ppl'; did you mean 'pl'"),
    ],
)
def test_a_test_that_cannot_run_is_refused_with_the_fix(test, message):
    problem = problems.with_constants(problems.quadratic([1.0]), pl=1)
    with pytest.raises(InputError, match=message):
        check(dataclasses.replace(RATE, assumes=hypotheses.pointwise("mine", test)), problem, steps=5)


@pytest.mark.parametrize("constants", [{"smoothness": 1}, {"pl": np.nan}, {"pl": [1, 2]}, {"p l": 1}, {"pl": "1"}])
def test_a_constant_needs_a_name_of_its_own_and_one_finite_value(constants):
    with pytest.raises(InputError, match=next(iter(constants))):
        problems.with_constants(problems.quadratic([1.0]), **constants)


def test_a_measure_reads_a_constant_that_variations_have_kept():
    problem = problems.with_start(problems.with_noise(problems.with_constants(problems.quadratic([1.0]), k=-2), 0.0), 3)
    trace = simulate(problem, optax.sgd(0.5), steps=1, measure=lambda p, s: p.constants.k * s.params[0])
    assert trace["value"].item() == -3
