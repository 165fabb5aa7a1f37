"""The dual multipliers as a proof, checked with NumPy alone.

The inequality for the pair (i, j) is written here in f and g, not in the program's variables:

    f_i ≥ f_j + ⟨g_j, x_i − x_j⟩ + (‖g_i − g_j‖² + m‖x_i − x_j‖² − 2m⟨g_i − g_j, x_i − x_j⟩)/(2(1 − m)).

If their weighted sum cancels every value of f but the measured one, and what is left of
bound·‖x₀ − x*‖² − quantity is a sum of squares, then quantity ≤ bound·‖x₀ − x*‖² on the whole class.
"""

from dataclasses import dataclass

import numpy as np

from foundations.worst_case.program import Layout, Solution


@dataclass(frozen=True)
class Certificate:
    """A proof of a worst-case bound for L = R = 1, as a weighted sum of inequalities between pairs of points.

    Attributes:
        points: The names of x₀ … x_{N−1}, the measured point, and x*.
        weights: The weight of the inequality for each pair (i, j), of shape [points, points].
        bound: The number for which the sum gives quantity ≤ bound·‖x₀ − x*‖².
        error: How much the bound could move if the sum were made exact, judged at the solver's solution.
    """

    points: tuple[str, ...]
    weights: np.ndarray
    bound: float
    error: float

    def inequalities(self, least: float = 1e-6) -> list[tuple[str, str, float]]:
        """Returns (name of i, name of j, weight) for each inequality, heaviest first.

        Only those whose weight is above `least` times the largest are listed.
        """
        pairs = np.argwhere(self.weights > least * self.weights.max())
        found = [(self.points[i], self.points[j], float(self.weights[i, j])) for i, j in pairs]
        return sorted(found, key=lambda inequality: -inequality[2])


def certify(layout: Layout, solution: Solution) -> Certificate:
    x = layout.points
    g = layout.gradients
    m = layout.modulus
    weights = solution.weights
    dx = x[:, None] - x[None]
    dg = g[:, None] - g[None]

    def summed(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.tensordot(weights[..., None] * a, b, axes=([0, 1], [0, 1]))

    curvature = summed(dg, dg) + m * summed(dx, dx) - 2 * m * summed(dg, dx)
    squares = summed(g[None], dx) + curvature / (2 * (1 - m))
    squares += solution.radius_weight * np.outer(x[0], x[0])
    left_over = weights.sum(axis=0) - weights.sum(axis=1)  # the coefficient of each f_i
    if layout.kind == "gap":
        left_over[-2] -= 1
    else:
        end = x[-2] if layout.kind == "squared_distance" else g[-2]
        squares -= np.outer(end, end)

    eigenvalues, directions = np.linalg.eigh((squares + squares.T) / 2)
    reach = 1 + np.einsum("ik,ij,jk->k", directions, solution.gram, directions)
    in_squares = np.maximum(-eigenvalues, 0) @ reach
    value_sizes = np.abs(solution.values[:-1]) + layout.sizes**2
    in_values = np.abs(left_over[:-1]) @ value_sizes
    error = in_squares + in_values
    names = (*(f"x{k}" for k in range(len(x) - 2)), "end", "x*")
    return Certificate(names, weights, solution.radius_weight, float(error))
