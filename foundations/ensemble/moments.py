"""Exact expectations for SGD on a quadratic problem, for any number of steps.

With z = (x − x*, 1), a sampled gradient is G_ξ·z for a matrix G_ξ, so a step is z ← (I − α·G_ξ)·z. The draw is
independent of z, which closes a recursion for E z·zᵀ. The mean of a quadratic measure follows from that matrix.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from foundations import compiling, disturbing, programs, trees
from foundations.devices import epsilon, own_settings
from foundations.ensemble import doubts, stepping, structure, tiling
from foundations.ensemble.method import Method
from foundations.errors import InputError, require_count
from foundations.measures import Measure, Quantity, Snapshot
from foundations.optim.settings import Schedule
from foundations.problems import Problem
from foundations.programs import Frozen
from foundations.trees import Scalar, Tree

MAX_DIMENSION = 32  # a step costs dimension⁴
MAX_ENTRIES = 2**25  # of all the G_ξ together


class Matrices(NamedTuple):
    """What the recursion is made of."""

    mean: Any  # Ḡ, the mean of the G_ξ
    spread: Any  # the map S ↦ E (G_ξ − Ḡ)·S·(G_ξ − Ḡ)ᵀ, for a batch
    form: Any  # Q such that the quantity is wᵀQw, where w stacks z and its average
    first: Any  # E z·zᵀ at the start


def obstacle(problem: Problem, quantity: Quantity) -> str | None:
    """Why the recursion does not apply, or None if it does."""
    if not problem.quadratic or problem.size is None or problem.minimizer is None:
        return "the problem is not a finite sum of quadratics with a known minimiser, or its noise is no finite list"
    if problem.dimension > MAX_DIMENSION or problem.size * (problem.dimension + 1) ** 2 > MAX_ENTRIES:
        return f"the problem is too large: the limits are {MAX_DIMENSION} dimensions and {MAX_ENTRIES:,} for n·d²"
    inner: Any = _innermost(quantity)
    if not (getattr(inner, "quadratic", False) and _is_at_affine_point(inner, problem)):
        return "the quantity must be a quadratic one from `measures`, such as measures.gap, or a running mean of one"
    return None


def _innermost(quantity: Quantity) -> Quantity:
    """What a running mean averages, or the quantity itself."""
    mean_of = getattr(quantity, "mean_of", None)
    return _innermost(mean_of[0]) if mean_of else quantity


def _is_at_affine_point(measure: Measure, problem: Problem) -> bool:
    """Whether its point is an affine function of the iterate and the average alone."""
    x = problem.start
    try:
        with own_settings():
            point, _ = programs.freeze(measure.point, Snapshot(x, x, None, np.zeros((), int)))
    except (*structure.UNTRACEABLE, LookupError):
        return False
    return structure.is_affine(point)


def through_running_means(quantity: Quantity, means: np.ndarray) -> np.ndarray:
    """E quantity from the means[…, step] of its innermost measure. A mean over steps commutes with one over runs."""
    mean_of = getattr(quantity, "mean_of", None)
    if mean_of is None:
        return means
    inner, schedule = mean_of
    means = through_running_means(inner, means)
    weights = _listed(1.0 if schedule is None else schedule, means.shape[-1] - 1)
    weights = np.where(weights < 0, np.nan, weights)
    with np.errstate(all="ignore"):
        sums = np.cumsum(np.where(weights == 0, 0, weights * means[..., :-1]), axis=-1)
        totals = np.cumsum(weights)
        later = np.where(totals == 0, means[..., 1:], sums / np.where(totals < np.inf, totals, np.nan))
    return np.concatenate([means[..., :1], later], axis=-1)


def exact_means(
    problem: Problem,
    learning_rate: Schedule | np.ndarray,
    quantity: Quantity,
    *,
    steps: int,
    batch_size: int = 1,
    weights: Schedule = None,
) -> np.ndarray:
    """Computes the exact mean of a quantity along SGD with replacement, by a recursion for second moments.

    Args:
        problem: A quadratic problem in at most 32 dimensions, with a known minimiser and no Gaussian noise.
        learning_rate: The step, as a number, a schedule of k = 0, 1, …, or an array of shape [steps].
        quantity: A quadratic measure from `measures`, such as `measures.gap`, or a running mean of one.
        steps: The number of updates.
        batch_size: The number of terms drawn at each step.
        weights: A schedule of k that weights the average of the iterates. By default the average is uniform.

    Returns:
        E quantity after 0, 1, …, `steps` steps, of shape [steps + 1].
    """
    require_count("steps", steps)
    require_count("batch_size", batch_size)
    if hasattr(learning_rate, "update"):
        raise InputError("exact_means takes the learning rate of plain SGD, and not an optimizer")
    reason = obstacle(problem, quantity)
    if reason:
        raise InputError(f"no exact recursion: {reason}")
    with own_settings():
        rates = _listed(learning_rate, steps)
        shares = _listed(1.0 if weights is None else weights, steps)
        measure = freeze_quadratic(quantity, problem)
        matrices = linearise(problem, measure, batch_size)

        def leg(moments: Any, begun: int | None, length: int) -> tuple[jax.Array, Any]:
            own = slice(begun, (begun or 0) + length)
            return _recursion(matrices, rates[own], shares[own], moments)

        return through_running_means(quantity, _in_legs(leg, steps, work_of_step(problem)))


def work_of_step(problem: Problem) -> int:
    """The work of one step of the recursion, in the unit of `tiling.py`."""
    return max((problem.dimension + 1) ** 4 // 4, 10)


def _in_legs(leg: Callable[[Any, int | None, int], tuple[jax.Array, Any]], steps: int, work: int) -> np.ndarray:
    """The means after 0, 1, …, `steps` steps, from calls that are short enough for Ctrl-C to be heard.

    leg(carried, begun, length) gives the means before and after each of its steps, and what the next leg takes up.
    """
    length = tiling.leg_length(work)
    first = steps if steps <= 2 * length else steps % length or length
    values, carried = leg(None, None, first)
    parts = [np.asarray(values)]
    for begun in range(first, steps, length):
        values, carried = leg(carried, begun, length)
        parts.append(np.asarray(values)[..., 1:])
    return np.concatenate(parts, axis=-1)


def _listed(schedule: Schedule | np.ndarray, steps: int) -> np.ndarray:
    if callable(schedule):
        frozen, _ = programs.freeze(schedule, np.zeros((), int))
        schedule = jax.vmap(frozen)(np.arange(steps))
    return np.broadcast_to(np.asarray(schedule, float), steps)


def freeze_quadratic(quantity: Quantity, problem: Problem) -> Frozen:
    """The quantity, or what it averages, as a function of (problem, point, average)."""

    def measure(problem: Problem, x: Tree, average: Tree) -> Scalar:
        return _innermost(quantity)(problem, Snapshot(x, average, None, 0))

    return programs.freeze(measure, problem, problem.start, problem.start)[0]


def _point(problem: Problem, offset: jax.Array) -> Tree:
    return trees.add(problem.minimizer, trees.unflatten(offset, problem.start))


def _in_offsets(problem: Problem, seen: Problem, measure: Frozen) -> Callable[[jax.Array], Scalar]:
    """The measure on the problem `seen`, as a function of w."""
    d = problem.dimension
    return lambda w: measure(seen, _point(problem, w[:d]), _point(problem, w[d + 1 : -1]))


def _at_minimizer(problem: Problem, seen: Problem, measure: Frozen) -> tuple[jax.Array, jax.Array]:
    """Each term's gradient at x*, and the row of Q that the constant 1 of w multiplies. Terms cancel in both."""
    d = problem.dimension
    gradient = jax.grad(lambda offset, draw: problem.term(_point(problem, offset), draw))
    gradients = jax.vmap(lambda draw: gradient(jnp.zeros(d), draw))(jnp.arange(problem.size))
    value, slope = jax.value_and_grad(_in_offsets(problem, seen, measure))(jnp.zeros(2 * d + 2))
    return gradients, slope.at[d].set(value)


