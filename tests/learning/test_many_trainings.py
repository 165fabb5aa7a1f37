"""A process that trains again and again, as a notebook or a sweep does."""

import gc
import weakref

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from foundations import compiling
from foundations.learning import Epochs, Objective, train


def test_only_the_latest_static_arguments_stay_alive(monkeypatch):
    monkeypatch.setattr(compiling, "MOST_NETWORKS", 2)
    applied = compiling.for_recent()(lambda function, x: function(x))
    functions = [lambda x: x for _ in range(4)]
    assert [applied(function, 3.0) for function in functions] == [3] * 4
    watched = [weakref.ref(function) for function in functions]
    del functions
    gc.collect()
    assert [reference() is not None for reference in watched] == [False, False, True, True]


def test_a_mesh_of_the_users_changes_no_step():
    objective = Objective(lambda key: jnp.zeros(()), lambda w, y, key: (w - y) ** 2 / 2)
    examples = np.full(4, 8.0)
    with jax.set_mesh(jax.make_mesh((2,), ("data",))):
        state = train(objective, Epochs(examples, 2), optax.sgd(0.5), steps=2, validation=examples)
    assert np.asarray(state.best)[0] == pytest.approx(6)
