"""Shapley values (1953): each feature's mean contribution, over all the orders in which the features could arrive."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from foundations import trees
from foundations.devices import precise, precision
from foundations.errors import InputError, require_count
from foundations.trees import Scalar

Worth: TypeAlias = Callable[[np.ndarray], np.ndarray]  # [coalitions, who is in] ↦ [coalitions]
Progress: TypeAlias = Callable[[float], None] | None

MAX_EXACT, MAX_PLAYERS, MAX_COALITIONS, BATCH = 14, 2000, 5_000_000, 512


@dataclass(frozen=True)
class Shapley:
    """The `values` add up to `full` − `empty`, sampled or not. `errors` are standard errors, and 0 if `exact`.

    A sampled error is at least what one more pair of orders could change, were it as unusual as the most unusual seen.
    """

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
        function: a pure JAX function from a vector to a number. An array of whole numbers or booleans, such as token
            ids, reaches it in that type, if the baseline fits the type too. Anything else reaches it as floats,
            unless it takes only the type that was given.
        baseline: the values of absent features: one vector, or rows over which the function is averaged.
        groups: for each entry, the number from 0 of the feature that it belongs to, as with one-hot columns.
        samples: the orders drawn, if there are too many features to be exact.
    """
    x = np.asarray(point)
    rows = np.atleast_2d(np.asarray(baseline))
    trees.require_real((x, rows), "point and baseline")
    owner = np.arange(x.size) if groups is None else np.asarray(groups)
    if x.ndim != 1 or rows.shape[1:] != x.shape or not rows.size:
        raise InputError(f"point must be a vector, and baseline one or more like it; got {x.shape} and {rows.shape}")
    if owner.shape != x.shape or owner.dtype.kind not in "iu" or owner.min() < 0:
        raise InputError(f"groups needs a whole number from 0 for each of the {x.size:,} entries")
    dtype = _input_type(function, x, rows, is_array=hasattr(point, "dtype"))
    x = x.astype(dtype)
    rows = rows.astype(dtype)

    def worth(present: jax.Array) -> jax.Array:
        outputs = jax.lax.map(lambda row: function(jnp.where(present[owner], x, row)), rows)
        if outputs.size != len(rows):
            raise InputError(f"the function must return one number, not an array of shape {outputs.shape[1:]}")
        trees.require_real(outputs, "the function's value")
        return outputs.mean(dtype=float)

    return of_game(precise(jax.vmap(worth)), int(owner.max()) + 1, samples, root_seed, progress)


def _input_type(function: Callable[[jax.Array], Scalar], x: np.ndarray, rows: np.ndarray, is_array: bool) -> np.dtype:
    """The point's own type or float64, whichever the function takes. A list such as [2, 3] means floats if it can."""
    floats = np.dtype(float)
    if x.dtype.kind not in "biuf" or x.dtype == floats:
        return floats
    with np.errstate(all="ignore"):
        baseline_fits = np.array_equal(rows.astype(x.dtype), rows)
    if not baseline_fits:
        return floats
    keeps_type = is_array and x.dtype.kind != "f"
    preferred, other = (x.dtype, floats) if keeps_type else (floats, x.dtype)
    try:
        with precision():
            jax.eval_shape(lambda given: function(given), x.astype(preferred))
    except (TypeError, ValueError, IndexError):
        return other
    return preferred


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
    errors = _standard_errors(gains)
    if not errors.any():
        method += "; all gave the same, so errors of 0 do not rule out an interaction that none of them met"
    return Shapley(gains.mean(axis=0), errors, float(v[0]), float(v[n]), False, method)


def _standard_errors(gains: np.ndarray) -> np.ndarray:
    """From gains[pair, feature].

    A feature that matters in few orders may have mattered in none of these, and then its own gains show no spread.
    So no error is less than the effect of one pair that deviates as far as any feature's did.
    """
    pairs = len(gains)
    deviations = gains - gains.mean(axis=0)
    largest = np.abs(deviations).max()
    if largest == 0:
        return np.zeros(gains.shape[1])
    spread = largest * np.std(deviations / largest, axis=0, ddof=1)  # the squares themselves may leave the floats
    return np.maximum(spread / pairs**0.5, largest / pairs)


def _evaluated(worth: Worth, members: Callable[[np.ndarray], np.ndarray], count: int, progress: Progress) -> np.ndarray:
    parts = []
    for first in range(0, count, size := min(BATCH, count)):
        parts.append(np.asarray(worth(members(np.arange(first, first + size) % count)), float))
        if not np.isfinite(parts[-1]).all():
            raise InputError("the function is NaN or infinite with some features absent; choose another baseline")
        if progress:
            progress(min(1, (first + size) / count))
    return np.concatenate(parts)[:count]
