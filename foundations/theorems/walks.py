"""A deterministic run with every step kept, for checks that compare one step with the next."""

from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from foundations import optim
from foundations.claims.result import Condition
from foundations.devices import epsilon
from foundations.ensemble import simulate
from foundations.measures import Snapshot
from foundations.problems import Problem

MAX_STEPS = 300  # descent with full gradients needs few steps, and each reads the whole table


class Walk(NamedTuple):
    """x_k, f(x_k), ∇f(x_k) and the optimizer's state for k = 0 … N."""

    x: np.ndarray
    f: np.ndarray
    g: np.ndarray
    state: Any

    @property
    def steps(self) -> np.ndarray:
        """1 … N."""
        return np.arange(1, len(self.f))

    @property
    def g2(self) -> np.ndarray:
        """‖g_k‖² for k = 0 … N − 1."""
        return np.sum(self.g[:-1] ** 2, axis=1)

    @property
    def decrease(self) -> np.ndarray:
        """f_k − f_{k+1}."""
        return -np.diff(self.f)

    @property
    def size(self) -> np.ndarray:
        """The size of the terms that cancel in a difference of values."""
        return np.abs(self.f[0]) + np.abs(self.f[:-1])


def _record(problem: Problem, snapshot: Snapshot) -> Walk:
    return Walk(snapshot.params, *jax.value_and_grad(problem.objective)(snapshot.params), snapshot.state)


def walk(problem: Problem, optimizer: Any, steps: int, sweep: dict[str, Any] | None = None) -> Walk:
    options: dict[str, Any] = {"measure": _record, "checkpoints": np.arange(steps + 1), "sweep": sweep}
    trace = simulate(problem, optimizer, steps=steps, batch_size=None, **options)
    return jax.tree.map(lambda values: values[0, 0] if sweep else values[0], trace["value"])


def _listed_steps(sizes: jax.Array) -> optax.GradientTransformation:
    return optim.sgd(lambda k: sizes[k])


def descend(problem: Problem, sizes: np.ndarray) -> Walk:
    """Gradient descent with up to MAX_STEPS given step sizes. All such runs on one problem share a program."""
    run = walk(problem, _listed_steps, MAX_STEPS, {"sizes": [np.pad(sizes, (0, MAX_STEPS - len(sizes)))]})
    return jax.tree.map(lambda values: values[: len(sizes) + 1], run)


def while_visible(run: Walk, problem: Problem) -> Walk:
    """The first steps, up to where the decrease that a gradient step promises would drown in the rounding of f."""
    promised = run.g2 / max(problem.constants.smoothness or 1.0, 1.0)
    visible = np.append(promised > min(1e6 * epsilon(), 1e-4) * run.size, False)
    return jax.tree.map(lambda values: values[: np.argmin(visible) + 1], run)


def smoothness_of(problem: Problem) -> list[Condition]:
    smoothness = problem.constants.smoothness
    return [] if smoothness is None else [Condition(f"smoothness L = {smoothness:.4g}", True)]
