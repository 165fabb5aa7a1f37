"""Reference solvers that only multiply by a sparse matrix. What they cannot bound, they leave unknown."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from foundations.problems.solvers import SEPARABLE, UNCONVERGED, Solution

EPSILON = np.finfo(float).eps
MAX_GRAM = 2_000  # the side of a Gram matrix whose eigenvalues are all computed
LANCZOS_MARGIN = 1e7  # residuals
MAX_DOUBT = 1e-6  # about x*, as a share of the problem's size
UNBOUNDED = (
    "with l2 = 0 the solver for sparse data cannot bound its distance to a minimiser, so none is known; "
    "l2 > 0 would give one"
)

# From the products ⟨a_i, x⟩ to each term's misfit, and its first and second derivatives.
Misfits: TypeAlias = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]


def spectrum_bounds(a: sparse.csr_array) -> tuple[float, float]:
    """A lower bound on the least eigenvalue of AᵀA/n, and an upper bound on the largest."""
    core = _core(a)
    if not core.nnz:
        return 0.0, 0.0
    n, d = a.shape
    if min(core.shape) > MAX_GRAM:
        return 0.0, min(_bound_from_sizes(core), _bound_from_lanczos(core)) / n
    least, largest = _gram_bounds(core)
    has_null_space = min(core.shape) < d
    return (0.0 if has_null_space else least / n), largest / n


def _core(a: sparse.csr_array, weights: np.ndarray | None = None) -> sparse.csr_array:
    """The matrix without its empty rows and columns, and with its rows multiplied by any `weights`."""
    weighted = a if weights is None else sparse.diags_array(weights) @ a
    return weighted[np.flatnonzero(np.diff(a.indptr))][:, np.unique(a.indices)]


def _gram_bounds(a: sparse.csr_array) -> tuple[float, float]:
    """Bounds on the extreme eigenvalues of the smaller of AᵀA and AAᵀ, which allow for rounding."""
    gram = a.T @ a if a.shape[1] <= a.shape[0] else a @ a.T
    values = np.linalg.eigvalsh(gram.toarray())
    rounding = 10 * (len(values) + max(a.shape) ** 0.5) * EPSILON * values[-1]
    return max(float(values[0] - rounding), 0.0), float(values[-1] + rounding)


def _bound_from_sizes(a: sparse.csr_array) -> float:
    """Collatz and Wielandt: ‖A‖² ≤ max_j (|A|ᵀ|A|v)_j / v_j for any v > 0. It can be tight if no entry is negative."""
    sizes = abs(a)
    v = np.ones(a.shape[1])
    bound = np.inf
    for _ in range(40):
        image = sizes.T @ (sizes @ v)
        bound = min(bound, float(np.max(image / v)))
        v = np.maximum(image / (image.max() or 1.0), 1e-100)
    return bound * (1 + sum(a.shape) * EPSILON)


def _bound_from_lanczos(a: sparse.csr_array) -> float:
    """Lanczos's estimate of ‖A‖², which is from below, raised by many times its residual. It is ∞ if there is none.

    The estimate falls short by at most the residual, times the start's part along the eigenvector that was found
    over its part along the top one. The start is random, so that ratio is over the margin about once in 10⁷ times.
    """
    tall = a if a.shape[1] <= a.shape[0] else a.T
    side = tall.shape[1]
    unit = np.abs(a.data).max() ** 2  # ARPACK's tolerance is absolute for small eigenvalues
    gram = linalg.LinearOperator((side, side), lambda v: tall.T @ (tall @ v) / unit, dtype=float)
    start = np.random.default_rng(0).normal(size=side)
    try:
        (value,), vectors = linalg.eigsh(gram, k=1, which="LA", v0=start, maxiter=100)
    except linalg.ArpackError:
        return np.inf
    residual = np.linalg.norm(gram @ vectors[:, 0] - value * vectors[:, 0])
    return float(unit * (value + LANCZOS_MARGIN * max(residual, EPSILON * value)))


def least_squares_minimizer(a: sparse.csr_array, b: np.ndarray, l2: float, start: np.ndarray) -> Solution | str:
    """The minimiser of mean ½(⟨a_i, x⟩ − b_i)² + (l2/2)‖x‖² nearest the start, or why it is unknown."""

    def misfits(products: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return (products - b) ** 2 / 2, products - b, np.ones(len(b))

    return _minimizer(a, misfits, l2, start, fading=0.0)


def logistic_minimizer(rows: sparse.csr_array, l2: float, start: np.ndarray) -> Solution | str:
    """The minimiser of mean log(1 + exp(−⟨row, x⟩)) + (l2/2)‖x‖² nearest the start, or the reason for having none."""
    if not l2 and not np.array_equal(np.unique(rows.indices[rows.data > 0]), np.unique(rows.indices[rows.data < 0])):
        return SEPARABLE  # by a single feature

    def misfits(margins: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        losses = np.logaddexp(0, -margins)
        wrong = np.exp(-np.logaddexp(0, margins))
        return losses, -wrong, wrong * np.exp(-losses)

    unseen = start.copy()
    unseen[rows.indices] = 0  # far from 0 the loss has no curvature, and Newton's method no step
    return _minimizer(rows, misfits, l2, unseen, fading=float(linalg.norm(rows, axis=1).max()))


def _minimizer(a: sparse.csr_array, misfits: Misfits, l2: float, start: np.ndarray, fading: float) -> Solution | str:
    """Newton's point, with bounds on its errors. Over a distance r, the curvature falls by at most exp(−fading·r).

    With a curvature of at least m, x* is within ‖∇f‖/m. If m holds only at the point, and fading·2‖∇f‖/m ≤ 1, then f
    rises along every ray from 2‖∇f‖/m on. So a minimiser exists, within that distance.
    """
    if not a.nnz:
        return Solution(np.zeros_like(start) if l2 else start, 0.0, 0.0, 0.0)
    if not l2 and min(_core(a).shape) > MAX_GRAM:
        return UNBOUNDED
    n = a.shape[0]
    x = _newton(a, misfits, l2, np.zeros_like(start) if l2 else start)
    _, slopes, curvatures = misfits(a @ x)
    residual = float(np.linalg.norm(a.T @ slopes / n + l2 * x))
    sizes = abs(a)
    terms = np.linalg.norm(sizes.T @ (np.abs(slopes) + curvatures * (sizes @ np.abs(x))) / n + l2 * np.abs(x))
    slope = residual + 4 * EPSILON * terms  # with what rounding may hide
    size = np.linalg.norm(x) + terms / (a.data @ a.data / n + l2)

    distance = slope / l2 if l2 else np.inf
    if not l2:
        least, _ = _gram_bounds(_core(a, np.sqrt(curvatures / n)))  # in the span of the rows, where x* − x₀ lies
        if least and 2 * fading * slope <= least:
            distance = 2 * slope / least
    if not distance <= MAX_DOUBT * size:
        return UNCONVERGED if l2 else UNBOUNDED
    return Solution(x, residual, float(distance), float(slope * distance))


def _newton(a: sparse.csr_array, misfits: Misfits, l2: float, x: np.ndarray) -> np.ndarray:
    """Newton's method with conjugate gradients, until neither f nor its gradient falls."""
    n = a.shape[0]

    def value_and_gradient(x: np.ndarray) -> tuple[float, np.ndarray]:
        values, slopes, _ = misfits(a @ x)
        return values.mean() + l2 / 2 * x @ x, a.T @ slopes / n + l2 * x

    value, gradient = value_and_gradient(x)
    for _ in range(60):
        step = _newton_step(a, misfits(a @ x)[2] / n, l2, gradient)
        rounding = 16 * EPSILON * value
        for size in 0.5 ** np.arange(40):
            new_value, new_gradient = value_and_gradient(x - size * step)
            if new_value <= value - size * (gradient @ step) / 4 + rounding:
                break
        else:
            return x
        if new_value >= value - rounding and not np.linalg.norm(new_gradient) < np.linalg.norm(gradient) / 2:
            return x
        x = x - size * step
        value = new_value
        gradient = new_gradient
    return x


def _newton_step(a: sparse.csr_array, weights: np.ndarray, l2: float, gradient: np.ndarray) -> np.ndarray:
    """Roughly solves (Aᵀ·diag(weights)·A + l2)·step = gradient."""
    shape = len(gradient), len(gradient)
    hessian = linalg.LinearOperator(shape, lambda v: a.T @ (weights * (a @ v)) + l2 * v, dtype=float)
    # Without a ridge, scaling would take the step out of the span of the rows, and so to another minimiser.
    scaling = sparse.diags_array(1 / (a.power(2).T @ weights + l2)) if l2 else None
    with np.errstate(all="ignore"):
        step, _ = linalg.cg(hessian, gradient, rtol=1e-4, maxiter=500, M=scaling)
    return step
