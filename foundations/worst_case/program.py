"""The performance-estimation program, for L = R = 1 and x* = 0.

A set of points, gradients and values belongs to some function of the class exactly when each pair obeys one inequality
(Taylor, Hendrickx and Glineur, 2017). With s = g − m·x and h = f − m‖x‖²/2 it is

    h_i ≥ h_j + ⟨s_j, x_i − x_j⟩ + ‖s_i − s_j‖²/(2(1 − m)).

The points of a linear method are combinations of x₀ and the s_i, so all of this is linear in their Gram matrix.
"""

import warnings
from typing import NamedTuple

import numpy as np

from foundations.worst_case.probing import Coefficients


class Layout(NamedTuple):
    """Points and gradients as rows, in a basis of x₀ and the s_i. The last two are the measured point and x*."""

    points: np.ndarray
    gradients: np.ndarray
    sizes: np.ndarray  # how far from x* each point but the last may be, roughly
    modulus: float
    kind: str
    rounding: float  # relative, in a squared size: a small point is a sum of large steps


class Solution(NamedTuple):
    value: float
    gram: np.ndarray
    values: np.ndarray  # f at each point
    weights: np.ndarray  # [i, j]: the multiplier of the inequality that bounds f_i from below, from point j
    radius_weight: float  # that of ‖x₀ − x*‖² ≤ 1


def lay_out(coefficients: Coefficients, modulus: float, kind: str) -> Layout:
    """Each s_i is measured in the size that its point has on quadratics, so that 1e-12 is solved as well as 1 is."""
    steps = np.pad(np.vstack([coefficients.queries, coefficients.outputs[-1]]), ((0, 0), (0, 1)))
    count, curvatures = len(steps), np.linspace(modulus, 1, 33)
    points, gradients = np.zeros((2, count + 1, count + 1))
    on_quadratics, sizes = np.zeros((count, len(curvatures))), np.ones(count)
    for i, row in enumerate(steps):
        on_quadratics[i] = 1 - curvatures * (row @ on_quadratics)
        sizes[i] = max(np.abs(on_quadratics[i]).max(), 1e-12)
        points[i] = np.eye(count + 1)[0] - row @ gradients[:count]
        gradients[i] = modulus * points[i]
        gradients[i, i + 1] += (1 - modulus) * sizes[i]
    cancelled = 1 + np.abs(steps[-1]) @ np.abs(gradients[:count]).max(axis=1)
    return Layout(points, gradients, sizes, modulus, kind, 2 * np.finfo(float).eps * cancelled / sizes[-1])


def solve_program(layout: Layout, refine: bool) -> Solution | None:
    """None if the solver gives no answer. An answer is not to be trusted before its certificate is checked.

    `refine` has the solver refine its linear solves, which is slower and seldom needed.
    """
    import cvxpy
    from scipy import sparse

    x, m, count = layout.points, layout.modulus, len(layout.sizes)
    s, units = layout.gradients - m * x, np.append(layout.sizes**2, 0)
    i, j = np.nonzero(~np.eye(count + 1, dtype=bool))
    forms = _product(s[j], x[i] - x[j]) + _product(s[i] - s[j], s[i] - s[j]) / (2 * (1 - m))
    if not np.isfinite(forms).all():
        return None
    norms = np.maximum(units[i], units[j])
    pick = np.diag(units)[:, :count]

    gram, heights = cvxpy.Variable((count + 1, count + 1), PSD=True), cvxpy.Variable(count)
    entries = cvxpy.vec(gram, order="C")
    pairs = sparse.csr_array(forms / norms[:, None]) @ entries + (pick[j] - pick[i]) / norms[:, None] @ heights <= 0
    start = gram[0, 0] <= 1
    end = {"gap": (m / 2) ** 0.5 * x, "squared_distance": x, "squared_gradient": layout.gradients}[layout.kind][-2:-1]
    objective = _product(end, end)[0] / units[-2] @ entries + (heights[-1] if layout.kind == "gap" else 0)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # "may be inaccurate" is for the certificate to decide
            settings = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-10, "tol_feas": 1e-10, "max_threads": 1}
            settings["iterative_refinement_enable"] = refine
            value = cvxpy.Problem(cvxpy.Maximize(objective), [pairs, start]).solve(cvxpy.CLARABEL, **settings)
    except cvxpy.SolverError:
        return None
    if gram.value is None or pairs.dual_value is None:
        return None
    weights = np.zeros((count + 1, count + 1))
    weights[i, j] = np.maximum(pairs.dual_value, 0) / norms * units[-2]
    values = pick @ heights.value + m / 2 * np.sum(x @ gram.value * x, axis=1)
    return Solution(value * units[-2], gram.value, values, weights, float(start.dual_value) * units[-2])


def _product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each row, the coefficients of ⟨a, b⟩ on the entries of the Gram matrix."""
    return (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)
