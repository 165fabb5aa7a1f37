"""check_class(): a full-gradient claim against every function of a class."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from foundations import measures
from foundations.claims import hypotheses, judge, named_class, reading, rule
from foundations.claims.checking import check
from foundations.claims.claim import Claim, StepClaim, claimed_steps
from foundations.claims.combining import not_applicable
from foundations.claims.preparing import bound_at, prepare
from foundations.claims.result import Comparison, Condition, Evidence, Result, Verdict
from foundations.devices import own_settings
from foundations.ensemble.simulation import Progress
from foundations.errors import InputError, require_count
from foundations.problems import Problem
from foundations.worst_case import NotProved, classes, searching, solving, statement
from foundations.worst_case.probing import Coefficients, probe
from foundations.worst_case.question import MAX_STEPS, Question

SEARCH_HORIZONS = (1, 2, 5, 10)
ROUGH = 1e-4  # relative: a worst case that is less accurate than this is not compared with a bound


def check_class(
    claim: Claim,
    problem: Problem | None = None,
    *,
    steps: int,
    horizon: int = 20,
    progress: Progress = None,
    prove: bool = False,
) -> Result:
    """Judges a full-gradient claim over all functions of its class that share a problem's constants.

    Args:
        claim: A `Claim` with batch_size=None. Its `functions` names the class, which by default holds the convex
            functions with the problem's smoothness L and radius R. If it reads `strong_convexity`, the class has the
            problem's m too. The class lipschitz has its `noise_offset` and R, and nonconvex its L and `initial_gap`.
        problem: The problem whose constants name the class. With None, they are all 1, and m = 0.
        steps: The number of steps for which the claim's method is made.
        horizon: How many of the first steps are judged, up to 80. A claim about the last step is judged at `steps`.
        progress: It is called with the fraction done.
        prove: Whether a claim that holds is also proved in exact arithmetic, at each step that was judged.

    Returns:
        A `Result`. A refutation comes with a `counterexample`, on which `check` refutes the claim.
    """
    require_count("horizon", horizon)
    if not isinstance(claim, Claim) or claim.batch_size is not None:
        return not_applicable("only a Claim with batch_size=None can be checked over a class")
    reason = _obstacle(claim, problem)
    if reason:
        return not_applicable(reason)
    name = claim.functions or "smooth-convex"
    with own_settings():
        try:
            member = named_class.member(name, problem)
        except reading.Unavailable as unavailable:
            return not_applicable(str(unavailable))
        prepared = prepare(claim, member, steps, enforce=True)
        if isinstance(prepared, Result):
            return prepared
        claimed = claimed_steps(claim, steps)
        reach = MAX_STEPS if claim.at == "last" else min(horizon, MAX_STEPS)
        numbers = np.array([step for step in claimed[:reach] if step <= reach])
        if not numbers.size:
            return Result(Verdict.INCONCLUSIVE, Evidence.NONE, _out_of_reach(claim, claimed[0], reach))
        last = int(numbers[-1])
        try:
            question = named_class.question(name, member, prepared, last)
            coefficients = probe(question)
            bound = bound_at(claim, prepared.constants, numbers)
            # Only now has every function of the claim been read, and with them the constants that name its class.
            question = named_class.as_read(question, reading.values_read(prepared.constants))
            furthest = coefficients and statement.state(question, coefficients.rows)
        except (InputError, reading.Unavailable) as error:
            return not_applicable(str(error))
        try:
            if furthest:
                statement.require_small(furthest)
            else:
                searching.require_searchable(dataclasses.replace(question, steps=int(numbers[0])))
        except InputError as error:
            return Result(Verdict.INCONCLUSIVE, Evidence.NONE, str(error))

        # The counterexample is judged like any other problem, with the method and weights made for the full run.
        fixed = dataclasses.replace(
            claim,
            method=lambda c, steps: prepared.optimizer,
            bound=lambda c, t: bound[np.searchsorted(numbers, t)],
            weights=lambda c, steps: prepared.weights,
        )
        report = progress or (lambda share: None)
        own = problem if problem is not None and named_class.holds(question, problem) else None
        if coefficients is None:
            result = _search(fixed, question, numbers, own, report)
        else:
            result = _solve(fixed, question, numbers, coefficients, own, prove, report)
    vacuous = bool(np.all(named_class.worst_at_start(question) <= bound * (1 + rule.relative_slack())))
    sizes = Condition(f"{named_class.sizes(question)}, horizon {last}", True)
    return dataclasses.replace(result, conditions=(sizes,), vacuous=vacuous)


def _obstacle(claim: Claim, problem: Problem | None) -> str | None:
    """Why the worst case of a class says nothing of this claim, or None."""
    if claim.side == "at_least":
        return "a lower bound is shown by one function, so it is judged on its problem alone"
    if problem is not None and problem.regularizer is not None and claim.functions != "composite":
        return 'the problem has a regularizer; to judge the claim for every regularizer, give it functions="composite"'
    if any(isinstance(hypothesis, hypotheses.Pointwise) for hypothesis in hypotheses.listed(claim.assumes)):
        return "the claim has a pointwise hypothesis, which a class of functions does not fix"
    return None


def _out_of_reach(claim: Claim, first: int, reach: int) -> str:
    if claim.at == "last":
        return f"the claim is about step {first:,}, and worst cases reach step {reach}; ask for fewer steps"
    return f"the claim begins at step {first:,}, and the horizon is step {reach}; it may be up to {MAX_STEPS}"


def class_name(claim: Claim | StepClaim, result: Result) -> str:
    sizes = f" with {result.conditions[0].text}" if result.evidence in (Evidence.WORST_CASE, Evidence.PROVED) else ""
    return f"every {classes.Functions(getattr(claim, 'functions', None) or 'smooth-convex').member}{sizes}"


def _solve(
    claim: Claim,
    question: Question,
    steps: np.ndarray,
    coefficients: Coefficients,
    own: Problem | None,
    prove: bool,
    progress: Callable[[float], None],
) -> Result:
    work = np.cumsum(steps**4.0)  # a program's cost grows about so fast
    done = work / work[-1] / (1 + prove)
    uppers = []
    for step, share in zip(steps.tolist(), done, strict=True):
        uppers.append(solving.upper_bound(dataclasses.replace(question, steps=step), coefficients))
        progress(share)

    def worst_function(step: int) -> Problem:
        return solving.answer(dataclasses.replace(question, steps=step), coefficients).problem

    worst = np.array([upper.value for upper in uppers])
    accuracy = np.array([upper.accuracy for upper in uppers])
    # Where rounding swamps a worst case, all that is left of it is its upper bound, and only if that is low enough.
    is_rough = accuracy > ROUGH
    worst[is_rough & ~(worst <= bound_at(claim, None, steps))] = math.inf
    result = _from_worst_cases(claim, steps, worst, np.where(is_rough, 0, accuracy), worst_function)
    if result.verdict is Verdict.HOLDS and own is not None:
        # The method was read on a vector. On the problem's own tree of parameters it could act otherwise.
        on_own = check(claim, own, steps=question.steps)
        if on_own.verdict is Verdict.REFUTED:
            reason = f"on {own.name}, which is in the class, {on_own.reason}"
            return dataclasses.replace(on_own, evidence=Evidence.WORST_CASE, reason=reason, counterexample=own)
    if not prove or result.verdict is not Verdict.HOLDS:
        return result
    proofs = {}
    for step, upper, share in zip(steps.tolist(), uppers, done, strict=True):
        try:
            proofs[step] = upper.prove()
        except NotProved as failure:
            return dataclasses.replace(result, reason=f"{result.reason}; at step {step}, {failure}", proofs=proofs)
        progress(0.5 + share)
    return judge.with_proofs(dataclasses.replace(result, proofs=proofs), bound_at(claim, None, steps))


def _from_worst_cases(
    claim: Claim, steps: np.ndarray, worst: np.ndarray, accuracy: np.ndarray, worst_function: Callable[[int], Problem]
) -> Result:
    bound = bound_at(claim, None, steps)
    comparison = Comparison(steps, worst, bound, (f"worst {measures.label(claim.quantity)}", "bound"))
    result = judge.over_class(comparison, accuracy, None, searched=False)
    if result.verdict is Verdict.HOLDS:
        return result
    # Replay the clearest violation, then the first, then the last step that the solver left unresolved.
    over = np.flatnonzero(np.isfinite(worst) & (worst * (1 - accuracy) > bound))
    with np.errstate(all="ignore"):
        clearest_first = over[np.argsort(bound[over] / worst[over])]
    unresolved = np.flatnonzero(worst == math.inf)
    suspects = [*clearest_first[:1], *over[:1], *unresolved[-1:]]
    for step in dict.fromkeys(steps[suspects].tolist()):
        result = _judged(comparison, accuracy, claim, worst_function(step), step, searched=False)
        if result.verdict is Verdict.REFUTED:
            break
    return result


def _search(
    claim: Claim, question: Question, claimed: np.ndarray, own: Problem | None, progress: Callable[[float], None]
) -> Result:
    within_reach = claimed[claimed <= searching.MAX_STEPS]
    nearest = np.searchsorted(within_reach, SEARCH_HORIZONS).clip(max=len(within_reach) - 1)
    horizons = np.unique(within_reach[nearest]).tolist()
    worst = []
    for step in horizons:
        found = solving.searched(dataclasses.replace(question, steps=step), own)
        worst.append(found.lower)
        steps = np.array(horizons[: len(worst)])
        labels = f"worst {measures.label(claim.quantity)} found", "bound"
        comparison = Comparison(steps, np.array(worst), bound_at(claim, None, steps), labels)
        result = _judged(comparison, np.zeros(len(steps)), claim, found.problem, step, searched=True)
        if result.verdict is Verdict.REFUTED:
            break
        progress(len(worst) / len(horizons))
    return result


def _judged(
    comparison: Comparison, accuracy: np.ndarray, claim: Claim, found: Problem, step: int, searched: bool
) -> Result:
    result = judge.over_class(comparison, accuracy, check(claim, found, steps=step), searched)
    if result.verdict is not Verdict.REFUTED:
        return result
    return dataclasses.replace(result, reason=f"on {found.name}, {result.reason}", counterexample=found)
