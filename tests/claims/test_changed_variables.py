"""A user's function is read again at each call, even where JAX remembers a jitted helper or a loop's body."""

import types

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from jax._src import compiler
from numpy.testing import assert_allclose

from foundations import (
    Claim,
    InputError,
    StepClaim,
    check,
    check_class,
    measures,
    problems,
    programs,
    race,
    simulate,
    worst_case,
)
from foundations.claims import preparing


@pytest.fixture(autouse=True)
def quickly(quick_compiling):
    quick_compiling(True)


@pytest.fixture(scope="module")
def parabola():
    """f = x²/2 from x = 1, so that a step of size α multiplies the gap by (1 − α)²."""
    return problems.least_squares(np.ones((1, 1)), np.ones(1))


@pytest.fixture
def cell():
    """A notebook's variable, and a jitted helper that reads it."""
    cell = types.SimpleNamespace(value=0.5)
    cell.read = jax.jit(lambda: cell.value)
    return cell


def descent(rate, bound, **more):
    return Claim("descent", lambda c, steps: optax.sgd(rate()), measures.gap, bound, batch_size=None, **more)


def test_a_verdict_follows_a_variable_in_a_jitted_helper_of_the_bound_or_the_method(parabola, cell):
    in_bound = descent(lambda: 0.5, lambda c, t: c.initial_gap * float(cell.read()) ** t)
    in_method = descent(lambda: float(cell.read()), lambda c, t: c.initial_gap * 0.5**t)
    for cell.value, verdict in (0.5, "holds"), (0.1, "refuted"):
        assert [check(claim, parabola, steps=2).verdict for claim in (in_bound, in_method)] == [verdict] * 2


def test_hypotheses_weights_and_step_factors_follow_it_too(parabola, cell):
    claim = descent(lambda: 0.5, lambda c, t: t, assumes=lambda c: cell.read() > 0.3, weights=lambda c, n: cell.read())
    step = StepClaim("step", claim.method, measures.gap, lambda c: cell.read(), lambda c: cell.read())
    for cell.value in 0.5, 0.25:
        prepared = preparing.prepare(claim, parabola, 2, enforce=False)
        assert (prepared.assumed[0].met, prepared.weights) == (cell.value > 0.3, cell.value)
        assert preparing.step_factors(step, None) == (cell.value, cell.value)


def test_loops_and_arrays_changed_in_place_are_read_again_and_an_equal_call_compiles_nothing(monkeypatch):
    factor = np.array([2.0], np.float32)
    compiled, usual = [], compiler.compile_or_get_cached
    monkeypatch.setattr(compiler, "compile_or_get_cached", lambda *a, **k: compiled.append(1) or usual(*a, **k))

    def body(x, _):
        return x * factor, None

    def cube():
        power, _ = jax.lax.scan(body, np.ones(1, np.float32), length=3)
        return jax.nn.relu(jax.jit(lambda x: x * factor)(power))

    for factor[0], is_new in (2, True), (3, True), (3, False), (2, False):
        compiled.clear()
        assert np.asarray(programs.up_to_date(cube)()) == factor**4
        assert bool(compiled) == is_new


def test_a_race_follows_it_in_a_start_and_in_a_factory_that_needs_a_plain_rate(parabola, cell):
    def make(rate):
        return optax.sgd(float(rate) * float(cell.read()))

    for cell.value in 0.5, 0.25:
        found = race(parabola, {"mine": make}, [1.0], steps=1, seeds=1, start=lambda key: jnp.full(1, cell.read()))
        assert_allclose(found.laps[0].final, (1 - cell.value) ** 4 / 2)


@pytest.mark.slow
def test_worst_cases_follow_it(cell):
    claim = descent(lambda: 1.0, lambda c, t: cell.read() + 0 * t)
    jitted = optax.stateless(jax.jit(lambda g, x: -cell.value * g))
    for cell.value, verdict in (0.5, "holds"), (0.1, "refuted"):  # one step of 1/L leaves at most LR²/6
        assert check_class(claim, steps=1).verdict == verdict
        tuned = worst_case.tune(lambda h: optax.sgd(h * cell.read()), 1.4 / cell.value, steps=1)
        assert_allclose(tuned.settings * cell.value, 1.5, rtol=1e-3)
        found = worst_case.rate_map(
            lambda a, b: optax.sgd(a * cell.read()), [1.0], [0.0], smoothness=1.0, strong_convexity=0.5
        )
        assert_allclose(found.lower, [[1 - cell.value / 2]], rtol=1e-3)
        assert_allclose(
            worst_case.rate(jitted, smoothness=1.0, strong_convexity=0.5).lower, 1 - cell.value / 2, rtol=1e-3
        )


def test_a_bound_under_jit_is_told_that_it_cannot_take_the_constants(parabola):
    with pytest.raises(InputError, match=r"remove that jax\.jit"):
        check(descent(lambda: 0.5, jax.jit(lambda c, t: c.initial_gap / t)), parabola, steps=2)


@pytest.mark.slow
def test_a_bound_may_itself_build_and_simulate_a_problem(parabola):
    def slower_run(c, t):
        other = problems.from_function(lambda x: x @ x / 2, [1.0], minimizer=[0.0])
        gaps = simulate(other, optax.sgd(0.25), steps=2, checkpoints=[1, 2])["gap"][0]
        return gaps[np.asarray(t, int) - 1]

    result = check(descent(lambda: 0.5, slower_run), parabola, steps=2)
    assert_allclose(result.comparison.bound, [0.75**2 / 2, 0.75**4 / 2])
