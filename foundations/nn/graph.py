"""Computational graphs, with forward and backward propagation (section 4.2.6, Algorithms 2 and 3)."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from foundations.errors import InputError
from foundations.nn import activations
from foundations.trees import Scalar

__all__ = [
    "ADD",
    "MULTIPLY",
    "RELU",
    "SIGMOID",
    "SIN",
    "SQUARE",
    "SUBTRACT",
    "TANH",
    "Graph",
    "Node",
    "Operation",
    "as_function",
    "backward",
    "forward",
    "times",
]


class Operation(NamedTuple):
    """A function of some numbers, with its derivatives.

    Attributes:
        name: A short label, such as "+".
        value: The function, which takes one argument for each parent of a node.
        partials: The function from the same arguments to the derivative with respect to each.
    """

    name: str
    value: Callable[..., Scalar]
    partials: Callable[..., Sequence[Scalar]]


ADD = Operation("+", lambda *terms: sum(terms), lambda *terms: [1.0] * len(terms))
"""The sum of any number of parents."""

SUBTRACT = Operation("−", lambda a, b: a - b, lambda a, b: [1.0, -1.0])
"""The difference a − b of two parents."""

MULTIPLY = Operation("×", lambda a, b: a * b, lambda a, b: [b, a])
"""The product a·b of two parents."""

SQUARE = Operation("square", lambda a: a**2, lambda a: [2 * a])
"""The square a² of one parent."""

SIN = Operation("sin", jnp.sin, lambda a: [jnp.cos(a)])
"""The sine of one parent."""

TANH = Operation("tanh", activations.tanh, lambda a: [1 - activations.tanh(a) ** 2])
"""The hyperbolic tangent of one parent."""

SIGMOID = Operation("σ", activations.sigmoid, lambda a: [activations.sigmoid(a) * activations.sigmoid(-a)])
"""The sigmoid σ(a) = 1/(1 + e^−a) of one parent."""

RELU = Operation("ReLU", activations.relu, lambda a: [jnp.where(a > 0, 1.0, 0.0)])
"""The ReLU max(0, a) of one parent, with slope 0 at 0."""


def times(factor: float) -> Operation:
    """Returns the operation that multiplies its one parent by the constant `factor`."""
    return Operation(f"× {factor:g}", lambda a: factor * a, lambda a: [factor])


class Node(NamedTuple):
    """One computed variable of a graph.

    Attributes:
        operation: The `Operation` that computes it.
        parents: The variables that it reads, numbered from 0 with the inputs first. One may appear twice.
    """

    operation: Operation
    parents: Sequence[int]


@dataclass(frozen=True)
class Graph:
    """A computational graph, whose last variable is the output f(x).

    Attributes:
        inputs: The number of variables that are given. They come first.
        nodes: A `Node` for each further variable. Its parents must come before it.
    """

    inputs: int
    nodes: Sequence[Node]

    def __post_init__(self) -> None:
        for i, node in enumerate(self.nodes, self.inputs):
            if not all(0 <= j < i for j in node.parents):  # equation 55
                raise InputError(f"node {i} has the parents {list(node.parents)}, but they must come before it")


def forward(graph: Graph, x: Any) -> list[Scalar]:
    """Runs forward propagation (Algorithm 2) through `graph`, from `x` with one number for each input.

    Returns:
        A list of the value of every variable, inputs first. The last is f(x).
    """
    if len(x) != graph.inputs:
        raise InputError(f"the graph has {graph.inputs} inputs, and {len(x)} were given")
    u = list(x)
    for operation, parents in graph.nodes:
        arguments = [u[j] for j in parents]
        u.append(operation.value(*arguments))
    return u


def backward(graph: Graph, u: Sequence[Scalar]) -> list[Scalar]:
    """Runs backward propagation (Algorithm 3) through `graph`, from the values `u` that `forward` returned.

    Returns:
        A list of the derivative of the output with respect to every variable. The first `graph.inputs` are ∇f(x).
    """
    children: list[list[tuple[int, Scalar]]] = [[] for _ in u]  # of j: each child i, with ∂uᵢ/∂uⱼ
    for i, (operation, parents) in enumerate(graph.nodes, graph.inputs):
        arguments = [u[j] for j in parents]
        for j, partial in zip(parents, operation.partials(*arguments), strict=True):
            children[j].append((i, partial))
    grads = [0.0] * (len(u) - 1) + [1.0]
    for j in reversed(range(len(u) - 1)):
        grads[j] = sum((grads[i] * partial for i, partial in children[j]), 0.0)
    return grads


def as_function(graph: Graph) -> Callable[[jax.Array], Scalar]:
    """Returns the function f that `graph` computes, from a vector of shape [inputs] to a number.

    Its `jax.grad` is Algorithm 3 and not JAX's own, so any optimizer can train it by backward propagation.
    """

    def with_values(x: jax.Array) -> tuple[Scalar, list[Scalar]]:
        u = forward(graph, x)
        return u[-1], u

    def gradient(u: list[Scalar], outer: Scalar) -> tuple[jax.Array]:
        grads = backward(graph, u)
        return (outer * jnp.array(grads[: graph.inputs]),)

    f = jax.custom_vjp(lambda x: forward(graph, x)[-1])
    f.defvjp(with_values, gradient)
    return f


def network_loss(widths: Sequence[int], activation: Operation = TANH) -> Graph:
    """The squared error of a feed-forward network with one output, a node for each scalar operation.

    `widths` are those of the input and the hidden layers. The graph's inputs are, for each unit in turn, its weights
    and its bias; then the example's features; then its target.
    """
    shapes = list(itertools.pairwise([*widths, 1]))
    weights = sum((columns + 1) * rows for columns, rows in shapes)
    inputs = weights + widths[0] + 1
    weight = itertools.count()
    nodes = []

    def node(operation: Operation, *parents: int) -> int:
        nodes.append(Node(operation, parents))
        return inputs + len(nodes) - 1

    layer = list(range(weights, inputs - 1))
    for depth, (_, rows) in enumerate(shapes, 1):
        sums = []
        for _ in range(rows):
            products = [node(MULTIPLY, next(weight), j) for j in layer]
            bias = next(weight)
            sums.append(node(ADD, *products, bias))
        layer = [node(activation, z) for z in sums] if depth < len(shapes) else sums
    error = node(SUBTRACT, layer[0], inputs - 1)
    node(SQUARE, error)
    return Graph(inputs, tuple(nodes))
