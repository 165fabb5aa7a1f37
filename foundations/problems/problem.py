"""A problem: an objective, a way to sample its gradient, a start, and what is known about them."""

import dataclasses
import operator
import reprlib
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foundations import compiling, trees
from foundations.errors import InputError
from foundations.problems import networks
from foundations.problems.batch_loss import BatchLoss, BatchReader
from foundations.problems.sparse_loss import SparseLoss
from foundations.trees import Scalar, Tree

OTHER_ESTIMATES = 8
MAX_TERM_GRADIENTS = 10**8  # terms × dimension, of a sparse problem


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Constants:
    """The constants in which bounds are written. Each is None where it is unknown.

    Each comes from a formula, a separate solver or the user's declaration. Below, g is a sampled gradient.

    Attributes:
        smoothness: L, such that ∇f is L-Lipschitz.
        max_smoothness: The largest L_i among the terms f_i.
        strong_convexity: m, which is 0 if f is only convex.
        term_convexity: The strong convexity that every f_i has, which is 0 if they are only convex.
        radius: D₀, the root mean square of ‖x₀ − x*‖.
        initial_gap: E f(x₀) − f*.
        bias: A bound on ‖E g − ∇f‖, which hypothesis H1 requires to be 0.
        noise_slope: The book's L in hypothesis H2, E‖g‖² ≤ noise_slope²·‖x − x*‖² + noise_offset².
        noise_offset: The book's B in the same hypothesis.
        variance: A bound on E‖g − ∇f‖² at every x.
        variance_at_minimum: E‖g(x*)‖².
        terms: n, the number of terms of a finite sum.
        own: The user's own constants by name. Each is also an attribute, such as `c.pl`.
    """

    smoothness: Scalar = None
    max_smoothness: Scalar = None
    strong_convexity: Scalar = None
    term_convexity: Scalar = None
    radius: Scalar = None
    initial_gap: Scalar = None
    bias: Scalar = 0.0
    noise_slope: Scalar = None
    noise_offset: Scalar = None
    variance: Scalar = None
    variance_at_minimum: Scalar = None
    terms: Scalar = None
    own: dict[str, Scalar] = dataclasses.field(default_factory=dict, hash=False)

    def __getattr__(self, name: str) -> Scalar:
        """Returns the user's own constant called `name`."""
        own = vars(self).get("own", {})
        if name not in own:
            raise AttributeError(f"the problem has no constant {name!r}")
        return own[name]

    def __repr__(self) -> str:
        fields = {name: vars(self)[name] for name in CONSTANTS} | self.own
        known = [f"{name}={_brief(value)}" for name, value in fields.items() if value is not None]
        return f"Constants({', '.join(known)})"


def _brief(value: Any) -> str:
    """A number to six digits. An array, which may be large or still being computed, is shown by its shape."""
    if isinstance(value, int | float | np.number) or (isinstance(value, np.ndarray) and value.shape == ()):
        return f"{float(value):.6g}"
    return f"<array {value.shape}>" if hasattr(value, "shape") else reprlib.repr(value)


