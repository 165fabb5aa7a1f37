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
    """A function of some numbers, and its derivative with respect to each."""

    name: str
    value: Callable[..., Scalar]
    partials: Callable[..., Sequence[Scalar]]


ADD = Operation("+", lambda *terms: sum(terms), lambda *terms: [1.0] * len(terms))
SUBTRACT = Operation("−", lambda a, b: a - b, lambda a, b: [1.0, -1.0])
MULTIPLY = Operation("×", lambda a, b: a * b, lambda a, b: [b, a])
SQUARE = Operation("square", lambda a: a**2, lambda a: [2 * a])
SIN = Operation("sin", jnp.sin, lambda a: [jnp.cos(a)])
TANH = Operation("tanh", activations.tanh, lambda a: [1 - activations.tanh(a) ** 2])
SIGMOID = Operation("σ", activations.sigmoid, lambda a: [activations.sigmoid(a) * activations.sigmoid(-a)])
RELU = Operation("ReLU", activations.relu, lambda a: [jnp.where(a > 0, 1.0, 0.0)])


def times(factor: float) -> Operation:
    return Operation(f"× {factor:g}", lambda a: factor * a, lambda a: [factor])


class Node(NamedTuple):
    operation: Operation
    parents: Sequence[int]  # numbered from 0, inputs first; one may appear twice


@dataclass(frozen=True)
class Graph:
    """The first `inputs` variables are given, each node computes one more, and the last is the output."""

    inputs: int
    nodes: Sequence[Node]

    def __post_init__(self) -> None:
        for i, node in enumerate(self.nodes, self.inputs):
            if not all(0 <= j < i for j in node.parents):  # equation 55
                raise InputError(f"node {i} has the parents {list(node.parents)}, but they must come before it")


def forward(graph: Graph, x: Any) -> list[Scalar]:
    """Algorithm 2: the value of every variable. The last is f(x)."""
    if len(x) != graph.inputs:
        raise InputError(f"the graph has {graph.inputs} inputs, and {len(x)} were given")
    u = list(x)
    for operation, parents in graph.nodes:
        u.append(operation.value(*(u[j] for j in parents)))
    return u


def backward(graph: Graph, u: Sequence[Scalar]) -> list[Scalar]:
    """Algorithm 3: the derivative of the output with respect to every variable. The first ones are ∇f(x)."""
    children: list[list[tuple[int, Scalar]]] = [[] for _ in u]  # of j: each child i, with ∂uᵢ/∂uⱼ
    for i, (operation, parents) in enumerate(graph.nodes, graph.inputs):
        for j, partial in zip(parents, operation.partials(*(u[j] for j in parents)), strict=True):
            children[j].append((i, partial))
    grads = [0.0] * (len(u) - 1) + [1.0]
    for j in reversed(range(len(u) - 1)):
        grads[j] = sum((grads[i] * partial for i, partial in children[j]), 0.0)
    return grads


def as_function(graph: Graph) -> Callable[[jax.Array], Scalar]:
    """f on a vector, whose `jax.grad` is Algorithm 3 and not JAX's own. So any optimizer can train it."""

    def with_values(x: jax.Array) -> tuple[Scalar, list[Scalar]]:
        u = forward(graph, x)
        return u[-1], u

    def gradient(u: list[Scalar], outer: Scalar) -> tuple[jax.Array]:
        return (outer * jnp.array(backward(graph, u)[: graph.inputs]),)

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
    inputs, weight, nodes = weights + widths[0] + 1, itertools.count(), []

    def node(operation: Operation, *parents: int) -> int:
        nodes.append(Node(operation, parents))
        return inputs + len(nodes) - 1

    layer = list(range(weights, inputs - 1))
    for depth, (_, rows) in enumerate(shapes, 1):
        sums = [node(ADD, *(node(MULTIPLY, next(weight), j) for j in layer), next(weight)) for _ in range(rows)]
        layer = [node(activation, z) for z in sums] if depth < len(shapes) else sums
    node(SQUARE, node(SUBTRACT, layer[0], inputs - 1))
    return Graph(inputs, tuple(nodes))
