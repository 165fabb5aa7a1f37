"""Our methods against optax's, or against a NumPy loop where optax has none."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from foundations import InputError, devices, measures, optim, problems, simulate
from foundations.ensemble import engine, sampling
from foundations.ensemble.method import freeze_method
from foundations.optim.by_name import by_name, names

FALLING = optim.diminishing(0.1, power=0.5)
PAIRS = {
    "sgd": (optim.sgd(FALLING), optax.sgd(FALLING)),
    "heavy ball": (optim.heavy_ball(FALLING, 0.8), optax.sgd(FALLING, momentum=0.8)),
    "nesterov": (optim.nesterov(FALLING, 0.8), optax.sgd(FALLING, momentum=0.8, nesterov=True)),
    "adagrad": (optim.adagrad(0.3), optax.adagrad(0.3)),
    "adam": (optim.adam(FALLING), optax.adam(FALLING)),
    "amsgrad": (optim.amsgrad(0.05, b2=0.9), optax.amsgrad(0.05, b2=0.9)),
    "polyak": (optim.polyak(0.3), optax.polyak_sgd(0.3)),
    "clip": tuple(optax.chain(clip(0.5), optax.sgd(0.1)) for clip in (optim.clip, optax.clip_by_global_norm)),
    "project": tuple(
        optax.chain(optax.sgd(0.1), optim.project(onto))
        for onto in (optim.ball(0.5), lambda x: optax.projections.projection_l2_ball(x, 0.5))
    ),
}


@pytest.mark.parametrize(("ours", "theirs"), PAIRS.values(), ids=PAIRS)
def test_trajectories_agree_with_optax_over_a_pytree(examples, ours, theirs):
    def loss(p, example):
        return optax.sigmoid_binary_cross_entropy(example[0] @ p["w"] + p["b"], example[1])

    problem = problems.finite_sum(loss, examples, {"w": np.zeros(4), "b": 0.0})
    a, b = (
        simulate(problem, o, steps=200, seeds=3, batch_size=4, measure=lambda p, s: s.params) for o in (ours, theirs)
    )
    for name in "wb":
        assert_allclose(a["value"][name], b["value"][name], rtol=0, atol=1e-12)


def test_nesterov_exposes_both_of_its_sequences():
    both = {"y": lambda p, s: s.params, "x": lambda p, s: s.state.iterate, "gap": measures.at_iterate(measures.gap)}
    trace = simulate(problems.quadratic([1]), optim.nesterov(0.5, 0.5), steps=2, measure=both)
    assert trace["x"].ravel().tolist() == [0.5, 0.125] and trace["y"].ravel().tolist() == [0.25, -0.0625]
    assert trace["gap"][0, -1] == 0.125**2 / 2


def test_adagrad_norm_follows_its_recursion():
    x, square = np.array([1.0, 1.0]), 4.0
    for _ in range(10):
        square += np.sum((x * [10, 1]) ** 2)
        x = x - 0.5 * x * [10, 1] / square**0.5
    assert_allclose(simulate(problems.quadratic([10, 1]), optim.adagrad_norm(0.5, 2), steps=10).final[0], x, rtol=1e-12)


def test_saga_and_svrg_follow_numpy_loops_on_the_same_draws(examples):
    (a, b), steps = examples, 200
    problem = problems.least_squares(a, b)
    counter = problems.finite_sum(lambda x, i: -i * x, np.arange(60.0), 0.0)  # its steps spell out the draws
    moves = simulate(counter, optax.sgd(1.0), steps=steps, measure=lambda p, s: s.params, checkpoints=range(steps + 1))
    draws = np.diff(moves["value"][0]).astype(int)

    def gradients(x):
        return (a @ x - b)[:, None] * a

    x, z, table = np.zeros(4), np.zeros(4), gradients(np.zeros(4))
    for k, i in enumerate(draws):
        g = gradients(x)[i]
        x = x - 0.02 * (g - table[i] + table.mean(axis=0))
        table[i] = g
        if k % 30 == 0:
            frozen = gradients(z)
        z = z - 0.02 * (gradients(z)[i] - frozen[i] + frozen.mean(axis=0))
    assert_allclose(simulate(problem, optim.saga(0.02, 60), steps=steps).final[0], x, rtol=1e-12)
    assert_allclose(simulate(problem, optim.svrg(0.02, 30), steps=steps).final[0], z, rtol=1e-12)


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="reads the CPU compiler's memory plan")
def test_saga_updates_its_table_in_place(x64):
    problem = problems.least_squares(np.random.default_rng(0).normal(size=(2000, 20)), np.ones(2000))
    sampler = sampling.Sampler("replacement", 2000, 1)
    method = freeze_method(optim.saga(0.01, 2000), {}, None, problem, sampler, {})
    shared = engine.Shared(problem, method, np.array([10]), np.uint32(0), None)
    program = engine.program(engine.Plan(sampler), devices.mesh(1))
    compiled = program.lower(shared, engine.Lane(np.arange(4), {}), None).compile()
    tables = 4 * 2000 * 20 * 8
    assert tables <= compiled.memory_analysis().temp_size_in_bytes < 2 * tables


def test_saga_refuses_a_table_of_the_wrong_size(examples):
    with pytest.raises(InputError, match="problem's 60"):
        simulate(problems.least_squares(*examples), optim.saga(0.1, 59), steps=1)


def test_the_silver_schedule(x64):
    root = 2**0.5
    assert_allclose(
        optim.silver_steps(2)(np.arange(8)), np.array([root, 2, root, 2 + root, root, 2, root, 4 + 2 * root]) / 2
    )


def test_a_polyak_step_below_its_floor_does_not_go_uphill():
    assert simulate(problems.quadratic([1]), optim.polyak(floor=1), steps=1).final == 1


@pytest.mark.parametrize(
    "method",
    [optim.normalize(), optim.clip(1), optim.adam(0.1), optim.amsgrad(0.1), optim.adagrad_norm(1), optim.polyak()],
)
def test_a_zero_gradient_gives_no_move_and_a_finite_derivative(method):
    def move(g):
        return optax.with_extra_args_support(method).update(g, method.init(g), g, value=1.0)[0]

    assert (move(jnp.zeros(2)) == 0).all() and np.isfinite(jax.jacobian(move)(jnp.zeros(2))).all()


def test_names_find_ours_first():
    assert [by_name(name).name for name in ("adam", "optax.adam", "rmsprop")] == ["adam", "optax.adam", "optax.rmsprop"]
    assert "optax.lbfgs" not in names()
