"""Inside a Transformer that predicts the next token: attention, each layer's prediction, and ablation."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from foundations.models.next_token import NeuralModel
from foundations.nn.activations import log_softmax
from foundations.nn.attention import standardised
from foundations.nn.sequences import NextToken
from foundations.trees import Tree


class Inside(NamedTuple):
    attention: np.ndarray  # [layer, head, query, key]
    log_p: np.ndarray  # [layer, token]: of the next token, were that layer the last (the "logit lens")


def inside(model: NeuralModel, tokens: np.ndarray) -> Inside:
    return Inside(*map(np.asarray, _inside(model.network, model.params, model.checked(tokens))))


@functools.partial(jax.jit, static_argnums=0)
def _inside(network: NextToken, params: Tree, tokens: jax.Array) -> tuple[jax.Array, jax.Array]:
    found: Any = network.apply({"params": params}, tokens, mutable="intermediates")[1]["intermediates"]["body"]
    x, body = jnp.stack(found["stream"])[:, -1], params["body"]
    if network.body.norm == "before":
        x = body["last_gain"][None] * standardised(x) + body["last_offset"][None]
    logits = x @ params["embedding"].T if network.tied else x @ params["output_weights"].T + params["output_bias"][None]
    return jnp.stack(found["attention"]), log_softmax(logits)


@functools.partial(jax.jit, static_argnums=0)
def ablated(network: NextToken, params: Tree, tokens: jax.Array, silenced: jax.Array, at: Any = None) -> jax.Array:
    """Log-probabilities when the heads marked in silenced[layer, head] output 0: at every place, or only `at` one."""
    logits: Any = network.apply({"params": params, "ablation": {"body": {"silenced": silenced}}}, tokens, at=at)[0]
    return log_softmax(logits)


def ablation_effects(
    model: NeuralModel, tokens: np.ndarray, answer: int, progress: Callable[[float], None]
) -> np.ndarray:
    """As [layer, head]: the change in log P(`answer` comes next), when that head alone is silenced."""
    shape, params = (model.network.body.layers, model.network.body.heads), jax.device_put(model.params)
    count, found = shape[0] * shape[1], []
    for head in range(-1, count):  # −1 is none
        silenced = (np.arange(count) == head).reshape(shape)
        found.append(float(ablated(model.network, params, tokens, silenced, len(tokens) - 1)[answer]))
        progress((head + 1) / count)
    return np.reshape(found[1:], shape) - found[0]


def induction_scores(attention: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """The mean attention that a token seen before pays to those that followed it then (Olsson and others, 2022)."""
    followers = np.zeros((len(tokens), len(tokens)), bool)
    followers[:, 1:] = np.tril(tokens[:, None] == tokens[None], -1)[:, :-1]
    return (attention * followers).sum(axis=(-1, -2)) / max(1, followers.any(axis=1).sum())


def previous_token_scores(attention: np.ndarray) -> np.ndarray:
    return np.diagonal(attention, -1, -2, -1).mean(axis=-1)
