"""Solves Newton's equations H·d = g, for a symmetric H that may be singular or badly scaled."""

import jax
import jax.numpy as jnp
import jax.scipy.linalg

from foundations import trees

BALANCING_ROUNDS = 12  # each halves the exponents that are still out of balance, and float64's span 2¹¹
ROUNDING = 32  # an eigenvalue below this many times the rounding of the matrix counts as 0


def solve_symmetric(matrix: jax.Array, vector: jax.Array) -> jax.Array:
    """H⁺·g, with the pseudo-inverse H⁺: of the d that bring H·d nearest to g, the shortest.

    Rank is judged after H is balanced, so that a parameter in small units is not taken for one without curvature.
    """
    scales = _balancing(jax.lax.stop_gradient(matrix))
    balanced = scales[:, None] * matrix * scales[None]
    factors = jax.scipy.linalg.lu_factor(balanced)
    least_pivot = jnp.min(jnp.abs(jnp.diagonal(factors[0])))
    may_be_singular = least_pivot < jnp.finfo(matrix.dtype).eps ** 0.5
    return jax.lax.cond(
        may_be_singular,
        lambda: _by_eigenvalues(balanced, scales, vector),
        lambda: scales * jax.scipy.linalg.lu_solve(factors, scales * vector),
    )


def _balancing(matrix: jax.Array) -> jax.Array:
    """Powers of two sᵢ with which the largest of sᵢ·|Hᵢⱼ|·sⱼ is near 1 in every row that is not 0."""

    def improved(_: int, scales: jax.Array) -> jax.Array:
        largest = scales * jnp.max(jnp.abs(matrix) * scales[None], axis=1)
        return trees.divide(scales, jnp.sqrt(largest))

    scales = jax.lax.fori_loop(0, BALANCING_ROUNDS, improved, jnp.ones(len(matrix), matrix.dtype))
    return trees.power_of_two(scales)


def _by_eigenvalues(balanced: jax.Array, scales: jax.Array, vector: jax.Array) -> jax.Array:
    """Solves along the directions that have curvature, and removes the others from both g and d."""
    eps = jnp.finfo(balanced.dtype).eps
    values, vectors = jnp.linalg.eigh(balanced)
    order = jnp.argsort(jnp.abs(values))
    values = values[order]
    vectors = vectors[:, order]
    rounding = eps * jnp.maximum(jnp.abs(values[-1]), len(values) ** 0.5)
    is_null = jnp.abs(values) <= ROUNDING * rounding

    # Undoing the scales could magnify an entry that is only rounding, so those are set to 0 first.
    cleaned = jnp.where(jnp.abs(vectors) > eps**0.5, vectors, 0)
    basis, _ = jnp.linalg.qr(scales[:, None] * cleaned)  # the null vectors come first, so their span is kept
    null_space = jnp.where(is_null[None], basis, 0)

    def outside_null_space(x: jax.Array) -> jax.Array:
        return x - null_space @ (null_space.T @ x)

    coordinates = vectors.T @ (scales * outside_null_space(vector))
    solved = jnp.where(is_null, 0, trees.divide(coordinates, values))
    return outside_null_space(scales * (vectors @ solved))
