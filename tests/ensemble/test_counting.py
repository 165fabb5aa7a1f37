"""A trace's gradients are those that a loss sees when it counts its own calls in a plain loop."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foundations import measures, optim, precision, problems, simulate
from foundations.ensemble import counting, stepping

ROWS = np.array([[1.0, 0.2], [0.3, 2.0], [-1.0, 1.0], [0.5, 0.5], [2.0, -1.0]])
TARGETS = np.array([1.0, -2.0, 0.5, 3.0, 1.0])
STEPS = 5


@pytest.fixture(autouse=True)
def unoptimised(quick_compiling):
    quick_compiling(True)


@pytest.fixture(scope="module")
def problem():
    return problems.least_squares(ROWS, TARGETS)


def by_plain_loop(problem, optimizer, batch_size):
    """The count after each step, and each point of a gradient, from a loss that reports its derivative's calls."""
    points = []

    @jax.custom_jvp
    def term(x, row):
        return problem.loss(None, x, row)

    @term.defjvp
    def derivative(given, changes):
        x, (features, target) = given
        jax.debug.callback(lambda x, target: points.append(np.array(x)), x, target)
        residual = features @ x - target
        return residual**2 / 2, (residual * features) @ changes[0]

    counted = problem.replace(loss=lambda _, x, row: term(x, row))
    batch = stepping.Batch(counted, None if batch_size is None else jnp.arange(batch_size))
    counts = []
    with precision():
        step = jax.jit(lambda x, state: stepping.step(optimizer, batch, x, state))
        x = jnp.asarray(problem.start)
        state = stepping.initial_state(optimizer, x)
        for _ in range(STEPS):
            x, state = jax.block_until_ready(step(x, state))
            jax.effects_barrier()
            counts.append(len(points))
    return counts, np.array(points), x


def custom(update):
    return optax.GradientTransformationExtraArgs(
        lambda x: (), lambda g, s, x, value_fn, **_: (update(g, x, value_fn), s)
    )


def each_term(g, x, value_fn):
    rows = jax.vmap(lambda row: jax.grad(value_fn.term)(x - g, row))(value_fn.draws)
    return -0.1 * (rows.mean(axis=0) + value_fn.problem.gradient(x))


def inner_steps(g, x, value_fn):
    return jax.lax.fori_loop(0, 3, lambda _, y: y - 0.1 * jax.grad(value_fn)(y), x - 0.1 * g) - x


def until_flat(g, x, value_fn):
    """It takes gradients in the test of a loop, in its body, and in a branch inside a scan."""

    def descend(y):
        return y - 0.2 * jax.grad(value_fn)(y)

    def maybe(y, _):
        return jax.lax.cond(y[0] > 0.9, descend, lambda y: y, y), None

    y = jax.lax.while_loop(lambda y: jnp.linalg.norm(jax.grad(value_fn)(y)) > jnp.linalg.norm(g) / 2, descend, x)
    return jax.lax.scan(maybe, y, length=2)[0] - x


SLOW = pytest.mark.slow
CASES = [
    pytest.param(optax.sgd(0.1), 2, id="a minibatch"),
    pytest.param(optim.svrg(0.1, 2), 2, id="svrg"),
    pytest.param(custom(until_flat), None, id="loops and branches", marks=SLOW),
    pytest.param(optax.sgd(0.1), None, id="the full gradient", marks=SLOW),
    pytest.param(optim.armijo(), None, id="armijo", marks=SLOW),
    pytest.param(optim.exact_line_search(), None, id="an exact search", marks=SLOW),
    pytest.param(optax.chain(optax.lbfgs(), optax.scale(0.5)), None, id="lbfgs with a changed step", marks=SLOW),
    pytest.param(optax.contrib.sam(optax.sgd(0.1), optax.sgd(0.1), 3, opaque_mode=True), 2, id="sam", marks=SLOW),
    pytest.param(custom(each_term), 3, id="vmap over terms", marks=SLOW),
    pytest.param(custom(inner_steps), 2, id="an inner loop", marks=SLOW),
]


