"""Test functions with closed-form minimisers and constants."""

import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from foundations import trees
from foundations.errors import InputError
from foundations.problems.problem import Problem, build
from foundations.trees import Scalar, Tree


def _quadratic(coefficients: Tree, x: Tree, row: None) -> Scalar:
    hessian, center = coefficients
    offset = x - center
    gradient = hessian @ offset if hessian.ndim == 2 else hessian * offset
    return jnp.sum(offset * gradient) / 2


def quadratic(hessian: ArrayLike, start: ArrayLike | None = None, *, center: ArrayLike = 0.0) -> Problem:
    """Returns the problem f(x) = ½(x − center)ᵀH(x − center). It has no minimiser if H has a negative eigenvalue.

    Args:
        hessian: H, as a symmetric matrix of shape [d, d] or as its diagonal of shape [d].
        start: The point x₀, of shape [d] or one number for every entry. The default is all ones.
        center: The point where the gradient vanishes, of shape [d] or one number for every entry.
    """
    trees.require_real(hessian, "hessian")
    h = np.atleast_1d(np.array(hessian, float))
    if not np.isfinite(h).all() or (h.ndim > 1 and not _is_symmetric(h)):
        raise InputError("hessian must be a finite symmetric matrix, or its diagonal")
    x = vector("start", np.ones(len(h)) if start is None else start, len(h))
    middle = vector("center", center, len(h))
    spectrum = h if h.ndim == 1 else np.linalg.eigvalsh(h)
    if h.ndim == 2:
        rounding = len(h) * np.finfo(float).eps * np.abs(spectrum).max()
        spectrum = np.where(np.abs(spectrum) < rounding, 0, spectrum)
    known = {"minimizer": middle, "minimum": 0.0, "strong_convexity": spectrum.min()}
    if spectrum.min() < 0:
        known = {"note": "the Hessian has a negative eigenvalue, so f is unbounded below"}
    return build(
        _quadratic, (h, middle), None, x, name="quadratic", quadratic=True, smoothness=np.abs(spectrum).max(), **known
    )


def _is_symmetric(matrix: np.ndarray) -> bool:
    is_square = matrix.shape == (len(matrix), len(matrix))
    return is_square and np.allclose(matrix, matrix.T, atol=0)


def _huber(coefficients: Tree, x: Tree, center: Tree) -> Scalar:
    width, slope = coefficients
    offset = x if center is None else x - center
    is_near = jnp.abs(offset) <= width
    parabola = offset**2 / (2 * width)
    line = jnp.abs(offset) - width / 2
    return slope * jnp.sum(jnp.where(is_near, parabola, line))


def huber(width: float, start: float = 1.0, *, slope: float = 1.0, centers: ArrayLike | None = None) -> Problem:
    """Returns the problem f(x) = slope·h(x) on the line, whose points have the shape [1].

    Huber's function is h(x) = x²/(2·width) for |x| ≤ width, and |x| − width/2 beyond.

    Args:
        width: How far the parabola reaches on each side of 0. It must be positive.
        start: The point x₀.
        slope: The size of the gradient beyond the parabola. It must be positive.
        centers: Numbers c_i that are symmetric about 0. With them, f is the mean of the terms slope·h(x − c_i).
    """
    if not (width > 0 and slope > 0):
        raise InputError(f"width and slope must be positive, not {width} and {slope}")
    rows = None
    known = {}
    if centers is not None:
        rows = np.array(centers, float).reshape(-1, 1)
        if not np.array_equal(np.sort(rows, axis=0), np.sort(-rows, axis=0)):
            raise InputError("centers must be symmetric about 0, so that the minimiser is known")
        unit_slopes = np.clip(rows / width, -1, 1)  # h′ of each term at 0, up to its sign
        known = {"variance": slope**2, "variance_at_minimum": slope**2 * np.mean(unit_slopes**2)}
    return build(
        _huber,
        (float(width), float(slope)),
        rows,
        vector("start", start, 1),
        name=f"Huber (δ = {width:.3g})",
        minimizer=np.zeros(1),
        smoothness=slope / width,
        max_smoothness=slope / width,
        strong_convexity=0,
        term_convexity=0,
        noise_slope=0,
        noise_offset=slope,
        **known,
    )


def _rosenbrock(coefficients: None, x: Tree, row: None) -> Scalar:
    return (1 - x[0]) ** 2 + 100 * (x[1] - x[0] ** 2) ** 2


def rosenbrock(start: ArrayLike = (-1.2, 1.0)) -> Problem:
    """Returns the problem f(x, y) = (1 − x)² + 100(y − x²)², from a `start` of shape [2].

    The minimiser is (1, 1). The function is neither convex nor L-smooth for any L.
    """
    return build(_rosenbrock, None, None, vector("start", start, 2), name="Rosenbrock", minimizer=np.ones(2))


def vector(name: str, value: ArrayLike, dimension: int) -> np.ndarray:
    """A finite vector of the given dimension. One number fills it."""
    trees.require_real(value, name)
    array = np.array(value, float)
    if array.shape not in ((), (dimension,)) or not np.isfinite(array).all():
        raise InputError(f"{name} must hold {dimension} finite numbers; it has shape {array.shape}")
    return np.broadcast_to(array, (dimension,)).copy()
