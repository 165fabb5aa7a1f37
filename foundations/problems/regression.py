"""Logistic regression and least squares on a table, with constants from their formulas."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from foundations import trees
from foundations.errors import InputError
from foundations.nn.losses import log_loss
from foundations.problems import solvers, sparse_solvers
from foundations.problems.functions import vector
from foundations.problems.problem import Problem, build
from foundations.problems.sparse_loss import SparseLoss, SparseRows, ridge
from foundations.trees import Scalar, Tree

MAX_FEATURES = 2_000  # the reference solvers factor a dense Hessian
MAX_CELLS = 20_000_000  # rows × features of a table that is dense in memory
MAX_SPARSE = {"rows": 2_000_000, "features": 5_000_000, "non-zeros": 20_000_000}
COMPARISON_RIDGE = 0.01


# With x on the left, many points give their products as [points, rows]. A CPU then takes the products, the losses and
# their mean in one pass; the other order puts a transposed copy between them.
def _logistic(l2: Scalar, x: Tree, signed_row: Tree) -> Scalar:
    return log_loss(x @ signed_row) + ridge(l2, x)


def _least_squares(l2: Scalar, x: Tree, example: Tree) -> Scalar:
    row, target = example
    return (x @ row - target) ** 2 / 2 + ridge(l2, x)


def _logistic_misfit(product: Scalar, sign: Scalar) -> Scalar:
    return log_loss(sign * product)


def _squared_misfit(product: Scalar, target: Scalar) -> Scalar:
    return (product - target) ** 2 / 2


def logistic(features: ArrayLike, labels: ArrayLike, *, l2: float = 0.0, start: ArrayLike | None = None) -> Problem:
    """Returns logistic regression, the mean of the terms f_i(x) = log(1 + exp(−y_i⟨a_i, x⟩)) + (l2/2)‖x‖².

    With l2 = 0, data that are separable even in part have no minimiser. Then `minimizer` and `minimum` are None, and
    `comparison` holds the minimiser for l2 = 0.01.

    Args:
        features: The rows a_i, of shape [n, d] with d at most 2,000, or a SciPy sparse matrix with at most 20 million
            non-zeros, which stays sparse. No intercept is added.
        labels: Two distinct values, in an array of shape [n]. y_i is 1 for the larger and −1 for the other.
        l2: The weight of the ridge penalty, 0 or more.
        start: The point x₀, of shape [d] or one number for every entry. The default is 0.
    """
    a, labels, x = _table(features, labels, l2, start)
    classes = np.unique(labels)
    if len(classes) != 2:
        raise InputError(f"logistic regression needs exactly two distinct labels; found {len(classes)}")
    signs = np.where(labels == classes[1], 1.0, -1.0)
    rows = (sparse.diags_array(signs) @ a) if sparse.issparse(a) else a * signs[:, None]
    solver: Any = sparse_solvers if sparse.issparse(a) else solvers
    norms = np.sqrt((rows**2).sum(axis=1))
    known = {
        "name": "logistic regression",
        "smoothness": _spectrum(rows)[-1] / 4 + l2,
        "max_smoothness": norms.max() ** 2 / 4 + l2,
        "strong_convexity": l2,
        "term_convexity": l2,
        "variance": np.mean(norms**2),
        "noise_slope": 0.0,  # Example 3.3.3: ‖∇f_i‖ ≤ ‖a_i‖
        "noise_offset": np.sqrt(np.mean(norms**2)),
    }
    found = solver.logistic_minimizer(rows, l2, x)
    if isinstance(found, str):
        known |= _unsolved(found, solver.logistic_minimizer(rows, COMPARISON_RIDGE, x))
    else:
        slopes = -np.exp(-np.logaddexp(0, rows @ found.minimizer))
        known |= found._asdict()
        known["variance_at_minimum"] = _second_moment(rows, slopes, l2, found.minimizer)
    if l2:  # ‖∇f_i(x)‖ ≤ l2·‖x − x*‖ + (‖a_i‖ + l2·‖x*‖), and (p + q)² ≤ 2p² + 2q²
        known |= {"noise_slope": None, "noise_offset": None}
        if not isinstance(found, str):
            offsets = norms + l2 * np.linalg.norm(found.minimizer)
            known |= {"noise_slope": np.sqrt(2) * l2, "noise_offset": np.sqrt(2 * np.mean(offsets**2))}
    if sparse.issparse(features):
        return _build_sparse(_logistic_misfit, a, signs, l2, x, known)
    return build(_logistic, float(l2) or None, rows, x, **known)


def least_squares(
    features: ArrayLike, targets: ArrayLike, *, l2: float = 0.0, start: ArrayLike | None = None
) -> Problem:
    """Returns least squares, the mean of the terms f_i(x) = ½(⟨a_i, x⟩ − b_i)² + (l2/2)‖x‖².

    Of several minimisers, x* is the one nearest the start. For a large sparse matrix with l2 = 0 it may be unknown.
    Then `minimizer` and `minimum` are None, and `comparison` holds the minimiser for l2 = 0.01.

    Args:
        features: The rows a_i, of shape [n, d] with d at most 2,000, or a SciPy sparse matrix with at most 20 million
            non-zeros, which stays sparse. No intercept is added.
        targets: The numbers b_i, of shape [n].
        l2: The weight of the ridge penalty, 0 or more.
        start: The point x₀, of shape [d] or one number for every entry. The default is 0.
    """
    a, targets, x = _table(features, targets, l2, start)
    b = _numbers("targets", targets)
    solver: Any = sparse_solvers if sparse.issparse(a) else solvers
    spectrum = _spectrum(a)
    term_smoothness = (a**2).sum(axis=1) + l2
    known = {
        "name": "least squares",
        "quadratic": True,
        "smoothness": spectrum[-1] + l2,
        "max_smoothness": term_smoothness.max(),
        "strong_convexity": spectrum[0] + l2,
        "term_convexity": term_smoothness.min() if a.shape[1] == 1 else l2,
    }
    found = solver.least_squares_minimizer(a, b, l2, x)
    if isinstance(found, str):
        known |= _unsolved(found, solver.least_squares_minimizer(a, b, COMPARISON_RIDGE, x))
    else:
        at_minimum = _second_moment(a, a @ found.minimizer - b, l2, found.minimizer)
        known |= found._asdict()
        known["variance_at_minimum"] = at_minimum
        known["noise_slope"] = np.sqrt(2 * np.mean(term_smoothness**2))  # Example 3.3.4
        known["noise_offset"] = np.sqrt(2 * at_minimum)
    if sparse.issparse(features):
        return _build_sparse(_squared_misfit, a, b, l2, x, known)
    return build(_least_squares, float(l2) or None, (a, b), x, **known)


class TermBounds(NamedTuple):
    """What formulas give for each term f_i of a regression, in arrays of shape [n]."""

    smoothness: np.ndarray
    convexity: np.ndarray
    gradient_norms: np.ndarray | None  # ‖∇f_i(x)‖ is at most this plus ridge·‖x‖; None if there is no such bound
    ridge: float


def term_bounds(problem: Problem) -> TermBounds | None:
    """Returns the bounds of each term if `problem` comes from `logistic` or `least_squares`, and otherwise None."""
    if problem.loss is SparseLoss.term:
        is_logistic = problem.coefficients.misfit is _logistic_misfit
        l2 = float(problem.coefficients.l2 or 0.0)
        squares = problem.coefficients.rows.squared_norms()[problem.data[0]]
    elif problem.loss in (_logistic, _least_squares):
        is_logistic = problem.loss is _logistic
        l2 = float(problem.coefficients or 0.0)
        squares = np.sum(np.asarray(problem.data if is_logistic else problem.data[0]) ** 2, axis=1)
    else:
        return None
    convexity = np.full(len(squares), l2)
    if is_logistic:
        return TermBounds(squares / 4 + l2, convexity, np.sqrt(squares), l2)
    return TermBounds(squares + l2, squares + l2 if problem.dimension == 1 else convexity, None, l2)


def fits_densely(rows: int, features: int) -> bool:
    """Whether a table of this shape is within the limits of a dense one."""
    return features <= MAX_FEATURES and rows * features <= MAX_CELLS


def require_sparse_room(name: object, rows: int, features: int, non_zeros: int) -> None:
    """Refuses a sparse matrix that is too large. The message calls it `name`."""
    for (what, limit), count in zip(MAX_SPARSE.items(), (rows, features, non_zeros), strict=True):
        if count > limit:
            raise InputError(f"{name} has {count:,} {what}, and the limit is {limit:,} for sparse data; keep fewer")


def _unsolved(reason: str, with_ridge: solvers.Solution | str) -> dict[str, Any]:
    return {"note": reason, "comparison": None if isinstance(with_ridge, str) else with_ridge.minimizer}


def _build_sparse(misfit: Any, a: Any, targets: np.ndarray, l2: float, start: np.ndarray, known: dict) -> Problem:
    loss = SparseLoss(SparseRows.of(sparse.csr_array(a)), float(l2) or None, misfit)
    return build(SparseLoss.term, loss, (np.arange(len(targets), dtype=np.int32), targets), start, **known)


def _spectrum(a: Any) -> np.ndarray:
    """The eigenvalues of AᵀA/n in rising order, with those that are only rounding set to 0.

    For a sparse matrix there are two numbers, between which they all lie.
    """
    if sparse.issparse(a):
        return np.array(sparse_solvers.spectrum_bounds(a))
    values = np.linalg.eigvalsh(a.T @ a / len(a))
    rounding = 10 * len(values) * np.finfo(float).eps * values[-1]
    return np.where(values > rounding, values, 0.0)


def _second_moment(a: Any, slopes: np.ndarray, l2: float, x: np.ndarray) -> float:
    """The mean of ‖slope_i·a_i + l2·x‖²."""
    if sparse.issparse(a):
        on_rows = np.repeat(slopes, np.diff(a.indptr)) * a.data + l2 * x[a.indices]
        zeros_in_column = a.shape[0] - np.bincount(a.indices, minlength=len(x))
        return float((on_rows @ on_rows + zeros_in_column @ (l2 * x) ** 2) / a.shape[0])
    return float(np.sum((slopes[:, None] * a + l2 * x) ** 2) / len(a))


def _table(features: ArrayLike, column: ArrayLike, l2: float, start: ArrayLike | None) -> tuple[Any, ...]:
    """The checked matrix, column and start. A small sparse matrix is made dense here, for the direct solvers alone."""
    if np.ndim(features) != 2 or 0 in np.shape(features):
        raise InputError(f"features must be a matrix with a row for each example; got shape {np.shape(features)}")
    rows, width = np.shape(features)
    if sparse.issparse(features):
        matrix = _sparse_numbers(features)
        a = matrix.toarray() if fits_densely(rows, width) else matrix
    elif width > MAX_FEATURES:
        advice = "pass a SciPy sparse matrix, or use problems.finite_sum"
        raise InputError(f"{width:,} features are over the limit of {MAX_FEATURES:,}; {advice}")
    else:
        a = _numbers("features", features.toarray() if hasattr(features, "toarray") else features)
    y = np.asarray(column)
    if y.shape != (rows,):
        raise InputError(f"features has {rows} rows, so {rows} labels or targets are needed; got shape {y.shape}")
    if y.dtype.kind == "f":
        _numbers("labels or targets", y)
    if not 0 <= l2 < np.inf:
        raise InputError(f"l2 must be finite and 0 or more, not {l2}")
    return a, y, vector("start", 0.0 if start is None else start, width)


def _sparse_numbers(features: Any) -> sparse.csr_array:
    """A float64 copy, with sorted indices and no stored zeros. Entries at one place add up, as they do in SciPy."""
    require_sparse_room("the matrix", features.shape[0], features.shape[1], features.nnz)
    if features.dtype.kind not in "biuf":
        raise InputError(f"features must be real numbers, not {features.dtype}")
    try:
        a = sparse.csr_array(features, copy=True)
        a.check_format()
    except ValueError as error:
        raise InputError(f"features is not a valid sparse matrix: {error}") from None
    a.sum_duplicates()
    a = a.astype(np.float64)
    a.eliminate_zeros()
    fine = np.abs(a.data) < 1e75
    if not fine.all():
        entry = int(fine.argmin())
        place = [int(np.searchsorted(a.indptr, entry, "right")) - 1, int(a.indices[entry])]
        raise InputError(f"features must be finite and below 1e75; entry {place} is {a.data[entry]}")
    return a


def _numbers(name: str, values: ArrayLike) -> np.ndarray:
    trees.require_real(values, name)
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}") from None
    fine = np.abs(array) < 1e75  # constants hold fourth powers
    if not fine.all():
        place = np.argwhere(~fine)[0]
        raise InputError(f"{name} must be finite and below 1e75; entry {place.tolist()} is {array[tuple(place)]}")
    return array