@pytest.mark.parametrize(("optimizer", "batch_size"), CASES)
def test_the_count_is_what_the_loss_itself_sees(problem, optimizer, batch_size):
    counts, _, x = by_plain_loop(problem, optimizer, batch_size)
    trace = simulate(problem, optimizer, steps=STEPS, batch_size=batch_size, checkpoints="every")
    assert trace.gradients.ravel().tolist() == counts and list(trace.values) == ["gap"]
    if batch_size is None:
        assert_allclose(trace.final[0], x, rtol=1e-7)


@pytest.mark.slow
def test_lbfgs_on_the_full_batch_pays_for_its_first_gradient_and_then_only_for_its_trials(problem):
    trials = {"trials": lambda problem, snapshot: optax.tree.get(snapshot.state, "num_linesearch_steps")}
    trace = simulate(problem, optax.lbfgs(), steps=4, batch_size=None, checkpoints=[1, 2, 3, 4], measure=trials)
    assert_array_equal(trace.gradients, len(ROWS) * (1 + trace["trials"].cumsum(axis=1)))


@pytest.mark.parametrize("batch_size", [1, pytest.param(2, marks=SLOW)])
def test_saga_pays_for_its_first_table_once_and_for_each_draw_once(problem, batch_size):
    """It computes its first table's rows again in place of keeping them, and a batch's rows a second time."""
    _, points, _ = by_plain_loop(problem, optim.saga(0.1, 5), batch_size)
    later_points = np.unique(points[points.any(axis=1)], axis=0)
    trace = simulate(problem, optim.saga(0.1, 5), steps=STEPS, batch_size=batch_size)
    assert trace.gradients[-1] == len(ROWS) + batch_size * (1 + len(later_points))


def test_a_counter_is_followed_across_chunks_without_a_tally(problem):
    places = np.array([0, 1, counting.CHUNK, counting.CHUNK + 1, 2 * counting.CHUNK + 7])
    trace = simulate(problem, optim.svrg(0.01, 2), steps=int(places[-1]), batch_size=2, checkpoints=places)
    assert_array_equal(trace.gradients, 2 * 2 * places + 5 * np.ceil(places / 2))


@pytest.mark.slow
def test_a_count_that_follows_a_coin_is_each_runs_own(problem):
    def update(g, state, x, value_fn, **_):
        key, coin = jax.random.split(state["key"])
        heads = jax.random.bernoulli(coin)
        g = jax.lax.cond(heads, lambda: value_fn.problem.gradient(x), lambda: g)
        return -0.1 * g, {"key": key, "heads": state["heads"] + heads}

    optimizer = optax.GradientTransformationExtraArgs(lambda x: {"key": jax.random.key(0), "heads": 0}, update)
    measure = {"heads": lambda problem, s: s.state["heads"], "least": measures.running_min(measures.gap)}
    trace = simulate(problem, optimizer, steps=9, seeds=4, measure=measure)
    assert_array_equal(trace.gradients, trace.steps[None] + 5 * trace["heads"])
    assert len(set(trace.gradients[:, -1])) > 1


@pytest.mark.slow
def test_a_batched_loss_and_added_noise_count_their_draws():
    extragradient = custom(lambda g, x, value_fn: -0.1 * jax.grad(value_fn)(x - 0.1 * g))
    batched = problems.finite_sum(lambda x, rows, key: jnp.mean((rows @ x) ** 2), ROWS, np.ones(2), batched=True)
    for problem in batched, problems.with_noise(problems.quadratic([1.0]), 1.0):
        assert simulate(problem, extragradient, steps=2, batch_size=3).gradients.tolist() == [6, 12]


def from_the_data(g, x, value_fn):
    features, targets = value_fn.problem.data
    return -0.01 * features.T @ (features @ x - targets)


@pytest.mark.parametrize("optimizer", [custom(from_the_data), pytest.param(optim.newton(), marks=SLOW)])
def test_work_that_is_no_number_of_gradients_is_not_guessed(problem, optimizer):
    assert simulate(problem, optimizer, steps=1).gradients is None
