"""The two sources of values for a claim: runs of the optimizer, and the recursion for second moments."""

from typing import Any

import numpy as np

from foundations.claims.rounding import Source
from foundations.ensemble import disturbing, moments, tiling
from foundations.ensemble.method import Method
from foundations.ensemble.simulation import Ensemble, Progress
from foundations.ensemble.stepping import Batch
from foundations.measures import Quantity


def runs(ensemble: Ensemble, paths: int, progress: Progress) -> Source:
    """The first `paths` paths of an ensemble whose one measure is named "value"."""

    def values(chosen: tiling.Paths, steps: np.ndarray) -> np.ndarray:
        measured, _ = ensemble.run(chosen, steps, progress)
        return np.asarray(measured["value"][0], float)

    return Source(
        paths,
        plain=lambda steps: values(tiling.Paths(paths, {}), steps),
        disturbed=lambda numbers, salts, steps: values(tiling.Paths(len(numbers), {}, numbers, salts), steps),
        work=ensemble.work,
    )


def recursion(method: Method, batch: Batch, quantity: Quantity, batch_size: int) -> Source:
    """The exact mean of plain SGD on a quadratic problem, as if it were one path."""
    problem = batch.problem
    measure = moments.freeze_quadratic(quantity, problem)
    matrices = moments.linearise(problem, measure, batch_size)

    def plain(steps: np.ndarray) -> np.ndarray:
        return np.asarray(moments.means(method, batch, matrices, int(steps[-1])), float)[None, steps]

    def disturbed(numbers: np.ndarray, salts: np.ndarray, steps: np.ndarray) -> np.ndarray:
        given: Any = method, batch, matrices, measure, disturbing.doubt_of(problem), salts, int(steps[-1])
        return np.asarray(moments.disturbed_means(*given), float)[:, steps]

    def work(paths: int, steps: np.ndarray) -> int:
        return paths * int(steps[-1]) * max((problem.dimension + 1) ** 4 // 16, 10)  # matrix products are quick

    return Source(1, plain, disturbed, work)