@dataclass(frozen=True, eq=False)
class Problem:
    """An objective f, a way to sample its gradient, a start, and what is known about them.

    f(x) is the mean over the rows of `data` of loss(coefficients, x, row). With no data it is
    loss(coefficients, x, None). Build a problem with the functions of `foundations.problems`.

    If the coefficients are a `BatchLoss`, f is instead the loss of all the data as one batch. If they are a
    `SparseLoss`, they hold a sparse matrix, and the data are its rows' numbers and targets.

    With a regularizer h, the objective is F = f + h, and x* and f* are those of F. Gradients are always those of f.

    A problem is a pytree whose numbers are leaves, so problems of one kind and shape share compiled programs.
    `jax.tree.map` keeps all other fields as they are. The fields from `name` to `comparison` are the description.
    Inside a JAX transformation such as `jax.jit` they take their defaults, as they do in a problem that it returns.

    Attributes:
        loss: The function (coefficients, x, row) ↦ one term of f.
        coefficients: The numbers that all terms share.
        data: A pytree with one row for each term along the first axis of every leaf, or None.
        start: The point x₀. Every point has its structure and shapes.
        minimizer: The point x*, or None if it is unknown.
        minimum: The value f*, or None if it is unknown.
        constants: The `Constants` in which bounds are written.
        noise: Equally likely vectors along a first axis, one of which is added to ∇f, or None.
        noise_scale: The standard deviation of Gaussian noise in each coordinate of the gradient, or None.
        noise_function: The function (a key's data, x) ↦ the noise that is added to ∇f(x), or None.
        probabilities: The chance p_i of drawing each term, which is then scaled by 1/(n·p_i). None is uniform.
        starts: Equally likely starts along a first axis, which replace `start`, or None.
        regularizer: The `Regularizer` h of a composite problem, or None.
        name: What reports call the problem.
        note: Why there is no minimiser, if there is none.
        residual: ‖∇f‖ at the minimiser that was found or declared.
        uncertainty: How far `minimizer` may be from the true one.
        value_error: How far `minimum` may be from the true one, beyond rounding.
        declared: The problem as the user declared it, before any variation. It is None for a built-in one.
        reader: What reads a batched loss for other sizes of batch, or None.
        comparison: A fixed point to compare with where there is no minimiser, or None.
        optimal: False once a comparison point stands in for the minimiser, so that gaps may be negative.
        quadratic: Whether every sampled gradient is known to be affine in x.
    """

    loss: Callable[[Tree, Tree, Tree], Scalar]
    coefficients: Tree
    data: Tree
    start: Tree
    _: KW_ONLY
    minimizer: Tree = None
    minimum: Scalar = None
    constants: Constants = dataclasses.field(default_factory=Constants)
    noise: Tree = None
    noise_scale: Scalar = None
    noise_function: Any = None
    probabilities: Any = None
    starts: Tree = None
    regularizer: Any = None
    name: str = "f"
    note: str = ""
    residual: float = 0.0
    uncertainty: float = 0.0
    value_error: float = 0.0
    declared: "Problem | None" = dataclasses.field(default=None, repr=False)
    reader: BatchReader | None = dataclasses.field(default=None, repr=False)
    comparison: Tree = None
    optimal: bool = True
    quadratic: bool = False

    def __repr__(self) -> str:
        parts = [repr(textwrap.shorten(str(self.name), 80, placeholder="…")), f"dimension={self.dimension}"]
        for name, rows in (("rows", self.data), ("starts", self.starts)):
            shapes = [np.shape(leaf) for leaf in jax.tree.leaves(rows)]
            if shapes and shapes[0]:
                parts.append(f"{name}={shapes[0][0]}")
        c = self.constants
        known = {"smoothness": c.smoothness, "strong_convexity": c.strong_convexity, "minimum": self.minimum}
        parts += [f"{name}={_brief(value)}" for name, value in known.items() if value is not None]
        if self.has_added_noise:
            parts.append("noisy")
        if self.regularizer is not None:
            parts.append("composite")
        return f"Problem({', '.join(parts)})"

    @property
    def size(self) -> int | None:
        """How many terms or noise vectors there are to draw from; None if noise is drawn from a key."""
        if self.noise_scale is not None or self.noise_function is not None:
            return None
        rows = self.data if self.noise is None else self.noise
        return 1 if rows is None else trees.length(rows)

    @property
    def has_added_noise(self) -> bool:
        """Whether a sampled gradient is ∇f plus noise, whatever the data."""
        return not (self.noise is None and self.noise_scale is None and self.noise_function is None)

    @property
    def is_batched(self) -> bool:
        """Whether a sampled gradient is that of a user's loss(params, batch, key)."""
        return isinstance(self.coefficients, BatchLoss) and not self.has_added_noise and self.probabilities is None

    @property
    def is_sparse(self) -> bool:
        """Whether the terms are those of a sparse matrix's rows, with no noise added in their place."""
        return isinstance(self.coefficients, SparseLoss) and not self.has_added_noise

    @property
    def is_estimated(self) -> bool:
        """Whether the loss reads a key, so that f is a mean over some keys that only estimates the mean over all."""
        return isinstance(self.coefficients, BatchLoss) and self.coefficients.keys is not None

    @property
    def why_no_terms(self) -> str | None:
        """Why a batch's loss is not the mean of `term` over its draws, or None if it is."""
        return self.coefficients.why_no_terms if self.is_batched else None

    def require_terms(self, user: str) -> None:
        """Refuses a problem without terms, in the name of the `user` that needs them."""
        if self.why_no_terms:
            raise InputError(f"{user} needs the terms of a finite sum, and this problem has none: {self.why_no_terms}")

    def with_other_keys(self, salt: Scalar) -> "Problem":
        """Returns the problem with f, and f at the minimiser, estimated from the keys that the integer `salt` chooses.

        With salt 0, or where f is no estimate, nothing changes.
        """
        if not self.is_estimated:
            return self
        other = self.replace(coefficients=self.coefficients.with_other_keys(salt))
        return other if self.minimizer is None else other.replace(minimum=other.objective(self.minimizer))

    def estimation_error(self, quantity: Callable[["Problem"], Any]) -> float:
        """Returns twice the largest change that other keys make in the number or vector quantity(problem)."""
        if not self.is_estimated:
            return 0.0
        own = quantity(self)
        others = [quantity(self.with_other_keys(salt)) for salt in range(1, OTHER_ESTIMATES + 1)]
        return 2 * float(np.max([np.linalg.norm(other - own) for other in others]))

    @property
    def dimension(self) -> int:
        """The number of entries of a point, over all its leaves."""
        return sum(np.size(leaf) for leaf in jax.tree.leaves(self.start))

    def objective(self, x: Tree) -> Scalar:
        """Returns the number f(x), plus any regularizer's h(x), for a point `x` shaped like `start`."""
        if self.regularizer is None:
            return self.smooth_part(x)
        return self._function()._with_regularizer(self.regularizer, x)

    @compiling.precise
    def _with_regularizer(self, regularizer: Any, x: Tree) -> Scalar:
        return self.smooth_part(x) + regularizer.value(self._point(x))

    def smooth_part(self, x: Tree) -> Scalar:
        """Returns the number f(x) without any regularizer, for a point `x` shaped like `start`."""
        return self._function()._value(x)

    @compiling.precise
    def _value(self, x: Tree) -> Scalar:
        x = self._point(x)
        if self.data is None:
            return self.loss(self.coefficients, x, None)
        if isinstance(self.coefficients, BatchLoss | SparseLoss):
            return self.coefficients.mean(x, self.data)
        return jnp.mean(jax.vmap(lambda row: self.loss(self.coefficients, x, row))(self.data))

    def gradient(self, x: Tree) -> Tree:
        """Returns ∇f(x). Both it and the point `x` are shaped like `start`."""
        return self._function()._gradient(x)

    @compiling.precise
    def _gradient(self, x: Tree) -> Tree:
        return jax.grad(self.smooth_part)(self._point(x))

    def _function(self) -> "Problem":
        """The problem with f alone, so that what else is known about it makes no other program."""
        return Problem(self.loss, self.coefficients, self.data, self.start)

    def _bare(self) -> "Problem":
        """The problem without its description, which holds its data a second time. See `compiling.bare`."""
        numbers = {name: getattr(self, name) for name in _NUMBERS}
        return Problem(self.loss, optimal=self.optimal, quadratic=self.quadratic, **numbers)

    @compiling.precise
    def term(self, x: Tree, draw: jax.Array) -> Scalar:
        """Returns f_ξ(x), whose gradient at `x` is the book's g(x, ξ).

        The `draw` ξ is a row number, or a key's data for Gaussian noise and for a noise function.
        """
        if self.noise_function is not None:
            noise = self.noise_function(draw, jax.lax.stop_gradient(x))
            return self.smooth_part(x) + trees.dot(jax.lax.stop_gradient(noise), x)
        if self.noise_scale is not None:
            normal = jax.random.normal(jax.random.wrap_key_data(draw), (self.dimension,))
            return self.smooth_part(x) + self.noise_scale * trees.dot(trees.unflatten(normal, x), x)
        if self.noise is not None:
            return self.smooth_part(x) + trees.dot(trees.take(self.noise, draw), x)
        value = self.loss(self.coefficients, x, trees.take(self.data, draw))
        if self.probabilities is None:
            return value
        return trees.divide(value, self.size * trees.take(self.probabilities, draw))

    @compiling.precise
    def term_gradients(self, x: Tree) -> Tree:
        """Returns every value that g(x, ξ) can take at `x`, along a first axis. Their chances may differ."""
        if self.is_sparse and (self.size or 0) * self.dimension > MAX_TERM_GRADIENTS:
            size = f"{self.size:,} × {self.dimension:,} numbers, and the limit is {MAX_TERM_GRADIENTS:,}"
            raise InputError(f"the gradients of all the terms of this sparse problem are {size}")
        return jax.vmap(lambda draw: jax.grad(self.term)(self._point(x), draw))(jnp.arange(self.size))

    @compiling.precise
    def squared_term_gradients(self, x: Tree) -> Any:
        """Returns ‖g(x, ξ)‖² at `x` for every draw ξ. On a sparse problem it costs only the non-zeros."""
        if not self.is_sparse:
            return jax.vmap(trees.squared_norm)(self.term_gradients(x))
        squares = self.coefficients.squared_gradients(self._point(x), self.data)
        if self.probabilities is None:
            return squares
        return trees.divide(squares, (self.size * self.probabilities) ** 2)

    @compiling.precise
    def survey(self, points: Tree) -> tuple[Any, Tree]:
        """Returns f and ∇f at each of the `points`, which lie along a first axis."""
        return jax.vmap(jax.value_and_grad(self.smooth_part))(points)

    def flat_value_and_gradient(self, flat: np.ndarray) -> tuple[float, np.ndarray]:
        """Returns f and the flattened ∇f at the flattened point `flat`, as SciPy's solvers want them."""
        x = trees.unflatten(flat, self.start)
        return float(self.smooth_part(x)), trees.flatten(self.gradient(x))

    def _point(self, x: Tree) -> Tree:
        """Lets a list, or whole numbers, stand for a vector, and an NNX module for its parameters."""
        x = networks.as_point(x)
        trees.require_real(x, "the point")
        if hasattr(self.start, "shape"):
            return jnp.asarray(x, float).reshape(self.start.shape)
        return jax.tree.map(lambda leaf: jnp.asarray(leaf, float), x)

    def replace(self, **changes: Any) -> "Problem":
        """Returns a copy with `changes` to its fields or constants. Nothing is recomputed."""
        constants = {}
        for name in CONSTANTS:
            if name in changes:
                constants[name] = changes.pop(name)
        changes.setdefault("constants", dataclasses.replace(self.constants, **constants))
        return dataclasses.replace(self, **changes)


