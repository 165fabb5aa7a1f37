"""The step that costs a row's non-zeros, against the general step on the dense matrix."""

import functools

import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from foundations import Claim, check, measures, optim, problems, simulate
from foundations.ensemble import enumerate_paths, lazy, tiling
from foundations.ensemble.method import freeze_method
from foundations.ensemble.simulation import make_sampler


@functools.cache
def pair(make=problems.logistic, l2=0.5):
    """The sparse problem and the dense one. The matrix has a full row and an empty one."""
    random = np.random.default_rng(0)
    a = random.normal(size=(9, 20)) * (random.random((9, 20)) < 0.3) / 4
    a[0] = 0.1
    a[-1] = 0
    return [make(matrix, np.arange(9) % 2, l2=l2, start=1.0) for matrix in (sparse.csr_array(a), a)]


def is_lazy(optimizer, measure=measures.gap):
    problem, _ = pair()
    sampler = make_sampler(problem, 1, "replacement")
    with tiling.devices.own_settings():
        return lazy.applies(
            problem, freeze_method(optimizer, {"value": measure}, None, problem, sampler, {}), sampler, {}
        )


def test_only_an_update_that_combines_the_gradient_and_the_point_with_two_numbers_is_lazy():
    for optimizer in (optax.sgd(0.1), optim.sgd(optim.diminishing(1.0)), optax.scale(-0.1)):
        assert is_lazy(optimizer)
    others = (
        optax.sgd(0.1, momentum=0.9),
        optax.chain(optax.clip(1.0), optax.sgd(0.1)),
        optax.stateless(lambda g, x: -jnp.arange(20.0) * g),
        optax.stateless(lambda g, x: 1 - g),
        optax.stateless(lambda g, x: -g * x),
        optax.stateless(lambda g, x: -g[::-1]),
        optax.stateless(lambda g, x: -g.astype(jnp.float32)),
        optax.polyak_sgd(),
    )
    assert not any(map(is_lazy, others))
    assert not is_lazy(optax.sgd(0.1), measures.average_gap)


def test_lazy_runs_are_the_general_ones_even_where_the_scale_underflows_or_is_zero():
    options = {"steps": 1500, "seeds": 2, "checkpoints": 4, "sweep": {"learning_rate": [0.01, 1.0, 2.0, 3.0]}}
    ours, dense = (simulate(problem, optax.sgd, **options) for problem in pair())
    assert_allclose(ours["gap"], dense["gap"], rtol=1e-9)
    assert_allclose(ours.final, dense.final, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("optimizer", "l2"),
    [(optax.chain(optax.add_decayed_weights(0.1), optax.sgd(lambda k: 1 / (k + 2))), 0.0), (optax.adam(0.1), 0.5)],
)
def test_batches_and_other_optimizers_run_as_on_the_dense_matrix(optimizer, l2):
    options = {"steps": 50, "seeds": 2, "batch_size": 4, "checkpoints": 2}
    ours, dense = (simulate(problem, optimizer, **options) for problem in pair(problems.least_squares, l2))
    assert_allclose(ours.final, dense.final, atol=1e-11)


@pytest.mark.slow
@pytest.mark.parametrize("loops", ["open", "counted"])
def test_a_lazy_seed_has_the_same_bits_in_legs_and_beside_other_seeds(monkeypatch, loops):
    run = functools.partial(simulate, pair()[0], optax.sgd(1.0), steps=600, checkpoints=2)
    alone = run(seeds=1)
    monkeypatch.setattr(tiling, "LEG_WORK", 10_000)
    monkeypatch.setenv("FOUNDATIONS_LOOPS", loops)
    assert_array_equal(run(seeds=3).final[0], alone.final[0])


@pytest.mark.slow
@pytest.mark.parametrize(("factor", "verdict"), [(1.01, "holds"), (0.99, "refuted")])
def test_a_bound_just_beside_the_dense_problems_exact_mean_gets_its_verdict(factor, verdict):
    ours, dense = pair()
    mean = enumerate_paths(dense, optax.sgd(0.5), steps=2)["gap"].mean(axis=0)
    claim = Claim("near", lambda c, steps: optax.sgd(0.5), measures.gap, lambda c, t: factor * mean[np.int32(t) - 1])
    assert check(claim, ours, steps=2).verdict == verdict
