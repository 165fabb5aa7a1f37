"""A problem: an objective, a way to sample its gradient, a start, and what is known about them."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foundations import trees
from foundations.devices import precise
from foundations.trees import Scalar, Tree


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Constants:
    """What bounds are written in. Each comes from a formula or a separate solver, and is None where unknown."""

    smoothness: Scalar = None  # L: ∇f is L-Lipschitz
    max_smoothness: Scalar = None  # the largest L_i among the terms f_i
    strong_convexity: Scalar = None  # m; 0 if f is only convex
    term_convexity: Scalar = None  # every f_i is this strongly convex; 0 if they are only convex
    radius: Scalar = None  # D₀: the root mean square of ‖x₀ − x*‖
    initial_gap: Scalar = None  # E f(x₀) − f*
    bias: Scalar = 0.0  # ‖E g − ∇f‖, which H1 wants to be 0
    noise_slope: Scalar = None  # H2: E‖g‖² ≤ noise_slope²·‖x − x*‖² + noise_offset²; the book's L and B
    noise_offset: Scalar = None
    variance: Scalar = None  # a bound on E‖g − ∇f‖² at every x
    variance_at_minimum: Scalar = None  # E‖g(x*)‖²
    terms: Scalar = None  # n, for a finite sum


@dataclass(frozen=True, eq=False)
class Problem:
    """f(x) = the mean over the rows of `data` of loss(coefficients, x, row); with no data, loss(coefficients, x, None).

    A problem is a pytree whose numbers are leaves, so problems of one kind and shape share compiled programs.
    Build one with the functions of `foundations.problems`.
    """

    loss: Callable[[Tree, Tree, Tree], Scalar]
    coefficients: Tree
    data: Tree
    start: Tree
    _: KW_ONLY
    minimizer: Tree = None
    minimum: Scalar = None
    constants: Constants = dataclasses.field(default_factory=Constants)
    noise: Tree = None  # equally likely vectors, one of which is added to ∇f
    noise_scale: Scalar = None  # or the standard deviation of Gaussian noise in each coordinate
    starts: Tree = None  # equally likely starts, which replace `start`
    # The rest describes the problem, and does not enter compiled programs.
    name: str = "f"
    note: str = ""  # why there is no minimiser
    residual: float = 0.0  # ‖∇f‖ at the minimiser that the solver found
    uncertainty: float = 0.0  # how far that may be from the true one
    value_error: float = 0.0  # how far `minimum` may be from the true one, beyond rounding
    declared: "Problem | None" = dataclasses.field(default=None, repr=False)  # the user's own, before any variation
    comparison: Tree = None  # with no minimiser, a fixed point to compare with
    optimal: bool = True  # False once a comparison point stands in for the minimiser, so that gaps may be negative
    quadratic: bool = False  # every sampled gradient is affine in x

    @property
    def size(self) -> int | None:
        """How many equally likely values a sampled gradient has; None for Gaussian noise."""
        if self.noise_scale is not None:
            return None
        rows = self.data if self.noise is None else self.noise
        return 1 if rows is None else trees.length(rows)

    @property
    def dimension(self) -> int:
        return sum(np.size(leaf) for leaf in jax.tree.leaves(self.start))

    @precise
    def objective(self, x: Tree) -> Scalar:
        """f(x)."""
        x = self._point(x)
        if self.data is None:
            return self.loss(self.coefficients, x, None)
        return jnp.mean(jax.vmap(lambda row: self.loss(self.coefficients, x, row))(self.data))

    @precise
    def gradient(self, x: Tree) -> Tree:
        """∇f(x)."""
        return jax.grad(self.objective)(self._point(x))

    @precise
    def term(self, x: Tree, draw: jax.Array) -> Scalar:
        """f_ξ(x), whose gradient is the book's g(x, ξ). A draw is a row number, or a key's data for Gaussian noise."""
        if self.noise_scale is not None:
            normal = jax.random.normal(jax.random.wrap_key_data(draw), (self.dimension,))
            return self.objective(x) + self.noise_scale * trees.dot(trees.unflatten(normal, x), x)
        if self.noise is not None:
            return self.objective(x) + trees.dot(trees.take(self.noise, draw), x)
        return self.loss(self.coefficients, x, trees.take(self.data, draw))

    @precise
    def term_gradients(self, x: Tree) -> Tree:
        """Every value that g(x, ξ) can take, along a first axis."""
        return jax.vmap(lambda draw: jax.grad(self.term)(self._point(x), draw))(jnp.arange(self.size))

    @precise
    def survey(self, points: Tree) -> tuple[Any, Tree]:
        """f and ∇f at each of many points."""
        return jax.vmap(jax.value_and_grad(self.objective))(points)

    def flat_value_and_gradient(self, flat: np.ndarray) -> tuple[float, np.ndarray]:
        """f and ∇f on flattened parameters, as SciPy's solvers want them."""
        x = trees.unflatten(flat, self.start)
        return float(self.objective(x)), trees.flatten(self.gradient(x))

    def _point(self, x: Tree) -> Tree:
        """Lets a list, or whole numbers, stand for a vector."""
        trees.require_real(x, "the point")
        if hasattr(self.start, "shape"):
            return jnp.asarray(x, float).reshape(self.start.shape)
        return jax.tree.map(lambda leaf: jnp.asarray(leaf, float), x)

    def replace(self, **changes: Any) -> "Problem":
        """A copy with other fields or constants. Nothing is recomputed."""
        constants = {name: changes.pop(name) for name in list(changes) if name in CONSTANTS}
        changes.setdefault("constants", dataclasses.replace(self.constants, **constants))
        return dataclasses.replace(self, **changes)


