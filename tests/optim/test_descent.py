import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from foundations import InputError, measures, optim, problems, simulate

BOWL = problems.quadratic([10, 1], [1, 1])


def last(problem, optimizer, steps):
    return simulate(problem, optimizer, steps=steps, checkpoints=1).final[0]


def final_state(problem, optimizer, steps):
    trace = simulate(problem, optimizer, steps=steps, measure=lambda p, s: s.state, checkpoints=1)
    return jax.tree.map(lambda a: a[0, 0], trace["value"])


def test_the_best_constant_step_contracts_both_axes_alike():
    assert_allclose(last(BOWL, optim.sgd(2 / 11), 9), np.array([-1, 1]) * 387420489 / 2357947691, rtol=1e-12)


@pytest.mark.parametrize(("power", "expected"), [(1, 1 / 100), (2, 101 / 200)])
def test_diminishing_steps_telescope(power, expected):
    optimizer = optim.sgd(optim.diminishing(1, power=power, offset=2))
    assert_allclose(last(problems.quadratic([1]), optimizer, 99), expected, rtol=1e-13)


def test_a_schedule_counts_from_zero():
    assert last(problems.from_function(jnp.sum, [0.0]), optim.sgd(lambda t: t), 1) == 0


@pytest.mark.parametrize("make", [optim.sgd, optax.sgd, optax.inject_hyperparams(optax.sgd)])
def test_schedules_run_in_float64(make):
    line = problems.from_function(jnp.sum, [0.0])
    assert_allclose(last(line, make(lambda t: 1 / (t + 1)), 3), -11 / 6, rtol=1e-15)


def test_the_square_of_a_step_count_does_not_overflow():
    moved = last(problems.from_function(jnp.sum, [0.0]), optax.sgd(lambda t: t**2), 60_000)
    assert moved == -59_999 * 60_000 * 119_999 // 6


def test_a_direction_is_minus_the_matrix_times_the_gradient():
    optimizer = optax.chain(optim.precondition([[2, 1], [1, 3]]), optax.sgd(0.01))
    assert_allclose(last(BOWL, optimizer, 1), [1 - 0.21, 1 - 0.13])


def test_newton_solves_a_quadratic_over_a_pytree_in_one_step():
    def f(p):
        return jnp.sum((p["a"] - 3) ** 2) + 50 * (p["b"] + p["a"][0]) ** 2

    trace = simulate(problems.from_function(f, {"a": np.zeros(2), "b": 1.0}), optim.newton(), steps=1)
    assert_allclose(trace.final["a"], [[3, 3]], rtol=1e-12)
    assert_allclose(trace.final["b"], [-3], rtol=1e-12)


def test_the_average_weights_the_points_where_gradients_were_taken():
    optimizer = optax.chain(optim.sgd(0.5), optim.average(lambda k: k + 1.0))
    assert_allclose(final_state(problems.quadratic([1]), optimizer, 3)[1].average, (1 + 2 * 0.5 + 3 * 0.25) / 6)


def test_a_float32_average_of_a_million_points_keeps_its_value():
    averager, x = optim.average(), jnp.float32(0.1)
    state = jax.lax.fori_loop(0, 10**6, lambda _, s: averager.update(None, s, x)[1], averager.init(0 * x))
    assert state.average == x


@pytest.mark.parametrize(
    ("rule", "steps", "status"),
    [
        ({"gradient": 0.01}, 7, optim.Status.SMALL_GRADIENT),  # g_k = 2^−k
        ({"decrease": 0.01}, 4, optim.Status.SMALL_DECREASE),  # f_{k−1} − f_k = 1.5·4^−k
        ({"move": 0.02}, 6, optim.Status.SMALL_MOVE),  # x_{k−1} − x_k = 2^−k
    ],
)
def test_each_stopping_rule_stops_where_the_closed_form_says(rule, steps, status):
    optimizer, parabola = optim.stop_when(optim.sgd(0.5), **rule), problems.quadratic([1])
    state = final_state(parabola, optimizer, 30)
    assert (state.steps, state.status) == (steps, status)
    assert last(parabola, optimizer, 30) == 0.5**steps


def test_under_vmap_each_run_stops_at_its_own_step():
    trace = simulate(
        problems.quadratic([1]),
        lambda rate: optim.stop_when(optim.sgd(rate), gradient=0.02),
        steps=30,
        sweep={"rate": [0.5, 0.9]},
        measure=measures.gap,
    )
    assert_allclose(trace.final.ravel(), [0.5**6, 0.1**2])


@pytest.mark.parametrize(
    "make",
    [
        lambda: optim.sgd(-1),
        lambda: optim.armijo(shrink=2),
        lambda: optim.armijo(slope=1),
        lambda: optim.armijo(initial_step=0),
        lambda: optim.limited_line_search(float("nan")),
        lambda: optim.stop_when(optim.sgd(1)),
    ],
)
def test_a_setting_out_of_range_is_refused(make):
    with pytest.raises(InputError):
        make()
