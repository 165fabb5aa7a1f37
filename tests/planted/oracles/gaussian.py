"""The law of gradient descent on a parabola when its gradients have Gaussian noise."""

import decimal
from decimal import Decimal


def escape_chances(start, curvature, rate, deviation, threshold, steps):
    """Lists P(|x_t| > threshold) for the steps x ← x − rate·(curvature·x + deviation·ξ). All numbers are floats."""
    factor = 1 - Decimal(rate) * Decimal(curvature)
    mean = Decimal(start)
    variance = Decimal(0)
    chances = []
    for _ in range(steps):
        mean = factor * mean
        variance = factor**2 * variance + (Decimal(rate) * Decimal(deviation)) ** 2
        above = upper_tail((Decimal(threshold) - mean) / variance.sqrt())
        below = upper_tail((Decimal(threshold) + mean) / variance.sqrt())
        chances.append(above + below)
    return chances


def upper_tail(z):
    """Returns P(ξ > z) = ½ − density(z)·(z + z³/3 + z⁵/15 + …) for a standard normal ξ."""
    total = Decimal(0)
    term = z
    order = 1
    while total + term != total:
        total += term
        order += 2
        term = term * z * z / order
    density = (-z * z / 2).exp() / (2 * _pi()).sqrt()
    return Decimal("0.5") - density * total


def _pi():
    """Sums π = 2·(1 + 1/3 + (1·2)/(3·5) + …), whose terms at least halve."""
    total = Decimal(0)
    term = Decimal(2)
    for k in range(1, 4 * decimal.getcontext().prec):
        total += term
        term = term * k / (2 * k + 1)
    return total
