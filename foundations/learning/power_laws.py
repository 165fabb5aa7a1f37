"""The scaling law L = E + A/Nᵅ + B/Dᵝ, for N parameters and D training tokens (Hoffmann and others, 2022)."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from foundations.errors import InputError

NAMES = ("floor", "size_factor", "size_exponent", "data_factor", "data_exponent")  # E, A, α, B and β
DRAWS = 300
MAX_EXPONENT = 3.0


def law(constants: np.ndarray, n: ArrayLike, d: ArrayLike) -> np.ndarray:
    floor, a, alpha, b, beta = constants
    return floor + a / np.power(n, alpha) + b / np.power(d, beta)


@dataclass(frozen=True)
class PowerLaw:
    """A fitted scaling law L = E + A/Nᵅ + B/Dᵝ, for N parameters and D training tokens.

    Attributes:
        constants: [5], the values of E, A, α, B and β, in the order of NAMES.
        draws: [draws, 5], the constants as refitted to each resampling of the residuals.
        residuals: [runs], the errors in the log loss, centred, and widened to allow for the five fitted constants.
    """

    constants: np.ndarray
    draws: np.ndarray
    residuals: np.ndarray

    def interval(self, name: str) -> tuple[float, float]:
        """The 95% interval (low, high) of one constant.

        `name` is "floor" (E), "size_factor" (A), "size_exponent" (α), "data_factor" (B) or "data_exponent" (β).
        """
        low, high = np.quantile(self.draws[:, NAMES.index(name)], [0.025, 0.975])
        return low, high

    def forecast(self, n: float, d: float) -> tuple[float, float, float]:
        """Predicts the loss of a new run with `n` parameters and `d` training tokens, as (loss, low, high).

        The 95% interval from low to high includes the scatter of one run.
        """
        losses = np.outer(law(self.draws.T, n, d), np.exp(self.residuals))
        low, high = np.quantile(losses, [0.025, 0.975])
        return float(law(self.constants, n, d)), low, high


def fit_power_law(
    sizes: ArrayLike, tokens: ArrayLike, losses: ArrayLike, seed: int = 0, draws: int = DRAWS
) -> PowerLaw:
    """Fits L = E + A/Nᵅ + B/Dᵝ by least squares on the log loss, with a bootstrap of the residuals.

    The intervals take the law's form as true, and its errors as independent. It needs at least 8 runs, with 3 sizes of
    model and 3 of data.

    Args:
        sizes: [runs], the number of parameters N of each run.
        tokens: [runs], the number of training tokens D of each run.
        losses: [runs], the loss L that each run reached, which must be positive.
        seed: the seed of the bootstrap.
        draws: the number of bootstrap fits.

    Returns:
        A `PowerLaw`.
    """
    from scipy import optimize

    n = np.asarray(sizes, float)
    d = np.asarray(tokens, float)
    y = np.asarray(losses, float)
    enough_runs = len(y) >= 8 and len(set(n)) >= 3 and len(set(d)) >= 3
    if not (enough_runs and np.all((y > 0) & np.isfinite(y))):
        raise InputError("a scaling law needs 8 positive losses or more, from at least 3 sizes of model and 3 of data")
    # In these units each factor is near the loss, which keeps the search well posed.
    n_unit = n.min()
    d_unit = d.min()
    n = n / n_unit
    d = d / d_unit

    def solved(log_y: np.ndarray, start: np.ndarray) -> optimize.OptimizeResult:
        limits = 0, [np.inf, np.inf, MAX_EXPONENT, np.inf, MAX_EXPONENT]
        return optimize.least_squares(lambda c: np.log(law(c, n, d)) - log_y, start, bounds=limits, max_nfev=200)

    def in_given_units(c: np.ndarray) -> np.ndarray:
        _, _, alpha, _, beta = c
        return c * [1, n_unit**alpha, 1, d_unit**beta, 1]

    fits = []
    for alpha, beta in itertools.product((0.1, 0.7), repeat=2):
        start = np.array([y.min() / 2, y.max() / 4, alpha, y.max() / 4, beta])
        fits.append(solved(np.log(y), start))
    best = min(fits, key=lambda fit: fit.cost)
    widening = (len(y) / (len(y) - len(NAMES))) ** 0.5  # fitting shrank the residuals
    residuals = (best.fun.mean() - best.fun) * widening
    noises = np.random.default_rng(seed).choice(residuals, (draws, len(y)))
    fitted_log_y = np.log(law(best.x, n, d))
    refitted = [in_given_units(solved(fitted_log_y + noise, best.x).x) for noise in noises]
    return PowerLaw(in_given_units(best.x), np.array(refitted), residuals)
