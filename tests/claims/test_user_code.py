"""User code is read once, and what a user declares is tested before anything is refuted."""

import copy

import flax.linen as linen
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from foundations import Claim, InputError, StepClaim, check, exact_means, measures, problems, simulate
from foundations.ensemble import engine

DISTANCE, LINE = measures.squared_distance, problems.quadratic([1.0], [1.0])


def test_a_problem_keeps_the_numbers_that_it_was_built_with():
    scale, curvatures = 2.0, np.array([1.0, 3.0])
    inner = jax.jit(lambda x: curvatures * x)
    problem = problems.from_function(lambda x: scale * (curvatures * x + inner(x)) @ x / 4, [1.0, 1.0])
    scale, curvatures[:] = 5.0, 7.0
    assert_allclose(problem.gradient([1, 1]), [2, 6])
    assert_allclose(jax.grad(problem.objective)(jnp.ones(2)), [2, 6])  # in float32
    assert_allclose(simulate(copy.deepcopy(problem), optax.sgd(0.25), steps=1).final, [[0.5, -0.5]])


def test_a_built_in_problem_copies_its_arrays():
    h, centers = np.ones(1), np.array([-1.0, 1.0])
    bowl, huber = problems.quadratic(h), problems.huber(4.0, centers=centers)
    h[:], centers[:] = 5.0, 3.0
    assert (bowl.objective([2.0]), huber.objective([0.0])) == (2.0, 0.125)


def test_a_backward_rule_and_a_call_inside_a_branch_keep_their_numbers():
    slope, inside = np.ones(1), np.ones(1)
    half_square = jax.custom_vjp(lambda x: x @ x / 2)
    half_square.defvjp(lambda x: (half_square(x), x), lambda x, back: (back * slope * x,))
    inner = jax.jit(lambda x: inside @ x**2 / 2)
    built = [problems.from_function(f, [2.0]) for f in (half_square, lambda x: jax.lax.cond(x[0] > 0, inner, inner, x))]
    slope[:] = inside[:] = 7.0
    assert [simulate(problem, optax.sgd(0.25), steps=1).final.item() for problem in built] == [1.5, 1.5]


def test_a_function_that_jax_has_traced_before_is_read_again():
    now = {}

    def branch(g):
        return -now["rate"] * g

    loss = jax.jit(lambda x: now["curvature"] * x @ x / 2)
    for now["rate"], now["curvature"] in [(0.5, 1.0), (0.25, 0.5)]:
        method = optax.stateless(lambda g, x: jax.lax.cond(g[0] > 0, branch, branch, g))
        final = simulate(problems.from_function(loss, [1.0]), method, steps=1).final.item()
        assert final == 1 - now["rate"] * now["curvature"]


def on_the_host(g):
    return jax.pure_callback(np.asarray, jax.ShapeDtypeStruct(g.shape, g.dtype), g)


@pytest.mark.parametrize("passed", [on_the_host, lambda g: g.astype(jnp.float8_e4m3fn).astype(g.dtype)])
def test_a_method_with_a_callback_or_a_quantiser_can_be_refuted(passed):
    method = optax.stateless(lambda g, x: -passed(g) / 2)
    assert check(Claim("", lambda c, steps: method, DISTANCE, lambda c, t: 0.2), LINE, steps=1).verdict == "refuted"


@pytest.mark.parametrize(
    ("name", "right", "wrong"), [("minimum", 1, 0), ("radius", 3, 2.9), ("initial_gap", 10**0.5 - 1, 2)]
)
def test_what_is_declared_about_an_unknown_minimiser_is_tested_by_a_solver(name, right, wrong):
    claim = Claim("", lambda c, steps: optax.sgd(1.0), measures.objective, lambda c, t: 0.5)
    results = [
        check(claim, problems.from_function(lambda x: jnp.sqrt(1 + (x - 3) ** 2), 0.0, **{name: value}), steps=1)
        for value in (right, wrong)
    ]
    assert [result.verdict for result in results] == ["refuted", "not-applicable"]
    assert f"{name} = {wrong} is too" in results[1].reason


def test_a_local_minimum_is_no_sign_that_the_declared_minimum_is_wrong():
    problem = problems.from_function(lambda x: x**2 + 10 * (1 - jnp.cos(2 * np.pi * x)), 5.4, minimum=0.0)
    claim = Claim("", lambda c, steps: optax.sgd(0.002), measures.gap, lambda c, t: 1.0, at="last")
    assert check(claim, problem, steps=50).verdict == "refuted"


def test_problems_that_differ_in_a_derivative_rule_alone_do_not_share_a_program(monkeypatch):
    made = []
    for slope in (1.0, 3.0):
        f = jax.custom_jvp(lambda x: x * x)
        f.defjvp(lambda x, dx: (x[0] * x[0], slope * dx[0]))  # noqa: B023
        made.append(problems.from_function(f, 1.0))
    assert [simulate(problem, optax.sgd(1.0), steps=1).final.item() for problem in made] == [0, -2]


