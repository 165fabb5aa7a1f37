"""check(): tests the hypotheses, gathers the best evidence available, and hands it to the judge."""

import dataclasses
import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from foundations import programs
from foundations.claims import along_runs, one_step, point_tests, reading, sources
from foundations.claims.claim import Claim, StepClaim, claimed_steps
from foundations.claims.combining import not_applicable
from foundations.claims.preparing import Prepared, freeze, prepare
from foundations.claims.question import DETERMINISTIC, Question
from foundations.claims.result import Evidence, Result, Verdict
from foundations.claims.revisiting import unless_declared_wrongly
from foundations.claims.step_sides import Setting
from foundations.devices import own_settings
from foundations.ensemble import method, moments, simulation
from foundations.ensemble.simulation import MAX_CHECKPOINTS, Checkpoints, Ensemble, Progress
from foundations.errors import InputError, unknown
from foundations.problems import Problem

ENUMERATION_BUDGET = 2**27  # paths × steps × terms × dimension
MAX_PATH_VALUES = 2**25  # seeds × steps, where a probability is about whole paths
EVIDENCE = ("best", "sampled")


@dataclasses.dataclass(frozen=True)
class Request:
    problem: Problem
    steps: int
    seeds: int
    root_seed: int
    checkpoints: Checkpoints
    enforce: bool
    progress: Progress
    may_be_exact: bool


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
    evidence: str = "best",
) -> Result:
    """Judges a claim on one problem.

    The evidence is exact, at every step, for a deterministic run, for plain SGD on a small quadratic problem, and where
    all paths can be listed. Otherwise it is sampled. The claim's functions are read once, before anything runs.

    Args:
        claim: A `Claim` or a `StepClaim`.
        problem: The problem whose constants the claim reads, and on which its method runs.
        steps: The number of updates in each run.
        seeds: The size of a sample: the number of runs, or for a `StepClaim` the number of draws at each state.
        root_seed: The seed from which all samples come.
        checkpoints: Where the sampled runs of a `Claim` are judged: a list of steps, how many to space
            logarithmically (32 by default), or "every". A claim that names its steps is judged at those, and a
            probability for the whole path at every step.
        enforce: If false, the claim runs even where a hypothesis fails, as a control does.
        progress: It is called with the fraction done, as in `simulate`.
        evidence: "best" uses exact evidence where it can. "sampled" samples a random run even then.

    Returns:
        A `Result` with the verdict, its reason, and the steps that it covers.
    """
    if not isinstance(claim, Claim | StepClaim):
        raise InputError(f"check needs a Claim first and a problem second; got {type(claim).__name__} first")
    if evidence not in EVIDENCE:
        raise unknown("value of evidence:", evidence, EVIDENCE)
    simulation.require_seeds(seeds, root_seed)
    simulation.make_sampler(problem, claim.batch_size, claim.sampling)
    request = Request(problem, steps, seeds, root_seed, checkpoints, enforce, progress, evidence == "best")
    with own_settings():
        prepared = prepare(claim, problem, steps, enforce)
        if isinstance(prepared, Result):
            return prepared
        try:
            result = _one_step(prepared, request) if isinstance(claim, StepClaim) else _along_runs(prepared, request)
        except reading.Unavailable as reason:
            return not_applicable(str(reason), prepared.conditions())
    conditions = (*prepared.conditions(), *result.conditions)
    failed = [condition.text for condition in result.conditions if not condition.met]
    if enforce and failed and result.verdict is not Verdict.NOT_APPLICABLE:
        return not_applicable("; ".join(failed), conditions)
    return dataclasses.replace(result, conditions=conditions)


def check_sweep(
    family: Callable[[Any], Claim], values: Sequence[float], problem: Problem, **options: Any
) -> list[Result]:
    """`check(family(value))` for each value. Claims that differ only in their numbers share a compiled program."""
    family = programs.up_to_date(family)
    return [check(family(value), problem, **options) for value in values]


def _one_step(prepared: Prepared, request: Request) -> Result:
    claim = prepared.claim
    problem = request.problem
    sampler = simulation.make_sampler(problem, claim.batch_size, claim.sampling, enumerated=True)
    frozen = freeze(prepared, problem, sampler)
    setting = Setting(prepared, problem, frozen, sampler, request.progress)
    result, point = one_step.check_one_step(
        setting, request.steps, request.seeds, request.root_seed, request.may_be_exact
    )
    if not request.enforce:
        return result
    return unless_declared_wrongly(result, problem, lambda: point[None])


