"""Optimizers and problems on which a shortcut, or rounding, could decide the verdict."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from foundations import Claim, InputError, StepClaim, check, check_class, exact_means, measures, optim, problems
from foundations.ensemble import structure

DISTANCE, LINE = measures.squared_distance, problems.quadratic([1.0], [1.0])


def verdict(optimizer, bound, problem=LINE, **options):
    return check(Claim("", lambda c, steps: optimizer, DISTANCE, bound, **options), problem, steps=30, seeds=512)


def skips_spikes(rate):
    def update(g, usual, x=None):
        size = jnp.linalg.norm(g)
        return jnp.where((usual == 0) | (size < 1e4 * usual), -rate * g, 0), size

    return optax.GradientTransformation(lambda x: jnp.zeros(()), update)


def kicks_in_a_band(rate):
    return optax.stateless(lambda g, x: -rate * g + jnp.where((g > 40) & (g < 60), 100.0, 0.0))


def clips_by_the_point(rate):
    return optax.chain(optax.adaptive_grad_clip(1e4), optax.sgd(rate))


@pytest.mark.parametrize("method", [skips_spikes, kicks_in_a_band, clips_by_the_point])
def test_a_rare_branch_keeps_an_optimizer_from_passing_for_linear(method):
    rows = np.random.default_rng(0).normal(size=(20, 2))
    assert verdict(method(0.1), lambda c, t: 9.0, problems.least_squares(rows[:, :1], rows[:, 1])).evidence == "sampled"
    assert not structure.read(method(0.1), np.zeros(3)).linear


def test_a_kick_that_has_no_slope_does_not_hold_over_a_class():
    claim = Claim("", lambda c, steps: kicks_in_a_band(0.02), DISTANCE, lambda c, t: c.radius**2, batch_size=None)
    assert check(claim, problems.quadratic([50.0], [1.0]), steps=1).verdict == "refuted"
    assert check_class(claim, problems.quadratic([50.0], [2.0]), steps=1).verdict != "holds"


def remembers_its_gradients():
    def update(g, state, x=None):
        past, k = state[0].at[state[1]].set(g), state[1]
        return jax.lax.cond(k > 0, lambda: -jnp.sqrt(jnp.arange(5.0) + k) @ past, lambda: -past[k]), (past, k + 1)

    return optax.GradientTransformation(lambda x: (jnp.zeros((5, *x.shape)), jnp.zeros((), int)), update)


@pytest.mark.parametrize(
    "optimizer",
    [
        optax.inject_hyperparams(optax.sgd)(optax.cosine_decay_schedule(0.1, 9)),
        optax.chain(optax.ema(0.9), optax.sgd(0.1, momentum=0.5, nesterov=True)),
        optax.MultiSteps(optax.sgd(0.1), 2).gradient_transformation(),
        optax.chain(optax.snapshot("norm", optax.tree.norm), optax.sgd(0.5)),
        optax.stateless(jax.checkpoint(lambda g, x: -g)),
        optim.nesterov(0.1),
        remembers_its_gradients(),
    ],
)
def test_linear_methods_are_recognised(optimizer):
    assert structure.read(optimizer, np.zeros(3)).linear


def test_a_long_delay_is_not_plain_sgd():
    delayed = optax.GradientTransformation(
        lambda x: jnp.zeros((61, 1)), lambda g, past, x=None: (-0.5 * past[0], jnp.vstack([past[1:], g]))
    )
    claim = Claim("", lambda c, steps: delayed, measures.gap, lambda c, t: c.initial_gap)
    assert check(claim, problems.least_squares([[1.0], [1.0]], [1.0, 1.0]), steps=300, seeds=512).verdict == "refuted"


def test_noise_that_no_seed_changes_is_refused():
    def by_gamma(g, k, x=None, *, value_fn, **others):
        return jax.random.gamma(jax.random.fold_in(jax.random.key(0), k), 1.0) - value_fn.problem.gradient(x), k + 1

    def by_step(g, k, x=None):
        return jax.random.normal(jax.random.fold_in(jax.random.key(0), k), g.shape) - g, k + 1

    draws = np.random.default_rng(0)
    by_numpy = optax.stateless(lambda g, x: draws.normal(size=g.shape) - g)
    stepped = optax.GradientTransformation(lambda x: jnp.zeros((), int), by_step)
    for optimizer in (stepped, optax.GradientTransformationExtraArgs(stepped.init, by_gamma), by_numpy):
        with pytest.raises(InputError, match="no seed can change"):
            verdict(optimizer, lambda c, t: 2.0)


@pytest.mark.parametrize(
    ("field", "factor", "expected"), [("count", 1, "holds"), ("step", 1, "holds"), ("step", 0.99, "refuted")]
)
def test_float32_from_a_counter_refutes_no_tight_bound(field, factor, expected):
    state = NamedTuple("State", [(field, Any)])
    optimizer = optax.GradientTransformation(
        lambda x: state(jnp.zeros((), jnp.int32)),
        lambda g, s, x=None: (-g * (0.5 / jnp.sqrt(s[0] + 1)), state(s[0] + 1)),
    )
    closed_form = np.cumprod(1 - 0.5 / np.sqrt(np.arange(1, 31))) ** 2
    result = verdict(optimizer, lambda c, t: factor * closed_form[t.astype(int) - 1])
    assert result.verdict == expected
    assert (result.tolerance is None or result.tolerance < 1e-9) == (field == "count" or factor < 1)


@pytest.mark.parametrize("condition", [1e6, 1e12])
@pytest.mark.slow
def test_ill_conditioning_hides_no_false_rate_and_refutes_no_true_one(condition):
    turn = np.array([[0.6, -0.8], [0.8, 0.6]])
    problem = problems.quadratic(turn @ np.diag([1, 1 / condition]) @ turn.T, turn[:, 1])

    def verdicts(optimizer, factor):
        step = StepClaim("", lambda c, steps: optimizer, DISTANCE, factor, batch_size=None)
        return {check(step, problem, steps=5).verdict, verdict(optimizer, lambda c, t: factor**t, problem).verdict}

    assert verdicts(optax.sgd(1.0), (1 - 1 / condition) ** 2) == {"holds"}
    assert "holds" not in verdicts(optax.sgd(1.0), 1 - condition**-0.5)
    assert "refuted" not in verdicts(optim.newton(0.5), 0.25)
    assert "refuted" not in verdicts(optim.newton(), 0.0)


def test_nothing_is_below_minus_infinity():
    assert verdict(optax.sgd(0.5), lambda c, t: np.log(t - 1) + 100).verdict == "refuted"


@pytest.mark.parametrize(
    ("rate", "batch_size", "message"), [(0.1, 0, "batch_size"), (0.1, None, "batch_size"), (optax.sgd(0.1), 1, "rate")]
)
def test_exact_means_names_a_bad_argument(rate, batch_size, message):
    with pytest.raises(InputError, match=message):
        exact_means(problems.least_squares(np.eye(2), np.ones(2)), rate, DISTANCE, steps=2, batch_size=batch_size)
