"""Choosing the next token, and searching for the likeliest sentence."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from foundations import trees
from foundations.nn.activations import log_softmax
from foundations.text.vocabulary import END, START, UNKNOWN
from foundations.trees import Tree


def choose(logits: np.ndarray, random: np.random.Generator, temperature: float = 1.0, top_k: int = 0) -> int:
    """Draws a token from softmax(logits/temperature), among the `top_k` likeliest unless `top_k` is 0.

    At a `temperature` of 0 it takes the likeliest token.
    """
    if temperature == 0:
        return int(np.argmax(logits))
    candidates = np.argsort(-logits, kind="stable")[:top_k] if top_k else np.arange(len(logits))
    with np.errstate(over="ignore"):
        weights = np.exp((logits[candidates].astype(float) - logits.max()) / temperature)
    return int(random.choice(candidates, p=weights / weights.sum()))


class _Beams(NamedTuple):
    tokens: Array  # [beams, START and those that follow]; END fills the rest
    log_p: Array
    lengths: Array
    ended: Array
    memory: Tree


class _Search(NamedTuple):
    done: Array  # tokens chosen so far
    beams: _Beams
    finished: Array  # the tokens of the best sentence that has ended in a beam, though it may have left them since
    finished_score: Array


def beam_search(step: Callable[[Array, Tree], tuple[Array, Tree]], memory: Tree, beams: int, length: int) -> Array:
    """Searches for the sentence with the best mean log-probability, as [length] tokens. END fills the rest.

    `step` maps a token and a memory to the logits of the next token and a new memory. The result is the best of all
    sentences that ended in a beam, and of those that were cut off at `length`. With one beam the search is greedy.
    """

    def extended(done: Array, old: _Beams) -> _Beams:
        logits, memory = jax.vmap(step)(old.tokens[:, done], old.memory)
        gains = log_softmax(logits).at[:, np.array([UNKNOWN, START])].set(-jnp.inf)
        stay = jnp.where(jnp.arange(logits.shape[1]) == END, 0, -jnp.inf)
        log_p = old.log_p[:, None] + jnp.where(old.ended[:, None], stay[None], gains)
        lengths = old.lengths + ~old.ended
        mean_log_p = log_p / lengths[:, None]
        _, chosen = jax.lax.top_k(mean_log_p.ravel(), beams)
        parent, token = jnp.divmod(chosen, logits.shape[1])
        tokens = old.tokens[parent].at[:, done + 1].set(token)
        return _Beams(tokens, log_p[parent, token], lengths[parent], token == END, trees.take(memory, parent))

    def advanced(search: _Search) -> _Search:
        new = extended(search.done, search.beams)
        scores = jnp.where(new.ended, new.log_p / new.lengths, -jnp.inf)
        best = jnp.argmax(scores)
        better = scores[best] > search.finished_score
        finished = jnp.where(better, new.tokens[best], search.finished)
        finished_score = jnp.where(better, scores[best], search.finished_score)
        return _Search(search.done + 1, new, finished, finished_score)

    def go_on(search: _Search) -> Array:
        return (search.done < length) & ~search.beams.ended.all()

    first = _Beams(
        tokens=jnp.full((beams, length + 1), END, jnp.int32).at[:, 0].set(START),
        log_p=jnp.where(jnp.arange(beams) == 0, 0, -jnp.inf).astype(float),
        lengths=jnp.zeros(beams, jnp.int32),
        ended=jnp.zeros(beams, bool),
        memory=jax.tree.map(lambda leaf: jnp.stack([leaf] * beams), memory),
    )
    start = _Search(jnp.int32(0), first, first.tokens[0], jnp.full((), -jnp.inf, float))
    last = jax.lax.while_loop(go_on, advanced, start)
    leading_score = last.beams.log_p[0] / last.beams.lengths[0]
    tokens = jnp.where(last.finished_score > leading_score, last.finished, last.beams.tokens[0])
    return tokens[1:]  # without START
