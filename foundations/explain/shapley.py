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

MAX_EXACT = 14
MAX_PLAYERS = 2000
MAX_COALITIONS = 5_000_000
BATCH = 512


@dataclass(frozen=True)
class Shapley:
    """The Shapley values of a function's features at one point.

    Attributes:
        values: What each feature adds, of shape [features]. They add up to `full` − `empty`, sampled or not.
        errors: Their standard errors, of shape [features], which are 0 if `exact`. A sampled error is at least what
            one more pair of orders could change, were it as unusual as the most unusual seen.
        empty: The function's value with every feature absent.
        full: Its value with every feature present.
        exact: Whether all coalitions were evaluated.
        method: How the values were computed, in words.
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
    """Computes how much each feature adds to function(point), exactly for up to 14 features and by sampling beyond.

    Args:
        function: A pure JAX function from a vector to a number. An array of whole numbers or booleans, such as token
            ids, reaches it in that type, if the baseline fits the type too. Anything else reaches it as floats,
            unless it takes only the type that was given.
        point: The vector to explain, of shape [d].
        baseline: The values of absent features: one vector of shape [d], or rows of shape [n, d] over which the
            function is averaged.
        groups: For each entry, the number from 0 of the feature that it belongs to, as with one-hot columns. By
            default each entry is a feature.
        samples: The number of orders drawn, at least 4, if there are too many features to be exact.
        root_seed: The seed from which those orders come.
        progress: It is called with the fraction done.

    Returns:
        A `Shapley` with one value and one standard error for each feature.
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

    players = int(owner.max()) + 1
    return of_game(precise(jax.vmap(worth)), players, samples, root_seed, progress)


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
    preferred = x.dtype if keeps_type else floats
    other = floats if keeps_type else x.dtype
    try:
        with precision():
            jax.eval_shape(lambda given: function(given), x.astype(preferred))
    except (TypeError, ValueError, IndexError):
        return other
    return preferred


def of_game(worth: Worth, players: int, samples: int = 256, root_seed: int = 0, progress: Progress = None) -> Shapley:
    """The Shapley values of the game with this `worth`, which always gets batches of one size."""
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
    values = np.zeros(n)
    for i in range(n):
        without = numbers[~members[:, i]]
        sizes = members[without].sum(axis=1)
        values[i] = weights[sizes] @ (v[without + 2**i] - v[without])
    return Shapley(values, np.zeros(n), float(v[0]), float(v[-1]), True, f"exact, from all {2**n:,} coalitions")


def _sampled(worth: Worth, n: int, pairs: int, root_seed: int, progress: Progress) -> Shapley:
    """Each random order is paired with its reverse, which cancels much of the noise. The pairs are independent."""
    in_order = np.tile(np.arange(n), (pairs, 1))
    ranks = np.random.default_rng(root_seed).permuted(in_order, axis=1)
    ranks = np.vstack([ranks, n - 1 - ranks])

    def members(numbers: np.ndarray) -> np.ndarray:
        """Each order has n + 1 coalitions: its first 0, 1, …, n features."""
        orders, sizes = np.divmod(numbers, n + 1)
        return ranks[orders] < sizes[:, None]

    v = _evaluated(worth, members, 2 * pairs * (n + 1), progress)
    by_rank = np.diff(v.reshape(-1, n + 1))
    by_feature = np.take_along_axis(by_rank, ranks, axis=1)
    gains = by_feature.reshape(2, pairs, n).mean(axis=0)
    method = f"sampled from {2 * pairs:,} orders, since {n:,} features are over the exact method's limit of {MAX_EXACT}"
    errors = _standard_errors(gains)
    if not errors.any():
        method += "; all gave the same, so errors of 0 do not rule out an interaction that none of them met"
    return Shapley(gains.mean(axis=0), errors, float(v[0]), float(v[n]), False, method)


def _standard_errors(gains: np.ndarray) -> np.ndarray:
    """The standard error of each feature's mean gain, from gains[pair, feature].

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
    size = min(BATCH, count)
    for first in range(0, count, size):
        numbers = np.arange(first, first + size) % count
        part = np.asarray(worth(members(numbers)), float)
        parts.append(part)
        if not np.isfinite(part).all():
            raise InputError("the function is NaN or infinite with some features absent; choose another baseline")
        if progress:
            progress(min(1, (first + size) / count))
    return np.concatenate(parts)[:count]
