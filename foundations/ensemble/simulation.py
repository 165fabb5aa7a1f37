"""simulate() and enumerate_paths(): from a request to a trace."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import jax
import numpy as np

from foundations import measures, trees
from foundations.devices import precision
from foundations.ensemble import engine, stepping, structure, tiling
from foundations.ensemble.sampling import FOREVER, Sampler
from foundations.errors import InputError, require_count, unknown
from foundations.measures import Quantity
from foundations.problems import Problem
from foundations.trees import Scalar, Tree

MAX_PATHS = 2**20
MAX_BATCH = 10**8  # terms × dimension
BRIEF_WORK = 2**18  # paths × steps × terms × dimension

Measures: TypeAlias = Mapping[str, Quantity] | Quantity | None
Checkpoints: TypeAlias = int | Sequence[int] | np.ndarray | None
Progress: TypeAlias = Callable[[float], None] | None


@dataclass(frozen=True)
class Trace:
    """trace[name] has the shape [seeds, checkpoints, …], and trace.final [seeds, …]. A sweep adds a first axis."""

    steps: np.ndarray
    values: dict[str, Any]
    final: Tree

    def __getitem__(self, name: str) -> Any:
        if name not in self.values:
            raise KeyError(str(unknown("measure", name, self.values)))
        return self.values[name]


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
    """Runs an optax optimizer from many seeds, in float64, as one compiled program.

    Args:
        seeds: how many runs. Run i depends on (root_seed, i) alone.
        batch_size: the terms drawn at each step; None is the full gradient.
        sampling: "replacement", "without_replacement", "reshuffle" or "frozen".
        measure: functions of (problem, snapshot) by name. The default is "gap", or "objective" if f* is unknown.
        checkpoints: the steps at which to measure, or how many to space logarithmically (32 by default).
        weights: a schedule of k that weights the average; by default it is uniform.
        sweep: lists of equal length by keyword. `optimizer` is then a function of those keywords.
        progress: called with the fraction done. If it is a `Resumable`, a long run also keeps checkpoints there.
    """
    require_count("seeds", seeds)
    require_count("root_seed", root_seed, least=0)
    if max(seeds, root_seed) > FOREVER:
        raise InputError(f"seeds and root_seed must be at most {FOREVER:,}")
    sampler = make_sampler(problem, batch_size, sampling)
    plan = engine.Plan(optimizer, named(measure, problem), weights, sampler)
    shared = engine.Shared(problem, checkpoint_steps(steps, checkpoints), np.uint32(root_seed), None)
    return _run(plan, shared, steps, seeds, sweep, progress)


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
    """Like `simulate`, with one run for each sequence of draws. They are equally likely, so means are exact."""
    places = checkpoint_steps(steps, steps_up_to(steps) if checkpoints is None else checkpoints)
    paths = count_paths(problem, steps, batch_size, sampling)
    if paths > MAX_PATHS:
        raise InputError(f"{steps} steps have too many paths to enumerate; the limit is {MAX_PATHS:,}")
    if stepping.is_random(_first_optimizer(optimizer, _settings(sweep)), problem.start):
        raise InputError("an optimizer that draws its own random numbers cannot be enumerated")
    sampler = make_sampler(problem, batch_size, sampling, enumerated=True)
    plan = engine.Plan(optimizer, named(measure, problem), weights, sampler)
    shared = engine.Shared(problem, places, np.uint32(0), sampler.outcomes() if sampler else np.zeros(1))
    return _run(plan, shared, steps, int(paths), sweep, progress)


def count_paths(problem: Problem, steps: int, batch_size: int | None, sampling: str) -> float:
    """The number of equally likely runs, or infinity if it is far too large to list."""
    sampler = make_sampler(problem, batch_size, sampling, enumerated=True)
    starts = 1 if problem.starts is None else trees.length(problem.starts)
    logarithm = sampler.log_paths(steps) if sampler else 0.0
    return starts * round(math.exp(logarithm)) if logarithm < 25 else math.inf


def make_sampler(problem: Problem, batch_size: int | None, sampling: str, enumerated: bool = False) -> Sampler | None:
    if not isinstance(problem, Problem):
        raise InputError(f"the problem must come from foundations.problems; got {type(problem).__name__}")
    sampler = Sampler(sampling, problem.size, 1 if batch_size is None else batch_size, enumerated)
    return None if batch_size is None or (problem.data is None and problem.noise is None and problem.size) else sampler


def steps_up_to(steps: int) -> np.ndarray:
    return np.arange(1, steps + 1)


def checkpoint_steps(steps: int, checkpoints: Checkpoints) -> np.ndarray:
    require_count("steps", steps)
    if steps > FOREVER:
        raise InputError(f"steps must be at most {FOREVER:,}")
    if checkpoints is None or np.ndim(checkpoints) == 0:
        count: Any = 32 if checkpoints is None else checkpoints
        require_count("checkpoints", count)
        return np.unique(np.geomspace(steps, 1, count).round()).astype(int)
    places = np.asarray(checkpoints)
    if places.ndim != 1 or places.dtype.kind not in "iu" or not places.size or places.min() < 0 or places.max() > steps:
        raise InputError(f"checkpoints must be whole numbers from 0 to steps = {steps}")
    if np.any(places[1:] <= places[:-1]):
        raise InputError("checkpoints must be in rising order, without repeats")
    return places.astype(int)


def named(measure: Measures, problem: Problem) -> tuple[tuple[str, Quantity], ...]:
    if measure is None:
        measure = {"objective": measures.objective} if problem.minimum is None else {"gap": measures.gap}
    elif not isinstance(measure, Mapping):
        known = (name for name, value in vars(measures).items() if value is measure)
        measure = {next(known, "value"): measure}
    for name, quantity in measure.items():
        if not callable(quantity):
            raise InputError(f"measure {name!r} must be a function of (problem, snapshot), such as measures.gap")
        measures.require(quantity, problem)
    return tuple(measure.items())


def _settings(sweep: Mapping[str, Any] | None) -> dict[str, np.ndarray]:
    settings = {name: np.asarray(values) for name, values in (sweep or {}).items()}
    lengths = {len(values) if values.ndim else 0 for values in settings.values()}
    if len(lengths) > 1 or 0 in lengths:
        raise InputError("the lists of a sweep are read side by side, so they need the same length, at least 1")
    return settings


def _first_optimizer(optimizer: Any, settings: dict[str, np.ndarray]) -> Any:
    if not settings:
        return optimizer
    if not callable(optimizer):
        raise InputError("with a sweep, pass a function that makes the optimizer: optax.sgd, not optax.sgd(0.1)")
    return optimizer(**{name: values[0] for name, values in settings.items()})


def _digest(plan: engine.Plan, optimizer: Any, problem: Problem) -> bytes:
    """Without it, a function whose global has changed, as in a notebook, would run its old program."""

    def one_step(problem: Problem, key: jax.Array, step: jax.Array) -> Any:
        batch = stepping.Batch(problem, plan.sampler.draw(key)[0] if plan.sampler else None)
        x, state = stepping.step(optimizer, batch, problem.start, stepping.initial_state(optimizer, problem.start))
        measured = [measure(problem, measures.Snapshot(x, x, state, step)) for _, measure in plan.measures]
        return x, state, measured, plan.weights and plan.weights(step)

    try:
        return structure.digest(one_step, problem, jax.eval_shape(jax.random.key, 0), 1)
    except structure.UNTRACEABLE:  # the run itself will say what is wrong
        return b""


def _run(
    plan: engine.Plan,
    shared: engine.Shared,
    steps: int,
    paths: int,
    sweep: Mapping[str, Any] | None,
    progress: Progress,
) -> Trace:
    if not (plan.weights is None or callable(plan.weights)):
        raise InputError("weights must be a schedule: a function of the step, such as `lambda k: k + 1`")
    problem, places, settings = shared.problem, shared.checkpoints, _settings(sweep)
    shared = shared._replace(checkpoints=np.union1d(places, [steps]))  # the run goes on to `steps` in any case
    with precision():
        optimizer = _first_optimizer(plan.optimizer, settings)
        state = sum(leaf.size for leaf in jax.tree.leaves(stepping.state_shapes(optimizer, problem.start)))
        all_alike = plan.sampler is None and problem.starts is None and not stepping.is_random(optimizer, problem.start)
        rows = 1 if problem.data is None else trees.length(problem.data)
        batch = plan.sampler.batch_size if plan.sampler else 1
        if batch > 1 and batch * problem.dimension > MAX_BATCH:
            raise InputError(f"batch_size × dimension is {batch * problem.dimension:,}, and the limit is {MAX_BATCH:,}")
        numbers = state + (4 + batch) * problem.dimension + 4 * rows + len(places)
        if all_alike:
            tiling.require_room(
                paths, 8 * (problem.dimension + len(places)) * max(map(len, settings.values()), default=1)
            )
        if all_alike or shared.outcomes is not None:
            work = (1 if all_alike else paths) * steps * rows * problem.dimension
            plan = dataclasses.replace(plan, brief=work < BRIEF_WORK)
        elif plan.sampler:
            plan = dataclasses.replace(plan, unroll=tiling.unrolling(steps, paths, state, problem.dimension))
        plan = dataclasses.replace(plan, digest=_digest(plan, optimizer, problem))
        width = tiling.tile_width(problem.dimension, 8 * numbers)
        values, final = tiling.run_tiles(plan, shared, 1 if all_alike else paths, settings, width, progress)

    def finish(array: np.ndarray) -> np.ndarray:
        array = np.repeat(array, paths, axis=1) if all_alike else array
        return array if settings else array[0]

    values = jax.tree.map(lambda array: finish(array[:, :, : len(places)]), values)
    return Trace(places, values, jax.tree.map(finish, final))
