"""Choosing the next token."""

import numpy as np


def choose(logits: np.ndarray, random: np.random.Generator, temperature: float = 1.0, top_k: int = 0) -> int:
    """A draw from softmax(logits/temperature), among the `top_k` likeliest unless that is 0. At 0 it is greedy."""
    if temperature == 0:
        return int(np.argmax(logits))
    candidates = np.argsort(-logits, kind="stable")[:top_k] if top_k else np.arange(len(logits))
    with np.errstate(over="ignore"):
        weights = np.exp((logits[candidates].astype(float) - logits.max()) / temperature)
    return int(random.choice(candidates, p=weights / weights.sum()))
