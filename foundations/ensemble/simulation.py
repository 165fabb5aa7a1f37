"""simulate() and enumerate_paths(): from a request to a trace."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import jax
import numpy as np

from foundations import measures, trees
from foundations.devices import own_settings
from foundations.ensemble import counting, doubts, engine, lazy, tiling
from foundations.ensemble.method import Method, freeze_method
from foundations.ensemble.sampling import FOREVER, Sampler
from foundations.ensemble.trace import Trace
from foundations.errors import InputError, require_count, unknown
from foundations.measures import Quantity
from foundations.problems import Problem
from foundations.trees import Scalar, Tree

MAX_PATHS = 2**20
MAX_CHECKPOINTS = 10**7
MAX_BATCH = 10**8  # terms × dimension
ROWS_IN_A_STEP = 16  # that a wide tile measures in the time of one term's step
BRIEF_DISTURBED_WORK = 2**23  # such a program takes longer to optimise
BRIEF_WORK = 2**19  # paths × steps × terms × dimension

Measures: TypeAlias = Mapping[str, Quantity] | Quantity | None
Checkpoints: TypeAlias = int | str | Sequence[int] | np.ndarray | None
Progress: TypeAlias = Callable[[float], None] | None


@dataclass(frozen=True)
class Ensemble:
    """A frozen method on a problem, ready to run. Paths are enumerated if the root seed is None."""

    problem: Problem
    method: Method
    sampler: Sampler | None
    root_seed: int | None

    @property
    def all_alike(self) -> bool:
        """Whether nothing is random."""
        return self.sampler is None and self.problem.starts is None and not self.method.random

    def run(self, paths: tiling.Paths, checkpoints: np.ndarray, progress: Progress = None) -> tuple[Tree, Tree]:
        """The measures, as [settings, paths, checkpoints, …], and the points at the last checkpoint."""
        problem = self.problem
        sampler = self.sampler
        steps = int(checkpoints[-1])
        batch = sampler.batch_size if sampler else 1
        if batch > 1 and batch * problem.dimension > MAX_BATCH and not problem.why_no_terms:
            raise InputError(f"batch_size × dimension is {batch * problem.dimension:,}, and the limit is {MAX_BATCH:,}")
        is_disturbed = paths.salts is not None
        is_sampled = not self.all_alike and self.root_seed is not None
        outcomes = None
        if self.root_seed is None:
            outcomes = sampler.outcomes() if sampler else np.zeros(1)
        doubt = doubts.doubt_of(problem) if is_disturbed else None
        shared = engine.Shared(problem, self.method, checkpoints, np.uint32(self.root_seed or 0), outcomes, doubt)

        if not is_disturbed and lazy.applies(problem, self.method, sampler, _first(paths.settings)):
            width = 1  # one path's point stays in the cache, and its rows are as long as they are
            return tiling.run_tiles(engine.Plan(sampler, lazy=True), shared, paths, width, progress)

        plan = engine.Plan(sampler)
        if is_disturbed:
            plan = engine.Plan(sampler, brief=self.work(paths.size, checkpoints) < BRIEF_DISTURBED_WORK)
        elif not is_sampled:
            plan = engine.Plan(sampler, brief=self.work(paths.size, checkpoints) < BRIEF_WORK)
        elif sampler:
            unroll = tiling.unrolling(steps, paths.size, self.method.state_size, problem.dimension)
            plan = engine.Plan(sampler, unroll=unroll)
        rows = 1 if problem.data is None else trees.length(problem.data)
        numbers = self.method.state_size + (4 + batch) * problem.dimension + 4 * rows + len(checkpoints)
        mostly_measures = len(checkpoints) * rows > ROWS_IN_A_STEP * steps * batch and not problem.is_sparse
        width = tiling.tile_width(problem.dimension, 8 * numbers, paths.total, mostly_measures)
        return tiling.run_tiles(plan, shared, paths, width, progress)

    def work(self, paths: int, checkpoints: np.ndarray) -> int:
        """Terms × dimension, over all steps and measures of that many paths. No step is free."""
        each_step = tiling.work_of_step(self.sampler, self.problem) + tiling.work_of_tally(self.method, self.problem)
        stepping = int(checkpoints[-1]) * max(each_step, 50)
        measuring = len(checkpoints) * tiling.work_of_step(None, self.problem)
        return paths * (stepping + measuring)


def simulate(
    problem: Problem,
    optimizer: Any,
    *,
    steps: int,
    seeds: int = 1,
    root_seed: int = 0,
    batch_size: int | None = 1,
    sampling: str = "replacement",
    measure: Measures = None,
    checkpoints: Checkpoints = None,
    weights: Callable[[Scalar], Scalar] | None = None,
    sweep: Mapping[str, Any] | None = None,
    progress: Progress = None,
) -> Trace:
    """Runs an optax optimizer from many seeds, inside `precision()`, as one compiled program.

    Args:
        problem: The problem to run on.
        optimizer: An optax transformation, or with a `sweep` a function that makes one.
        steps: The number of updates in each run.
        seeds: The number of runs.
        root_seed: The seed of the whole ensemble. Run i depends on (root_seed, i) alone.
        batch_size: The number of terms drawn at each step. None is the full gradient, or for a loss that reads its
            key, the gradient on all the data with a fresh key.
        sampling: How terms are drawn: "replacement", "without_replacement", "reshuffle" or "frozen".
        measure: A function of (problem, snapshot), or several by name. The default is "gap", or "objective" if f* is
            unknown.
        checkpoints: The steps at which to measure, "every", or how many to space logarithmically (32 by default).
        weights: A schedule of k that weights the average of the iterates. By default the average is uniform.
        sweep: Lists of equal length by keyword, which are read side by side and passed to `optimizer`.
        progress: It is called with the fraction done. If it is a `Resumable`, a long run also keeps checkpoints there.

    Returns:
        A `Trace` whose measures have the shape [seeds, checkpoints, …]. A sweep adds a first axis.
    """
    require_seeds(seeds, root_seed)
    sampler = make_sampler(problem, batch_size, sampling)
    places = checkpoint_steps(steps, checkpoints)
    settings = _settings(sweep)
    with own_settings():
        method = freeze_method(optimizer, named(measure, problem), weights, problem, sampler, _first(settings))
        ensemble = Ensemble(problem, method, sampler, root_seed)
        return _trace(ensemble, tiling.Paths(seeds, settings), places, steps, progress)


def enumerate_paths(
    problem: Problem,
    optimizer: Any,
    *,
    steps: int,
    batch_size: int | None = 1,
    sampling: str = "replacement",
    measure: Measures = None,
    checkpoints: Checkpoints = None,
    weights: Callable[[Scalar], Scalar] | None = None,
    sweep: Mapping[str, Any] | None = None,
    progress: Progress = None,
) -> Trace:
    """Runs an optimizer once for each start and sequence of draws. These are equally likely, so means are exact.

    Args:
        problem: The problem to run on. It may have at most 2²⁰ paths of this length.
        optimizer: An optax transformation that draws no random numbers, or with a `sweep` a function that makes one.
        steps: The number of updates in each run.
        batch_size: The number of terms drawn at each step. None is the full gradient.
        sampling: How terms are drawn, as in `simulate`.
        measure: What to record, as in `simulate`.
        checkpoints: The steps at which to measure, as in `simulate`, but by default every step.
        weights: A schedule of k that weights the average of the iterates. By default the average is uniform.
        sweep: Lists of settings for `optimizer`, as in `simulate`.
        progress: It is called with the fraction done, as in `simulate`.

    Returns:
        A `Trace` whose measures have the shape [paths, checkpoints, …]. A sweep adds a first axis.
    """
    if checkpoints is None:
        checkpoints = steps_up_to(steps)
    places = checkpoint_steps(steps, checkpoints)
    paths = count_paths(problem, steps, batch_size, sampling)
    if problem.is_batched and problem.is_estimated:
        raise InputError("a loss that reads its key has no list of paths; use simulate")
    if problem.probabilities is not None and batch_size is not None:
        raise InputError("under importance sampling the paths are not equally likely; use simulate or exact_means")
    if paths > MAX_PATHS:
        raise InputError(f"{steps} steps have too many paths to enumerate; the limit is {MAX_PATHS:,}")
    sampler = make_sampler(problem, batch_size, sampling, enumerated=True)
    settings = _settings(sweep)
    with own_settings():
        method = freeze_method(optimizer, named(measure, problem), weights, problem, sampler, _first(settings))
        if method.random:
            raise InputError("an optimizer that draws its own random numbers cannot be enumerated")
        ensemble = Ensemble(problem, method, sampler, root_seed=None)
        return _trace(ensemble, tiling.Paths(int(paths), settings), places, steps, progress)


def require_seeds(seeds: int, root_seed: int) -> None:
    require_count("seeds", seeds)
    require_count("root_seed", root_seed, least=0)
    if max(seeds, root_seed) > FOREVER:
        raise InputError(f"seeds and root_seed must be at most {FOREVER:,}")


def count_paths(problem: Problem, steps: int, batch_size: int | None, sampling: str) -> float:
    """The number of equally likely runs, or infinity if it is far too large to list or if they differ in chance."""
    sampler = make_sampler(problem, batch_size, sampling, enumerated=True)
    if sampler and problem.probabilities is not None:
        return math.inf
    starts = 1 if problem.starts is None else trees.length(problem.starts)
    logarithm = sampler.log_paths(steps) if sampler else 0.0
    return starts * round(math.exp(logarithm)) if logarithm < 25 else math.inf


def make_sampler(problem: Problem, batch_size: int | None, sampling: str, enumerated: bool = False) -> Sampler | None:
    if not isinstance(problem, Problem):
        raise InputError(f"the problem must come from foundations.problems; got {type(problem).__name__}")
    sampler = Sampler(sampling, problem.size, 1 if batch_size is None else batch_size, enumerated)
    if problem.probabilities is not None and sampling != "replacement":
        raise InputError(f"importance sampling draws terms with replacement, so it cannot have sampling={sampling!r}")
    if problem.why_no_terms:
        sampler = dataclasses.replace(sampler, ordered=True, keyed=problem.is_estimated)
    if batch_size is None and sampler.keyed:
        return Sampler("replacement", problem.size, trees.length(problem.data), keyed=True, whole=True)
    has_exact_gradient = problem.data is None and not problem.has_added_noise
    if batch_size is None or has_exact_gradient:
        return None
    return sampler


def steps_up_to(steps: int) -> np.ndarray:
    return np.arange(1, steps + 1)


def checkpoint_steps(steps: int, checkpoints: Checkpoints) -> np.ndarray:
    require_count("steps", steps)
    if steps > FOREVER:
        raise InputError(f"steps must be at most {FOREVER:,}")
    if isinstance(checkpoints, str):
        if checkpoints != "every":
            raise unknown("value of checkpoints:", checkpoints, ["every"])
        if steps > MAX_CHECKPOINTS:
            raise InputError(f'checkpoints="every" is limited to {MAX_CHECKPOINTS:,} steps')
        return steps_up_to(steps)
    if checkpoints is None or np.ndim(checkpoints) == 0:
        count: Any = 32 if checkpoints is None else checkpoints
        require_count("checkpoints", count)
        return np.unique(np.geomspace(steps, 1, count).round()).astype(int)
    places = np.asarray(checkpoints)
    are_whole_numbers = places.ndim == 1 and places.dtype.kind in "iu" and places.size > 0
    if not are_whole_numbers or places.min() < 0 or places.max() > steps:
        raise InputError(f"checkpoints must be whole numbers from 0 to steps = {steps}")
    if np.any(places[1:] <= places[:-1]):
        raise InputError("checkpoints must be in rising order, without repeats")
    return places.astype(int)


def named(measure: Measures, problem: Problem) -> Mapping[str, Quantity]:
    if measure is None:
        measure = {"objective": measures.objective} if problem.minimum is None else {"gap": measures.gap}
    elif not isinstance(measure, Mapping):
        known = (name for name, value in vars(measures).items() if value is measure)
        measure = {next(known, "value"): measure}
    for name, quantity in measure.items():
        if not callable(quantity):
            raise InputError(f"measure {name!r} must be a function of (problem, snapshot), such as measures.gap")
        measures.require(quantity, problem)
    return measure


def _settings(sweep: Mapping[str, Any] | None) -> dict[str, np.ndarray]:
    settings = {name: np.asarray(values) for name, values in (sweep or {}).items()}
    lengths = {len(values) if values.ndim else 0 for values in settings.values()}
    if len(lengths) > 1 or 0 in lengths:
        raise InputError("the lists of a sweep are read side by side, so they need the same length, at least 1")
    return settings


def _first(settings: dict[str, np.ndarray]) -> dict[str, Any]:
    return {name: values[0] for name, values in settings.items()}


def _trace(ensemble: Ensemble, paths: tiling.Paths, places: np.ndarray, steps: int, progress: Progress) -> Trace:
    if ensemble.all_alike:
        bytes_per_path = 8 * (ensemble.problem.dimension + len(places)) * paths.variants
        tiling.require_room(paths.size, bytes_per_path)
    case = ensemble.problem, ensemble.sampler, _first(paths.settings)
    cost = counting.cost_of(ensemble.method, *case)
    ensemble = dataclasses.replace(ensemble, method=counting.tallied(ensemble.method, cost, *case))
    distinct = paths._replace(size=1) if ensemble.all_alike else paths
    values, final = ensemble.run(distinct, np.union1d(places, [steps]), progress)  # it goes on to `steps` in any case

    def finish(array: np.ndarray) -> np.ndarray:
        if ensemble.all_alike:
            array = np.repeat(array, paths.size, axis=1)
        return array if paths.settings else array[0]

    values = jax.tree.map(lambda array: finish(array[:, :, : len(places)]), values)
    gradients = counting.taken_from(values, cost, places)
    return Trace(places, values, jax.tree.map(finish, final), gradients, paths.settings)
