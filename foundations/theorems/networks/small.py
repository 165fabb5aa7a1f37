"""A real network that is small enough for its whole Hessian, and a training run to look at."""

import functools
from typing import NamedTuple

import jax
import numpy as np

from foundations import nn, optim
from foundations.ensemble import simulate
from foundations.measures import Snapshot
from foundations.nn import feedforward
from foundations.problems import Problem, Table
from foundations.problems.problem import build
from foundations.trees import Scalar, Tree

UNITS = 6
PILOT = optim.sgd(0.1)


def as_layers(theta: Tree) -> list:
    """Each hidden unit has a row of θ: its weights, its bias and its weight in the output. The last entry is a bias."""
    units = theta[:-1].reshape(UNITS, -1)
    return [(units[:, :-2], units[:, -2]), (units[None, :, -1], theta[-1:])]


def _loss(coefficients: None, theta: Tree, example: Tree) -> Scalar:
    return nn.binary_cross_entropy(feedforward.forward(as_layers(theta), example[0], nn.tanh)[0], example[1])


def network(table: Table, seed: int) -> Problem:
    features = table.features[:, np.ptp(table.features, axis=0) > 0]
    start = np.random.default_rng(seed).normal(size=UNITS * (features.shape[1] + 2) + 1) / 2
    name = f"{table.name}, a network of {UNITS} tanh units"
    return build(_loss, None, (features, 1.0 * (table.target == table.target.max())), start, name=name)


class Visit(NamedTuple):
    """What a run saw at some of its steps, as [seeds, steps, …]."""

    step: np.ndarray
    theta: np.ndarray
    hessian: np.ndarray
    variance: np.ndarray  # E‖g − ∇f‖²


def _visit(problem: Problem, snapshot: Snapshot) -> Visit:
    x = snapshot.params
    return Visit(snapshot.step, x, jax.hessian(problem.objective)(x), problem.term_gradients(x).var(axis=0).sum())


@functools.lru_cache(maxsize=1)
def pilot(table: Table, seed: int) -> Visit:
    """Eight runs of SGD. They draw from another root seed than the runs that a check judges."""
    places = np.unique(np.append(0, np.geomspace(1, 4000, 40).round().astype(int)))
    problem = network(table, seed)
    return simulate(problem, PILOT, steps=4000, seeds=8, root_seed=seed + 1, measure=_visit, checkpoints=places)[
        "value"
    ]
