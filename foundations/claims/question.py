"""What is asked about some runs, and what was observed along them."""

from typing import NamedTuple

import numpy as np

from foundations import measures
from foundations.claims.preparing import Prepared
from foundations.claims.result import Evidence
from foundations.ensemble.simulation import Ensemble

DETERMINISTIC = "a deterministic run"


class Question(NamedTuple):
    """A claim, the runs that test it, and the steps to judge."""

    prepared: Prepared
    ensemble: Ensemble
    steps: np.ndarray
    evidence: Evidence
    how: str = ""  # where exact values come from

    @property
    def on_paths(self) -> bool:
        return self.prepared.claim.over == "path" and self.how != DETERMINISTIC

    @property
    def is_sampled_mean(self) -> bool:
        return self.evidence is Evidence.SAMPLED and not self.on_paths

    @property
    def has_own_measure(self) -> bool:
        """Whether the quantity is the user's own, so that nothing is known of its sign or its values."""
        return getattr(self.prepared.claim.quantity, "kind", None) is None

    @property
    def label(self) -> str:
        """The name of what `summary` computes."""
        name = measures.label(self.prepared.claim.quantity)
        if self.how == DETERMINISTIC:
            return name
        return f"the largest {name}" if self.on_paths else f"E {name}"

    def summary(self, values: np.ndarray) -> np.ndarray:
        """What the bound is about, from values[path, step]: the largest value at each step, or the mean."""
        with np.errstate(all="ignore"):
            return np.fmax.reduce(values, axis=0) if self.on_paths else (values / len(values)).sum(axis=0)


class Observed(NamedTuple):
    """Values as [paths, steps], and their rounding at each step."""

    steps: np.ndarray
    values: np.ndarray
    rounding: np.ndarray

    def at(self, steps: np.ndarray) -> "Observed":
        columns = np.searchsorted(self.steps, steps)
        return Observed(steps, self.values[:, columns], self.rounding[columns])
