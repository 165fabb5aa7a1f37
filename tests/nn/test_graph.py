import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from foundations import InputError, learning, optim
from foundations.nn import graph
from foundations.nn.graph import Graph, Node, backward, forward
from foundations.theorems.networks import backprop

pytestmark = pytest.mark.usefixtures("x64")
BINARY = (graph.ADD, graph.SUBTRACT, graph.MULTIPLY)
UNARY = (graph.SQUARE, graph.SIN, graph.TANH, graph.SIGMOID, graph.RELU, graph.times(-3))


def test_the_books_graph_and_chain():
    u = forward(backprop.BOOK, [1, 2, 3])
    assert (u[-1], backward(backprop.BOOK, u)[:3]) == (15, [3, 6, 5])
    f = graph.Operation("f", lambda u: u * u + 1, lambda u: [2 * u])
    chain = Graph(1, [Node(f, [i]) for i in range(3)])
    assert (forward(chain, [0.5])[-1], backward(chain, forward(chain, [0.5]))[0]) == (1937 / 256, 205 / 16)


@pytest.mark.parametrize("seed", range(12))
def test_backward_propagation_is_jax_grad_on_a_random_graph_with_shared_and_unused_nodes(seed):
    random, nodes = np.random.default_rng(seed), []
    for i in range(3, 18):
        operation = (*BINARY, *BINARY, *UNARY)[random.integers(12)]
        nodes.append(Node(operation, random.integers(i, size=1 + (operation in BINARY)).tolist()))
    made, x = Graph(3, [*nodes, Node(graph.ADD, range(12, 18))]), random.uniform(-1, 1, 3)
    expected = jax.grad(lambda x: forward(made, x)[-1])(x)
    assert np.abs(expected).max() > 0
    assert_allclose(backward(made, forward(made, x))[:3], expected, rtol=1e-12, atol=1e-14)


def test_jax_grad_of_a_graphs_function_uses_the_hand_written_derivatives():
    wrong = graph.Operation("sin", jax.numpy.sin, lambda a: [7.0])
    assert jax.grad(graph.as_function(Graph(1, [Node(wrong, [0])])))(np.zeros(1)) == 7


def test_the_training_loop_learns_xor_with_them():
    loss = graph.as_function(graph.network_loss([2, 4]))
    objective = learning.Objective(
        lambda key: jax.random.normal(key, (17,)), lambda theta, row, key: loss(jax.numpy.concatenate([theta, row]))
    )
    state = learning.train(objective, learning.Epochs(backprop.XOR), optim.adam(0.05), steps=200, every=200, seeds=3)
    assert np.median(learning.evaluate(objective, state.best, backprop.XOR)["loss"]) < 0.01  # no line gets below 1/4


def test_a_parent_after_its_child_is_refused():
    with pytest.raises(InputError, match="node 1 has the parents"):
        Graph(1, [Node(graph.SIN, [1])])
