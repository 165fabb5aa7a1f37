"""A scaling law, fitted to a grid of runs and tried on the largest (section 5.4.5.2)."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foundations.learning.power_laws import PowerLaw, fit_power_law


class Scaling(NamedTuple):
    sizes: np.ndarray
    tokens: np.ndarray
    losses: np.ndarray  # [size, tokens]
    law: PowerLaw


def fit_scaling(sizes: Sequence[int], tokens: Sequence[int], losses: np.ndarray) -> Scaling:
    """Fits L = E + A/Nᵅ + B/Dᵝ to every run but the largest, which is left to test the law.

    Args:
        sizes: the models' numbers of parameters N, in rising order.
        tokens: the numbers of training tokens D, in rising order.
        losses: the test losses, as [sizes, tokens].

    Returns:
        The grid and its law, for `report.show`.
    """
    n, d = np.array(list(itertools.product(sizes, tokens))).T
    law = fit_power_law(n[:-1], d[:-1], np.ravel(losses)[:-1])
    return Scaling(np.array(sizes), np.array(tokens), np.array(losses), law)
