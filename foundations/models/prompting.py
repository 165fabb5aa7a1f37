"""Classifying with a language model as it is: the answer is the label that would most likely come next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foundations.errors import InputError
from foundations.learning.applying import apply_by_length, padded_width
from foundations.learning.batches import stacked
from foundations.models.next_token import NeuralModel
from foundations.nn.losses import softmax_cross_entropy
from foundations.nn.sequences import PADDING, NextToken
from foundations.nn.transformer import Cache
from foundations.trees import Tree


def label_log_probabilities(
    model: NeuralModel,
    opening: np.ndarray,
    texts: Sequence[np.ndarray],
    labels: Sequence[np.ndarray],
    progress: Callable[[float], None] | None = None,
) -> np.ndarray:
    """As [text, label]: log P(label | opening, text), for a Transformer. The opening is read once, into a cache."""
    needed = len(opening) + padded_width(max(map(len, texts))) + max(map(len, labels))
    if needed > model.context:
        sizes = f"the prompt needs {needed:,} tokens, and the context holds {model.context:,}"
        advice = "use fewer shots" if len(opening) > 1 else "use shorter texts"
        longest = getattr(model.network.body, "context", 0)
        if needed <= longest:
            longer = f"train it further with --config.context={needed}, or up to {longest}"
            advice = f"that is the context that it was fine-tuned with, so {longer}, or {advice}"
        raise InputError(f"{sizes}; {advice}")
    scorer = _Scorer(model.network)
    room = min(model.context, padded_width(needed))
    empty = model.network.empty_memory()
    empty = empty._replace(layers=jax.tree.map(lambda leaf: leaf[:room], empty.layers))
    (padded,) = stacked([opening], min(room, padded_width(len(opening))))
    _, memory = jax.jit(scorer.read)(model.params, empty, padded)
    return np.array(apply_by_length(scorer, (model.params, memory, stacked(labels)), texts, 4, progress))


@dataclass(frozen=True)
class _Scorer:
    network: NextToken

    def read(self, params: Tree, memory: Cache, tokens: jax.Array) -> tuple[jax.Array, Cache]:
        """The logits after some tokens. Later ones overwrite what their padding left in the cache."""
        count = jnp.sum(tokens != PADDING, dtype=jnp.int32)
        found: Any = self.network.apply({"params": params}, tokens, memory, at=count - 1)
        return found[0], found[1]._replace(length=memory.length + count)

    def __call__(self, given: tuple[Tree, Cache, jax.Array], text: jax.Array) -> jax.Array:
        params, memory, labels = given
        first, memory = self.read(params, memory, text)

        def score(label: jax.Array) -> jax.Array:
            logits = first[None]
            if len(label) > 1:
                logits = jnp.vstack([logits, self.network.apply({"params": params}, label[:-1], memory)[0]])
            return -jnp.sum(softmax_cross_entropy(logits, jnp.maximum(label, 0)), where=label != PADDING)

        return jax.vmap(score)(labels)
