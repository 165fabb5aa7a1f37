"""Claims, worst cases, races and training each use an optax optimizer's documented point, or refuse it."""

import logging

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose
from optax import contrib

from foundations import (
    Claim,
    InputError,
    Verdict,
    check,
    learning,
    measures,
    problems,
    simulate,
    worst_case,
)
from foundations.ensemble import racing
from foundations.optim.by_name import by_name, names
from tests.ensemble.optax_loops import (
    ASCENT,
    CLIP,
    DATA,
    SGD,
    START,
    STEPS,
    at_evaluation_point,
    at_last_outer_step,
    at_slow_weights,
    dpsgd,
    example_loss,
    lookahead,
    loss,
)

pytestmark = pytest.mark.usefixtures("x64")


@pytest.fixture(scope="module")
def parabola():
    """f(x) = x²/2, from x = 1."""
    return problems.from_function(
        lambda x: x @ x / 2, np.ones(1), minimizer=np.zeros(1), minimum=0.0, smoothness=1.0, strong_convexity=1.0
    )


@pytest.fixture(autouse=True)
def unoptimised(quick_compiling):
    """These programs take far longer to optimise than to run."""
    jax.config.update("jax_disable_most_optimizations", True)


@pytest.mark.parametrize(
    "optimizer", [contrib.muon(0.1), optax.chain(CLIP, contrib.galore(0.1)), contrib.scale_by_muon()]
)
def test_a_method_for_matrices_is_refused_on_a_vector(parabola, optimizer):
    claim = Claim("any", lambda c, steps: optimizer, measures.gap, lambda c, t: 1.0 + 0 * t)
    with pytest.raises(InputError, match="only matrices"):
        simulate(parabola, optimizer, steps=2)
    with pytest.raises(InputError, match="only matrices"):
        check(claim, parabola, steps=2)
    with pytest.raises(InputError, match="only matrices"):
        worst_case.solve(optimizer, steps=2)


def test_dpsgd_clips_each_drawn_example_before_it_averages():
    """The gradients at 0 are −1 and 9, which clip to −1 and 2."""
    two_terms = problems.finite_sum(lambda x, y: jnp.sum(x - y) ** 2 / 2, np.array([1.0, -9.0]), np.zeros(1))
    trace = simulate(two_terms, dpsgd(noise=0.0), steps=1, batch_size=2, seeds=64)
    assert_allclose(np.unique(trace.final.round(12)), [-0.2, -0.05, 0.1])


def test_a_measure_that_finds_the_schedule_free_point_itself_stays_right(parabola):
    """With a rate of 1/2, z is 1/2 and then 1/4, and x is their mean."""
    measure = {"own": lambda problem, s: contrib.schedule_free_eval_params(s.state, s.params)}
    trace = simulate(parabola, contrib.schedule_free(optax.sgd(0.5), 0.5), steps=2, measure=measure, checkpoints=[2])
    assert_allclose([trace["own"].item(), trace.final.item()], 3 / 8)


def test_lookahead_logs_no_warning(parabola, caplog):
    with caplog.at_level(logging.WARNING):
        simulate(parabola, lookahead(), steps=1)
    assert not caplog.records


@pytest.mark.parametrize(("factor", "verdict"), [(1.001, Verdict.HOLDS), (0.999, Verdict.REFUTED)])
def test_a_claim_about_lookahead_is_judged_at_the_slow_weights(parabola, factor, verdict):
    """Two fast steps multiply x by 1/4, so each synchronisation multiplies the slow weights by 5/8."""
    claim = Claim(
        "lookahead",
        lambda c, steps: optax.lookahead(optax.sgd(0.5), 2, 0.5),
        measures.squared_distance,
        lambda c, t: factor * (5 / 8) ** (2 * (t // 2)),
        batch_size=None,
        at="last",
    )
    assert check(claim, parabola, steps=5).verdict is verdict


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", [contrib.sam(optax.sgd(1.0), optax.sgd(0.5)), lookahead()])
def test_a_worst_case_is_taken_at_the_measured_point(optimizer):
    """After one step the measured point is still the start, whose gap is at most L·R²/2."""
    assert_allclose(worst_case.solve(optimizer, steps=1).lower, 1 / 2, rtol=1e-4)


@pytest.mark.slow
def test_schedule_free_sgd_has_the_worst_case_of_its_three_sequences():
    """x₂ is the mean of z₁ and z₂, so it takes gradient steps of 1 and 1/2, whose worst gap is 1/(4·Σh + 2)."""
    found = worst_case.solve(contrib.schedule_free(optax.sgd(1.0), 1.0, b1=0.5), steps=2)
    assert found.status == "solved"
    assert_allclose([found.lower, found.upper], 1 / (4 * 1.5 + 2), rtol=1e-4)


@pytest.mark.slow
def test_the_worst_case_of_opaque_sam_is_what_it_reaches_on_a_real_function():
    found = worst_case.solve(contrib.sam(optax.sgd(0.5), optax.sgd(0.25), opaque_mode=True), steps=1)
    x, gradient = found.problem.start, found.problem.gradient
    reached = x - 0.5 * gradient(x + 0.25 * gradient(x))
    assert found.status == "lower-bound"
    assert_allclose(found.lower, found.problem.objective(reached) - found.problem.minimum, rtol=1e-8)


def test_the_race_refuses_muon_on_a_vector_before_it_starts(parabola):
    with pytest.raises(InputError, match="NAdam"):
        racing.race(parabola, {"sgd": "sgd", "muon": "muon"}, [0.1], steps=1, progress=pytest.fail)


@pytest.mark.parametrize("choose", [by_name, lambda name: learning.recipe(name, 0.1, steps=1)])
def test_an_optimizer_that_has_no_name_here_is_not_called_a_misspelling(choose):
    assert {"optax.nadam", "optax.nadamw"} <= set(names())
    with pytest.raises(InputError, match=r"pass optax\.contrib\.prodigy"):
        choose("prodigy")


def trained(optimizer):
    objective = learning.Objective(lambda key: START, lambda params, example, key: example_loss(params, example))
    return learning.train(objective, learning.Epochs(DATA, 5), optimizer, steps=STEPS, every=STEPS, validation=DATA)


@pytest.mark.parametrize(
    ("optimizer", "convention"),
    [
        (optax.lookahead(optax.adam(0.1), 3, 0.5, reset_state=True), at_slow_weights),
        pytest.param(contrib.sam(SGD, ASCENT), at_last_outer_step, marks=pytest.mark.slow),
        pytest.param(contrib.schedule_free_adamw(0.1), at_evaluation_point(), marks=pytest.mark.slow),
    ],
    ids=["lookahead", "sam", "schedule_free_adamw"],
)
def test_training_scores_and_keeps_the_measured_point(optimizer, convention):
    params, state = START, optimizer.init(START)
    for _ in range(STEPS):
        params, state, point = convention(optimizer, params, state)
    result = trained(optimizer)
    assert_allclose(result.best["matrix"][0], point["matrix"], rtol=1e-9)
    assert_allclose(result.best_loss, loss(point), rtol=1e-9)


def test_training_refuses_dpsgd():
    with pytest.raises(InputError, match="a gradient for each example"):
        trained(dpsgd())
