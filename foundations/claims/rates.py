"""The rate at which a measured curve falls. It describes a finite run, and carries no verdict."""

from typing import NamedTuple

import numpy as np

from foundations.claims.betting import MIN_EFFECTIVE_SEEDS

RESAMPLES = 200
MIN_POINTS = 6
MIN_STEPS = 20


class Rate(NamedTuple):
    """The law by which a measured curve falls, fitted between two steps.

    Attributes:
        kind: "power" for a law t^value, or "linear" for a rate value^t.
        value: The fitted exponent or factor.
        low: The lower end of an interval for the value.
        high: The upper end of that interval.
        first_step: The first step of the fit.
        last_step: The last step of the fit.
    """

    kind: str
    value: float
    low: float
    high: float
    first_step: int
    last_step: int

    def __str__(self) -> str:
        digits = 3
        if self.kind != "power":
            distance = max(abs(1 - self.value), 1e-7)
            digits = max(2 - int(np.floor(np.log10(distance))), 3)
        value, low, high = (f"{number:z.{digits}f}" for number in (self.value, self.low, self.high))
        law = f"t^{value}" if self.kind == "power" else f"{value}^t"
        return f"{law} ({low} to {high}), from step {self.first_step:,} to {self.last_step:,}"


def fit_rate(steps: np.ndarray, samples: np.ndarray, floor: float | np.ndarray = 0.0) -> Rate | None:
    """Fits the mean of samples[seed, checkpoint] over the last decade of steps in which it can be trusted:
    it is well above `floor`, and not carried by a few seeds.

    Of the two laws, the one with the smaller residual is kept. The interval covers 95% of bootstrap resamples of the
    seeds, and also the fits to each half of the window, so it widens when the rate is still drifting.
    Returns None if there are too few points or steps.
    """
    samples = np.atleast_2d(samples)
    with np.errstate(all="ignore"):
        mean = samples.mean(axis=0)
        shares = samples / samples.sum(axis=0)
        effective = 1 / np.sum(shares**2, axis=0)  # the seeds that carry the mean
    trusted = effective >= min(MIN_EFFECTIVE_SEEDS, len(samples) / 4)
    usable = np.isfinite(mean) & (mean > 1e3 * floor) & trusted & (steps > 0)
    if not usable.any():
        return None
    last = steps[usable][-1]
    window = np.flatnonzero(usable & (steps >= last / 10))
    if len(window) < MIN_POINTS or last < MIN_STEPS:
        return None
    spaced = np.linspace(0, len(window) - 1, 64).round().astype(int)
    window = window[np.unique(spaced)]
    t = steps[window].astype(float)
    curves = mean[None, window]
    if len(samples) > 1:
        curves = np.array([curves[0], *_resampled_means(samples[:, window])])
    logs = np.log(np.maximum(curves, np.finfo(float).tiny))

    axes = {"power": np.log(t), "linear": t}
    residuals = {kind: np.var(logs[0] - _slopes(x, logs[0]) * x) for kind, x in axes.items()}
    kind = min(residuals, key=residuals.__getitem__)
    x = axes[kind]
    half = len(t) // 2
    slopes = _slopes(x, logs)
    others = [
        *np.quantile(slopes, [0.025, 0.975]),
        _slopes(x[:half], logs[0, :half]),
        _slopes(x[half:], logs[0, half:]),
    ]
    fitted = np.array([slopes[0], min(slopes[0], *others), max(slopes[0], *others)])
    if kind == "linear":
        fitted = np.exp(fitted)
    value, low, high = fitted.tolist()
    return Rate(kind, value, low, high, int(t[0]), int(t[-1]))


def _resampled_means(samples: np.ndarray) -> list[np.ndarray]:
    """The mean curve of each bootstrap resample of the seeds."""
    random = np.random.default_rng(0)
    seeds = len(samples)
    means = []
    for _ in range(RESAMPLES):
        counts = np.bincount(random.integers(seeds, size=seeds), minlength=seeds)
        means.append(counts @ samples / seeds)
    return means


def _slopes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    centred = x - x.mean()
    return y @ centred / (centred @ centred)
