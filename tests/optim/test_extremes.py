"""Each optimizer against the formula in its docstring, at the ends of the range of floats and of its settings.

The expected values are computed in decimals, whose range has no end that matters here. Tests of both precisions
run in float32 by default, and in float64 with the slow tests.
"""

import functools
from decimal import Decimal

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foundations import InputError, optim, problems, simulate

SIZES = {
    np.float32: np.array([0, 1e-33, 1e-25, 1e-12, 1, 1e12, 3e19, 1e36]),
    np.float64: np.array([0, 1e-300, 1e-170, 1e-150, 1, 1e150, 1e170, 1e300]),
}
SCALES = {np.float32: np.array([1e-30, 1e-10, 1, 1e10, 1e30]), np.float64: np.array([1e-250, 1e-150, 1, 1e150, 1e250])}
GRADIENTS = np.array([[3.0, -4.0], [1.0, 7.0], [-6.0, 0.5]])  # of three steps
NEAR_ONE = 1 - 2.0**-30  # float32 rounds it to 1


@pytest.fixture(params=[np.float32, pytest.param(np.float64, marks=pytest.mark.slow)])
def dtype(request):
    with jax.enable_x64(request.param is np.float64):
        yield request.param


def assert_close(found, expected, dtype):
    assert_allclose(found, np.array(expected, float), rtol=200 * np.finfo(dtype).eps, equal_nan=False)


def decimals(values):
    return np.vectorize(lambda value: Decimal(float(value)), [object])(values)


def norm(x):
    return (x @ x).sqrt()


def quotient(numerator, denominator):
    """The library's convention: a zero gradient over a zero size is 0."""
    return numerator / np.where(denominator == 0, 1, denominator)


def updates_of(optimizer, gradients):
    """As [size, step, coordinate]. The value of f is taken to be the sum of the gradient's absolute values."""

    def step(state, g):
        updates, state = optax.with_extra_args_support(optimizer).update(g, state, g, value=jnp.abs(g).sum())
        return state, updates

    def run(gradients):
        return jax.lax.scan(step, optimizer.init(gradients[0]), gradients)[1]

    return np.asarray(jax.jit(jax.vmap(run))(gradients))


def sgd(gradients, steps):
    return [-Decimal(step) * g for step, g in zip(steps, gradients, strict=True)]


def heavy_ball(gradients, beta):
    velocity = 0
    for g in gradients:
        velocity = Decimal(beta) * velocity + g
        yield -velocity / 2


def nesterov(gradients, beta=None):
    x = y = 0
    t = Decimal(1)
    for g in gradients:
        next_t = (1 + (1 + 4 * t**2).sqrt()) / 2
        next_x = y - g / 2
        next_y = next_x + ((t - 1) / next_t if beta is None else Decimal(beta)) * (next_x - x)
        yield next_y - y
        x = next_x
        y = next_y
        t = next_t


def clip(gradients, limit):
    return [g if norm(g) <= limit else g * Decimal(limit) / norm(g) for g in gradients]


def normalize(gradients):
    return [quotient(g, norm(g)) for g in gradients]


def polyak(gradients, max_step):
    return [-g * min(quotient(np.abs(g).sum(), 2 * g @ g), Decimal(max_step)) for g in gradients]


def adagrad_norm(gradients, initial_norm):
    square = Decimal(initial_norm) ** 2
    for g in gradients:
        square += g @ g
        yield -quotient(g, square.sqrt()) / 2


def adagrad(gradients, initial, eps):
    squares = Decimal(initial)
    for g in gradients:
        squares = squares + g**2
        yield -quotient(g, np.sqrt(squares + Decimal(eps))) / 2


def adam(gradients, b1=0.9, b2=0.999, eps=1e-8, keep_peak=False):
    b1, b2, eps = decimals([b1, b2, eps])
    mean = square = peak = 0
    for t, g in enumerate(gradients, 1):
        mean = b1 * mean + (1 - b1) * g
        square = b2 * square + (1 - b2) * g**2
        peak = np.maximum(square / (1 - b2**t), peak if keep_peak else 0)
        yield -quotient(mean / (1 - b1**t), np.sqrt(peak) + eps) / 2


def rule(optimizer, formula, *settings, **named):
    return optimizer, lambda gradients: list(formula(gradients, *settings, **named))


