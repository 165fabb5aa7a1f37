"""A table of examples, and the regression problem that it poses."""

from dataclasses import dataclass, field

import numpy as np

from foundations.problems.problem import Problem
from foundations.problems.regression import least_squares, logistic


@dataclass(frozen=True, eq=False)
class Table:
    """Examples for logistic regression if `binary`, and for least squares otherwise."""

    name: str
    features: np.ndarray
    target: np.ndarray
    binary: bool
    notes: tuple[str, ...] = ()  # what was read, dropped, encoded and scaled
    _solved: dict[float, Problem] = field(default_factory=dict, init=False, repr=False)

    @property
    def size(self) -> dict[str, float]:
        return {"rows": self.features.shape[0], "features": self.features.shape[1]}

    def problem(self, l2: float = 0.0) -> Problem:
        if l2 not in self._solved:
            made = (logistic if self.binary else least_squares)(self.features, self.target, l2=l2)
            name = f"{self.name}, {made.name}" + (f", l2 = {l2:g}" if l2 else "")
            self._solved[l2] = made.replace(name=name)
        return self._solved[l2]