def _along_runs(prepared: Prepared, request: Request) -> Result:
    claim = prepared.claim
    problem = request.problem
    steps = request.steps
    sampler = simulation.make_sampler(problem, claim.batch_size, claim.sampling)
    frozen = freeze(prepared, problem, sampler)
    ensemble = Ensemble(problem, frozen, sampler, request.root_seed)
    paths = math.inf if frozen.random else simulation.count_paths(problem, steps, claim.batch_size, claim.sampling)

    result = None
    runs = request.seeds
    if request.may_be_exact and paths > 1:
        result = _by_recursion(prepared, request, ensemble)
    if result is None or not result.judged.size:  # second moments can cancel where the runs themselves do not
        cost = paths * steps * (problem.size or 1) * problem.dimension
        can_be_listed = paths <= simulation.MAX_PATHS and cost <= ENUMERATION_BUDGET
        if paths == 1 or (request.may_be_exact and can_be_listed):
            listing = simulation.make_sampler(problem, claim.batch_size, claim.sampling, enumerated=True)
            ensemble = Ensemble(problem, frozen, listing, root_seed=None)
            runs = int(paths)
            result = _by_listing(prepared, request, ensemble, runs)
        else:
            result = _by_sampling(prepared, request, ensemble)
    pointwise = [point_tests.along_runs(test, ensemble, runs, steps, request.progress) for test in prepared.pointwise]
    result = point_tests.concluded(result, pointwise)
    if result.verdict is not Verdict.REFUTED or not request.enforce:
        return result
    return unless_declared_wrongly(result, problem, lambda: along_runs.deciding_points(ensemble, result))


def _by_recursion(prepared: Prepared, request: Request, ensemble: Ensemble) -> Result | None:
    claim = prepared.claim
    problem = request.problem
    steps = request.steps
    if claim.over != "mean" or claim.probability is not None or any(jax.tree.leaves(ensemble.method.reads().state)):
        return None
    if claim.sampling != "replacement" or claim.batch_size is None or problem.size == 1:
        return None
    if moments.obstacle(problem, claim.quantity) or claim.quantity.kind is None or steps > MAX_CHECKPOINTS:
        return None
    batch = method.any_batch(problem, ensemble.sampler)
    if not moments.is_plain(ensemble.method, batch, steps):
        return None
    source = sources.recursion(ensemble.method, batch, claim.quantity, claim.batch_size)
    question = Question(
        prepared, ensemble, _every_step(claim, steps), Evidence.EXACT, "the exact second-moment recursion"
    )
    return along_runs.verdict(question, source)


def _by_listing(prepared: Prepared, request: Request, ensemble: Ensemble, paths: int) -> Result:
    how = DETERMINISTIC if paths == 1 else f"the mean of all {paths:,} paths"
    question = Question(prepared, ensemble, _every_step(prepared.claim, request.steps), Evidence.EXACT, how)
    return along_runs.verdict(question, sources.runs(ensemble, paths, request.progress))


def _by_sampling(prepared: Prepared, request: Request, ensemble: Ensemble) -> Result:
    question = Question(prepared, ensemble, _sampled_steps(prepared.claim, request), Evidence.SAMPLED)
    return along_runs.verdict(question, sources.runs(ensemble, request.seeds, request.progress))


def _every_step(claim: Claim, steps: int) -> np.ndarray:
    claimed = claimed_steps(claim, steps)
    if len(claimed) > MAX_CHECKPOINTS:
        raise InputError(f"an exact run is judged at every step, and the limit is {MAX_CHECKPOINTS:,} steps")
    return np.array(claimed)


def _sampled_steps(claim: Claim, request: Request) -> np.ndarray:
    claimed = claimed_steps(claim, request.steps)
    if claim.probability is not None and claim.over == "path":  # a run may break the bound between two checkpoints
        if len(claimed) * request.seeds > MAX_PATH_VALUES:
            raise InputError(
                "a probability for the whole path is judged at every step, so seeds × steps must be at most "
                f"{MAX_PATH_VALUES:,}; these steps allow {MAX_PATH_VALUES // len(claimed):,} seeds"
            )
        return np.array(claimed)
    if claim.at != "every":
        return simulation.checkpoint_steps(request.steps, claimed)
    places = simulation.checkpoint_steps(request.steps, request.checkpoints)
    if claim.from_step == 1:
        return places
    if request.checkpoints is None or isinstance(request.checkpoints, numbers.Integral):
        count = int(request.checkpoints or 32)
        return np.unique(np.geomspace(request.steps, claim.from_step, count).round()).astype(int)
    if places[-1] < claim.from_step:
        raise InputError(f"the claim begins at step {claim.from_step:,}, after the last of the checkpoints")
    return places[places >= claim.from_step]
