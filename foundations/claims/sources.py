"""The two sources of values for a claim: runs of the optimizer, and the recursion for second moments."""

import dataclasses
from typing import Any

import numpy as np

from foundations.claims import shaking
from foundations.claims.rounding import Source
from foundations.ensemble import doubts, moments, tiling
from foundations.ensemble.method import Method
from foundations.ensemble.simulation import Ensemble, Progress
from foundations.ensemble.stepping import Batch
from foundations.measures import Quantity


def runs(ensemble: Ensemble, paths: int, progress: Progress) -> Source:
    """The first `paths` paths of an ensemble whose one measure is named "value"."""

    def values(ensemble: Ensemble, chosen: tiling.Paths, steps: np.ndarray, progress: Progress) -> np.ndarray:
        measured, _ = ensemble.run(chosen, steps, progress)
        return np.asarray(measured["value"][0], float)

    def plain(steps: np.ndarray) -> np.ndarray:
        return values(ensemble, tiling.Paths(paths, {}), steps, progress)

    def shaken(steps: np.ndarray, random: np.random.Generator) -> np.ndarray:
        problem = shaking.shaken_problem(ensemble.problem, random)
        moved = dataclasses.replace(ensemble, problem=problem, method=shaking.shaken(ensemble.method, random))
        return values(moved, tiling.Paths(paths, {}, first_wave=True), steps, None)

    def disturbed(numbers: np.ndarray, salts: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return values(ensemble, tiling.Paths(len(numbers), {}, numbers, salts), steps, progress)

    can_shake = shaking.can_shake(ensemble.problem, ensemble.method)
    return Source(paths, plain, shaken if can_shake else None, disturbed, ensemble.work)


def recursion(method: Method, batch: Batch, quantity: Quantity, batch_size: int) -> Source:
    """The exact mean of plain SGD on a quadratic problem, as if it were one path."""
    problem = batch.problem
    measure = moments.freeze_quadratic(quantity, problem)
    matrices = moments.linearise(problem, measure, batch_size)

    def of_quantity(means: Any, steps: np.ndarray) -> np.ndarray:
        return moments.through_running_means(quantity, np.asarray(means, float))[:, steps]

    def means(method: Method, matrices: moments.Matrices, steps: np.ndarray) -> np.ndarray:
        return of_quantity(moments.means(method, batch, matrices, int(steps[-1]))[None], steps)

    def shaken(steps: np.ndarray, random: np.random.Generator) -> np.ndarray:
        moved = moments.linearise(shaking.shaken_problem(problem, random), measure, batch_size)
        return means(shaking.shaken(method, random), shaking.shaken(moved, random), steps)

    def disturbed(numbers: np.ndarray, salts: np.ndarray, steps: np.ndarray) -> np.ndarray:
        given: Any = method, batch, matrices, measure, doubts.doubt_of(problem), salts, int(steps[-1])
        return of_quantity(moments.disturbed_means(*given), steps)

    def work(paths: int, steps: np.ndarray) -> int:
        return paths * int(steps[-1]) * moments.work_of_step(problem)

    can_shake = shaking.can_shake(problem, method)
    return Source(1, lambda steps: means(method, matrices, steps), shaken if can_shake else None, disturbed, work)
