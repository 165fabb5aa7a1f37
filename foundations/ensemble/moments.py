"""Exact expectations for SGD on a quadratic problem, for any number of steps.

With z = (x − x*, 1), a sampled gradient is G_ξ·z for a matrix G_ξ, so a step is z ← (I − α·G_ξ)·z. The draw is
independent of z, which closes a recursion for E z·zᵀ. The mean of a quadratic measure follows from that matrix.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from foundations import trees
from foundations.devices import epsilon, precise, precision
from foundations.ensemble import stepping, structure
from foundations.errors import InputError, require_count
from foundations.measures import Quantity, Snapshot
from foundations.optim.settings import Schedule, at
from foundations.problems import Problem
from foundations.trees import Scalar, Tree

MAX_DIMENSION = 32  # a step costs dimension⁴
MAX_ENTRIES = 2**25  # of all the G_ξ together


def obstacle(problem: Problem, quantity: Quantity) -> str | None:
    """Why the recursion does not apply, or None if it does."""
    if not problem.quadratic or problem.size is None or problem.minimizer is None:
        return "the problem is not a finite sum of quadratics with a known minimiser"
    if problem.dimension > MAX_DIMENSION or problem.size * (problem.dimension + 1) ** 2 > MAX_ENTRIES:
        return f"the problem is too large: the limits are {MAX_DIMENSION} dimensions and {MAX_ENTRIES:,} for n·d²"
    if not getattr(quantity, "quadratic", False):
        return "the quantity must be a quadratic one from `measures`, such as measures.gap"
    return None


def exact_means(
    problem: Problem,
    learning_rate: Schedule | np.ndarray,
    quantity: Quantity,
    *,
    steps: int,
    batch_size: int = 1,
    weights: Schedule = None,
) -> np.ndarray:
    """E quantity after 0, 1, …, `steps` steps of SGD with replacement. `learning_rate` may list every step."""
    require_count("steps", steps)
    require_count("batch_size", batch_size)
    if hasattr(learning_rate, "update"):
        raise InputError("exact_means takes the learning rate of plain SGD, and not an optimizer")
    if reason := obstacle(problem, quantity):
        raise InputError(f"no exact recursion: {reason}")
    with precision():
        rates, shares = (
            np.broadcast_to(jax.jit(jax.vmap(functools.partial(at, s)))(np.arange(steps)) if callable(s) else s, steps)
            for s in (learning_rate, 1.0 if weights is None else weights)
        )
        matrices, form = (np.asarray(a) for a in _linearise(quantity, problem))
    totals = np.cumsum(shares)
    shares = shares / np.where(totals > 0, totals, 1)

    n, size = matrices.shape[:2]
    mean = matrices.mean(axis=0)
    deviations = (matrices - mean).reshape(n, -1)
    covariance = (deviations.T @ deviations / (n * batch_size)).reshape((size,) * 4)
    spread = covariance.transpose(0, 2, 1, 3).reshape(size**2, size**2)  # S ↦ E (G_ξ − Ḡ)·S·(G_ξ − Ḡ)ᵀ
    starts = [problem.start] if problem.starts is None else list(problem.starts)
    z = np.array([np.append(trees.flatten(x) - trees.flatten(problem.minimizer), 1) for x in starts])
    return _recursion(mean, spread, form, z.T @ z / len(z), rates.astype(float), shares)


@functools.partial(jax.jit, static_argnums=0)
def _linearise(quantity: Quantity, problem: Problem) -> tuple[jax.Array, jax.Array]:
    """The matrices G_ξ, and Q such that the quantity is wᵀQw, where w stacks z and its average."""
    d = problem.dimension

    def point(offset: jax.Array) -> Tree:
        return trees.add(problem.minimizer, trees.unflatten(offset, problem.start))

    def affine(draw: jax.Array) -> jax.Array:
        gradient = jax.grad(lambda offset: problem.term(point(offset), draw))
        return jnp.pad(jnp.column_stack([jax.jacfwd(gradient)(jnp.zeros(d)), gradient(jnp.zeros(d))]), ((0, 1), (0, 0)))

    def measured(w: jax.Array) -> Scalar:
        return quantity(problem, Snapshot(point(w[:d]), point(w[d + 1 : -1]), None, None))

    origin = jnp.zeros(2 * d + 2)
    value, slope = jax.value_and_grad(measured)(origin)
    form = (jax.hessian(measured)(origin) / 2).at[d].add(slope).at[d, d].add(value)  # entry d of w is the constant 1
    return jax.vmap(affine)(jnp.arange(problem.size)), form


@precise
def _recursion(mean: Any, spread: Any, form: Any, first: Any, rates: Any, shares: Any) -> jax.Array:
    def expectation(zz: jax.Array, az: jax.Array, aa: jax.Array) -> Scalar:
        # An entry that overflowed must not spoil a measure that does not read it.
        return jnp.sum(jnp.where(form == 0, 0, form * jnp.block([[zz, az.T], [az, aa]])))

    def step(moments: tuple, inputs: tuple) -> tuple[tuple, Scalar]:
        (zz, az, aa), (rate, share) = moments, inputs  # E z·zᵀ, E z̄·zᵀ and E z̄·z̄ᵀ
        aa = (1 - share) ** 2 * aa + share * (1 - share) * (az + az.T) + share**2 * zz
        move = jnp.eye(len(mean)) - rate * mean
        az = ((1 - share) * az + share * zz) @ move.T
        zz = move @ zz @ move.T + rate**2 * (spread @ zz.ravel()).reshape(zz.shape)
        return (zz, az, aa), expectation(zz, az, aa)

    return jnp.append(expectation(first, first, first), jax.lax.scan(step, (first,) * 3, (rates, shares))[1])


def plain_step_sizes(optimizer: optax.GradientTransformation, params: Tree, steps: int) -> np.ndarray | None:
    """The α_k of an optimizer whose update is −α_k·g, or None if it does anything else.

    Its program must be linear, with no memory. Random gradients and points then expose weight decay or an offset.
    """

    def probe(pairs: jax.Array) -> jax.Array:
        def step(state: Any, k: jax.Array) -> tuple[Any, jax.Array]:
            g, x = pairs[k % len(pairs)]
            gradient = trees.unflatten(g, params)
            updates, state = optax.with_extra_args_support(optimizer).update(
                gradient, state, trees.unflatten(x, params), value=None, grad=gradient, value_fn=None
            )
            ratios = -jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(updates)]) / g
            return state, jnp.stack([ratios.min(), ratios.max()])

        return jax.lax.scan(step, stepping.initial_state(optimizer, params), jnp.arange(steps))[1]

    sizes = epsilon() ** np.array([2.0, 0.0, -2.0]).reshape(3, 1, 1, 1)
    pairs = sizes * np.random.default_rng(0).normal(size=(3, 61, 2, len(trees.flatten(params))))
    program = structure.read(optimizer, params)
    if stepping.is_random(optimizer, params) or not program.linear or program.remembers:
        return None
    try:
        ratios = precise(jax.vmap(probe), brief=steps < 10**5)(pairs)
    except (TypeError, AttributeError, ValueError):  # it reads the value or the function, so it is not plain SGD
        return None
    rates = ratios[1, :, 0]
    return rates if np.all(np.abs(ratios - rates[:, None]) <= 8 * epsilon() * np.abs(rates[:, None])) else None
