import itertools

import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from foundations import InputError, devices, measures, problems, simulate
from foundations.ensemble import engine, sampling, tiling
from foundations.ensemble.method import freeze_method

SGD = optax.sgd(0.1)


@pytest.fixture(scope="module")
def problem(examples):
    return problems.logistic(*examples, l2=0.01)


def draws(size, steps, seeds, batch_size, scheme):
    """The terms of each batch, as counts [seeds, steps, size]: on this problem a step adds them to x."""
    counter = problems.finite_sum(lambda x, row: -batch_size * x @ row, np.eye(size), np.zeros(size))
    options = {"measure": lambda p, s: s.params, "checkpoints": range(steps + 1), "sampling": scheme}
    trace = simulate(counter, optax.sgd(1.0), steps=steps, seeds=seeds, batch_size=batch_size, **options)
    return np.diff(trace["value"], axis=1).round().astype(int)


def test_a_trace_has_the_documented_shapes(problem):
    trace = simulate(problem, SGD, steps=4000, seeds=5, measure={"gap": measures.average_gap})
    assert trace.steps[-1] == 4000 and 28 <= len(trace.steps) <= 32
    assert trace["gap"].shape == (5, len(trace.steps)) and trace["gap"].dtype == np.float64
    assert isinstance(trace.final, np.ndarray) and trace.final.shape == (5, 4)


def test_full_gradient_descent_matches_a_numpy_loop(examples, problem):
    (a, y), x, points = examples, np.zeros(4), []
    for _ in range(20):
        points.append(x)
        x = x - 0.1 * (a.T @ (1 / (1 + np.exp(-a @ x)) - y) / 60 + 0.01 * x)
    trace = simulate(problem, SGD, steps=20, seeds=3, batch_size=None, measure=lambda p, s: s.average)
    assert_allclose(trace.final, [x] * 3, rtol=1e-13)
    assert_allclose(trace["value"][0, -1], np.mean(points, axis=0), rtol=1e-13)


@pytest.mark.slow
def test_a_path_depends_on_its_seed_alone(problem, monkeypatch):
    def paths(seeds=300, **options):
        return simulate(problem, SGD, steps=600, seeds=seeds, **options).final

    many = paths()
    assert len(np.unique(many[:, 0])) == 300
    assert_array_equal(paths(checkpoints=[1, 255, 256, 257, 599]), many)
    assert_allclose(paths(seeds=7), many[:7], rtol=0, atol=1e-13)
    assert_allclose(paths(seeds=1), many[:1], rtol=0, atol=1e-13)
    assert not np.allclose(paths(root_seed=1), many)
    monkeypatch.setattr(tiling, "tile_width", lambda *_: 8)
    assert_allclose(paths(), many, rtol=0, atol=1e-13)
    monkeypatch.setattr(jax, "device_count", lambda: 1)
    assert_allclose(paths(), many, rtol=0, atol=1e-13)


def test_a_sweep_equals_its_separate_runs(problem):
    swept = simulate(problem, optax.sgd, steps=50, seeds=9, sweep={"learning_rate": [0.01, 0.1]})
    assert swept["gap"].shape[:2] == (2, 9)
    assert_allclose(swept["gap"][1], simulate(problem, SGD, steps=50, seeds=9)["gap"], rtol=1e-11)


def test_memory_does_not_grow_with_the_steps(problem, x64):
    sampler = sampling.Sampler("replacement", 60, 1)
    method = freeze_method(SGD, {"gap": measures.gap}, None, problem, sampler, {})

    def lowered(steps):
        shared = engine.Shared(problem, method, np.array([steps]), np.uint32(0), None)
        program = engine.program(engine.Plan(sampler), devices.mesh(1))
        return program.lower(shared, engine.Lane(np.arange(4), {}), None).as_text()

    assert lowered(10) == lowered(10**9)


def test_draws_with_replacement_are_uniform_and_independent():
    chosen = draws(5, 600, 16, 1, "replacement").argmax(axis=-1)
    for first, second in (
        (chosen[:, ::2], chosen[:, 1::2]),
        (chosen[:, :256], chosen[:, 256:512]),
        chosen.reshape(2, -1),
    ):
        assert stats.chisquare(np.bincount((5 * first + second).ravel(), minlength=25)).pvalue > 1e-4


def test_batches_without_replacement_are_uniform_over_subsets():
    batches = draws(5, 200, 16, 3, "without_replacement").reshape(-1, 5)
    subsets, counts = np.unique(batches, axis=0, return_counts=True)
    assert {tuple(np.flatnonzero(s)) for s in subsets} == set(itertools.combinations(range(5), 3))
    assert stats.chisquare(counts).pvalue > 1e-4


def test_reshuffling_visits_each_term_once_an_epoch():
    epochs = draws(6, 30, 4, 2, "reshuffle").reshape(40, 3, 6)
    assert (epochs.sum(axis=1) == 1).all()
    assert len(np.unique(epochs, axis=0)) > 20


def test_an_optimizer_with_its_own_key_draws_other_noise_for_each_seed():
    trace = simulate(problems.quadratic([1]), optax.noisy_sgd(0.1, key=0), steps=3, seeds=8, batch_size=None)
    assert len(np.unique(trace.final)) == 8


def test_optax_lbfgs_runs_and_converges(problem):
    assert_allclose(simulate(problem, optax.lbfgs(), steps=30, batch_size=None).final[0], problem.minimizer, atol=1e-7)


def test_an_optimizer_that_resets_its_own_counter_runs():
    optimizer = optax.chain(SGD, optax.contrib.reduce_on_plateau())
    assert_allclose(simulate(problems.quadratic([1]), optimizer, steps=5).final, [[0.9**5]], rtol=1e-6)


def test_a_diverging_run_is_a_result():
    assert not np.isfinite(simulate(problems.quadratic([1]), optax.sgd(100.0), steps=500)["gap"][0, -1])


def test_progress_rises_to_one(problem):
    seen = []
    simulate(problem, SGD, steps=2, seeds=2000, progress=seen.append)
    assert len(seen) > 1 and seen == sorted(seen) and seen[-1] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 0}, "steps"),
        ({"seeds": 2.5}, "seeds"),
        ({"weights": np.ones(10)}, "schedule"),
        ({"batch_size": 0}, "batch_size"),
        ({"batch_size": 61, "sampling": "reshuffle"}, "has 60"),
        ({"sampling": "shuffle"}, "reshuffle"),
        ({"checkpoints": [3, 2]}, "rising"),
        ({"checkpoints": [11]}, "from 0 to"),
        ({"sweep": {"learning_rate": [1]}}, "function that makes"),
        ({"seeds": 2**31 - 1, "checkpoints": range(11), "measure": lambda p, s: np.ones(99)}, "would fit"),
    ],
)
def test_a_bad_request_is_refused_with_the_cause(problem, options, message):
    with pytest.raises(InputError, match=message):
        simulate(problem, SGD, **{"steps": 10} | options)
