import functools

import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foundations import InputError, learning, nn, optim
from foundations.learning import Epochs, Objective, layout, recipe, train
from foundations.learning.layout import SUM_WORK
from foundations.storage.checkpoints import flatten

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(21, 3))
Y = X @ [1.0, -2, 0.5] + RANDOM.normal(size=21) / 10
LINE = Objective(lambda key: np.zeros(3), lambda w, e, key: (e[0] @ w - e[1]) ** 2 / 2)
MEAN = Objective(lambda key: np.zeros(()), lambda w, y, key: (w - y) ** 2 / 2)
MODEL = nn.FeedForward((5,), dropout=0.3)
NETWORK = Objective(
    lambda key: MODEL.init(key, X[0]),
    lambda p, e, key: (MODEL.apply(p, e[0], rngs=None if key is None else {"dropout": key})[0] - e[1]) ** 2,
)
pytestmark = pytest.mark.usefixtures("x64")


def test_the_loop_is_plain_minibatch_sgd_with_clipping_decay_and_a_short_last_batch():
    batches, w = Epochs((X, Y), 9), np.zeros((2, 3))
    for step in range(6):
        for seed, rows in enumerate(batches.rows(step, 2)):
            rows = rows[rows >= 0]
            g = X[rows].T @ (X[rows] @ w[seed] - Y[rows]) / len(rows)
            w[seed] -= 0.3 * (1 - step / 6) * g * min(1, 1.5 / np.linalg.norm(g))
    state = train(LINE, batches, recipe("sgd", 0.3, steps=6, decay="linear", clip=1.5), steps=6, seeds=2)
    assert_allclose(state.best, w, rtol=1e-13)


def test_each_epoch_and_each_seed_has_an_order_of_its_own():
    orders = np.hstack([Epochs(Y, 8).rows(step, 2) for step in range(6)]).reshape(4, 24)
    assert_array_equal(np.sort(orders), np.tile([-1, -1, -1, *range(21)], (4, 1)))
    assert len({tuple(order) for order in orders}) == 4


@functools.cache
def with_dropout(seeds):
    return train(NETWORK, Epochs((X, Y), 9), optim.adam(0.05), steps=7, seeds=seeds, validation=(X[:5], Y[:5]))


def test_a_seed_does_not_depend_on_how_many_run_beside_it():
    one, three = flatten(with_dropout(1).best), flatten(with_dropout(3).best)
    for name in one:
        assert_allclose(one[name][0], three[name][0], rtol=1e-12)
        assert not np.allclose(three[name][1], three[name][0])


def test_a_batch_that_two_devices_share_unevenly_gives_what_one_device_does(monkeypatch):
    assert len(with_dropout(3).params["params"]["bias_0"].devices()) == 2
    monkeypatch.setattr(layout, "LEAST_SHARE", 100)
    alone = with_dropout.__wrapped__(3)
    assert len(alone.params["params"]["bias_0"].devices()) == 1
    jax.tree.map(functools.partial(assert_allclose, rtol=1e-11), jax.device_get(alone), jax.device_get(with_dropout(3)))


@pytest.mark.parametrize(("width", "devices"), [(4, 1), (256, 2)])
def test_cpu_devices_share_a_batch_only_if_the_model_is_large(monkeypatch, width, devices):
    monkeypatch.setattr(layout, "SUM_WORK", SUM_WORK)
    square = Objective(lambda key: np.eye(width), lambda w, x, key: (x @ w).sum())
    state = train(square, Epochs(np.ones((64, width)), 32), optim.sgd(0.1), steps=1)
    assert len(state.params.devices()) == (devices if jax.default_backend() == "cpu" else 2)
    assert_allclose(state.params[0], np.eye(width) - 0.1)


def test_early_stopping_keeps_the_best_step_and_waits_as_long_as_it_is_told():
    # Descent on (w − 1)²/2 gives w = 1 − 0.9ᵗ, which is nearest to 1/2 at t = 7.
    state = train(MEAN, Epochs(np.ones(1)), optim.sgd(0.1), steps=100, validation=np.full(3, 0.5), patience=4)
    assert (state.best_step[0], state.step) == (7, 11)
    assert_allclose(state.best, 1 - 0.9**7)
    assert_allclose(state.history["validation_loss"][0, :11], (0.5 - 0.9 ** np.arange(1, 12)) ** 2 / 2)
    assert np.isnan(state.history["validation_loss"][0, 11:]).all()


def test_a_seed_that_has_stopped_keeps_its_record_while_the_others_go_on():
    random_start = Objective(lambda key: -jax.random.exponential(key) * 5, MEAN.loss)
    options = {"steps": 100, "validation": np.full(3, 0.5), "patience": 2}
    state = train(random_start, Epochs(np.ones(1)), optim.sgd(0.1), seeds=4, **options)
    assert len(set(state.best_step)) > 1
    assert_array_equal(np.isfinite(state.history["train_loss"]).sum(axis=1), state.best_step + 2)
    assert_allclose(state.best, 0.5, atol=0.03)