def _odds(problem: Problem) -> jax.Array:
    """How many times as likely each term is as under uniform sampling."""
    return jnp.ones(problem.size or 1) if problem.probabilities is None else problem.size * problem.probabilities


@functools.partial(compiling.kept, static=(2,))
def linearise(problem: Problem, measure: Frozen, batch_size: int) -> Matrices:
    d = problem.dimension
    n = problem.size or 1
    gradients, row = _at_minimizer(problem, problem, measure)
    hessian = jax.hessian(lambda offset, draw: problem.term(_point(problem, offset), draw))
    hessians = jax.vmap(lambda draw: hessian(jnp.zeros(d), draw))(jnp.arange(n))
    affine = jnp.concatenate([hessians, gradients[..., None]], axis=2)
    matrices = jnp.pad(affine, ((0, 0), (0, 1), (0, 0)))  # a last row of zeros, since the 1 in z never moves
    odds = _odds(problem)
    mean = (odds[:, None, None] * matrices).mean(axis=0)
    deviations = (matrices - mean[None]).reshape(n, -1)
    covariance = (deviations.T @ (odds[:, None] * deviations) / (n * batch_size)).reshape((d + 1,) * 4)
    spread = covariance.transpose(0, 2, 1, 3).reshape((d + 1) ** 2, -1)

    curvature = jax.hessian(_in_offsets(problem, problem, measure))(jnp.zeros(2 * d + 2))
    form = (curvature / 2).at[d].add(row)
    starts = jax.tree.map(lambda a: a[None], problem.start) if problem.starts is None else problem.starts
    z = jax.vmap(lambda x: jnp.append(_flat(trees.subtract(x, problem.minimizer)), 1))(starts)
    return Matrices(mean, spread, form, z.T @ z / len(z))


