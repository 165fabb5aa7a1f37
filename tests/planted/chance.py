"""Random choices that all families share."""

import math
from typing import NamedTuple

import numpy as np


class Scale(NamedTuple):
    length: float  # This is about the distance from the start to the minimiser.
    curvature: float  # This is about the largest eigenvalue of the Hessian.

    def __str__(self):
        return f"length {self.length:.1e}, curvature {self.curvature:.1e}"


def pick(random, options):
    return options[random.integers(len(options))]


def log_uniform(random, low, high):
    return math.exp(random.uniform(math.log(low), math.log(high)))


def draw_scale(random, reach=150):
    """Half of the scales are ordinary. In the others the length, the curvature or both move by up to 10^±reach."""
    ordinary = (1, 1)
    both = (reach / 4, reach / 4)
    spans = pick(random, [ordinary, ordinary, ordinary, (reach, 0), (0, reach), both])
    length, curvature = 10 ** (np.array(spans) * random.uniform(-1, 1, size=2))
    return Scale(float(length), float(curvature))


def orthonormal(random, rows, columns):
    return np.linalg.qr(random.normal(size=(rows, columns)))[0]
