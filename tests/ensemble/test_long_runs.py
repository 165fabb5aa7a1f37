import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foundations import InputError, Resumable, measures, optim, problems, simulate
from foundations.ensemble import engine, loops, tiling

MEASURES = {"gap": measures.average_gap, "x": lambda problem, s: s.params}


@pytest.fixture
def problem(examples):
    return problems.logistic(*examples, l2=0.1)


def in_legs(monkeypatch):
    monkeypatch.setattr(tiling, "leg_length", lambda work: 100)
    monkeypatch.setattr(tiling, "tile_width", lambda *_: 2)
    monkeypatch.setattr(tiling, "LONG_WORK", 0)


@pytest.mark.parametrize(
    ("optimizer", "options"),
    [
        (optax.noisy_sgd(0.1, key=jax.random.key(0)), {"seeds": 5, "sampling": "reshuffle", "batch_size": 7}),
        (optim.adam(0.01), {"batch_size": None, "checkpoints": range(350)}),
    ],
)
def test_a_run_in_legs_is_the_run_in_one_piece(problem, monkeypatch, optimizer, options):
    whole = simulate(problem, optimizer, steps=350, measure=MEASURES, **options)
    in_legs(monkeypatch)
    pieces = simulate(problem, optimizer, steps=350, measure=MEASURES, **options)
    jax.tree.map(lambda a, b: assert_allclose(a, b, atol=1e-12), vars(whole), vars(pieces))


def test_a_counter_stays_one_value_between_legs_so_that_a_branch_on_it_stays_a_branch():
    def path(x):
        assert engine._alike(engine.Run(x, 1 + jax.numpy.zeros(()), 2 * x)) == (False, True, False)
        return x

    jax.vmap(path)(np.ones(3))


@pytest.mark.slow
def test_an_interrupted_ensemble_resumes_with_the_same_bits_and_another_one_does_not(problem, monkeypatch, tmp_path):
    in_legs(monkeypatch)
    seen, sgd = [], optax.sgd(0.1, 0.5)

    def run(optimizer=sgd, stop=2):
        def progress(fraction):
            seen.append(fraction)
            if fraction > stop:
                raise KeyboardInterrupt

        seen.clear()
        return simulate(problem, optimizer, steps=600, seeds=7, progress=Resumable(tmp_path, progress))["gap"]

    with pytest.raises(KeyboardInterrupt):
        run(stop=0.8)
    resumed = run()
    assert seen[0] > 0.8
    assert_array_equal(resumed, simulate(problem, sgd, steps=600, seeds=7)["gap"])
    run(optax.sgd(0.1, 0.6))
    assert seen[0] < 0.1


def test_a_program_that_calls_python_keeps_no_checkpoint(problem, monkeypatch, tmp_path):
    def measure(problem, s):
        x = s.params.astype(np.float32)
        return jax.pure_callback(np.copy, x, x, vmap_method="expand_dims")

    monkeypatch.setattr(tiling, "LONG_WORK", 0)
    simulate(problem, optax.sgd(0.1), steps=3, measure=measure, progress=Resumable(tmp_path))
    assert not any(tmp_path.iterdir())


def test_an_unrolled_loop_takes_every_step_once():
    def body(i, total):
        return 2 * total + i

    assert loops._unrolled(3, 14, body, 0, unroll=4) == sum(i * 2 ** (13 - i) for i in range(3, 14))


@pytest.mark.parametrize("batch_size", [1, None])
def test_a_request_too_large_for_memory_names_the_size_that_fits(problem, batch_size):
    with pytest.raises(InputError, match=r"runs would fit"):
        simulate(problem, optax.sgd(0.1), steps=10**6, seeds=2 * 10**9, batch_size=batch_size)