@compiling.kept
def _recursion(matrices: Matrices, rates: jax.Array, weights: jax.Array | None, moments: Any) -> tuple:
    """The mean at first and after each step, and the last moments. It starts from `moments`, unless they are None.

    With no weights, the quantity does not read the average.
    """
    mean, spread, form, first = matrices
    size = len(mean)

    def expectation(zz: jax.Array, averaged: tuple | None) -> Scalar:
        # An entry that overflowed must not spoil a measure that does not read it.
        if averaged is None:
            return jnp.sum(jnp.where(form[:size, :size] == 0, 0, form[:size, :size] * zz))
        az, aa, _ = averaged
        return jnp.sum(jnp.where(form == 0, 0, form * jnp.block([[zz, az.T], [az, aa]])))

    def step(moments: tuple, inputs: tuple) -> tuple[tuple, Scalar]:
        zz, averaged = moments  # zz is E z·zᵀ
        rate, weight = inputs
        move = jnp.eye(size) - rate * mean
        if averaged is not None:
            az, aa, total = averaged  # E z̄·zᵀ, E z̄·z̄ᵀ, and the weight so far
            share = trees.divide(weight, total + weight)
            aa = (1 - share) ** 2 * aa + share * (1 - share) * (az + az.T) + share**2 * zz
            az = ((1 - share) * az + share * zz) @ move.T
            averaged = az, aa, total + weight
        moved = move @ zz @ move.T
        noise = rate * (rate * (spread @ zz.ravel())).reshape(zz.shape)
        zz = moved + noise
        return (zz, averaged), expectation(zz, averaged)

    if moments is None:
        moments = first, None if weights is None else (first, first, jnp.zeros(()))
    at_start = expectation(*moments)
    last, after_steps = jax.lax.scan(step, moments, (rates, weights))
    return jnp.append(at_start, after_steps), last


def means(method: Method, batch: stepping.Batch, matrices: Matrices, steps: int) -> np.ndarray:
    """E quantity after 0, 1, …, `steps` steps of a method that is plain SGD."""
    return _in_legs(functools.partial(_leg, method, batch, matrices), steps, work_of_step(batch.problem))