def test_a_change_during_a_check_does_not_reach_it():
    now = {"rate": 0.5, "scale": 1.0, "bound": 1.0}
    optimizer = optax.stateless(lambda g, x: -now["rate"] * g)
    claim = Claim("", lambda c, steps: optimizer, lambda p, s: now["scale"] * s.params[0], lambda c, t: now["bound"])
    step = StepClaim("", claim.method, lambda p, s: now["scale"] * DISTANCE(p, s), 0.25)
    for checked in (claim, step):
        now.update(rate=0.5, scale=1.0, bound=1.0)
        result = check(checked, LINE, steps=3, progress=lambda done: now.update(rate=9.0, scale=9.0, bound=0.0))
        assert result.verdict == "holds" and now["rate"] == 9


def test_exact_means_reads_its_measure_at_each_call():
    problem, now = problems.with_noise(LINE, [[1.0], [-1.0]]), {}
    quantity = measures.Measure(lambda p, s: now["scale"] * s.params[0] ** 2, "", quadratic=True)
    for now["scale"] in (1.0, 3.0):
        assert exact_means(problem, 1.0, quantity, steps=1)[1] == pytest.approx(now["scale"])


def test_optimizers_that_differ_only_in_their_numbers_share_a_program(monkeypatch):
    simulate(LINE, optax.sgd(0.25), steps=2)
    monkeypatch.delattr(engine, "program")  # so that no other can be made
    assert simulate(LINE, optax.sgd(0.75), steps=2).final.item() == 0.0625


@pytest.mark.parametrize(("bound", "verdict"), [(0.4, "holds"), (0.28, "refuted")])
def test_what_an_optimizer_draws_at_its_start_differs_between_seeds(bound, verdict):
    """A step of uniform size leaves a mean square of 1/3."""
    once = optax.GradientTransformation(
        lambda x: jax.random.uniform(jax.random.key(0)), lambda g, size, x=None: (-size * g, size)
    )
    result = check(Claim("", lambda c, steps: once, DISTANCE, lambda c, t: bound), LINE, steps=1)
    assert (result.verdict, result.evidence) == (verdict, "sampled")


def test_a_constant_that_only_a_schedule_reads_is_a_hypothesis():
    claim = Claim("", lambda c, steps: optax.sgd(lambda k: 1 / c.strong_convexity), DISTANCE, lambda c, t: 1.0)
    assert check(claim, problems.huber(1.0), steps=2).verdict == "not-applicable"


@pytest.mark.parametrize(("declared", "rate", "verdict"), [(3e-6, 3e-6, "not-applicable"), (2e-6, 3e-6, "refuted")])
def test_a_wrong_strong_convexity_is_named_and_a_right_one_is_no_excuse(declared, rate, verdict):
    h = np.geomspace(2e-6, 1, 12)
    known = {"smoothness": 1.0, "strong_convexity": declared, "minimizer": np.zeros(12)}
    start = np.eye(12)[0] + np.eye(12)[-1]  # one step leaves only the flattest direction
    problem = problems.from_function(lambda x: h * x @ x / 2, start, **known)
    claim = Claim("", lambda c, steps: optax.sgd(1.0), DISTANCE, lambda c, t: (1 - rate) ** (2 * t), batch_size=None)
    result = check(claim, problem, steps=10)
    assert result.verdict == verdict and ("strong_convexity = 3e-06" in result.reason) == (declared == 3e-6)


def test_a_smoothness_that_one_term_exceeds_is_named():
    h = np.append(np.ones(999), 50.0)
    problem = problems.finite_sum(lambda x, h: h * x**2 / 2, h, 1.0, minimizer=0.0, max_smoothness=2.0)
    claim = Claim("", lambda c, steps: optax.sgd(1 / c.max_smoothness), DISTANCE, lambda c, t: 1.0, over="path")
    assert "max_smoothness = 2 is too small" in check(claim, problem, steps=1).reason


def test_a_function_whose_terms_cancel_keeps_the_minimiser_that_its_solver_found():
    h, center = np.array([0.7, 0.2]), np.array([123.4, -56.7])
    constant = h @ center**2 / 2
    problem = problems.from_function(
        lambda x: jnp.sum(h * x**2 / 2 - h * center * x) + constant, center + 0.1, smoothness=0.7, strong_convexity=0.2
    )
    assert_allclose(problem.minimizer, center, rtol=1e-12)


@pytest.mark.parametrize(
    ("layer", "message"),
    [(linen.Dropout(0.5, deterministic=False), "dropout"), (linen.BatchNorm(use_running_average=False), "BatchNorm")],
)
def test_a_layer_that_needs_a_key_or_a_batch_is_refused(layer, message):
    model, rows = linen.Sequential([linen.Dense(2), layer]), np.eye(3)
    start = model.init(jax.random.key(0), rows)
    with pytest.raises(InputError, match=f"{message}.*batched=True"):
        problems.finite_sum(lambda x, row: model.apply(x, row[None], mutable=["batch_stats"])[0].sum(), rows, start)


def test_other_things_that_a_problem_cannot_hold_are_refused():
    with pytest.raises(InputError, match="complex"):
        problems.least_squares([[1j]], [1.0])
