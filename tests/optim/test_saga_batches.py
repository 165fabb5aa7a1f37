"""SAGA with several terms at each step."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from foundations import devices, learning, optim, problems, simulate
from foundations.ensemble import engine, sampling
from foundations.ensemble.method import freeze_method

A = np.array([[3.0, 0.0], [0.0, 1.0], [1.0, 1.0], [1.0, -2.0], [0.5, 0.5]])
B = np.array([1.0, -1.0, 2.0, 0.0, 3.0])


def saga_by_numpy(gradients, batches, scales):
    x = np.zeros(2)
    table = gradients(x)
    for batch in batches:
        now = gradients(x)
        x = x - 0.05 * (np.mean((scales[:, None] * (now - table))[batch], axis=0) + table.mean(axis=0))
        table[batch] = now[batch]
    return x


def noting_draws(size):
    """A transformation whose state is the step's draws."""
    return optax.GradientTransformationExtraArgs(
        lambda params: jnp.zeros(size, jnp.int32), lambda g, state, params, *, value_fn, **extra: (g, value_fn.draws)
    )


@pytest.mark.parametrize(("batch_size", "weights"), [(4, None), (1, [5, 1, 2, 3, 1])])
def test_saga_follows_a_numpy_loop_on_batches_with_repeats(batch_size, weights):
    problem = problems.least_squares(A, B)
    scales = np.ones(5)
    if weights:
        problem = problems.with_importance(problem, weights)
        scales = np.mean(weights) / np.array(weights)
    optimizer = optax.chain(noting_draws(batch_size), optim.saga(0.05, 5))
    trace = simulate(
        problem, optimizer, steps=30, batch_size=batch_size, measure=lambda _, s: s.state[0], checkpoints="every"
    )
    expected = saga_by_numpy(lambda x: (A @ x - B)[:, None] * A, trace["value"][0], scales)
    assert_allclose(trace.final[0], expected, rtol=1e-12)


@pytest.mark.parametrize("batch_size", [2, pytest.param(None, marks=pytest.mark.slow)])
def test_training_with_short_batches_and_weighted_examples_follows_it_too(batch_size):
    weights = np.array([1.0, 2.0, 3.0, 1.0, 5.0])

    def loss(x, example, key):
        row, target, weight = example
        return {"loss": (row @ x - target) ** 2 / 2, "weight": weight}

    epochs = learning.Epochs((A, B, weights), batch_size)
    state = learning.train(learning.Objective(lambda key: jnp.zeros(2), loss), epochs, optim.saga(0.05, 5), steps=9)
    batches = [rows[rows >= 0] for rows in map(epochs.rows, range(9))]
    expected = saga_by_numpy(lambda x: (weights / weights.mean() * (A @ x - B))[:, None] * A, batches, np.ones(5))
    assert_allclose(state.params[0], expected, rtol=1e-5)


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="reads the CPU compiler's memory plan")
def test_a_batch_updates_the_table_in_place(x64):
    problem = problems.least_squares(np.random.default_rng(0).normal(size=(2000, 20)), np.ones(2000))
    sampler = sampling.Sampler("replacement", 2000, 4)
    method = freeze_method(optim.saga(0.01, 2000), {}, None, problem, sampler, {})
    shared = engine.Shared(problem, method, np.array([10]), np.uint32(0), None)
    program = engine.program(engine.Plan(sampler), devices.mesh(1))
    compiled = program.lower(shared, engine.Lane(np.arange(4), {}), None).compile()
    tables = 4 * 2000 * 20 * 8
    assert compiled.memory_analysis().temp_size_in_bytes < 2 * tables
