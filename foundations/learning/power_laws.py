"""The scaling law L = E + A/Nᵅ + B/Dᵝ, for N parameters and D training tokens (Hoffmann and others, 2022)."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from foundations.errors import InputError

NAMES = ("floor", "size_factor", "size_exponent", "data_factor", "data_exponent")  # E, A, α, B and β
DRAWS, MAX_EXPONENT = 300, 3.0


def law(constants: np.ndarray, n: ArrayLike, d: ArrayLike) -> np.ndarray:
    floor, a, alpha, b, beta = constants
    return floor + a / np.power(n, alpha) + b / np.power(d, beta)


@dataclass(frozen=True)
class PowerLaw:
    """The constants in the order of NAMES; and `draws` of them, refitted to resampled `residuals` of the log loss."""

    constants: np.ndarray
    draws: np.ndarray
    residuals: np.ndarray

    def interval(self, name: str) -> tuple[float, float]:
        low, high = np.quantile(self.draws[:, NAMES.index(name)], [0.025, 0.975])
        return low, high

    def forecast(self, n: float, d: float) -> tuple[float, float, float]:
        """The loss of a new run, and its 95% interval, which includes the scatter of one run."""
        low, high = np.quantile(np.outer(law(self.draws.T, n, d), np.exp(self.residuals)), [0.025, 0.975])
        return float(law(self.constants, n, d)), low, high


def fit_power_law(
    sizes: ArrayLike, tokens: ArrayLike, losses: ArrayLike, seed: int = 0, draws: int = DRAWS
) -> PowerLaw:
    """Least squares on the log loss. The intervals take the law's form as true, and its errors as independent."""
    from scipy import optimize

    n, d, y = (np.asarray(values, float) for values in (sizes, tokens, losses))
    if len(y) < 8 or min(len(set(n)), len(set(d))) < 3 or not np.all((y > 0) & np.isfinite(y)):
        raise InputError("a scaling law needs 8 positive losses or more, from at least 3 sizes of model and 3 of data")
    n_unit, d_unit = n.min(), d.min()  # in these units each factor is near the loss, which keeps the search well posed
    n, d = n / n_unit, d / d_unit

    def solved(log_y: np.ndarray, start: np.ndarray) -> optimize.OptimizeResult:
        limits = 0, [np.inf, np.inf, MAX_EXPONENT, np.inf, MAX_EXPONENT]
        return optimize.least_squares(lambda c: np.log(law(c, n, d)) - log_y, start, bounds=limits, max_nfev=200)

    def in_given_units(c: np.ndarray) -> np.ndarray:
        return c * [1, n_unit ** c[2], 1, d_unit ** c[4], 1]

    starts = (
        np.array([y.min() / 2, y.max() / 4, a, y.max() / 4, b]) for a, b in itertools.product((0.1, 0.7), repeat=2)
    )
    best = min((solved(np.log(y), start) for start in starts), key=lambda found: found.cost)
    residuals = (best.fun.mean() - best.fun) * (len(y) / (len(y) - len(NAMES))) ** 0.5  # fitting shrank them
    noises = np.random.default_rng(seed).choice(residuals, (draws, len(y)))
    refitted = [in_given_units(solved(np.log(law(best.x, n, d)) + noise, best.x).x) for noise in noises]
    return PowerLaw(in_given_units(best.x), np.array(refitted), residuals)
