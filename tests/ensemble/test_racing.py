import numpy as np
import optax
from numpy.testing import assert_allclose

from foundations import problems, race


def test_an_optimizer_of_ones_own_races_beside_a_named_one():
    problem = problems.least_squares(np.ones((2, 1)), np.ones(2))
    optimizers = {"mine": lambda rate: optax.sgd(rate / 2), "plain": "sgd"}
    mine, plain = race(problem, optimizers, [0.2, 0.4], steps=3, seeds=2).laps
    shrinking = 1 - problem.constants.smoothness * np.array([0.1, 0.2, 0.2, 0.4])
    assert (mine.name, plain.name) == ("mine", "plain")
    assert_allclose([*mine.mean[:, -1], *plain.mean[:, -1]], problem.constants.initial_gap * shrinking**6)
