"""Shapley values (1953): each feature's mean contribution, over all the orders in which the features could arrive."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from foundations.devices import precise
from foundations.errors import InputError, require_count
from foundations.trees import Scalar

Worth: TypeAlias = Callable[[np.ndarray], np.ndarray]  # [coalitions, who is in] ↦ [coalitions]
Progress: TypeAlias = Callable[[float], None] | None

MAX_EXACT, MAX_PLAYERS, MAX_COALITIONS, BATCH = 14, 2000, 5_000_000, 512


@dataclass(frozen=True)
class Shapley:
    """The `values` add up to `full` − `empty`, sampled or not. `errors` are standard errors, and 0 if `exact`."""

    values: np.ndarray
    errors: np.ndarray
    empty: float
    full: float
    exact: bool
    method: str


def shapley_values(
    function: Callable[[jax.Array], Scalar],
    point: ArrayLike,
    baseline: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    samples: int = 256,
    root_seed: int = 0,
    progress: Progress = None,
) -> Shapley:
    """How much each feature adds to function(point). Exact for up to 14 features, and sampled beyond.

    Args:
        function: a pure JAX function from a vector to a number.
        baseline: the values of absent features: one vector, or rows over which the function is averaged.
        groups: for each entry, the number from 0 of the feature that it belongs to, as with one-hot columns.
        samples: the orders drawn, if there are too many features to be exact.
    """
    x, rows = np.asarray(point, float), np.atleast_2d(np.asarray(baseline, float))
    owner = np.arange(x.size) if groups is None else np.asarray(groups)
    if x.ndim != 1 or rows.shape[1:] != x.shape or not rows.size:
        raise InputError(f"point must be a vector, and baseline one or more like it; got {x.shape} and {rows.shape}")
    if owner.shape != x.shape or owner.dtype.kind not in "iu" or owner.min() < 0:
        raise InputError(f"groups needs a whole number from 0 for each of the {x.size:,} entries")

    def worth(present: jax.Array) -> jax.Array:
        outputs = jax.lax.map(lambda row: function(jnp.where(present[owner], x, row)), rows)
        if outputs.size != len(rows):
            raise InputError(f"the function must return one number, not an array of shape {outputs.shape[1:]}")
        return outputs.mean(dtype=float)

    return of_game(precise(jax.vmap(worth)), int(owner.max()) + 1, samples, root_seed, progress)


def of_game(worth: Worth, players: int, samples: int = 256, root_seed: int = 0, progress: Progress = None) -> Shapley:
    """`worth` always gets batches of one size."""
    require_count("samples", samples, least=4)
    if players > MAX_PLAYERS:
        raise InputError(f"there are {players:,} features, and the limit for Shapley values is {MAX_PLAYERS:,}")
    if players <= MAX_EXACT:
        return _exact(worth, players, progress)
    if samples * players > MAX_COALITIONS:
        raise InputError(f"with {players:,} features, samples may be at most {MAX_COALITIONS // players:,}")
    return _sampled(worth, players, samples // 2, root_seed, progress)


def _exact(worth: Worth, n: int, progress: Progress) -> Shapley:
    """φᵢ = Σ over S without i of |S|!·(n − |S| − 1)!/n! · (v(S ∪ {i}) − v(S)). The bits of a number say who is in."""
    numbers = np.arange(2**n)
    members = (numbers[:, None] >> np.arange(n)) % 2 == 1
    v = _evaluated(worth, members.__getitem__, 2**n, progress)
    weights = np.array([1 / (n * math.comb(n - 1, size)) for size in range(n)])
    without = [numbers[~members[:, i]] for i in range(n)]
    values = np.array([weights[members[s].sum(axis=1)] @ (v[s + 2**i] - v[s]) for i, s in enumerate(without)])
    return Shapley(values, np.zeros(n), float(v[0]), float(v[-1]), True, f"exact, from all {2**n:,} coalitions")


def _sampled(worth: Worth, n: int, pairs: int, root_seed: int, progress: Progress) -> Shapley:
    """Each random order is paired with its reverse, which cancels much of the noise. The pairs are independent."""
    ranks = np.random.default_rng(root_seed).permuted(np.tile(np.arange(n), (pairs, 1)), axis=1)
    ranks = np.vstack([ranks, n - 1 - ranks])
    v = _evaluated(worth, lambda k: ranks[k // (n + 1)] < k[:, None] % (n + 1), 2 * pairs * (n + 1), progress)
    gains = np.take_along_axis(np.diff(v.reshape(-1, n + 1)), ranks, axis=1).reshape(2, pairs, n).mean(axis=0)
    method = f"sampled from {2 * pairs:,} orders, since {n:,} features are over the exact method's limit of {MAX_EXACT}"
    return Shapley(gains.mean(axis=0), gains.std(axis=0, ddof=1) / pairs**0.5, float(v[0]), float(v[n]), False, method)


def _evaluated(worth: Worth, members: Callable[[np.ndarray], np.ndarray], count: int, progress: Progress) -> np.ndarray:
    parts = []
    for first in range(0, count, size := min(BATCH, count)):
        parts.append(np.asarray(worth(members(np.arange(first, first + size) % count)), float))
        if not np.isfinite(parts[-1]).all():
            raise InputError("the function is NaN or infinite with some features absent; choose another baseline")
        if progress:
            progress(min(1, (first + size) / count))
    return np.concatenate(parts)[:count]
