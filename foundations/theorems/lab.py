"""What an entry is run with: tables of data, and the size of the ensembles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foundations import claims
from foundations.claims import Claim, Result
from foundations.problems import Problem, Table


@dataclass(frozen=True)
class Lab:
    """`seeds` and `steps` size the runs on tables. A constructed instance has the horizon that its argument needs."""

    tables: Sequence[Table] = ()
    own_data: bool = False
    l2: float = 0.01
    seeds: int = 2048
    steps: int = 4000
    root_seed: int = 0
    progress: Callable[[float], None] | None = None

    @property
    def shipped(self) -> bool:
        """Whether the first table is the small shipped one."""
        return bool(self.tables) and not self.own_data

    def check(self, claim: Claim, problem: Problem, **options: Any) -> Result:
        return claims.check(claim, problem, **self._sizes() | options)

    def sweep(
        self, family: Callable[[Any], Claim], values: Sequence[float], problem: Problem, **options: Any
    ) -> list[Result]:
        return claims.check_sweep(family, values, problem, **self._sizes() | options)

    def points(self, problem: Problem, stream: int = 0) -> np.ndarray:
        """128 random points around the minimiser, from a hundredth of the starting distance to three times it.

        In over 65,536 dimensions there are fewer, and at least 16.
        """
        count = min(128, max(16, 2**23 // problem.dimension))
        center = problem.start if problem.minimizer is None else problem.minimizer
        normal = np.random.default_rng([self.root_seed, stream]).normal(size=(count, problem.dimension))
        reach = (problem.constants.radius or 1.0) / problem.dimension**0.5
        return center + reach * np.geomspace(0.01, 3, len(normal))[:, None] * normal

    def _sizes(self) -> dict[str, Any]:
        return {"steps": self.steps, "seeds": self.seeds, "root_seed": self.root_seed, "progress": self.progress}