@functools.partial(compiling.kept, static=(5,))
def _leg(method: Method, batch: stepping.Batch, matrices: Matrices, carried: Any, begun: Any, length: int) -> tuple:
    """A leg of `means`. It carries the optimizer's state and the moments."""
    state, moments = carried or (None, None)
    state, rates = _step_sizes(method, batch, lambda k: jnp.ones((2, batch.problem.dimension)), length, state)
    weights = None
    if method.averages and method.weights:
        numbers = jnp.arange(length) if begun is None else begun + jnp.arange(length)
        weights = jax.vmap(method.weights)(numbers).astype(float)
    elif method.averages:
        weights = jnp.ones(length)
    values, moments = _recursion(matrices, rates[:, 0], weights, moments)
    return values, (state, moments)


def disturbed_means(
    method: Method,
    batch: stepping.Batch,
    matrices: Matrices,
    measure: Frozen,
    doubt: doubts.Doubt,
    salts: jax.Array,
    steps: int,
) -> np.ndarray:
    """`means` for each salt, with its rounding disturbed: [salts, steps + 1]."""
    leg = functools.partial(_disturbed_leg, (method, batch, matrices, measure, doubt), salts)
    return _in_legs(leg, steps, len(salts) * max(work_of_step(batch.problem), 1000))


@functools.partial(compiling.kept, static=(4,))
def _disturbed_leg(given: tuple, salts: jax.Array, carried: Any, begun: Any, length: int) -> tuple:
    method, batch, matrices, measure, doubt = given
    problem = batch.problem
    d = problem.dimension

    def with_salt(salt: jax.Array, carried: Any) -> tuple:
        seen = doubts.doubted(problem, doubt, salt)
        gradients, row = disturbing.disturbed(_at_minimizer, salt)(problem, seen, measure)
        # The terms' errors are given their full size in the mean, since `spread` is not made again.
        error = (_odds(problem)[:, None] * (gradients - exact)).sum(axis=0) / len(gradients) ** 0.5
        mean = matrices.mean.at[:d, d].add(error)
        moved = matrices._replace(mean=mean, form=matrices.form.at[d].set(row))
        return disturbing.disturbed(lambda *given: _leg(*given, length), salt)(method, batch, moved, carried, begun)

    exact, _ = _at_minimizer(problem, problem, measure)
    return jax.vmap(with_salt)(salts, carried)


def is_plain(method: Method, batch: stepping.Batch, steps: int) -> bool:
    """Whether the update is −α_k·g.

    Its program must be linear, with no memory. Random gradients and points then expose weight decay or an offset.
    """
    linear, remembers = structure.dependence(method.update)
    if method.random or remembers or not linear:
        return False
    sizes = epsilon() ** np.array([2.0, 0.0, -2.0]).reshape(3, 1, 1, 1)
    pairs = sizes * np.random.default_rng(0).normal(size=(3, 61, 2, batch.problem.dimension))
    ranges = np.asarray(_probe(method, batch, pairs, steps))
    rates = ranges[1, :, :1]
    return bool(np.all(np.abs(ranges - rates) <= 8 * epsilon() * np.abs(rates)))


@functools.partial(compiling.kept, static=(3,))
def _probe(method: Method, batch: stepping.Batch, pairs: jax.Array, steps: int) -> jax.Array:
    def step_sizes(own: jax.Array) -> jax.Array:
        return _step_sizes(method, batch, lambda k: own[k % len(own)], steps)[1]

    return jax.vmap(step_sizes)(pairs)


def _step_sizes(method: Method, batch: stepping.Batch, pair: Callable, steps: int, state: Any = None) -> tuple:
    """The last state, and the range of −update/g at each step, where pair(k) gives the gradient and the point."""
    like = batch.problem.start

    def step(state: Any, k: jax.Array) -> tuple[Any, jax.Array]:
        g, x = pair(k)
        state, updates = method.update(state, trees.unflatten(g, like), trees.unflatten(x, like), 0.0, batch, {})
        ratios = -_flat(updates) / g
        return state, jnp.stack([ratios.min(), ratios.max()])

    return jax.lax.scan(step, method.init(like, {}) if state is None else state, jnp.arange(steps))


def _flat(x: Tree) -> jax.Array:
    return jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(x)])
