"""The test for a sampled bound on a probability, P(event) ≤ b_t, from how many seeds saw the event."""

import numpy as np

from foundations.claims.betting import ALPHA, MARGIN


def refuting_column(events: np.ndarray, seeds: int, bound: np.ndarray) -> int | None:
    """The checkpoint with the strongest evidence against the bound, if the exact binomial test rejects it."""
    from scipy import special

    chances = np.where(events > 0, special.bdtrc(np.maximum(events - 1, 0), seeds, np.clip(bound, 0, 1)), 1.0)
    return int(chances.argmin()) if chances.min() <= ALPHA / len(bound) else None


def doubt(events: np.ndarray, seeds: int, bound: np.ndarray) -> tuple[int, str] | None:
    """A checkpoint at which the probability may still be above the bound by more than the margin, with the reason."""
    from scipy import special

    most = np.where(events < seeds, special.betaincinv(events + 1, np.maximum(seeds - events, 1), 1 - ALPHA), 1.0)
    excess = most - (1 + MARGIN) * bound
    if excess.max() <= 0:
        return None
    column = int(excess.argmax())
    seen = f"{events[column]:,} of {seeds:,} runs give 1, so the probability may be up to {most[column]:.3g}"
    return column, f"{seen}, and the bound is {bound[column]:.3g}; more seeds may settle it"
