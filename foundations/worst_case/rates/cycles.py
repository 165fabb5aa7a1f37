"""Cycles on which a method stays for ever, found without a solver and replayed with the real optimizer.

Put x_k = wᵏ in the complex plane, for a root of unity w. The method goes round these points if its gradients are
g_k = c·x_k, with c = 1/(C·(wI − A)⁻¹·B). By symmetry the values are all equal, so some function of the class has those
gradients if the interpolation inequality holds between x₀ and each x_k (Goujaud, Taylor and Dieuleveut, 2023).
"""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
import optax

from foundations import problems, programs
from foundations.devices import own_settings
from foundations.ensemble import stepping
from foundations.errors import require_at_most, require_count
from foundations.problems import Problem
from foundations.worst_case.rates.reading import Reading

MOST_PERIOD = 200
MOST_STEPS = 100_000
TOLERANCE = 1e-6  # of a replay, on the unit circle


@dataclass(frozen=True, eq=False)
class Cycle:
    """A function of the class, and a state from which the optimizer goes round the same points for ever.

    The state is not the one that `optimizer.init` makes. From that one, the run may well converge.

    Attributes:
        optimizer: The method.
        points: The points in the order of their visits, of shape [period, 2]. The minimiser is 0.
        gradients: The function's gradients there, of the same shape.
        values: Its values there, of shape [period].
        smoothness: The constant L.
        strong_convexity: The constant m.
        memory: What the state holds at points[0], such as the momentum, under the numbers of its leaves.
    """

    optimizer: optax.GradientTransformation = field(repr=False)
    points: np.ndarray
    gradients: np.ndarray = field(repr=False)
    values: np.ndarray = field(repr=False)
    smoothness: float
    strong_convexity: float
    memory: dict[int, np.ndarray] = field(repr=False)

    def __repr__(self) -> str:
        constants = f"smoothness={self.smoothness:.6g}, strong_convexity={self.strong_convexity:.6g}"
        return f"Cycle(period={self.period}, {constants})"

    @property
    def period(self) -> int:
        """The number of steps in one round."""
        return len(self.points)

    @functools.cached_property
    def problem(self) -> Problem:
        """The function, as a problem that starts at points[0]."""
        size = max(8, 2 ** math.ceil(math.log2(self.period)))
        rows = np.arange(size) % self.period  # repeated points change nothing, and let periods share compiled code
        data = self.points[rows], self.gradients[rows], self.values[rows]
        return problems.interpolating(*data, self.smoothness, self.strong_convexity)

    @property
    def state(self) -> Any:
        """The optimizer's prepared state at points[0]. Use it within `foundations.precision()`."""
        with own_settings():
            first = programs.up_to_date(stepping.initial_state)(self.optimizer, self.points[0])
        leaves, structure = jax.tree.flatten(first)
        return jax.tree.unflatten(structure, [self.memory.get(number, leaf) for number, leaf in enumerate(leaves)])

    def replay(self, steps: int) -> np.ndarray:
        """Runs the optimizer on `problem` from `state`, for this many `steps`. Returns x₀, x₁, … as [steps + 1, 2]."""
        require_count("steps", steps)
        require_at_most("steps", steps, MOST_STEPS)
        path = [self.points[0]]
        state = self.state
        update = programs.up_to_date(stepping.update)
        with own_settings():
            for _ in range(steps):
                x = path[-1]
                value, gradient = self.problem.flat_value_and_gradient(x)
                updates, state = update(self.optimizer, gradient, state, x, value, self.problem.smooth_part)
                path.append(x + np.asarray(updates))
        return np.array(path)

    @functools.cached_property
    def error(self) -> float:
        """The farthest that a replay strays from the points in two rounds, as a share of their distance from 0."""
        path = self.replay(2 * self.period)
        expected = self.points[np.arange(len(path)) % self.period]
        return float(np.linalg.norm(path - expected, axis=1).max() / np.linalg.norm(self.points[0]))


def shortest(
    optimizer: optax.GradientTransformation, reading: Reading, strong_convexity: float, smoothness: float, margin: float
) -> Cycle | None:
    """The shortest regular cycle whose inequalities hold by the relative `margin`, if the optimizer then follows it."""
    A = reading.system.A.astype(float)
    B = reading.system.B.astype(float) * smoothness
    for points, z in _rotations(A, B):
        if _is_in_class(points, 1 / z[0], strong_convexity / smoothness, margin):
            c = smoothness / z[0]
            values = np.full(len(points), c.real / 2)
            memory = dict(zip(reading.leaves, _in_plane(z[1:] / z[0]), strict=True))
            data = _in_plane(points), _in_plane(c * points), values
            cycle = Cycle(optimizer, *data, smoothness, strong_convexity, memory)
            return cycle if cycle.error <= TOLERANCE else None
    return None


def _rotations(A: np.ndarray, B: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The powers of each root of unity w, by rising period, and the state that the gradients wᵏ turn by w each step."""
    for period in range(2, MOST_PERIOD + 1):
        for turns in range(1, period // 2 + 1):
            if math.gcd(turns, period) > 1:
                continue
            points = np.exp(2j * np.pi * turns * np.arange(period) / period)
            try:
                z = np.linalg.solve(points[1] * np.eye(len(A)) - A, B)
            except np.linalg.LinAlgError:
                continue
            if z[0]:
                yield points, z


def _is_in_class(points: np.ndarray, c: complex, m: float, margin: float) -> bool:
    """Whether f_k − f_0 ≥ ⟨g_0, dx⟩ + (‖dg‖² + m‖dx‖² − 2m⟨dg, dx⟩)/(2(1 − m)) holds with equal values, for L = 1."""
    dx = points[1:] - 1
    linear = (np.conj(c) * dx).real
    quadratic = np.abs(dx) ** 2 * (abs(c) ** 2 + m - 2 * m * c.real) / (2 * (1 - m))
    return bool(np.all(linear + quadratic <= -margin * quadratic))


def _in_plane(numbers: np.ndarray) -> np.ndarray:
    return np.stack([numbers.real, numbers.imag], axis=-1)