ROOT = 2**0.5
RULES = {
    "sgd": rule(optim.sgd(0.5), sgd, [0.5] * 3),
    "sgd at rest": rule(optim.gradient_descent(0), sgd, [0] * 3),
    "diminishing": rule(optim.sgd(optim.diminishing(2, power=3, offset=0.5)), sgd, [16, 16 / 27, 16 / 125]),
    "silver": rule(optim.sgd(optim.silver_steps(4)), sgd, [ROOT / 4, 2 / 4, ROOT / 4]),
    "precondition": rule(optim.precondition([[8, 0], [0, 8]]), sgd, [-8] * 3),
    "heavy ball, no momentum": rule(optim.heavy_ball(0.5, 0), heavy_ball, 0),
    "heavy ball, all momentum": rule(optim.heavy_ball(0.5, NEAR_ONE), heavy_ball, NEAR_ONE),
    "nesterov": rule(optim.nesterov(0.5), nesterov),
    "nesterov, all momentum": rule(optim.nesterov(0.5, NEAR_ONE), nesterov, NEAR_ONE),
    "clip at a tiny norm": rule(optim.clip(1e-30), clip, 1e-30),
    "clip at a huge norm": rule(optim.clip(1e30), clip, 1e30),
    "clip never": rule(optim.clip(np.inf), clip, np.inf),
    "normalize": rule(optim.normalize(), normalize),
    "polyak": rule(optim.polyak(0.5, scale=2), polyak, 0.5),
    "polyak with no cap": rule(optim.polyak(np.inf, scale=2), polyak, np.inf),
    "adagrad-norm": rule(optim.adagrad_norm(0.5), adagrad_norm, 0),
    "adagrad-norm from a tiny norm": rule(optim.adagrad_norm(0.5, 1e-25), adagrad_norm, 1e-25),
}
SQUARING_RULES = {
    "adagrad": rule(optim.adagrad(0.5), adagrad, 0.1, 1e-7),
    "adagrad with no floor": rule(optim.adagrad(0.5, 0, 0), adagrad, 0, 0),
    "adam": rule(optim.adam(0.5), adam),
    "adam with no memory or floor": rule(optim.adam(0.5, 0, 0, 0), adam, 0, 0, 0),
    "adam with a long memory": rule(optim.adam(0.5, NEAR_ONE, NEAR_ONE), adam, NEAR_ONE, NEAR_ONE),
    "amsgrad": rule(optim.amsgrad(0.5, b2=0.25), adam, b2=0.25, keep_peak=True),
}


def found_and_expected(optimizer, formula, dtype):
    gradients = np.multiply.outer(SIZES[dtype], GRADIENTS).astype(dtype)
    found = updates_of(optimizer, gradients)
    assert found.dtype == dtype
    return found, np.array([formula(own) for own in decimals(gradients)], float)


@pytest.mark.parametrize("name", RULES)
def test_a_rule_follows_its_formula_for_gradients_of_any_size(name, dtype):
    assert_close(*found_and_expected(*RULES[name], dtype), dtype)


@pytest.mark.parametrize("name", SQUARING_RULES)
def test_a_rule_that_keeps_squares_is_right_while_they_fit_and_nan_beyond(name, dtype):
    found, expected = found_and_expected(*SQUARING_RULES[name], dtype)
    sizes = SIZES[dtype]
    overflows = sizes > np.finfo(dtype).max ** 0.5
    vanishes = (sizes > 0) & (sizes < np.finfo(dtype).tiny ** 0.5)
    lost = overflows | vanishes if "floor" in name else overflows
    assert np.isnan(found[lost]).all()
    fits = ~lost & ((sizes == 0) | (sizes * 2.0**-30 > np.finfo(dtype).tiny))
    assert_close(found[fits], expected[fits], dtype)


def test_a_gradient_whose_norm_overflows_still_has_a_direction(dtype):
    gradients = np.full((1, 1, 4), np.finfo(dtype).max)
    assert_close(updates_of(optim.clip(3.0), gradients), 1.5, dtype)


@pytest.mark.parametrize(
    ("optimizer", "expected"),
    [(optim.sgd(0.1), [-0.3, -0.4]), (optim.normalize(), [0.6, 0.8]), (optim.precondition(0.5), [1.5, 2])],
)
def test_a_gradient_of_whole_numbers_gives_an_update_that_is_not_rounded(optimizer, expected):
    g = np.array([3, 4])
    assert_close(optimizer.update(g, optimizer.init(g), g)[0], expected, np.float32)


@pytest.mark.parametrize(
    "optimizer",
    [
        optim.clip(1),
        optim.normalize(),
        optim.polyak(),
        optim.adagrad(1),
        optim.adagrad_norm(1),
        optim.adam(1),
        optim.newton(),
        optim.armijo(),
        optim.precondition(2),
        optim.project(optim.box(0, 1)),
        optim.stop_when(optim.sgd(1), gradient=0.1),
    ],
)
def test_a_rule_that_is_not_linear_refuses_complex_numbers(optimizer):
    z = np.array([1 + 1j], np.complex64)
    extras = {"value": 1.0, "grad": z, "value_fn": lambda z: jnp.abs(z).sum()}
    with pytest.raises(InputError, match="not complex"):
        optax.with_extra_args_support(optimizer).update(z, optimizer.init(z), z, **extras)


