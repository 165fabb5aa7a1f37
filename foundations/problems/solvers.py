"""Reference solvers in NumPy and SciPy. They share no code with the methods under test."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

ValueAndGradient: TypeAlias = Callable[[np.ndarray], tuple[float, np.ndarray]]

SEPARABLE = "the data are separable, wholly or in part, so the loss has no minimiser; l2 > 0 would give it one"
UNCONVERGED = "the reference solver did not converge, so the minimiser is unknown; scale the features or raise l2"


class Solution(NamedTuple):
    minimizer: np.ndarray
    residual: float  # ‖∇f‖ there
    uncertainty: float  # an estimate of its distance to the true minimiser
    value_error: float  # and of how far f there is above the true minimum


def least_squares_minimizer(a: np.ndarray, b: np.ndarray, l2: float, start: np.ndarray) -> Solution:
    if l2:
        ridge = np.sqrt(len(a) * l2) * np.eye(len(start))
        matrix, right = np.vstack([a, ridge]), np.concatenate([b, np.zeros(len(start))])
    else:
        matrix, right = a, b
    x = start
    for _ in range(3):  # each pass refines the last
        x = x + np.linalg.lstsq(matrix, right - matrix @ x, rcond=None)[0]
    errors = (matrix @ x - right) / len(a)
    triangle = np.linalg.qr(matrix, mode="r")
    root = np.linalg.pinv(triangle, rcond=np.finfo(float).eps * max(matrix.shape)) * len(a) ** 0.5
    return _solution(x, matrix.T @ errors, np.abs(matrix.T) @ np.abs(errors), root)


def _solution(x: np.ndarray, gradient: np.ndarray, terms: np.ndarray, root: np.ndarray) -> Solution:
    """x with its doubt, which is one more Newton step, and the most that the gradient's rounding could add to it.

    `terms` is the size of what each entry of the gradient adds up, and the Hessian's pseudo-inverse is root·rootᵀ.
    """
    unseen = np.abs(root.T) @ (np.finfo(float).eps * terms)
    seen = root.T @ gradient
    uncertainty = np.linalg.norm(root @ seen) + np.linalg.norm(np.abs(root) @ unseen)
    value_error = np.sum((np.abs(seen) + unseen) ** 2)
    return Solution(x, float(np.linalg.norm(gradient)), float(uncertainty), float(value_error))


def logistic_minimizer(rows: np.ndarray, l2: float, start: np.ndarray) -> Solution | str:
    """The minimiser of mean log(1 + exp(−⟨row, x⟩)) + (l2/2)‖x‖² nearest the start, or the reason for having none."""
    if not l2 and separable(rows):
        return SEPARABLE
    n, d = rows.shape
    units = np.sqrt(np.einsum("ij,ij->j", rows, rows) / n + l2)  # Newton's equations are solved in these units
    units[units == 0] = 1

    def value(x: np.ndarray) -> float:
        return np.logaddexp(0, -rows @ x).mean() + l2 / 2 * x @ x

    x, previous = np.zeros(d), np.inf
    for _ in range(200):
        wrong = np.exp(-np.logaddexp(0, rows @ x))
        gradient = l2 * x - rows.T @ wrong / n
        hessian = (rows.T * (wrong * (1 - wrong))) @ rows / n + l2 * np.eye(d)
        scaled = hessian / np.outer(units, units)
        step = np.linalg.lstsq(scaled, gradient / units, rcond=1e-13)[0] / units
        change = np.abs(rows @ step).max()
        if change < 1e-6 and change >= previous / 2:  # only rounding is left
            x = x if l2 else x + _null_part(rows / units, units, start - x)
            terms = l2 * np.abs(x) + np.abs(rows.T) @ wrong / n
            return _solution(x, gradient, terms, _inverse_root(scaled) / units[:, None])
        size, here, previous = 1.0, value(x), change
        while size * change > 0.1 and not value(x - size * step) <= here - size * (gradient @ step) / 4:
            size /= 2
        x = x - size * step
    return UNCONVERGED


def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    """R such that R·Rᵀ is the pseudo-inverse of a positive semidefinite matrix."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > 1e-13 * values[-1]
    return vectors[:, kept] / np.sqrt(values[kept])


def _null_part(scaled_rows: np.ndarray, units: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """The part of `offset` that no row sees."""
    values, vectors = np.linalg.eigh(scaled_rows.T @ scaled_rows)
    basis = np.linalg.qr(vectors[:, values <= 1e-13 * values[-1]] / units[:, None])[0]
    return basis @ (basis.T @ offset)


def separable(rows: np.ndarray) -> bool:
    """Whether some direction raises a margin ⟨row, x⟩ and lowers none. Along it the loss falls for ever."""
    from scipy import optimize, sparse

    if np.any((rows.max(axis=0) > 0) != (rows.min(axis=0) < 0)):  # a single feature does it
        return True
    # By Stiemke's lemma there is no such direction exactly when positive weights make the rows cancel.
    sizes = np.abs(rows).max(axis=0)
    columns = sparse.csr_array(rows.T / np.where(sizes > 0, sizes, 1)[:, None])
    program = optimize.linprog(np.zeros(len(rows)), A_eq=columns, b_eq=np.zeros(len(sizes)), bounds=(1, None))
    return program.status == 2


def descend(function: ValueAndGradient, start: np.ndarray, iterations: int) -> np.ndarray:
    """Where L-BFGS gets to."""
    from scipy import optimize

    options = {"ftol": 0, "gtol": 0, "maxiter": iterations}
    return optimize.minimize(function, start, jac=True, method="L-BFGS-B", options=options).x


def eigenpairs(times: Callable[[np.ndarray], np.ndarray], dimension: int, limit: int = 300) -> tuple[np.ndarray, ...]:
    """The rising eigenvalues of the symmetric matrix that `times` multiplies by, and its eigenvectors, as rows.

    Past `limit` dimensions they are Lanczos's estimates, which lie between the extreme eigenvalues.
    """
    random = np.random.default_rng(0)
    count = min(dimension, limit, max(2, 2**24 // dimension))
    basis, images = np.zeros((count, dimension)), np.zeros((count, dimension))
    vector = random.normal(size=dimension)
    for i in range(count):
        nudge = 1e-9 * random.normal(size=dimension)  # so that the vector is never in the span of the basis
        vector = vector / (np.abs(vector).max() or 1.0) + nudge
        for _ in range(2):
            vector = vector - (basis @ vector) @ basis
        basis[i] = vector / np.linalg.norm(vector)
        images[i] = vector = np.nan_to_num(times(basis[i]), posinf=0, neginf=0)
    projected = basis @ images.T
    values, mixtures = np.linalg.eigh(projected / 2 + projected.T / 2)
    return values, mixtures.T @ basis


def convex_minimizer(function: ValueAndGradient, start: np.ndarray) -> np.ndarray:
    """L-BFGS on f, then a root finder on ∇f, which goes on where differences of f are only rounding."""
    return polished(function, descend(function, start, iterations=15_000))


def polished(function: ValueAndGradient, x: np.ndarray) -> np.ndarray:
    """A point near x with a smaller gradient, or x itself."""
    from scipy import optimize

    def gradient(x: np.ndarray) -> np.ndarray:
        return function(x)[1]

    with np.errstate(all="ignore"):
        root = optimize.root(gradient, x, method="df-sane", options={"ftol": 1e-10, "fatol": 0, "maxfev": 500}).x
    return min((x, root), key=lambda point: float(np.linalg.norm(gradient(point))))
