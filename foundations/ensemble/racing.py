"""Races optimizers on one problem, over a grid of learning rates."""

import math
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from foundations import devices, programs
from foundations.ensemble import counting, entrants, marking, tiling
from foundations.ensemble.entrants import Course, Entrant, Heat
from foundations.ensemble.laps import Lap, Race
from foundations.ensemble.simulation import Ensemble, Progress, checkpoint_steps, make_sampler, require_seeds
from foundations.errors import InputError, require_count, require_function
from foundations.problems import Problem, with_start
from foundations.trees import Tree

UNITS = {"L": "smoothness", "Lmax": "max_smoothness"}
INTERVALS = 100  # between the checkpoints of a race over passes


class Runs(NamedTuple):
    """Seeds that are run together."""

    problem: Problem
    root_seed: int
    size: int


def race(
    problem: Problem,
    optimizers: Mapping[str, str | Callable[[Any], optax.GradientTransformation]],
    learning_rates: Sequence[float | str],
    *,
    steps: int | None = None,
    passes: float | None = None,
    seeds: int = 64,
    root_seed: int = 0,
    batch_size: int = 1,
    sampling: str = "replacement",
    start: Callable[[jax.Array], Tree] | None = None,
    gap: float | None = None,
    progress: Callable[[str], Callable[[float], None]] | None = None,
) -> Race:
    """Runs each optimizer at every learning rate, and records the true gap f(x) − f*, or f(x) if f* is unknown.

    Args:
        problem: what to minimise. With a regularizer, the names "sgd", "svrg", "saga" and "nesterov" mean their
            proximal forms, and other names are refused.
        optimizers: under each label, a name such as "svrg", "optax.lion" or "adam(b2=0.95, decay=cosine)", or a
            function from a learning rate to an optax optimizer.
        learning_rates: the grid. An entry is a number, or a text such as "0.1/L" or "1/Lmax". L is the smoothness of
            f, and Lmax is the largest smoothness of a term. With any text, the rates are sorted and repeats dropped.
        steps: of each run.
        passes: in place of `steps`, a budget. No run uses more gradients than this many passes over the data hold.
        seeds: the runs at each rate. A seed draws the same batches for every optimizer and rate.
        root_seed: another value draws other runs.
        batch_size: the terms at each step.
        sampling: "replacement", "without_replacement" or "reshuffle".
        start: a function from a random key to a point, such as a network's first weights. Each seed then has its own
            start, which all optimizers and rates share.
        gap: if given, the report says how many passes each optimizer needs to get the mean down to this.
        progress: given a label, makes the `progress` for that optimizer's runs, as `Job.resumable` does.

    Returns:
        A value for `report.show`. Each of its `laps` has the `mean` gap as [rates, steps], and its `content` is the
        rows of a CSV file.
    """
    require_seeds(seeds, root_seed)
    sampler = make_sampler(problem, batch_size, sampling)
    if not optimizers:
        raise InputError("a race needs at least one optimizer")
    if (steps is None) == (passes is None):
        raise InputError("a race needs either steps or passes, and not both")
    if steps is not None:
        require_count("steps", steps)
    budget = None if passes is None else _budget(problem, passes)
    course = Course(problem, sampler, _rates(learning_rates, problem), steps, budget)
    if start is not None:
        require_function("start", start, "key")
        start = programs.up_to_date(start)
    laps = []
    with devices.own_settings():
        field = [entrants.enter(label, given, course) for label, given in optimizers.items()]
        for number, entrant in enumerate(field, 1):
            own = progress(f"[{number}/{len(field)}] {entrant.name}") if progress else None
            runs = _runs(problem, seeds, root_seed, start)
            laps.append(_lap(entrant, course, runs, seeds, own))
    has_units = any("/" in str(rate) for rate in learning_rates)
    over_lmax = tuple(_rate(str(rate), problem) for rate in learning_rates if "Lmax" in str(rate))
    return Race(problem, seeds, laps, marking.terms_of(problem), passes, gap or None, has_units, over_lmax)


def _budget(problem: Problem, passes: float) -> int:
    if not (isinstance(passes, numbers.Real) and 0 < float(passes) < math.inf):
        raise InputError(f"passes must be a positive number, not {passes!r}")
    if problem.size is None:
        raise InputError(f"{problem.name} draws its noise, so it has no data to pass over; race for a number of steps")
    return math.floor(round(passes * problem.size, 6))  # 0.29 × 100 is just under 29


def _rates(given: Sequence[float | str], problem: Problem) -> np.ndarray:
    if isinstance(given, str) or not len(given):
        raise InputError(f"learning_rates must list at least one entry, as [0.1] does; got {given!r}")
    if not any(isinstance(rate, str) for rate in given):
        return np.array(given, float)
    return np.unique([_rate(str(rate), problem) for rate in given])


