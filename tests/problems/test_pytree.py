"""A problem is a pytree: mapping over it loses nothing, and problems of one shape share compiled programs."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from foundations import Claim, check, measures, optim, problems

FEATURES = np.array([[1.0, 0.5], [-0.5, 2.0], [0.25, -1.0]])


def mapped(problem):
    return jax.tree.map(lambda x: x, problem)


def least_squares():
    return problems.least_squares(FEATURES, [1.0, -2.0, 0.5])


def separable():
    return problems.logistic([[1.0], [-1.0]], [1, 0])


def against_a_point():
    return problems.against(least_squares(), [1.0, 1.0])


def wrongly_declared():
    """The curvature is 1 wherever the spot check looks, and 4 beyond |x| = 100."""

    def f(x):
        return jnp.sum(x**2 + 3 * jnp.maximum(jnp.abs(x) - 100, 0) ** 2) / 2

    return problems.from_function(f, [1.0], minimizer=[0.0], smoothness=1.0)


MEAN_GAP = Claim("mean gap", lambda c, steps: optim.sgd(0.1), measures.gap, lambda c, t: 2 * c.initial_gap)
GROWTH = Claim("growth", lambda c, steps: optim.sgd(3.0), measures.squared_distance, lambda c, t: 4.1**t)


@pytest.mark.parametrize("make", [least_squares, separable, against_a_point, wrongly_declared])
def test_the_identity_map_keeps_every_field(make):
    problem = make()
    copy = mapped(problem)
    for field in dataclasses.fields(problem):
        before = getattr(problem, field.name)
        after = getattr(copy, field.name)
        np.testing.assert_equal(jax.tree.leaves(after), jax.tree.leaves(before), err_msg=field.name)


@pytest.mark.parametrize(
    ("make", "claim", "reason"),
    [
        (least_squares, MEAN_GAP, "second-moment recursion"),
        (separable, MEAN_GAP, "separable"),
        (wrongly_declared, GROWTH, "a declaration is wrong"),
    ],
)
def test_a_check_gives_the_same_result_on_a_mapped_problem(make, claim, reason):
    problem = make()
    expected = check(claim, problem, steps=10)
    assert reason in expected.reason
    assert repr(check(claim, mapped(problem), steps=10)) == repr(expected)


def test_problems_that_differ_in_numbers_and_description_share_a_program():
    first = least_squares()
    second = problems.least_squares(2 * FEATURES, [3.0, 1.0, 0.0]).replace(name="other", note="new", uncertainty=0.5)
    traces = []

    @jax.jit
    def value_at_start(problem):
        traces.append(problem)
        return problem.objective(problem.start)

    assert value_at_start(first) == pytest.approx((1 + 4 + 0.25) / 6)
    assert value_at_start(mapped(second)) == pytest.approx((9 + 1) / 6)
    assert len(traces) == 1


def unchanged(problem):
    return problem


def carried(problem, _):
    return problem, None


@pytest.mark.parametrize(
    "through",
    [
        jax.device_put,
        jax.jit(unchanged),
        lambda problem: jax.eval_shape(unchanged, problem),
        lambda problem: jax.lax.cond(True, unchanged, unchanged, problem),
        lambda problem: jax.lax.scan(carried, problem, length=1)[0],
    ],
    ids=["device_put", "jit", "eval_shape", "cond", "scan"],
)
def test_a_cached_program_never_returns_the_description_of_an_earlier_problem(through):
    problem = least_squares()
    through(problem.replace(name="earlier", uncertainty=0.25))
    later = through(problem.replace(name="later", uncertainty=0.5))
    assert (later.name, later.uncertainty) in [("later", 0.5), ("f", 0.0)]
    assert later.quadratic
    assert not through(problem.replace(optimal=False)).optimal
