"""Measures of a path, against NumPy on the values at every step."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from foundations import Claim, InputError, check, enumerate_paths, exact_means, measures, optim, problems, simulate
from foundations.ensemble import tiling
from foundations.measures import at, gap, running_mean, running_min

PROBLEM = problems.least_squares([[1.0, 0.5], [-1.0, 2.0], [0.3, 1.0]], [1.0, -2.0, 3.0])
MIDPOINT = at(lambda s: (s.params + s.average) / 2, gap)


def means_before(values, weights=1.0):
    weights = np.broadcast_to(weights, values.shape[1:])
    return np.hstack([values[:, :1], (np.cumsum(weights * values, axis=1) / np.cumsum(weights))[:, :-1]])


def least_before(values):
    return np.hstack([values[:, :1], np.minimum.accumulate(values, axis=1)[:, :-1]])


@pytest.mark.parametrize("batch_size", [1, None])
def test_running_measures_count_every_step_compose_and_go_on_through_legs(batch_size, monkeypatch):
    options = {"steps": 700, "seeds": 3, "batch_size": batch_size}
    plain = {"gap": gap, "average": measures.average_gap}
    each = simulate(PROBLEM, optax.sgd(0.002), measure=plain, checkpoints=range(701), **options)
    expected = {
        "mean": (running_mean(gap), means_before(each["gap"])),
        "weighted": (running_mean(gap, lambda k: k + 1), means_before(each["gap"], np.arange(1, 702))),
        "least": (running_min(gap), least_before(each["gap"])),
        "nested": (running_min(running_mean(gap)), least_before(means_before(each["gap"]))),
        "moved": (at(lambda s: s.average, running_mean(gap)), means_before(each["average"])),
        "inside": (lambda p, s: running_min(gap)(p, s) - gap(p, s), least_before(each["gap"]) - each["gap"]),
    }
    monkeypatch.setattr(tiling, "leg_length", lambda work: 300)
    chosen = {name: measure for name, (measure, _) in expected.items()}
    few = simulate(PROBLEM, optax.sgd(0.002), measure=chosen, checkpoints=[0, 1, 2, 257, 700], **options)
    for name, (_, values) in expected.items():
        assert_allclose(few[name], values[:, few.steps], rtol=1e-10, atol=1e-14, err_msg=name)


@pytest.mark.slow
def test_a_running_mean_at_an_affine_point_takes_the_exact_recursion():
    quantity = running_mean(MIDPOINT, lambda k: k**2)
    listed = enumerate_paths(PROBLEM, optax.sgd(0.1), steps=6, measure=quantity)["value"].mean(axis=0)
    assert_allclose(exact_means(PROBLEM, 0.1, quantity, steps=6)[1:], listed, rtol=1e-12)
    truth = exact_means(PROBLEM, 0.1, quantity, steps=500)
    for factor, verdict in ((1 + 1e-8, "holds"), (1 - 1e-8, "refuted")):
        claim = Claim(
            "mean", lambda c, steps: optax.sgd(0.1), quantity, lambda c, t, f=factor: f * truth[t.astype(int)]
        )
        result = check(claim, PROBLEM, steps=500)
        assert (result.verdict, result.evidence) == (verdict, "exact")


@pytest.mark.parametrize(
    "quantity",
    [
        running_min(gap),
        at(lambda s: jnp.clip(s.params, -100, 100), gap),
        at(lambda s: s.params * s.step, gap),
        at(lambda s: s.state[0].trace, gap),
    ],
)
def test_what_is_not_quadratic_in_the_iterate_has_no_recursion(quantity):
    with pytest.raises(InputError, match="no exact recursion"):
        exact_means(PROBLEM, 0.1, quantity, steps=3)


@pytest.mark.parametrize(("bound", "vacuous"), [(lambda c, t: (t - 1) / 2 + 1e-3, True), (lambda c, t: 1.0, False)])
def test_a_motionless_method_has_running_measures_too(bound, vacuous):
    quantity = running_mean(lambda problem, s: s.step * s.params[0] ** 2)
    claim = Claim("mean", lambda c, steps: optim.sgd(0.5), quantity, bound)
    result = check(claim, problems.quadratic([1.0]), steps=9)
    assert (result.verdict, result.vacuous) == ("holds", vacuous)


@pytest.mark.parametrize("weights", [lambda k: 1e308 + 0.0 * k, lambda k: 1.0 - k])
def test_weights_that_overflow_or_turn_negative_give_no_number(weights):
    quantity = running_mean(gap, weights)
    near = problems.with_start(PROBLEM, PROBLEM.minimizer + 1e-3)
    assert np.isnan(simulate(near, optax.sgd(0.01), steps=3, measure=quantity)["value"][0, -1])
    assert np.isnan(exact_means(near, 0.01, quantity, steps=3)[-1])


def test_what_a_running_measure_cannot_mean_is_refused():
    with pytest.raises(InputError, match=r"use at\(point, measures.gap\)"):
        at(lambda s: s.params, measures.average_gap)
    with pytest.raises(InputError, match="shape of the parameters"):
        simulate(PROBLEM, optax.sgd(0.1), steps=2, measure=at(lambda s: s.params[0], measures.squared_distance))
    with pytest.raises(InputError, match="needs the whole run"):
        running_min(gap)(PROBLEM, measures.Snapshot(PROBLEM.start, PROBLEM.start, None, 0))
    with pytest.raises(InputError, match="call it outside"):
        simulate(PROBLEM, optax.sgd(0.1), steps=2, measure=jax.jit(running_mean(gap).function))
    weighted = Claim("mean", lambda c, n: optax.sgd(0.1), running_mean(gap), lambda c, t: 9, weights=lambda c, n: abs)
    with pytest.raises(InputError, match=r"running_mean\(measure, weights\)"):
        check(weighted, PROBLEM, steps=2)
