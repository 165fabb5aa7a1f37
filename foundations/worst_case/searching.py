"""Searches for a bad function for a method that is not linear. What it finds is a lower bound, and no more.

SLSQP moves the start, the gradients and the values under the interpolation inequalities, with the points coming from
the real optimizer. Each candidate is then turned into a function and replayed, and only that value counts.
"""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foundations import problems
from foundations.devices import precise
from foundations.problems import Problem
from foundations.worst_case.question import Question
from foundations.worst_case.replaying import function_through, replay

MAX_STEPS = 20
DIMENSION = 8
RESTARTS = 6
ITERATIONS = 120
KEEP_EVERY = 10


def search(question: Question) -> tuple[Problem, float]:
    nudge = 1e-6 * question.radius * np.random.default_rng(0).normal(size=DIMENSION)
    best: tuple[Any, float] = None, -1.0
    for data in _candidates(question):
        problem = function_through(question, *data)
        if (value := replay(question, problem)) > best[1]:
            # Adam can turn the rounding in a tiny gradient into a whole step. That is no counterexample.
            nearby = [replay(question, problems.with_start(problem, problem.start + sign * nudge)) for sign in (-1, 1)]
            if best[0] is None or min(nearby) >= 0.999 * value:
                best = problem, value
    return best


def _candidates(question: Question) -> Iterator[tuple[np.ndarray, ...]]:
    from scipy import optimize

    n, m, random = question.steps, question.modulus, np.random.default_rng(0)
    data = precise(lambda z: _data(question, z))
    terms, slopes = precise(lambda z: _terms(question, z)), precise(jax.jacfwd(lambda z: _terms(question, z)))
    constraints = [
        {"type": "eq", "fun": lambda z: terms(z)[1:2], "jac": lambda z: slopes(z)[1:2]},
        {"type": "ineq", "fun": lambda z: terms(z)[2:], "jac": lambda z: slopes(z)[2:]},
    ]
    start = np.full(DIMENSION, DIMENSION**-0.5)
    yield start[None].repeat(n + 1, 0), start[None].repeat(n + 1, 0), np.full(n + 1, 0.5)  # L‖x‖²/2, along the run
    for restart in range(RESTARTS):
        start = random.normal(size=DIMENSION)
        start /= np.linalg.norm(start)
        gradients = max(m, 0.1) * start + 0.1 * 2.0 ** -(restart % 3) * random.normal(size=(n + 1, DIMENSION))
        path = [np.concatenate([start, gradients.ravel(), np.full(n + 1, 0.1)])]
        with np.errstate(all="ignore"):
            optimize.minimize(
                lambda z: -terms(z)[0],
                path[0],
                jac=lambda z: -slopes(z)[0],
                method="SLSQP",
                constraints=constraints,
                callback=lambda z, path=path: path.append(z.copy()),
                options={"maxiter": ITERATIONS, "ftol": 1e-10},
            )
        for candidate in map(data, path[::-KEEP_EVERY]):
            if all(np.abs(part).max() < 1e30 for part in candidate):
                yield candidate


def _data(question: Question, z: jax.Array) -> tuple[jax.Array, ...]:
    """The points, gradients and values that the variables stand for, with L = R = 1."""
    n, smoothness, radius = question.steps, question.smoothness, question.radius
    start, gradients, values = z[:DIMENSION], z[DIMENSION : -n - 1].reshape(n + 1, DIMENSION), z[-n - 1 :]

    def extras(k: jax.Array, x: jax.Array, g: jax.Array) -> dict[str, Any]:
        value = smoothness * radius**2 * values[k]  # a line search is shown the parabola that lies over f
        return {"value": value, "value_fn": lambda y: value + g @ (y - x) + smoothness / 2 * jnp.sum((y - x) ** 2)}

    queries, outputs = question.play(radius * start, smoothness * radius * gradients[:n], extras)
    return jnp.vstack([queries, outputs[-1:]]) / radius, gradients, values


def _terms(question: Question, z: jax.Array) -> jax.Array:
    """The quantity, then ‖x₀‖² − 1, then the slack in each interpolation inequality."""
    x, g, f = (jnp.concatenate([part, jnp.zeros_like(part[:1])]) for part in _data(question, z))
    m = question.modulus
    s, h = g - m * x, f - m / 2 * jnp.sum(x**2, axis=1)
    i, j = np.nonzero(~np.eye(len(x), dtype=bool))
    slack = h[i] - h[j] - jnp.sum(s[j] * (x[i] - x[j]) + (s[i] - s[j]) ** 2 / (2 * (1 - m)), axis=1)
    quantity = {"gap": f[-2], "squared_distance": x[-2] @ x[-2], "squared_gradient": g[-2] @ g[-2]}
    return jnp.concatenate([jnp.stack([quantity[str(question.quantity.kind)], x[0] @ x[0] - 1]), slack])
