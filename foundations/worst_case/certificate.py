"""The solver's multipliers, in floating point. `proving.py` makes an exact proof from them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Certificate:
    """A worst-case bound for L = R = 1, as a weighted sum of inequalities between pairs of points.

    Attributes:
        points: The names of x₀ … x_{N−1}, any other points that are measured, and x*.
        weights: The weight of f's inequality for each pair (i, j), of shape [points, points].
        bound: The number for which the sum gives quantity ≤ bound·‖x₀ − x*‖², or the like for another start.
        error: How much the bound could move if the sum were made exact, judged at the solver's solution.
    """

    points: tuple[str, ...]
    weights: np.ndarray
    bound: float
    error: float

    def __repr__(self) -> str:
        return f"Certificate(bound={self.bound:.8g}, error={self.error:.2g}, points={len(self.points)})"

    def inequalities(self, least: float = 1e-6) -> list[tuple[str, str, float]]:
        """Returns (name of i, name of j, weight) for each inequality, heaviest first.

        Only those whose weight is above `least` times the largest are listed.
        """
        pairs = np.argwhere(self.weights > least * self.weights.max())
        found = [(self.points[i], self.points[j], float(self.weights[i, j])) for i, j in pairs]
        return sorted(found, key=lambda inequality: -inequality[2])