def _rate(text: str, problem: Problem) -> float:
    numerator, has_unit, unit = (part.strip() for part in text.partition("/"))
    try:
        rate = float(numerator)
    except ValueError:
        rate = math.nan
    if not 0 < rate < math.inf or (has_unit and unit not in UNITS):
        raise InputError(
            "learning_rates must list positive numbers, with a decimal point and not a comma, "
            f"or rates such as 0.1/L and 1/Lmax; got {text!r}"
        )
    if not has_unit:
        return rate
    smoothness = getattr(problem.constants, UNITS[unit])
    if not smoothness:
        raise InputError(f"the rate {text} needs {unit}, and {problem.name} has no known {UNITS[unit]}; give numbers")
    return rate / smoothness


def _runs(problem: Problem, seeds: int, root_seed: int, start: Callable[[jax.Array], Tree] | None) -> Iterator[Runs]:
    """All seeds at once; or one at a time, if each has a start of its own."""
    if start is None:
        yield Runs(problem, root_seed, seeds)
        return
    bare = problem.replace(minimum=None)  # so that no gap is worked out at each start
    for seed in range(seeds):
        for_start, for_draws = np.random.SeedSequence([root_seed, seed]).generate_state(2)
        point = with_start(bare, start(jax.random.key(for_start))).start
        yield Runs(problem.replace(start=point, starts=None), int(for_draws), 1)


def _lap(entrant: Entrant, course: Course, all_runs: Iterator[Runs], seeds: int, progress: Progress) -> Lap:
    if course.budget is None:
        places = checkpoint_steps(entrant.steps, None)
    else:
        places = np.unique(np.linspace(0, entrant.steps, INTERVALS + 1).round()).astype(int)
    by_seed = []
    done = 0.0
    for runs in all_runs:
        by_heat = []
        for heat in entrant.heats:
            share = runs.size / seeds / len(entrant.heats)
            by_heat.append(_recorded(heat, course, runs, places, _part_of(progress, done, share)))
            done += share
        by_seed.append(np.concatenate(by_heat, axis=1))
    values, counts = np.concatenate(by_seed, axis=2)
    values = np.where(np.isfinite(values), values, np.inf)
    low, high = np.quantile(values, [0.05, 0.95], axis=1, method="nearest")
    with np.errstate(over="ignore"):
        mean = values.mean(axis=1)
    return Lap(
        entrant.name,
        course.rates,
        places,
        _evaluations(counts),
        mean,
        low,
        high,
        diverged=np.isinf(values).sum(axis=1),
        finals=values[:, :, -1],
        floor=_floor(course.problem),
        reads_values=any(heat.cost.reads_values for heat in entrant.heats),
        is_tallied=any(heat.cost.counted for heat in entrant.heats),
        is_always_full=any(_is_always_full(heat.cost, course) for heat in entrant.heats),
    )


def _is_always_full(cost: counting.Cost, course: Course) -> bool:
    terms = marking.terms_of(course.problem)
    return course.batch_size < terms and (cost.each or 0) >= terms + course.batch_size


def _recorded(heat: Heat, course: Course, runs: Runs, places: np.ndarray, progress: Progress) -> np.ndarray:
    """The measure and the count, which is NaN if it is unknown, as [2, rates, seeds, checkpoints]."""
    ensemble = Ensemble(runs.problem, heat.method, course.sampler, runs.root_seed)
    paths = tiling.Paths(1 if ensemble.all_alike else runs.size, heat.sweep)
    values, _ = ensemble.run(paths, places, progress)
    counts = counting.taken_from(values, heat.cost, places)
    both = np.array(np.broadcast_arrays(values[entrants.MEASURE], np.nan if counts is None else counts), float)
    return np.broadcast_to(both, (2, paths.variants, runs.size, len(places)))


def _evaluations(counts: np.ndarray) -> np.ndarray | None:
    if np.isnan(counts).any():
        return None
    return counts[0, 0].astype(np.int64) if (counts == counts[0, 0]).all() else counts.mean(axis=1)


def _floor(problem: Problem) -> float:
    """The size of the rounding in a gap."""
    if problem.minimum is None or not problem.optimal:
        return -np.inf
    scale = max(abs(problem.minimum), devices.epsilon() * (problem.constants.initial_gap or 0.0))
    return 16 * devices.epsilon() * scale


@dataclass(frozen=True)
class _Part:
    """The progress of a `share` of the work, after the share that is `done`. It keeps checkpoints if the whole does."""

    whole: Any
    done: float
    share: float

    def __call__(self, fraction: float) -> None:
        self.whole(round(self.done + self.share * fraction, 9))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.whole, name)


def _part_of(progress: Progress, done: float, share: float) -> Progress:
    return progress if progress is None or share == 1 else _Part(progress, done, share)
