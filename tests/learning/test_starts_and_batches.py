import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from foundations import InputError, learning

X = np.array([1.0, 2.0, 6.0], np.float32)
PAIR = learning.Objective(lambda key: {"a": jnp.zeros(()), "b": jnp.ones(())}, lambda p, x, key: p["a"] * p["b"] * x)


def test_a_start_replaces_the_entries_that_it_has_for_every_seed():
    state = learning.train(PAIR, learning.Epochs(X), optax.sgd(0.1), steps=1, seeds=2, start={"a": 2.0})
    assert_allclose([state.best["a"], state.best["b"]], [[2 - 0.3] * 2, [1 - 0.6] * 2], rtol=1e-6)


@pytest.mark.parametrize("start", [{"c": 1.0}, {"a": np.ones(2)}, [1.0, 2.0]])
def test_a_start_of_another_model_is_refused(start):
    with pytest.raises(InputError, match="start does not fit"):
        learning.train(PAIR, learning.Epochs(X), optax.sgd(0.1), steps=1, start=start)


def test_a_state_resumed_with_more_steps_says_why_it_cannot_take_them():
    state = learning.train(PAIR, learning.Epochs(X), optax.sgd(0.1), steps=1)
    with pytest.raises(InputError, match="pass its parameters as start"):
        learning.train(PAIR, learning.Epochs(X), optax.sgd(0.1), steps=5, resume=lambda first: state)


def spread(scale, batch, present, key):
    mean = jnp.mean(batch, where=present)
    return {"loss": scale * (batch - mean) ** 2}


def test_a_loss_of_a_batch_sees_its_examples_together_and_never_the_padding():
    objective = learning.BatchObjective(lambda key: jnp.ones(()), spread)
    state = learning.train(objective, learning.Epochs(X), optax.sgd(0.1), steps=1)
    assert_allclose(state.best, [1 - 0.1 * X.var()], rtol=1e-6)
    in_twos = learning.evaluate(objective, np.ones(1, np.float32), X, batch_size=2)
    assert_allclose(in_twos["loss"], [(0.25 + 0.25 + 0) / 3], rtol=1e-6)
    with pytest.raises(InputError, match="loss for each example"):
        learning.train(objective, learning.Epochs(X, 1), learning.recipe("svrg", 0.1, steps=3, rows=3), steps=3)
