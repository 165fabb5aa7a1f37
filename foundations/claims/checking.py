"""check(): tests the hypotheses, gathers the best evidence available, and hands it to the judge."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from foundations import measures
from foundations.claims import judge, one_step, rates, rounding
from foundations.claims.claim import Claim, StepClaim
from foundations.claims.preparing import Prepared, bound_at, prepare, step_factors
from foundations.claims.result import Comparison, Condition, Evidence, Result
from foundations.devices import precision
from foundations.ensemble import enumerate_paths, moments, simulate, simulation, stepping
from foundations.ensemble.simulation import Checkpoints, Progress
from foundations.errors import InputError, require_count
from foundations.problems import Problem

ENUMERATION_BUDGET = 2**27  # paths × steps × terms × dimension
MAX_EXACT_STEPS = 10**7  # exact evidence keeps a value for each
DETERMINISTIC = "a deterministic run"


class Request(NamedTuple):
    problem: Problem
    steps: int
    seeds: int
    root_seed: int
    checkpoints: Checkpoints
    enforce: bool
    progress: Progress


class Runs(NamedTuple):
    """Values and their errors, as [runs, steps]. Exact evidence comes with the step before the first one judged."""

    steps: np.ndarray
    values: np.ndarray
    errors: np.ndarray
    evidence: Evidence
    how: str


def check(
    claim: Claim | StepClaim,
    problem: Problem,
    *,
    steps: int,
    seeds: int = 4096,
    root_seed: int = 0,
    checkpoints: Checkpoints = None,
    enforce: bool = True,
    progress: Progress = None,
) -> Result:
    """The verdict on a claim, on one problem, for up to `steps` steps.

    The evidence is exact, at every step, for a deterministic run, for plain SGD on a quadratic problem, and where all
    paths can be listed. Otherwise `seeds` runs are judged at the `checkpoints`.
    `enforce=False` runs the claim even where a hypothesis fails, as a control does.
    """
    if not isinstance(claim, Claim | StepClaim):
        raise InputError(f"check needs a Claim first and a problem second; got {type(claim).__name__} first")
    require_count("seeds", seeds)
    request = Request(problem, steps, seeds, root_seed, checkpoints, enforce, progress)
    return _one_step(claim, request) if isinstance(claim, StepClaim) else _check([claim], None, request)[0]


def check_sweep(
    family: Callable[[Any], Claim],
    values: Sequence[float],
    problem: Problem,
    *,
    steps: int,
    seeds: int = 4096,
    root_seed: int = 0,
    checkpoints: Checkpoints = None,
    enforce: bool = True,
    progress: Progress = None,
) -> list[Result]:
    """`check(family(value))` for each value, in one compiled run. The claims may differ in method and bound only."""

    def optimizer(value: Any) -> Any:
        return family(value).method(problem.constants, steps)

    request = Request(problem, steps, seeds, root_seed, checkpoints, enforce, progress)
    return _check([family(value) for value in values], (optimizer, np.asarray(values, float)), request)


def _check(claims: list[Claim], sweep: tuple | None, request: Request) -> list[Result]:
    simulation.make_sampler(request.problem, claims[0].batch_size, claims[0].sampling)
    with precision():
        outcomes: list[Any] = [prepare(claim, request.problem, request.steps, request.enforce) for claim in claims]
        for i, outcome in enumerate(outcomes):
            if isinstance(outcome, Prepared):
                outcomes[i] = _by_moments(outcome, request) or outcome
        if waiting := [i for i, outcome in enumerate(outcomes) if isinstance(outcome, Prepared)]:
            chosen = sweep and (sweep[0], sweep[1][waiting])
            for i, result in zip(waiting, _by_running([outcomes[i] for i in waiting], chosen, request), strict=True):
                outcomes[i] = result
    return outcomes


def _one_step(claim: StepClaim, request: Request) -> Result:
    problem = request.problem
    sampler = simulation.make_sampler(problem, claim.batch_size, claim.sampling, enumerated=True)
    with precision():
        prepared = prepare(claim, problem, request.steps, request.enforce)
        if isinstance(prepared, Result):
            return prepared
        setting = one_step.Setting(prepared.optimizer, claim.quantity, sampler, request.progress, prepared.float32)
        factors = step_factors(claim, prepared.constants)
        result = one_step.check_one_step(setting, problem, *factors, request.steps, request.seeds, request.root_seed)
    stated = Condition(f"ρ = {factors[0]:.10g}, c = {factors[1]:.4g}", True)
    return dataclasses.replace(result, conditions=(*prepared.conditions, stated))


def _by_moments(prepared: Prepared, request: Request) -> Result | None:
    claim, problem, steps = prepared.claim, request.problem, request.steps
    if claim.over != "mean" or claim.sampling != "replacement" or claim.batch_size is None or problem.size == 1:
        return None
    if moments.obstacle(problem, claim.quantity) or not rounding.has_formula(claim.quantity, problem):
        return None
    if steps > MAX_EXACT_STEPS:
        return None
    if (rates := moments.plain_step_sizes(prepared.optimizer, problem.start, steps)) is None:
        return None
    options: dict[str, Any] = {"steps": steps, "batch_size": claim.batch_size, "weights": prepared.weights}
    means = moments.exact_means(problem, rates, claim.quantity, **options)
    errors = np.zeros_like(means)
    if not problem.constants.strong_convexity:  # second moments that the quantity ignores still round it
        away = np.nan_to_num(moments.exact_means(problem, rates, measures.squared_distance, **options), posinf=0)
        errors = (
            rounding.errors_of(problem, steps).relative * claim.quantity.growth(problem.constants.smoothness) * away
        )
    how = "the exact second-moment recursion"
    return _verdict(prepared, request, Runs(np.arange(steps + 1), means[None], errors[None], Evidence.EXACT, how))


def _by_running(batch: list[Prepared], sweep: tuple | None, request: Request) -> list[Result]:
    first, problem, steps = batch[0], request.problem, request.steps
    claim = first.claim
    paths = simulation.count_paths(problem, steps, claim.batch_size, claim.sampling)
    if stepping.is_random(first.optimizer, problem.start):
        paths = math.inf
    cost = paths * steps * (problem.size or 1) * problem.dimension
    exact = paths == 1 or (paths <= simulation.MAX_PATHS and cost <= ENUMERATION_BUDGET)
    if claim.at == "last":
        places = np.array([steps - 1, steps] if exact else [steps])
    elif exact and steps > MAX_EXACT_STEPS:
        raise InputError(f"an exact run is judged at every step, and the limit is {MAX_EXACT_STEPS:,} steps")
    else:
        places = np.arange(steps + 1) if exact else simulation.checkpoint_steps(steps, request.checkpoints)
    options: dict[str, Any] = {
        "steps": steps,
        "batch_size": claim.batch_size,
        "sampling": claim.sampling,
        "measure": {"value": rounding.with_error(claim.quantity, problem, rounding.errors_of(problem, steps))},
        "checkpoints": places,
        "weights": first.weights,
        "sweep": sweep and {"value": sweep[1]},
        "progress": request.progress,
    }
    optimizer = sweep[0] if sweep else first.optimizer
    if exact:
        trace = enumerate_paths(problem, optimizer, **options)
    else:
        trace = simulate(problem, optimizer, seeds=request.seeds, root_seed=request.root_seed, **options)
    values, errors = (part if sweep else part[None] for part in trace["value"])
    evidence = Evidence.EXACT if exact else Evidence.SAMPLED
    how = DETERMINISTIC if paths == 1 else f"the mean of all {paths:,} paths"
    return [_verdict(p, request, Runs(places, values[i], errors[i], evidence, how)) for i, p in enumerate(batch)]


def _verdict(prepared: Prepared, request: Request, runs: Runs) -> Result:
    claim, problem, (steps, samples, errors, evidence, how) = prepared.claim, request.problem, runs
    known, random = rounding.errors_of(problem, request.steps, prepared.float32), how != DETERMINISTIC
    on_paths, exact = claim.over == "path" and random, evidence is Evidence.EXACT
    judged = slice(1 if claim.at == "every" else -1, None) if exact else slice(None)
    with np.errstate(all="ignore"):
        summary = np.fmax.reduce(samples, axis=0) if on_paths else samples.mean(axis=0)
        errors = errors.mean(axis=0) if exact and not on_paths else errors
        resolution = doubted = rounding.resolution(claim.quantity, problem, known, errors[..., judged])
        if exact or on_paths:  # between checkpoints, the value itself stands for the one before
            previous = np.roll(summary, 1)[judged] if exact else summary
            resolution, doubted = rounding.after_step(resolution, previous, summary[judged], known)
        steps, samples, summary = steps[judged], samples[:, judged], summary[judged]
        low, high = np.quantile(np.nan_to_num(samples, nan=np.inf), [0.05, 0.95], axis=0, method="nearest")
    label = ("the largest " if on_paths else "E " if random else "") + measures.label(claim.quantity)
    bound = bound_at(claim, prepared.constants, steps)
    comparison = Comparison(steps, summary, bound, (label, "bound"), (low, high) if len(samples) > 1 else None)

    def verdict_at(allowed: rounding.Resolution) -> Result:
        if on_paths:
            return judge.paths(samples, comparison, allowed, evidence)
        if exact:
            span = f"at every step to {steps[-1]:,}" if claim.at == "every" else f"at step {steps[-1]:,}"
            return judge.exact(comparison, allowed, f"{how}, {span}", signed=not problem.optimal)
        return judge.mean(samples, comparison, allowed, signed=not problem.optimal)

    result = judge.despite_doubt(verdict_at, resolution, doubted, prepared.float32)
    result = judge.despite_solver(result, resolution, problem)
    rate = rates.fit_rate(steps, summary if exact else samples, np.atleast_2d(resolution.floor).mean(axis=0))
    return dataclasses.replace(result, conditions=prepared.conditions, rate=rate)
