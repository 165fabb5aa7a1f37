"""A table of examples, and the regression problem that it poses."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from foundations.problems.problem import Problem
from foundations.problems.regression import least_squares, logistic


@dataclass(frozen=True, eq=False)
class Table:
    """A table of examples for logistic regression or least squares.

    Attributes:
        name: What reports call the table.
        features: One row for each example, of shape [n, d]. It may be a SciPy sparse array.
        target: The label or number to predict for each example, of shape [n].
        binary: Whether the target is one of two labels.
        notes: What was read, dropped, encoded and scaled.
    """

    name: str
    features: Any
    target: np.ndarray
    binary: bool
    notes: tuple[str, ...] = ()
    _solved: dict[float, Problem] = field(default_factory=dict, init=False, repr=False)

    @property
    def size(self) -> dict[str, float]:
        """The numbers of "rows" and of "features"."""
        return {"rows": self.features.shape[0], "features": self.features.shape[1]}

    @property
    def is_sparse(self) -> bool:
        """Whether the features are a SciPy sparse array."""
        return sparse.issparse(self.features)

    def problem(self, l2: float = 0.0) -> Problem:
        """Returns logistic regression if the table is `binary`, and least squares otherwise.

        `l2` is the weight of the ridge penalty. The problem is solved once for each value of it, and kept.
        """
        if l2 not in self._solved:
            regression = logistic if self.binary else least_squares
            made = regression(self.features, self.target, l2=l2)
            name = f"{self.name}, {made.name}"
            if l2:
                name += f", l2 = {l2:g}"
            self._solved[l2] = made.replace(name=name)
        return self._solved[l2]
