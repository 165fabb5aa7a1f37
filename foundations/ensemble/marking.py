"""A `value_fn` that leaves a mark in the traced program wherever an optimizer evaluates the loss or its gradient.

A mark is a named operation that changes no number. It follows the value through vmap, branches and loops, and is
dropped with it if nothing uses it. `counting.py` adds the marks up.
"""

import functools
import inspect
from typing import Any

import jax
import jax.numpy as jnp
from jax.ad_checkpoint import checkpoint_name

from foundations import trees
from foundations.ensemble.stepping import Batch
from foundations.problems import Problem
from foundations.trees import Scalar, Tree

MARK = "name"  # the primitive of a mark
GRADIENTS = "gradients of terms: "  # and then their number
VALUE = "a value of the loss"
UNCOUNTABLE = "work that is no number of gradients"


def terms_of(problem: Problem) -> int:
    """The gradients of single terms in one full gradient."""
    return problem.size or (1 if problem.data is None else trees.length(problem.data))


def terms_in(batch: Batch) -> int:
    """The gradients of single terms in one gradient of a step's batch."""
    return terms_of(batch.problem) if batch.draws is None else len(batch.draws)


class MarkedProblem:
    """Stands in for a problem. It lacks the methods that would reach the loss without a mark."""

    def __init__(self, problem: Problem) -> None:
        self.plain = problem

    def term(self, x: Tree, draw: jax.Array) -> Scalar:
        return _marked(f"{GRADIENTS}1", self.plain.term(x, draw))

    def smooth_part(self, x: Tree) -> Scalar:
        return _marked(f"{GRADIENTS}{terms_of(self.plain)}", self.plain.smooth_part(x))

    def objective(self, x: Tree) -> Scalar:
        return _marked(f"{GRADIENTS}{terms_of(self.plain)}", self.plain.objective(x))

    def gradient(self, x: Tree) -> Tree:
        return jax.grad(self.smooth_part)(x)

    def term_gradients(self, x: Tree) -> Tree:
        return jax.vmap(lambda draw: jax.grad(self.term)(x, draw))(jnp.arange(self.plain.size))

    def require_terms(self, user: str) -> None:
        self.plain.require_terms(user)

    def loss(self, *arguments: Tree) -> Scalar:
        return _marked(UNCOUNTABLE, self.plain.loss(*arguments))

    @property
    def data(self) -> Tree:
        """An optimizer that reads the data can work out any gradient unseen."""
        return jax.tree.map(lambda leaf: checkpoint_name(leaf, UNCOUNTABLE), self.plain.data)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.plain, name)
        if inspect.ismethod(value):
            raise AttributeError(f"the gradients that {name} takes cannot be counted")
        return value


class MarkedBatch(Batch):
    """Stands in for a batch."""

    problem: Any

    @classmethod
    def of(cls, batch: Batch) -> "MarkedBatch":
        problem: Any = MarkedProblem(batch.problem)
        return cls(problem, batch.draws, batch.key, batch.loss)

    @property
    def unmarked(self) -> Batch:
        return Batch(self.problem.plain, self.draws, self.key, self.loss)

    def __call__(self, x: Tree) -> Scalar:
        return _marked(f"{GRADIENTS}{terms_in(self.unmarked)}", self.unmarked(x))


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _marked(label: str, value: Scalar) -> Scalar:
    """The value of a loss, whose derivative carries the mark `label`."""
    return checkpoint_name(value, VALUE)


@_marked.defjvp
def _first_derivative(label: str, values: tuple, changes: tuple) -> tuple[Scalar, Scalar]:
    return values[0], _one(label, values[0]) * changes[0]


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _one(label: str, value: Scalar) -> Scalar:
    """The number 1. It seems to depend on `value`, so that under vmap the mark has an entry for each value."""
    one = jnp.ones_like(value)
    return checkpoint_name(jnp.where(jnp.isnan(value), one, one), label)


@_one.defjvp
def _second_derivative(label: str, values: tuple, changes: tuple) -> tuple[Scalar, Scalar]:
    return _one(label, values[0]), checkpoint_name(jnp.zeros_like(values[0]), UNCOUNTABLE) * changes[0]
