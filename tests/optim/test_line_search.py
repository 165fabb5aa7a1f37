import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from foundations import optim, problems, simulate


def run(problem, optimizer, steps):
    trace = simulate(problem, optimizer, steps=steps, measure=lambda p, s: s.state, checkpoints=range(1, steps + 1))
    return trace.final[0], trace["value"]


def test_armijo_matches_rational_arithmetic_on_a_quadratic():
    x, state = run(problems.quadratic([10, 1], [1, 1]), optim.armijo(1, 0.5, 0.1), 6)
    assert state.trials[0].tolist() == [3, 3, 2, 3, 1, 3]
    assert x.tolist() == [3 / 128, 7203 / 32768]


def test_armijo_matches_rational_arithmetic_on_rosenbrock():
    x, state = run(problems.rosenbrock(), optim.armijo(1, 0.5, 1e-4), 3)
    assert state.trials[0].tolist() == [10, 9, 10]
    assert_allclose(x, [-1.0234514645128605, 1.0614825980797318], rtol=1e-12)
    assert_allclose(problems.rosenbrock().objective(x), 4.114039071460962, rtol=1e-12)


def test_armijo_backs_away_from_a_point_that_is_not_a_number():
    x, state = run(problems.from_function(lambda x: x - jnp.log(x), 3.0), optim.armijo(10, 0.5, 1e-4), 1)
    assert state.step_size == 2.5
    assert_allclose(x, 4 / 3)


def test_a_search_that_cannot_see_a_decrease_stalls_and_stays():
    x, state = run(problems.from_function(lambda x: 1 + x**2 / 2, 1e-9), optim.armijo(), 2)
    assert (state.status == optim.Status.STALLED).all()
    assert x == 1e-9


@pytest.mark.parametrize("search", [optim.armijo(), optim.exact_line_search(), optim.limited_line_search(1)])
def test_a_search_refuses_a_direction_that_points_uphill(search):
    x, (_, state) = run(problems.quadratic([1]), optax.chain(optax.scale(-1), search), 1)
    assert (x, state.status) == (1, optim.Status.NOT_DESCENT)


def test_exact_line_search_reports_a_function_that_falls_for_ever():
    x, state = run(problems.from_function(lambda x: x, 0.0), optim.exact_line_search(), 1)
    assert (x, state.status) == (0, optim.Status.UNBOUNDED)


def test_exact_line_search_zigzags_at_the_known_rate():
    x, state = run(problems.quadratic([10, 1], [1, 10]), optim.exact_line_search(), 10)
    assert_allclose(state.step_size, 2 / 11, rtol=1e-12)
    assert_allclose(x, np.array([1, 10]) * 3486784401 / 25937424601, rtol=1e-10)


@pytest.mark.parametrize(("limit", "step"), [(0.1, 0.1), (50, 4)])
def test_limited_line_search_takes_the_best_step_within_its_limit(limit, step):
    assert_allclose(run(problems.quadratic([0.25]), optim.limited_line_search(limit), 1)[1].step_size, step)


def test_damped_newton_reaches_the_bottom_of_rosenbrock():
    assert_allclose(run(problems.rosenbrock(), optax.chain(optim.newton_direction(), optim.armijo()), 30)[0], 1)


def test_a_search_works_outside_the_engine_in_float32():
    search, x = optim.armijo(1, 0.5, 0.1), {"w": jnp.ones(2)}
    gradient = {"w": jnp.array([10.0, 1.0])}
    updates, _ = search.update(gradient, search.init(x), x, value_fn=lambda p: jnp.sum(gradient["w"] * p["w"] ** 2) / 2)
    assert_allclose(updates["w"], [-10 / 8, -1 / 8])


@pytest.mark.parametrize(("f", "status"), [(lambda x: (x - 3) ** 2, "RUNNING"), (lambda x: -6 * x, "UNBOUNDED")])
def test_exact_line_search_stops_at_the_limits_of_float32(f, status):
    search, x = optim.exact_line_search(), jnp.zeros(())
    _, state = search.update(x - 6, search.init(x), x, value_fn=f)
    assert state.status == optim.Status[status] and state.trials < 30


def searched(search, f, x):
    """Where one search from x ends, and its status."""

    def step(x):
        updates, state = search.update(jax.grad(f)(x), search.init(x), x, value_fn=f)
        return x + updates, state.status

    end, status = jax.jit(step)(x)
    return float(end), optim.Status(int(status))


@pytest.mark.parametrize("search", [optim.exact_line_search(), optim.limited_line_search(1e30)])
def test_a_ray_that_rounding_tilts_beyond_its_minimum_ends_where_it_levels_out(x64, search):
    end, status = searched(search, lambda x: jnp.maximum(5 - x, 0) ** 2 / 20 - 1e-18 * x, 0.0)
    assert status == optim.Status.RUNNING
    assert 5 <= end <= 10


def test_a_minimiser_beyond_a_cliff_is_not_taken_for_a_flat_ray(x64):
    end, _ = searched(optim.exact_line_search(), lambda x: jnp.exp(x) + (x + 900) ** 2, 120.0)
    assert_allclose(end, -900, rtol=1e-13)


@pytest.mark.parametrize(
    "f",
    [lambda x: -jnp.log(x), lambda x: -jnp.exp(x), lambda x: x**2 - 3 * x * x, lambda x: -1e-200 * x],
    ids=["slowly", "to minus infinity", "to NaN", "beyond every step"],
)
def test_a_ray_is_unbounded_however_it_falls(x64, f):
    assert searched(optim.exact_line_search(), f, 2.0) == (2, optim.Status.UNBOUNDED)
