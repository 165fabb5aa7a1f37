"""Follows every path of a method. A deterministic run is the case of one path."""

import itertools
from typing import NamedTuple

import numpy as np


class Run(NamedTuple):
    x: np.ndarray
    total: np.ndarray  # This is the sum of the points before x.
    memory: dict
    draws: tuple


def full_gradient(f, draws):
    return [None]


def replacement(f, draws):
    return [[row] for row in range(f.size)]


def distinct_pairs(f, draws):
    return [list(pair) for pair in itertools.combinations(range(f.size), 2)]


def reshuffle(f, draws):
    epoch_start = len(draws) - len(draws) % f.size
    return [[row] for row in range(f.size) if [row] not in draws[epoch_start:]]


def mean(values):
    return sum(values) / len(values)


def follow(f, start, method, measure, steps, choices=full_gradient, summary=mean):
    """Lists the summary of the measure over all paths, after 1, 2, …, `steps` steps.

    `choices` maps the objective and the draws so far to the equally likely next batches.
    """
    runs = [Run(start, 0 * start, {}, ())]
    curve = []
    for _ in range(steps):
        runs = [_advance(f, method, run, rows) for run in runs for rows in choices(f, run.draws)]
        curve.append(summary([measure(f, run) for run in runs]))
    return curve


def _advance(f, method, run, rows):
    batch = f if rows is None else f.batch(rows)
    x, memory = method(batch, run.x, run.memory, len(run.draws) + 1)
    return Run(x, run.total + run.x, memory, (*run.draws, rows))