CONSTANTS = tuple(field.name for field in dataclasses.fields(Constants) if field.name != "own")

_NUMBERS = (
    *("coefficients", "data", "start", "minimizer", "minimum", "constants"),
    *("noise", "noise_scale", "noise_function", "probabilities", "starts", "regularizer"),
)
_DESCRIPTION = ("name", "note", "residual", "uncertainty", "value_error", "declared", "reader", "comparison")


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
    for name in CONSTANTS:
        if known.get(name) is not None:
            known[name] = float(known[name])
    problem = bare.replace(**known)
    c = problem.constants
    if problem.minimizer is not None:
        minimizer = trees.as_float64(problem.minimizer)
        minimum = bare.objective(minimizer) if problem.minimum is None else problem.minimum
        problem = problem.replace(minimizer=minimizer, minimum=float(minimum))
    if problem.why_no_terms:
        return measured_from_start(problem.replace(bias=None))
    if data is not None:
        return measured_from_start(problem.replace(terms=float(trees.length(data))))
    problem = problem.replace(max_smoothness=c.smoothness, term_convexity=c.strong_convexity, terms=1.0)
    problem = problem.replace(variance=0.0, variance_at_minimum=0.0)
    if c.noise_offset is None and c.smoothness is not None and problem.minimizer is not None:
        problem = problem.replace(noise_slope=c.smoothness, noise_offset=0.0)  # ‖∇f(x)‖ ≤ L‖x − x*‖
    return measured_from_start(problem)


def measured_from_start(problem: Problem) -> Problem:
    """Sets the constants that depend on the start. Where f is only estimated, the initial gap is unknown."""
    starts = [problem.start]
    if problem.starts is not None:
        count = trees.length(problem.starts)
        starts = [jax.tree.map(operator.itemgetter(i), problem.starts) for i in range(count)]
    if problem.minimizer is not None:
        offsets = np.array([trees.flatten(x) for x in starts]) - trees.flatten(problem.minimizer)
        _, exponent = np.frexp(np.abs(offsets).max())
        unit = 2.0**exponent  # in which no square underflows or overflows
        mean_square = np.sum((offsets / unit) ** 2) / len(starts)
        problem = problem.replace(radius=float(unit * np.sqrt(mean_square)))
    if problem.minimum is not None:
        bare = Problem(problem.loss, problem.coefficients, problem.data, problem.start, regularizer=problem.regularizer)
        mean_value = np.mean([bare.objective(x) for x in starts])
        is_outside = problem.regularizer is not None and mean_value == np.inf
        problem = problem.replace(initial_gap=None if is_outside else float(mean_value - problem.minimum))
    return problem.replace(initial_gap=None) if problem.is_estimated else problem
