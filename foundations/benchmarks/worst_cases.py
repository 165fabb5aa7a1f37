"""Worst cases by PEPit, which is a peer and an oracle."""

import time
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import optax

from foundations import worst_case


def by_pepit(rates: Sequence[float], momentum: float = 0.0, modulus: float = 0.0, quantity: str = "gap") -> float:
    """The worst case of heavy ball with these steps, for L = R = 1, with the same solver as ours."""
    from PEPit import PEP
    from PEPit.functions import SmoothStronglyConvexFunction

    program = PEP()
    f = program.declare_function(SmoothStronglyConvexFunction, L=1.0, mu=modulus)
    best, x = f.stationary_point(), program.set_initial_point()
    program.set_initial_condition((x - best) ** 2 <= 1)
    velocity, total = 0 * x, 0 * x
    for rate in rates:
        velocity, total = momentum * velocity + f.gradient(x), total + x
        x = x - float(rate) * velocity
    quantities: dict[str, Any] = {
        "gap": lambda: f(x) - f(best),
        "average_gap": lambda: f(total / len(rates)) - f(best),
        "squared_distance": lambda: (x - best) ** 2,
        "squared_gradient": lambda: f.gradient(x) ** 2,
    }
    program.set_performance_metric(quantities[quantity]())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # "may be inaccurate"; the race reports how far the values differ
        return program.solve(solver="CLARABEL", verbose=0, max_threads=1)


def race(steps: int, momentum: float, rounds: int) -> dict[str, float]:
    """Median seconds for each, taken in turn after a round that is not counted. Each round has a new optimizer."""
    contenders = {
        "ours": lambda rate: worst_case.solve(optax.sgd(rate, momentum or None), steps=steps).upper,
        "pepit": lambda rate: by_pepit([rate] * steps, momentum),
    }
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    disagreement = 0.0
    for rate in np.linspace(0.9, 1.0, rounds + 1).tolist():
        values = []
        for name, contender in contenders.items():
            start = time.perf_counter()
            values.append(contender(rate))
            seconds[name].append(time.perf_counter() - start)
        disagreement = max(disagreement, abs(values[0] / values[1] - 1))
    return {name: float(np.median(times[1:])) for name, times in seconds.items()} | {"disagreement": disagreement}