CONSTANTS = tuple(field.name for field in dataclasses.fields(Constants))

_NUMBERS = ("coefficients", "data", "start", "minimizer", "minimum", "constants", "noise", "noise_scale", "starts")
_DESCRIPTION = ("name", "note", "residual", "uncertainty", "value_error", "declared", "comparison")


@dataclass(frozen=True)
class _Static:
    """What a problem holds besides its leaves. JAX compares all but the description to find a compiled program."""

    loss: Callable[[Tree, Tree, Tree], Scalar]
    optimal: bool
    quadratic: bool
    description: dict[str, Any] = dataclasses.field(compare=False, repr=False)


def _flatten(problem: Problem) -> tuple[list[Tree], _Static]:
    numbers = [getattr(problem, name) for name in _NUMBERS]
    description = {name: getattr(problem, name) for name in _DESCRIPTION}
    return numbers, _Static(problem.loss, problem.optimal, problem.quadratic, description)


def _unflatten(static: _Static, numbers: Sequence[Tree]) -> Problem:
    fields = dict(zip(_NUMBERS, numbers, strict=True))
    # A trace is cached and serves every problem of this shape, so it must not see the description of the first.
    is_traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(numbers))
    if not is_traced:
        fields |= static.description
    return Problem(static.loss, optimal=static.optimal, quadratic=static.quadratic, **fields)


jax.tree_util.register_pytree_node(Problem, _flatten, _unflatten)


def build(loss: Callable[..., Scalar], coefficients: Tree, data: Tree, start: Tree, **known: Any) -> Problem:
    """A problem from trusted fields and constants, with those that follow from them filled in."""
    bare = Problem(loss, coefficients, data, trees.as_float64(start))
    problem = bare.replace(
        **{name: float(v) if name in CONSTANTS and v is not None else v for name, v in known.items()}
    )
    c = problem.constants
    if problem.minimizer is not None:
        minimizer = trees.as_float64(problem.minimizer)
        minimum = bare.objective(minimizer) if problem.minimum is None else problem.minimum
        problem = problem.replace(minimizer=minimizer, minimum=float(minimum))
    if data is not None:
        return measured_from_start(problem.replace(terms=float(trees.length(data))))
    problem = problem.replace(max_smoothness=c.smoothness, term_convexity=c.strong_convexity, terms=1.0)
    problem = problem.replace(variance=0.0, variance_at_minimum=0.0)
    if c.noise_offset is None and c.smoothness is not None and problem.minimizer is not None:
        problem = problem.replace(noise_slope=c.smoothness, noise_offset=0.0)  # ‖∇f(x)‖ ≤ L‖x − x*‖
    return measured_from_start(problem)


def measured_from_start(problem: Problem) -> Problem:
    """Sets the constants that depend on the start."""
    starts = [problem.start]
    if problem.starts is not None:
        starts = [jax.tree.map(lambda a, i=i: a[i], problem.starts) for i in range(trees.length(problem.starts))]
    if problem.minimizer is not None:
        offsets = np.array([trees.flatten(x) for x in starts]) - trees.flatten(problem.minimizer)
        unit = 2.0 ** np.frexp(np.abs(offsets).max())[1]  # in which no square underflows or overflows
        problem = problem.replace(radius=float(unit * np.sqrt(np.sum((offsets / unit) ** 2) / len(starts))))
    if problem.minimum is not None:
        bare = Problem(problem.loss, problem.coefficients, problem.data, problem.start)
        problem = problem.replace(initial_gap=float(np.mean([bare.objective(x) for x in starts]) - problem.minimum))
    return problem
