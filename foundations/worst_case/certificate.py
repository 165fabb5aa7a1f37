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
    """For L = R = 1. Rows and columns of `weights` follow `points`: x₀ … x_{N−1}, the measured point, and x*."""

    points: tuple[str, ...]
    weights: np.ndarray
    bound: float
    error: float  # how much the bound could move if the sum were made exact, judged at the solver's solution

    def inequalities(self, least: float = 1e-6) -> list[tuple[str, str, float]]:
        """(i, j, weight) for those whose weight is above `least` times the largest, heaviest first."""
        pairs = zip(*np.nonzero(self.weights > least * self.weights.max()), strict=True)
        return sorted(
            ((self.points[i], self.points[j], float(self.weights[i, j])) for i, j in pairs), key=lambda t: -t[2]
        )


def certify(layout: Layout, solution: Solution) -> Certificate:
    x, g, m, weights = layout.points, layout.gradients, layout.modulus, solution.weights
    dx, dg = x[:, None] - x[None], g[:, None] - g[None]

    def summed(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.tensordot(weights[..., None] * a, b, axes=([0, 1], [0, 1]))

    squares = summed(g[None], dx) + (summed(dg, dg) + m * summed(dx, dx) - 2 * m * summed(dg, dx)) / (2 * (1 - m))
    squares += solution.radius_weight * np.outer(x[0], x[0])
    left_over = weights.sum(axis=0) - weights.sum(axis=1)  # the coefficient of each f_i
    if layout.kind == "gap":
        left_over[-2] -= 1
    else:
        end = (x if layout.kind == "squared_distance" else g)[-2]
        squares -= np.outer(end, end)

    eigenvalues, directions = np.linalg.eigh((squares + squares.T) / 2)
    reach = 1 + np.einsum("ik,ij,jk->k", directions, solution.gram, directions)
    error = np.maximum(-eigenvalues, 0) @ reach + np.abs(left_over[:-1]) @ (
        np.abs(solution.values[:-1]) + layout.sizes**2
    )
    names = (*(f"x{k}" for k in range(len(x) - 2)), "end", "x*")
    return Certificate(names, weights, solution.radius_weight, float(error))
