"""Small constructed problems that several entries use. Their constants are closed forms."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foundations import problems
from foundations.problems import Problem
from foundations.problems.problem import build
from foundations.trees import Scalar, Tree


def on_line(
    name: str, f: Callable[[Scalar], Scalar], start: float, minimizer: float | None = None, **known: Any
) -> Problem:
    """A function of one variable, with exact gradients."""
    point = None if minimizer is None else [minimizer]
    return build(lambda _, x, row: f(x[0]), None, None, [start], name=name, minimizer=point, **known)


def parabola(start: float = 1.0, curvature: float = 1.0) -> Problem:
    return problems.quadratic([curvature], [start]).replace(name="x²/2" if curvature == 1 else f"{curvature:g}x²/2")


def bowl() -> Problem:
    return problems.quadratic([10.0, 1.0], [1.0, 1.0]).replace(name="(10x² + y²)/2")


def _wavy(coefficients: None, x: Tree, row: None) -> Scalar:
    return x[0] ** 2 + 3 * jnp.sin(x[0]) ** 2


def wavy(start: float = 3.0) -> Problem:
    """Smooth but not convex: f″ = 2 + 6 cos 2x."""
    return build(_wavy, None, None, [start], name="x² + 3 sin²x", minimizer=[0.0], smoothness=8)


def _soft_maximum(width: Scalar, x: Tree, row: None) -> Scalar:
    return width * jax.nn.logsumexp(jnp.concatenate([x, -x]) / width)


def soft_maximum(start: Sequence[float] | np.ndarray, width: float) -> Problem:
    """width·log Σ 2cosh(x_i/width): a smooth max|x_i|, whose gradient has norm at most 1."""
    known = {"smoothness": 1 / width, "strong_convexity": 0, "noise_slope": 0, "noise_offset": 1}
    return build(_soft_maximum, width, None, start, name="log-sum-exp", minimizer=np.zeros(len(start)), **known)


def _multiplicative(coefficients: None, x: Tree, row: Tree) -> Scalar:
    return row[0] * x[0] ** 2 / 2 + row[1] * x[0]


def multiplicative(start: float, slopes: Sequence[float] = (0.5, 1.5)) -> Problem:
    """g = h·x + e, with h uniform on `slopes` and e = ±1. Strong convexity and H2 are both equalities."""
    h = np.array(slopes, float)
    return build(
        _multiplicative,
        None,
        np.array([(slope, sign) for slope in h for sign in (-1.0, 1.0)]),
        [start],
        name="g = hx ± 1",
        quadratic=True,
        minimizer=[0.0],
        smoothness=h.mean(),
        strong_convexity=h.mean(),
        noise_slope=np.sqrt(np.mean(h**2)),
        noise_offset=1,
        variance_at_minimum=1,
    )


def four_parabolas(start: float = 2.0, centers: Sequence[float] = (1, -1, 2, -2)) -> Problem:
    """The mean of h_i·(x − c_i)²/2 for h = 1, 2, 3, 4."""
    roots = np.sqrt([1.0, 2.0, 3.0, 4.0])
    problem = problems.least_squares(roots[:, None], roots * np.array(centers), start=[start])
    return problem.replace(name="four parabolas")


def three_labels(start: float = -1.0) -> Problem:
    """Logistic regression with every feature 1 and the labels 1, 1, 0, so that x* = ln 2."""
    return problems.logistic(np.ones((3, 1)), [1, 1, 0], start=[start]).replace(name="logistic, labels 1, 1, 0")
