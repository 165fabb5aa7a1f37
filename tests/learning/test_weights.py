"""Training descends the weighted mean of the losses, whatever the batches and the optimizer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from foundations import InputError, optim
from foundations.learning import Epochs, Objective, train
from foundations.learning.batches import stacked
from foundations.learning.objective import token_scores

Y = np.array([-2.0, 1, 4, 8, 3, 50])
WEIGHTS = np.array([1.0, 2, 0.5, 12, 4, 0])
MEAN = np.average(Y, weights=WEIGHTS)
pytestmark = pytest.mark.usefixtures("x64")


def zero(key):
    return np.zeros(())


WEIGHTED = Objective(zero, lambda w, e, key: {"loss": (w - e[0]) ** 2 / 2, "weight": e[1]})


@pytest.mark.parametrize("batch_size", [1, 3])
def test_the_gradients_of_an_epoch_average_to_that_of_the_weighted_mean(batch_size):
    slopes = Objective(zero, lambda w, e, key: {"loss": -w * e[0], "weight": e[1]})
    batches = Epochs((Y, WEIGHTS), batch_size)
    state = train(slopes, batches, optim.sgd(1 / batches.steps), steps=batches.steps, seeds=2)
    assert_allclose(state.best, MEAN, rtol=1e-14)


@pytest.mark.slow
@pytest.mark.parametrize(("optimizer", "batch_size"), [(optim.svrg(0.1, 6), 2), (optim.saga(0.1, 6), 1)])
def test_variance_reduction_reaches_the_weighted_mean(optimizer, batch_size):
    state = train(WEIGHTED, Epochs((Y, WEIGHTS), batch_size), optimizer, steps=300, every=300)
    assert_allclose(state.best, MEAN, rtol=1e-8)


def test_svrg_takes_its_full_gradient_from_whole_sequences_when_batches_are_cut():
    sequences = [np.array([1]), np.array([2]), np.arange(3, 12), np.arange(5, 14)]
    tokens = Objective(zero, lambda w, row, key: token_scores(row >= 0, loss=(w - row) ** 2 / 2))
    batches = Epochs(stacked(sequences), 2, np.array([1, 1, 9, 9]))
    state = train(tokens, batches, optim.svrg(0.5, 1), steps=2)  # with epochs of one step, it is gradient descent
    assert_allclose(state.best, 0.75 * np.concatenate(sequences).mean())


def test_a_loss_of_shape_one_is_not_broadcast_against_the_weights():
    column = Objective(lambda key: np.zeros(1), lambda w, y, key: (w - y) ** 2 / 2)
    assert_allclose(train(column, Epochs(Y), optim.sgd(1.0), steps=1).best, Y.mean())


@pytest.mark.parametrize(
    ("objective", "weights", "message"),
    [
        (WEIGHTED, WEIGHTS - 0.75, "example 2 is -0.25"),
        (WEIGHTED, 0 * WEIGHTS, "every example has a weight of 0"),
        (Objective(zero, lambda w, e, key: {"loss": w, "weight": 1 + w**2}), WEIGHTS, "depend on the parameters"),
        (Objective(zero, lambda w, e, key: w * np.ones(2)), WEIGHTS, "must be one number"),
        (Objective(zero, lambda w, e, key: w * 1j), WEIGHTS, "loss of an example must be real"),
        (Objective(lambda key: 2j, lambda w, e, key: abs(w)), WEIGHTS, "parameters must be real"),
        (Objective(lambda key: 2, lambda w, e, key: w * e[0]), WEIGHTS, "parameters must be floats"),
    ],
)
def test_an_objective_that_batches_cannot_descend_is_refused(objective, weights, message):
    with pytest.raises(InputError, match=message):
        train(objective, Epochs((Y, weights), 2), optim.sgd(0.1), steps=1)
