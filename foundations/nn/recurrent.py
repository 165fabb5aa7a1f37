"""Recurrent networks: equation 56, and the LSTM of Hochreiter and Schmidhuber (1997), which the book only names.

A cell gets Wx + b already computed, since that part does not depend on the state and is one product for all steps.
"""

import functools
from collections.abc import Callable
from typing import Any

import flax.linen as linen
import jax
import jax.numpy as jnp
from jax import Array

from foundations import trees
from foundations.nn.activations import tanh
from foundations.nn.feedforward import GLOROT, affine, dropped
from foundations.trees import Tree


def rnn_cell(u: Array, h: Array, drive: Array, activation: Callable = tanh) -> tuple[Array, Array]:
    """hₜ = a(W·xₜ + U·hₜ₋₁). A cell returns its state and its output."""
    h = activation(drive + u @ h)
    return h, h


def lstm_cell(u: Array, state: tuple[Array, Array], drive: Array) -> tuple[tuple[Array, Array], Array]:
    """cₜ = f·cₜ₋₁ + i·tanh(candidate) and hₜ = o·tanh(cₜ), with the input, forget and output gates i, f and o."""
    h, c = state
    i, f, o, candidate = jnp.split(drive + u @ h, 4)
    c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * tanh(candidate)
    h = jax.nn.sigmoid(o) * tanh(c)
    return (h, c), h


def unroll(
    cell: Callable, u: Array, state: Tree, drives: Array, valid: Array, reverse: bool = False
) -> tuple[Tree, Tree]:
    """The last state and every output. A step that is not `valid` is padding: it keeps the state, and outputs 0."""

    def step(state: Tree, given: tuple[Array, Array]) -> tuple[Tree, Array]:
        new, output = cell(u, state, given[0])
        return trees.select(given[1], new, state), trees.select(given[1], output, trees.zeros_like(output))

    return jax.lax.scan(step, state, (drives, valid), reverse=reverse)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 5))
def _unroll(cell: Callable, u: Array, state: Tree, drives: Array, valid: Array, reverse: bool) -> tuple[Tree, Array]:
    """`unroll`, with the gradient for U as one product over all steps, which is quicker than one for each."""
    return unroll(cell, u, state, drives, valid, reverse)


@_unroll.defjvp
def _unroll_jvp(cell: Callable, reverse: bool, primals: tuple, tangents: tuple) -> tuple:
    (u, state, drives, valid), (du, d_state, d_drives, _) = primals, tangents

    def recording(u: Array, state: Tree, drive: Array) -> tuple[Tree, Tree]:
        new, output = cell(u, state, drive)
        return new, (output, jax.tree.leaves(state)[0])

    def run(state: Tree, drives: Array) -> tuple:
        last, (outputs, before) = unroll(recording, u, state, drives, valid, reverse)
        return (last, outputs), before

    found, linear, before = jax.linearize(run, state, drives, has_aux=True)
    return found, linear(d_state, d_drives + before @ du.T)  # a change of U acts as a change dU·hₜ₋₁ of each drive


class Recurrent(linen.Module):
    """Stacked layers of "rnn" or "lstm" cells. A bidirectional layer sets both directions side by side.

    An LSTM's forget gates start at σ(1). With a `horizon`, its cells start with memories of up to that many steps, and
    with input gates closed to match (Tallec and Ollivier, 2018).
    """

    cell: str
    width: int
    layers: int = 1
    bidirectional: bool = False
    dropout: float = 0.0
    horizon: int = 1

    def empty_memory(self, inputs: int) -> Any:
        zeros = jnp.zeros(self.width)
        return [(zeros, zeros) if self.cell == "lstm" else zeros] * self.layers

    @linen.compact
    def __call__(self, x: Array, valid: Array, memory: Any = None) -> tuple[Array, Any]:
        """From [steps, features] to [steps, outputs], and the memory from which more steps could go on."""
        empty, states = self.empty_memory(x.shape[-1]), []
        for layer, state in enumerate(memory or empty):
            state, y = self._sweep(f"forward_{layer}", state, x, valid, reverse=False)
            if self.bidirectional:
                y = jnp.hstack([y, self._sweep(f"backward_{layer}", empty[layer], x, valid, reverse=True)[1]])
            x = dropped(self, y)
            states.append(state)
        return x, states

    @linen.nowrap
    def last_states(self, outputs: Array, valid: Array) -> Array:
        """Of the top layer: each direction's output once it has read the whole sequence."""
        forward = outputs[jnp.max(jnp.arange(len(outputs)) * valid), : self.width]
        return jnp.concatenate([forward, outputs[jnp.argmax(valid), self.width :]])

    def _sweep(self, name: str, state: Tree, x: Array, valid: Array, reverse: bool) -> tuple[Tree, Array]:
        gates = 4 if self.cell == "lstm" else 1
        u = self.param(f"{name}_recurrent", GLOROT, (gates * self.width, self.width))
        drives = affine(self, name, x, gates * self.width)
        if self.cell == "rnn":
            return _unroll(rnn_cell, u, state, drives, valid, reverse)
        slowness = jnp.log(jnp.linspace(1, self.horizon, self.width))
        offsets = jnp.concatenate([-slowness, 1 + slowness, jnp.zeros(2 * self.width)])
        return _unroll(lstm_cell, u, state, drives + offsets[None], valid, reverse)
