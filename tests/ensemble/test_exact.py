"""Exact expectations, against values computed in rational or 50-digit arithmetic."""

import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from foundations import Claim, InputError, check, measures, optim, problems
from foundations.ensemble import enumerate_paths, exact_means, moments
from foundations.ensemble.method import any_batch, freeze_method
from foundations.ensemble.sampling import Sampler
from foundations.theorems import instances

ROWS = [[1, 0], [0, 2], [1, 1]]
DISTANCE = measures.squared_distance


@pytest.mark.parametrize(
    ("targets", "start", "rate", "steps", "minimizer", "error", "stationary"),
    [
        ([1, -1, 2], [3, -2], 0.1, 20, [5 / 3, -1 / 3], 0.3473953788471761, 9676 / 291717),
        ([1, 4, 3], [0, 0], 0.25, 12, [1, 2], 0.028405236434536116, 0),
    ],
)
def test_the_least_squares_recursion(targets, start, rate, steps, minimizer, error, stationary):
    problem = problems.least_squares(ROWS, targets, start=start)
    means = exact_means(problem, rate, DISTANCE, steps=2000)
    assert_allclose(problem.minimizer, minimizer, rtol=1e-14)
    assert_allclose(means[[steps, -1]], [error, stationary], rtol=1e-10, atol=1e-28)


def test_the_recursion_gives_the_mean_iterate():
    problem = problems.least_squares(ROWS, [1, -1, 2], start=[3, -2])
    coordinates = [measures.Measure(lambda p, s, i=i: s.params[i], "x", quadratic=True) for i in (0, 1)]
    means = [exact_means(problem, 0.1, coordinate, steps=20)[-1] for coordinate in coordinates]
    assert_allclose(means, [2.18479551074724, -0.5160285315942149], rtol=1e-10)


def test_enumeration_gives_the_mean_iterate():
    problem = problems.least_squares(ROWS, [1, 4, 3])
    trace = enumerate_paths(problem, optim.sgd(0.25), steps=12, checkpoints=1)
    assert_allclose(trace.final.mean(axis=0), [0.9414506887186191, 2.015624423301024], rtol=1e-10)


@pytest.mark.parametrize("measure", [measures.gap, measures.average_gap, measures.squared_gradient, DISTANCE])
def test_the_recursion_agrees_with_enumeration_for_batches_schedules_and_random_starts(measure):
    problem = problems.with_random_start(problems.least_squares(ROWS, [1, -1, 2], l2=0.3), [[3, -2], [0, 1]])
    rate, options = optim.diminishing(0.3), {"steps": 4, "batch_size": 2, "weights": lambda k: 1.0 + k}
    listed = enumerate_paths(problem, optim.sgd(rate), measure={"q": measure}, **options)["q"]
    assert len(listed) == 2 * 3**8
    assert_allclose(exact_means(problem, rate, measure, **options)[1:], listed.mean(axis=0), rtol=1e-11)


@pytest.mark.parametrize(
    ("slopes", "start", "rate", "steps", "expected"),
    [
        ((0.5, 1.5), 10, 0.1, 10, 43241054225467 / 3435973836800),
        ((0.5, 1.5), 0, 2, 10, 4092),
        ((0, 0, 0, 0, 0, 0, 0, 2), 0, 0.5, 20, 1.8615824824521394),
    ],
)
def test_the_mean_square_under_multiplicative_noise(slopes, start, rate, steps, expected):
    means = exact_means(instances.multiplicative(start, slopes), rate, DISTANCE, steps=steps)
    assert_allclose(means[-1], expected, rtol=1e-12)


def test_the_whole_law_under_multiplicative_noise():
    x = enumerate_paths(instances.multiplicative(0), optim.sgd(0.1), steps=6).final
    assert_allclose([np.abs(x).mean(), np.mean(x**2)], [2560209003 / 16384000000, 3983469 / 104857600], rtol=1e-12)


@pytest.mark.parametrize(
    ("problem", "rate", "points", "average", "last"),
    [
        (instances.three_labels(), 0.5, 8, 0.1628550673285693, 0.08261802681508382),
        (problems.huber(0.5, 2, centers=[-1, 0, 1]), 2 / 3, 9, 0.12265409045189432, 0.1222129286549392),
        (problems.huber(0.001, 1), 0.01, 100, 0.5045, 0.0095),
        (problems.huber(0.1, 0.1), 1, 100, 0.35, 0.85),
    ],
)
def test_the_gap_of_the_average_and_of_the_last_point(problem, rate, points, average, last):
    both = {"average": measures.average_gap, "last": measures.gap}
    trace = enumerate_paths(problem, optim.sgd(rate), steps=points, measure=both)
    assert_allclose([trace["average"][:, -1].mean(), trace["last"][:, -2].mean()], [average, last], rtol=1e-10)


def test_too_many_paths_are_refused():
    with pytest.raises(InputError, match="limit"):
        enumerate_paths(instances.four_parabolas(), optim.sgd(0.1), steps=11)


def checked(optimizer):
    problem = problems.least_squares(ROWS, [1, -1, 2], start=[3, -2])
    return problem, check(
        Claim("", lambda c, steps: optimizer, DISTANCE, lambda c, t: np.inf), problem, steps=2, seeds=8
    )


def test_plain_sgd_is_recognised_with_its_schedule():
    problem, result = checked(optax.sgd(lambda t: 1 / (t + 3)))
    assert "recursion" in result.reason
    assert_allclose(result.comparison.measured, exact_means(problem, [1 / 3, 1 / 4], DISTANCE, steps=2)[1:], rtol=1e-14)


@pytest.mark.parametrize(
    "optimizer",
    [
        optax.sgd(0.1, momentum=1e-3),
        optax.adam(0.1),
        optax.chain(optax.clip_by_global_norm(1e6), optax.sgd(0.1)),
        optax.chain(optax.add_decayed_weights(1e-6), optax.sgd(0.1)),
        optax.chain(optim.precondition([1, 2]), optax.sgd(0.1)),
        optax.noisy_sgd(0.1, key=0),
        optax.polyak_sgd(),
        optim.armijo(),
        optim.newton(),
    ],
)
def test_nothing_else_passes_for_plain_sgd(optimizer, x64):
    problem, sampler = problems.least_squares(ROWS, [1, -1, 2]), Sampler("replacement", 3, 1)
    frozen = freeze_method(optimizer, {}, None, problem, sampler, {})
    assert not moments.is_plain(frozen, any_batch(problem, sampler), 5)
