"""The rate at which a measured curve falls. It describes a finite run, and carries no verdict."""

from typing import NamedTuple

import numpy as np

from foundations.claims.betting import MIN_EFFECTIVE_SEEDS

RESAMPLES = 200
MIN_POINTS = 6
MIN_STEPS = 20


class Rate(NamedTuple):
    """A "power" law t^value, or a "linear" rate value^t, fitted between two steps."""

    kind: str
    value: float
    low: float
    high: float
    first_step: int
    last_step: int

    def __str__(self) -> str:
        digits = 3 if self.kind == "power" else 2 - int(np.floor(np.log10(max(abs(1 - self.value), 1e-7))))
        value, low, high = (f"{number:z.{max(digits, 3)}f}" for number in self[1:4])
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
        effective = 1 / np.sum((samples / samples.sum(axis=0)) ** 2, axis=0)  # the seeds that carry the mean
    trusted = effective >= min(MIN_EFFECTIVE_SEEDS, len(samples) / 4)
    usable = np.isfinite(mean) & (mean > 1e3 * floor) & trusted & (steps > 0)
    if not usable.any():
        return None
    last = steps[usable][-1]
    window = np.flatnonzero(usable & (steps >= last / 10))
    if len(window) < MIN_POINTS or last < MIN_STEPS:
        return None
    window = window[np.unique(np.linspace(0, len(window) - 1, 64).round().astype(int))]
    t, curves = steps[window].astype(float), mean[None, window]
    if len(samples) > 1:
        random, chosen = np.random.default_rng(0), samples[:, window]
        counts = (
            np.bincount(random.integers(len(chosen), size=len(chosen)), minlength=len(chosen)) for _ in range(RESAMPLES)
        )
        curves = np.array([curves[0], *(count @ chosen / len(chosen) for count in counts)])
    logs = np.log(np.maximum(curves, np.finfo(float).tiny))

    axes = {"power": np.log(t), "linear": t}
    kind = min(axes, key=lambda kind: np.var(logs[0] - _slopes(axes[kind], logs[0]) * axes[kind]))
    x, half = axes[kind], len(t) // 2
    slopes = _slopes(x, logs)
    others = [
        *np.quantile(slopes, [0.025, 0.975]),
        _slopes(x[:half], logs[0, :half]),
        _slopes(x[half:], logs[0, half:]),
    ]
    fitted = np.array([slopes[0], min(slopes[0], *others), max(slopes[0], *others)])
    value, low, high = (fitted if kind == "power" else np.exp(fitted)).tolist()
    return Rate(kind, value, low, high, int(t[0]), int(t[-1]))


def _slopes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    centred = x - x.mean()
    return y @ centred / (centred @ centred)
