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
from foundations.errors import require_choice, require_count, require_share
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
        drive, is_valid = given
        new, output = cell(u, state, drive)
        state = trees.select(is_valid, new, state)
        output = trees.select(is_valid, output, trees.zeros_like(output))
        return state, output

    return jax.lax.scan(step, state, (drives, valid), reverse=reverse)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 5))
def _unroll(cell: Callable, u: Array, state: Tree, drives: Array, valid: Array, reverse: bool) -> tuple[Tree, Array]:
    """`unroll`, with the gradient for U as one product over all steps, which is quicker than one for each."""
    return unroll(cell, u, state, drives, valid, reverse)


@_unroll.defjvp
def _unroll_jvp(cell: Callable, reverse: bool, primals: tuple, tangents: tuple) -> tuple:
    u, state, drives, valid = primals
    du, d_state, d_drives, _ = tangents

    def recording(u: Array, state: Tree, drive: Array) -> tuple[Tree, Tree]:
        new, output = cell(u, state, drive)
        return new, (output, jax.tree.leaves(state)[0])

    def run(state: Tree, drives: Array) -> tuple:
        last, (outputs, before) = unroll(recording, u, state, drives, valid, reverse)
        return (last, outputs), before

    found, linear, before = jax.linearize(run, state, drives, has_aux=True)
    return found, linear(d_state, d_drives + before @ du.T)  # a change of U acts as a change dU·hₜ₋₁ of each drive


class Recurrent(linen.Module):
    """Stacked recurrent layers, from vectors [steps, features] to vectors [steps, outputs].

    Attributes:
        cell: "rnn" or "lstm".
        width: the size of the state, and of the output in each direction.
        layers: the number of layers.
        bidirectional: whether each layer also reads backwards, and sets both directions' outputs side by side.
        dropout: the share of each layer's outputs that is silenced, when `apply` is given a "dropout" key.
        horizon: an LSTM's cells start with memories of up to this many steps, and with input gates closed to match
            (Tallec and Ollivier, 2018). At 1, every forget gate starts at σ(1).
    """

    cell: str
    width: int
    layers: int = 1
    bidirectional: bool = False
    dropout: float = 0.0
    horizon: int = 1

    def __post_init__(self) -> None:
        require_choice("cell", self.cell, ("lstm", "rnn"))
        for name in ("width", "layers", "horizon"):
            require_count(name, getattr(self, name))
        require_share("dropout", self.dropout)
        super().__post_init__()

    def empty_memory(self, inputs: int) -> Any:
        """Each layer's state before the first step. It does not depend on the size of the `inputs`."""
        zeros = jnp.zeros(self.width)
        state = (zeros, zeros) if self.cell == "lstm" else zeros
        return [state] * self.layers

    @linen.compact
    def __call__(self, x: Array, valid: Array, memory: Any = None) -> tuple[Array, Any]:
        """Reads one sequence.

        Args:
            x: the inputs, as [steps, features].
            valid: [steps], false where there is padding.
            memory: the states to go on from; by default zeros.

        Returns:
            The top layer's outputs, as [steps, width] or [steps, 2·width], and the memory after the last step.
        """
        empty = self.empty_memory(x.shape[-1])
        states = []
        for layer, state in enumerate(memory or empty):
            state, y = self._sweep(f"forward_{layer}", state, x, valid, reverse=False)
            if self.bidirectional:
                _, backward = self._sweep(f"backward_{layer}", empty[layer], x, valid, reverse=True)
                y = jnp.hstack([y, backward])
            x = dropped(self, y)
            states.append(state)
        return x, states

    @linen.nowrap
    def last_states(self, outputs: Array, valid: Array) -> Array:
        """Each direction's output once it has read the whole sequence, side by side."""
        last = jnp.max(jnp.arange(len(outputs)) * valid)
        first = jnp.argmax(valid)
        return jnp.concatenate([outputs[last, : self.width], outputs[first, self.width :]])

    def _sweep(self, name: str, state: Tree, x: Array, valid: Array, reverse: bool) -> tuple[Tree, Array]:
        gates = 4 if self.cell == "lstm" else 1
        u = self.param(f"{name}_recurrent", GLOROT, (gates * self.width, self.width))
        drives = affine(self, name, x, gates * self.width)
        if self.cell == "rnn":
            return _unroll(rnn_cell, u, state, drives, valid, reverse)
        slowness = jnp.log(jnp.linspace(1, self.horizon, self.width))
        offsets = jnp.concatenate([-slowness, 1 + slowness, jnp.zeros(2 * self.width)])
        return _unroll(lstm_cell, u, state, drives + offsets[None], valid, reverse)