def one_step(optimizer, f, x):
    value, g = jax.value_and_grad(f)(x)
    updates, _ = optimizer.update(g, optimizer.init(x), x, value=value, grad=g, value_fn=f)
    return x + updates


# From (1, 1) on c·(x² + 3y²)/2, whose gradient is c·(1, 3). The exact step is 10/(28c), and Armijo accepts 1/(4c).
SEARCHES = {
    "exact": (lambda c: optim.exact_line_search(), [9 / 14, -1 / 14]),
    "no limit": (lambda c: optim.limited_line_search(np.inf), [9 / 14, -1 / 14]),
    "a near limit": (lambda c: optim.limited_line_search(0.125 / c), [7 / 8, 5 / 8]),
    "armijo": (lambda c: optim.armijo(64 / c, 0.5, 0.5), [3 / 4, 1 / 4]),
    "newton": (lambda c: optim.newton(0.5), [1 / 2, 1 / 2]),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SEARCHES)
def test_a_step_rule_ends_at_the_same_point_in_any_units(name, dtype):
    make, expected = SEARCHES[name]

    def end(curvature, length):
        def f(x):
            return (curvature * x) @ (x * jnp.array([0.5, 1.5]))

        return one_step(make(curvature), f, jnp.full(2, length)) / length

    scales = SCALES[dtype].astype(dtype)
    curvatures = np.concatenate([scales, np.ones_like(scales), scales])
    lengths = np.concatenate([np.ones_like(scales), scales**0.5, scales**-0.5])
    assert_close(jax.jit(jax.vmap(end))(curvatures, lengths), np.tile(expected, (len(lengths), 1)), dtype)


def test_armijo_backtracks_through_hundreds_of_powers_of_two(x64):
    step = functools.partial(one_step, optim.armijo(1.0, 0.5, 0.25), lambda x: 2.0**700 * x**2 / 2)
    assert jax.jit(step)(3.0) == 0


@jax.jit
def newton_direction(hessian, gradient):
    method = optim.newton_direction()
    x = jnp.zeros_like(gradient)
    return method.update(gradient, method.init(x), x, value_fn=lambda x: x @ hessian @ x / 2)[0]


def test_newton_uses_the_pseudo_inverse_of_a_singular_hessian(dtype):
    random = np.random.default_rng(0)
    for rank in range(6):
        rows = random.normal(size=(rank, 5))
        hessian = rows.T @ (random.choice([-1, 1], (rank, 1)) * rows)
        gradient = random.normal(size=5)
        expected = np.linalg.pinv(hessian, rcond=1e-12) @ gradient
        for scale in SCALES[dtype][1:-1]:
            found = newton_direction(scale * hessian, scale * gradient)
            assert_allclose(found, expected, rtol=np.finfo(dtype).eps ** 0.5 * 10)


@pytest.mark.parametrize(
    ("block", "expected"),
    [([[2, 1], [1, 2]], [1, 1]), ([[1, 1], [1, 1]], [1.5, 1.5]), ([[0, 1], [1, 0]], [3, 3])],
    ids=["regular", "singular", "saddle"],
)
def test_newton_does_not_take_small_units_for_no_curvature(x64, block, expected):
    hessian = np.diag([1e-150, 0, 0, 1e150, 1])
    hessian[1:3, 1:3] = block
    found = newton_direction(hessian, np.array([5e-150, 3, 3, 7e150, 0]))
    assert_allclose(found, [5, *expected, 7, 0], rtol=1e-14)


def test_newton_solves_a_system_that_is_ill_conditioned_and_not_singular(x64):
    hessian = np.eye(5)
    hessian[:2, :2] = [[1, 1], [1, 1 + 2.0**-36]]
    solution = np.array([1.0, -1, 2, 3, 4])
    assert_allclose(newton_direction(hessian, hessian @ solution), solution, rtol=1e-4)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_projected_step_ends_in_the_box_however_far_it_comes_from(dtype, sign):
    random = np.random.default_rng(0)
    edge, x, step = (10 ** random.uniform([[-30], [0], [3]], [[0], [2], [30]], (3, 500))).astype(dtype)
    limits = (edge, np.inf) if sign > 0 else (-np.inf, -edge)
    method = optim.project(optim.box(*limits))
    end = sign * jax.jit(lambda x, step: x + method.update(step, method.init(x), x)[0])(sign * x, -sign * step)
    assert (end >= edge).all()
    assert (end - edge <= 3 * np.finfo(dtype).eps * x).all()


