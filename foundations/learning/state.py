"""Everything that a run needs in order to go on, and the rule of early stopping."""

from typing import Any, NamedTuple

import jax
import numpy as np

from foundations.learning.objective import Scores, means
from foundations.trees import Tree


class State(NamedTuple):
    """After `step` updates. Every array but `step` and `evaluated_at` has a first axis of seeds."""

    step: int
    params: Tree
    optimizer: Any
    totals: Scores  # of the training batches since the last evaluation
    best: Tree  # the parameters with the least validation loss; with no validation, the last evaluated
    best_loss: np.ndarray
    best_step: np.ndarray
    running: np.ndarray  # false for a seed that has stopped; its record no longer changes
    evaluated_at: np.ndarray  # the steps of all planned evaluations
    history: Scores  # "train_loss", "validation_loss" and so on, as [seeds, evaluations]; NaN where not reached

    @property
    def finished(self) -> bool:
        return not self.running.any()


def start(params: Tree, optimizer: Any, seeds: int, scores: list[str], splits: list[str], at: np.ndarray) -> State:
    return State(
        step=0,
        params=params,
        optimizer=optimizer,
        totals={name: np.zeros(seeds) for name in (*scores, "weight")},
        best=jax.device_get(params),
        best_loss=np.full(seeds, np.inf),
        best_step=np.zeros(seeds, int),
        running=np.ones(seeds, bool),
        evaluated_at=at,
        history={f"{split}_{name}": np.full((seeds, len(at)), np.nan) for split in splits for name in scores},
    )


def evaluated(state: State, validation: Scores, patience: int | None, converged: np.ndarray) -> State:
    """Records an evaluation. A seed stops once `patience` of them in a row have not lowered its validation loss."""
    place = int(np.searchsorted(state.evaluated_at, state.step))
    history = {name: values.copy() for name, values in state.history.items()}
    for split, scores in (("train", means(state.totals)), ("validation", validation)):
        for name, values in scores.items():
            history[f"{split}_{name}"][state.running, place] = values[state.running]
    loss = validation.get("loss", state.best_loss)
    better = state.running & (loss < state.best_loss if validation else True)
    best_step = np.where(better, state.step, state.best_step)
    waited = place - np.searchsorted(state.evaluated_at, best_step)

    def keep(new: jax.Array, old: np.ndarray) -> np.ndarray:
        return np.where(better.reshape(-1, *[1] * (old.ndim - 1)), new, old)

    return state._replace(
        totals=jax.tree.map(np.zeros_like, state.totals),
        best=jax.tree.map(keep, state.params, state.best) if better.any() else state.best,
        best_loss=np.where(better, loss, state.best_loss),
        best_step=best_step,
        running=state.running & ~converged & (waited < (patience or np.inf)) & (state.step < state.evaluated_at[-1]),
        history=history,
    )