def test_scores_are_means_by_weight_whatever_the_batches():
    weighted = Objective(MEAN.init, lambda w, y, key: {"loss": y, "positive": y > 0, "weight": y**2})
    scores = learning.evaluate(weighted, np.zeros(1), Y, batch_size=8)
    assert_allclose([scores["loss"][0], scores["positive"][0]], np.average([Y, Y > 0], axis=1, weights=Y**2))


@pytest.mark.parametrize(
    ("name", "rate", "batch_size", "steps"),
    [
        ("lbfgs", 1, None, 30),
        ("newton", 1, None, 2),
        ("armijo", 1, None, 60),
        ("svrg", 0.1, 3, 250),
        ("saga", 0.05, 1, 700),
    ],
)
def test_optimizers_that_need_the_loss_itself_reach_the_ridge_solution(name, rate, batch_size, steps):
    ridge = Objective(lambda key: np.zeros((1, 3)), lambda w, e, key: LINE.loss(w[0], e, key), l2=0.1)
    optimizer = recipe(name, rate, steps=steps, rows=21, batch_size=batch_size or 21)
    state = train(ridge, Epochs((X, Y), batch_size), optimizer, steps=steps)
    assert_allclose(state.best[0, 0], np.linalg.solve(X.T @ X / 21 + 0.1 * np.eye(3), X.T @ Y / 21), atol=1e-6)


def test_newton_solves_large_systems_for_several_seeds_on_every_device():
    centre = Objective(lambda key: jax.random.normal(key, (150,)), lambda w, y, key: ((w - y) ** 2).sum())
    assert_allclose(train(centre, Epochs(Y), optim.newton(), steps=3, seeds=4).best, Y.mean())


def test_an_optimizer_with_a_key_draws_other_noise_for_each_seed():
    state = train(MEAN, Epochs(np.ones(1)), optax.noisy_sgd(0.1, key=0), steps=2, seeds=3)
    assert len(set(state.best.tolist())) == 3


def test_a_nan_loss_names_its_step_and_is_never_observed():
    # Unit steps up the slope of −w go 0, 1, 2, 3, and the loss of the fourth step is NaN.
    cliff, seen = Objective(MEAN.init, lambda w, y, key: jax.numpy.where(w < 2.5, -w, np.nan)), []
    with pytest.raises(learning.Diverged, match="loss is NaN or infinite at step 4"):
        train(cliff, Epochs(np.ones(1)), optim.sgd(1.0), steps=9, observe=lambda state: seen.append(state.step))
    assert seen == [0, 1, 2]


def test_a_last_step_that_ruins_the_parameters_is_caught():
    with pytest.raises(learning.Diverged, match="parameters are NaN or infinite at step 1"):
        train(MEAN, Epochs(np.full(1, 1e100)), optim.sgd(1e300), steps=1)


def test_examples_of_different_lengths_are_refused():
    with pytest.raises(InputError, match=r"same number of rows.*\[20, 21\]"):
        Epochs((X, Y[1:]))


@pytest.mark.parametrize("seed", range(5))
def test_a_split_keeps_the_classes_in_proportion_and_a_row_of_each(seed):
    groups = np.random.default_rng(seed).permutation(np.repeat(np.arange(6), [100, 50, 7, 1, 1, 1]))
    kept, held = learning.split(groups, 0.3, seed)
    assert sorted([*kept, *held]) == list(range(160))
    assert set(groups[kept]) == set(range(6))
    assert_allclose(np.bincount(groups[held]), [30, 15, 2.1], atol=1)


def test_a_state_of_a_shorter_run_is_not_resumed_as_if_it_were_finished():
    batches = Epochs(np.ones(1))
    optimizer = optim.sgd(0.1)
    finished = train(MEAN, batches, optimizer, steps=2)
    with pytest.raises(InputError, match="a run of 2 steps"):
        train(MEAN, batches, optimizer, steps=4, resume=lambda first: finished)


def test_newton_leaves_the_free_shift_of_softmax_biases_alone():
    labels = np.repeat([0, 1, 2, 3], [2, 3, 5, 10])
    biases = Objective(lambda key: np.zeros(4), lambda b, label, key: nn.softmax_cross_entropy(b, label))
    state = train(biases, Epochs(labels), recipe("newton", 1, steps=8), steps=8)
    logarithms = np.log([2, 3, 5, 10])
    assert_allclose(state.best[0], logarithms - logarithms.mean(), atol=1e-7)