def test_a_step_into_the_box_from_outside_is_not_rounded_short(x64):
    method = optim.project(optim.box(1e-20, 1))
    x = jnp.array([-3.0])
    assert 1e-20 <= (x + method.update(x, method.init(x), x)[0]).item() < 1e-14


@pytest.mark.parametrize("projection", [optim.ball(np.inf), optim.box(-np.inf, np.inf)])
def test_a_set_without_limits_changes_no_point_and_no_derivative(dtype, projection):
    x = SIZES[dtype].astype(dtype)
    assert_array_equal(jax.jit(projection)(x), x)
    assert_array_equal(jax.jit(jax.grad(lambda x: projection(x).sum()))(x), 1)


def stop_of(tolerances, gradient, steps=4):
    """The steps made, when the gradient and the value halve at each."""
    method = optim.stop_when(optim.sgd(1.0), **tolerances)

    def step(k, state):
        g = gradient * 0.5**k
        return method.update(g, state, value=g[0])[1]

    return jax.lax.fori_loop(0, steps, step, method.init(gradient)).steps


@pytest.mark.parametrize(("name", "steps"), [("gradient", 2), ("move", 3), ("decrease", 1)])
def test_a_stopping_rule_stops_at_the_same_step_in_any_units(dtype, name, steps):
    def stop(size, tolerance):
        return stop_of({name: tolerance}, size * jnp.array([3.0, 4.0]))

    sizes = SIZES[dtype][1:]
    stops = jax.jit(jax.vmap(stop))
    assert_array_equal(stops(sizes, 2 * sizes), steps)
    assert_array_equal(stops(sizes, 0 * sizes), 4)
    assert_array_equal(stops(sizes, np.inf * sizes), 0 if name == "gradient" else 1)


def average_of(weights, points):
    method = optim.average(weights)
    state = method.init(points[0])
    for point in points:
        _, state = method.update(None, state, point)
    return state.average


def test_an_average_holds_for_weights_and_points_of_any_size(dtype):
    huge = float(np.finfo(dtype).max) / 2
    points = jnp.array([1.0, 2.0, 3.0, 6.0])
    assert_close(average_of(huge, points), 3, dtype)
    assert_close(average_of(lambda k: 1e-30 * (k + 1), points), 3.8, dtype)
    assert_close(average_of(lambda k: 1.0 * (k > 1), points.at[0].set(1e30)), 4.5, dtype)
    assert np.isnan(average_of(lambda k: huge, points))


def test_nesterov_knows_its_iterate_under_a_schedule_without_being_given_the_parameters(x64):
    method = optim.nesterov(optim.diminishing(1.0), 0.5)
    y = jnp.array(1.0)
    state = method.init(y)
    for k in range(3):
        updates, state = method.update(jnp.array(2.0), state)
        assert_allclose(state.iterate, y - 2 / (k + 1))
        y = y + updates


@pytest.mark.slow
@pytest.mark.parametrize(
    "make", [functools.partial(optim.svrg, epoch_length=3), functools.partial(optim.saga, terms=2)]
)
def test_variance_reduction_is_gradient_descent_on_terms_of_one_curvature_at_any_scale(make):
    """The corrections then cancel the noise, for SAGA at the first step and for SVRG at every step."""
    steps = 5 if make.func is optim.svrg else 1
    for size in (1e-150, 1e150):
        problem = problems.finite_sum(lambda x, y: (x - y) ** 2 / 2, size * np.array([1.0, 5.0]), 0.0)
        assert_allclose(simulate(problem, make(0.5), steps=steps, seeds=4).final, 3 * size * (1 - 0.5**steps))


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: optim.clip(0), "max_norm"),
        (lambda: optim.box(np.array([0, 2]), np.array([1, 1])), "low must not exceed high"),
        (lambda: optim.armijo(np.inf), "initial_step"),
        (lambda: optim.adam(0.1, eps=-1e-8), "eps"),
        (lambda: optim.adagrad(0.1, -1), "initial_accumulator_value"),
        (lambda: optim.diminishing(-1), "scale"),
        (lambda: optim.average(0), "weights"),
        (lambda: optim.stop_when(optim.sgd(1), move=np.nan), "move"),
        (lambda: optim.precondition(np.eye(3)).update(np.ones(2), optim.sgd(1).init(0)), "shape"),
    ],
)
def test_a_setting_that_has_no_meaning_is_refused_by_name(make, name):
    with pytest.raises(InputError, match=name):
        make()
