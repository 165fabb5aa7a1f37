"""How far a point can be from the minimiser of a strongly convex function that may have kinks.

The slope at a kink says nothing of that. But each value and slope gives a parabola that lies under f, and so does any
average of those parabolas. The highest minimum among the averages is a lower bound on f*, and the next point to try.
"""

from typing import NamedTuple

import numpy as np

from foundations.problems.solvers import ValueAndGradient

ROUNDS = 120


class Certified(NamedTuple):
    minimizer: np.ndarray
    excess: float  # f there is at most this far above f*


def certified_minimizer(function: ValueAndGradient, x: np.ndarray, strong_convexity: float) -> Certified:
    """Improves on x, and bounds what is left. The bound rests on the declared strong convexity alone."""
    m = strong_convexity
    best, level = x, function(x)[0]
    lowest, bound = 0.0, -np.inf  # both are measured from `level`, and the parabolas' centres from x
    centers, heights, weights = np.zeros((0, len(x))), np.zeros(0), np.zeros(0)
    point = x
    for _ in range(ROUNDS):
        value, slope = function(point)
        if not np.isfinite(value + slope.sum()):
            break
        if value - level < lowest:
            best, lowest = point, value - level
        centers = np.vstack([centers, point - x - slope / m])
        heights = np.append(heights, value - level + slope @ (x - point) + m / 2 * (x - point) @ (x - point))
        weights = _best_average(m * centers @ centers.T, heights, np.append(weights, not weights.size))
        center = weights @ centers
        bound = max(bound, float(weights @ heights - m / 2 * center @ center))
        rounding = 16 * np.finfo(float).eps * (abs(level) + np.abs(heights) @ weights)
        if lowest - bound <= 100 * rounding:
            break
        point, kept = x + center, weights > 1e-12
        centers, heights, weights = centers[kept], heights[kept], weights[kept] / weights[kept].sum()
    return Certified(best, float(max(lowest - bound, 16 * np.finfo(float).eps * abs(level))))


def _best_average(gram: np.ndarray, heights: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Maximises ⟨w, heights⟩ − ½wᵀ·gram·w over the simplex, by an active-set method that starts from `weights`."""
    active = np.ones(len(weights), bool)
    ridge = 1e-15 * np.trace(gram) * np.eye(len(gram))  # so that equal parabolas leave the equations solvable
    for _ in range(4 * len(weights)):
        system = np.pad((gram + ridge)[np.ix_(active, active)], (0, 1), constant_values=1.0)
        system[-1, -1] = 0
        target = np.zeros(len(weights))
        target[active] = np.linalg.solve(system, np.append(heights[active], 1))[:-1]
        if target.min() >= 0:
            weights, gains = target, heights - gram @ target
            if gains[~active].max(initial=-np.inf) <= gains[active].max():
                break
            active[np.argmax(np.where(active, -np.inf, gains))] = True
            continue
        shares = np.full(len(weights), np.inf)
        shares[target < 0] = (weights / np.where(target < 0, weights - target, 1))[target < 0]
        weights = np.maximum(weights + shares.min() * (target - weights), 0)
        active[shares.argmin()] = False
    return weights / weights.sum()
