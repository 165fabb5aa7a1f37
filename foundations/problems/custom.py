"""Problems from a user's own function, with the constants that the user declares."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from foundations import trees
from foundations.devices import epsilon, precision
from foundations.errors import InputError, unknown
from foundations.problems import solvers
from foundations.problems.problem import CONSTANTS, Problem, build, measured_from_start
from foundations.problems.spot_check import spot_check
from foundations.problems.variations import shaped, with_noise
from foundations.trees import Scalar, Tree

DECLARABLE = ("minimizer", "minimum", "convex", "name", *(c for c in CONSTANTS if c not in ("bias", "terms")))


def finite_sum(loss: Callable[[Tree, Tree], Scalar], data: Tree, start: Tree, **known: Any) -> Problem:
    """f(x) = the mean of loss(x, example) over the examples, which lie along the first axis of every leaf of `data`.

    `known` takes `minimizer`, `minimum`, `convex=True`, `name` and the fields of `Constants`. They are spot-checked
    at random points. Given `strong_convexity` and no minimiser, a reference solver finds it.
    """
    if isinstance(data, list) and all(np.isscalar(entry) for entry in data):
        data = np.asarray(data)
    rows = jax.tree.map(lambda a: np.array(a, np.float64 if np.asarray(a).dtype.kind == "f" else None), data)
    trees.length(rows)
    return _declared(lambda _, x, example: loss(x, example), rows, start, known)


def from_function(f: Callable[[Tree], Scalar], start: Tree, *, noise: float | Tree = None, **known: Any) -> Problem:
    """f with exact gradients, or with `noise` added to them as in `with_noise`. `known` is as in `finite_sum`."""
    problem = _declared(lambda _, x, row: f(x), None, start, known)
    return problem if noise is None else with_noise(problem, noise)


def _declared(loss: Callable[..., Scalar], data: Tree, start: Tree, known: dict[str, Any]) -> Problem:
    known = {name: value for name, value in known.items() if value is not None}
    for name, value in known.items():
        if name not in DECLARABLE:
            raise unknown("constant", name, DECLARABLE)
        if name in CONSTANTS and not 0 <= value < np.inf:
            raise InputError(f"{name} must be finite and 0 or more, not {value}")
    if ("noise_slope" in known) != ("noise_offset" in known):
        raise InputError("noise_slope and noise_offset form H2's pair; declare both")
    if known.pop("convex", False):
        known.setdefault("strong_convexity", 0.0)
    start = trees.as_float64(start)
    bare = Problem(loss, None, data, shaped("start", start, start))
    with precision():
        value = jax.eval_shape(lambda problem: problem.loss(None, problem.start, trees.take(problem.data, 0)), bare)
    if getattr(value, "shape", None) != ():
        raise InputError(f"the function must return one number; it returns {value}")

    solved = "minimizer" not in known
    if not solved:
        known["minimizer"] = shaped("minimizer", known["minimizer"], start)
    elif known.get("strong_convexity", 0) > 0:
        found = solvers.convex_minimizer(bare.flat_value_and_gradient, trees.flatten(start))
        known["minimizer"] = trees.unflatten(found, start)
    else:
        known["note"] = "no minimiser is known; declare minimizer, or strong_convexity so that a solver can find it"
    problem = build(loss, None, data, start, **known)
    problem = problem.replace(**{name: float(known[name]) for name in ("radius", "initial_gap") if name in known})
    spot_check(problem)
    if problem.minimizer is None:
        return problem
    # A declared minimiser may sit on a kink, where autodiff's slope says nothing about its accuracy.
    c, residual = problem.constants, float(np.linalg.norm(trees.flatten(bare.gradient(problem.minimizer))))
    if (solved or c.smoothness) and (curvature := c.strong_convexity or c.smoothness):
        problem = problem.replace(residual=residual, uncertainty=residual / curvature)
    problem = _with_rounding(problem)
    return measured_from_start(problem if data is None else _with_h2(problem))


def _with_rounding(problem: Problem) -> Problem:
    """Measures the noise in f and ∇f next to x*. A formula such as exp(x) − 1 − x has some even where f* is 0."""
    center, c = trees.flatten(problem.minimizer), problem.constants
    if not c.radius:
        return problem
    distance = 1e3 * epsilon() * max(float(np.linalg.norm(center)), c.radius)
    offsets = np.random.default_rng(0).normal(size=(16, len(center)))
    offsets *= distance / np.linalg.norm(offsets, axis=1, keepdims=True)
    seen = [problem.flat_value_and_gradient(center + offset) for offset in (*offsets, *offsets / 2, 0)]
    values, gradients = np.array([value for value, _ in seen]), np.array([gradient for _, gradient in seen])
    typical = abs(c.initial_gap) / c.radius**2
    in_value = np.abs(values - problem.minimum).max() - (c.smoothness or 1e6 * typical) * distance**2
    in_gradient = np.linalg.norm(gradients[:16] - 2 * gradients[16:32] + gradients[32], axis=1).max()
    in_point = min(100 * in_gradient / (c.strong_convexity or typical or 1.0), distance)  # more than that is a kink
    value_error, wander = np.nan_to_num([max(10 * in_value, 0.0), in_point], posinf=0).tolist()
    return problem.replace(value_error=value_error, uncertainty=problem.uncertainty + wander)


def _with_h2(problem: Problem) -> Problem:
    """Example 3.3.4: smooth terms satisfy H2."""
    c = problem.constants
    at_minimum = float(np.sum(trees.flatten(problem.term_gradients(problem.minimizer)) ** 2) / c.terms)
    problem = problem.replace(variance_at_minimum=at_minimum)
    if c.noise_offset is None and c.max_smoothness is not None:
        return problem.replace(noise_slope=2**0.5 * c.max_smoothness, noise_offset=(2 * at_minimum) ** 0.5)
    return problem
