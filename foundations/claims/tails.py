"""Looks for a mean that grows while nearly every run converges.

Late in such a run the few paths that carry the mean are in no sample, and all looks well. Early in it they still are:
the mean is seen to rise as ever fewer seeds carry it.
"""

import numpy as np

from foundations.claims.betting import MIN_EFFECTIVE_SEEDS, effective_seeds
from foundations.claims.question import Observed

WATCHED = 16  # steps


def watched_steps(last: int) -> np.ndarray:
    """Steps from 0 to `last`, close enough together to see a tail form."""
    return np.union1d(0, np.geomspace(1, max(last, 1), WATCHED).round()).astype(int)


def hidden_growth(observed: Observed, judged: np.ndarray, bound: np.ndarray, is_steady: bool) -> str | None:
    """Why `holds` cannot be said at the `judged` steps, or None.

    Where too few seeds carry the mean, its trend until then is carried on, and must end under the bound. A trend says
    nothing of a method that is not steady, as with a schedule. Its runs must then still show the mean at each step.
    """
    steps, samples, rounding = observed
    with np.errstate(all="ignore"):
        sizes = np.nan_to_num(np.abs(samples))
        means = sizes.mean(axis=0)
        carriers = effective_seeds(sizes)
        is_heavy = (means > 100 * rounding) & (carriers < min(MIN_EFFECTIVE_SEEDS, len(samples) / 32))
        if not is_heavy.any():
            return None
        heavy = int(is_heavy.argmax())
        trusted = max(heavy - 1, 0)
        before = max(int(np.searchsorted(steps, steps[trusted] / 2, "right")) - 1, 0)
        change = np.log(means[trusted] / means[before]) + 2 / np.sqrt(carriers[trusted])
        projected = means[trusted] * np.exp(change * (judged - steps[trusted]) / (steps[trusted] - steps[before]))
    is_shown = (means > 100 * rounding)[np.searchsorted(steps, judged).clip(max=len(steps) - 1)]
    is_safe = (projected <= bound) & (is_steady | is_shown)
    if np.all(is_safe | (judged <= steps[trusted])):
        return None
    seen = f"by step {steps[heavy]:,} about {carriers[heavy]:.0f} of {len(samples):,} runs carry the mean"
    return f"{seen}, and rarer runs could carry it past the bound; a one-step claim may settle it"
