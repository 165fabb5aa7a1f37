"""check_class(): a full-gradient claim against every function of a class."""

import dataclasses
import math
from typing import Any

import numpy as np

from foundations import measures, problems
from foundations.claims import judge, reading
from foundations.claims.checking import check
from foundations.claims.claim import Claim
from foundations.claims.combining import not_applicable
from foundations.claims.preparing import bound_at, prepare
from foundations.claims.result import Comparison, Condition, Evidence, Result, Verdict
from foundations.devices import precision
from foundations.ensemble.simulation import Progress
from foundations.errors import InputError, require_count
from foundations.problems import Problem
from foundations.worst_case import searching, solving
from foundations.worst_case.probing import Coefficients, probe
from foundations.worst_case.question import MAX_STEPS, Question, quantity_named

CLASS_CONSTANTS = ("smoothness", "strong_convexity", "radius")
SEARCH_HORIZONS = (1, 2, 5, 10)


def check_class(
    claim: Claim, problem: Problem | None = None, *, steps: int, horizon: int = 20, progress: Progress = None
) -> Result:
    """Judges a full-gradient claim over all convex functions with a problem's smoothness L and radius R.

    Args:
        claim: A `Claim` with batch_size=None. If it reads `strong_convexity`, the class has the problem's m too.
        problem: The problem whose constants name the class. With None, L = R = 1 and m = 0.
        steps: The number of steps for which the claim's method is made.
        horizon: How many of the first steps are judged, up to 40. A claim about the last step is judged at `steps`.
        progress: It is called with the fraction done.

    Returns:
        A `Result`. A refutation comes with a `counterexample`, on which `check` refutes the claim.
    """
    require_count("horizon", horizon)
    c = (problem or problems.huber(1.0)).constants
    if not isinstance(claim, Claim) or claim.batch_size is not None:
        return not_applicable("only a Claim with batch_size=None can be checked over a class")
    if not c.smoothness or c.strong_convexity is None:
        return not_applicable("the problem is not known to be smooth and convex, so it names no class")
    radius = c.radius or 1.0
    member = problems.quadratic([c.smoothness, c.strong_convexity], [radius, 0.0])
    with precision():
        prepared = prepare(claim, member, steps, enforce=True)
        if isinstance(prepared, Result):
            return prepared
        if claim.at == "last" and steps > MAX_STEPS:
            reason = f"the claim is about step {steps:,}, and worst cases reach step {MAX_STEPS}; ask for fewer steps"
            return Result(Verdict.INCONCLUSIVE, Evidence.NONE, reason)
        last = steps if claim.at == "last" else min(steps, horizon, MAX_STEPS)
        first = 1 if claim.at == "every" else last
        numbers = np.arange(first, last + 1)
        try:
            quantity = quantity_named(claim.quantity)
            question = Question(prepared.optimizer, quantity, last, c.smoothness, 0.0, radius, prepared.weights)
            coefficients = probe(question)
        except (InputError, reading.Unavailable) as error:
            return not_applicable(str(error))
        try:
            bound = bound_at(claim, prepared.constants, numbers)
        except reading.Unavailable as unavailable:
            return not_applicable(str(unavailable))

        # Only now has every function of the claim been read, and with them the constants that name its class.
        read = reading.values_read(prepared.constants)
        others = [name for name in read if name not in CLASS_CONSTANTS]
        if others:
            return not_applicable(f"the claim reads {others[0]}, but a class fixes only {', '.join(CLASS_CONSTANTS)}")
        question = dataclasses.replace(question, strong_convexity=read.get("strong_convexity", 0.0))

        # The counterexample is judged like any other problem, with the method and weights made for the full run.
        fixed = dataclasses.replace(
            claim,
            method=lambda c, steps: prepared.optimizer,
            bound=lambda c, t: bound[t.astype(int) - numbers[0]],
            weights=lambda c, steps: prepared.weights,
        )
        if coefficients is None and claim.at == "last" and last > searching.MAX_STEPS:
            reason = f"the method is not linear, and the search reaches step {searching.MAX_STEPS}; ask for fewer steps"
            return Result(Verdict.INCONCLUSIVE, Evidence.NONE, reason)
        if coefficients is None:
            result = _search(fixed, prepared.constants, question, progress)
        else:
            result = _solve(fixed, prepared.constants, question, coefficients, progress)
    sizes = f"L = {question.smoothness:.6g}, m = {question.strong_convexity:.6g}, R = {question.radius:.6g}"
    idle = question.unit / 2 if quantity.kind == "gap" else question.unit  # the worst value at the start
    vacuous = bool(np.all(idle <= bound * (1 + judge.relative_slack())))
    return dataclasses.replace(result, conditions=(Condition(f"{sizes}, horizon {last}", True),), vacuous=vacuous)


def class_name(result: Result) -> str:
    sizes = f" with {result.conditions[0].text}" if result.evidence is Evidence.WORST_CASE else ""
    return f"every smooth convex function{sizes}"


def _solve(claim: Claim, constants: Any, question: Question, coefficients: Coefficients, progress: Progress) -> Result:
    first = 1 if claim.at == "every" else question.steps
    steps = np.arange(first, question.steps + 1)
    worst = np.zeros(len(steps))
    accuracy = np.zeros(len(steps))
    for i, step in enumerate(steps.tolist()):
        worst[i], accuracy[i] = solving.upper_bound(dataclasses.replace(question, steps=step), coefficients)
        if progress:
            progress((i + 1) / len(steps))
    bound = bound_at(claim, constants, steps)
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
        found = solving.answer(dataclasses.replace(question, steps=step), coefficients).problem
        result = _judged(comparison, accuracy, claim, found, step, searched=False)
        if result.verdict is Verdict.REFUTED:
            break
    return result


def _search(claim: Claim, constants: Any, question: Question, progress: Progress) -> Result:
    last = question.steps
    horizons = [last] if claim.at == "last" else sorted({min(step, last) for step in SEARCH_HORIZONS})
    worst = []
    for step in horizons:
        found = solving.answer(dataclasses.replace(question, steps=step), None)
        worst.append(found.lower)
        steps = np.array(horizons[: len(worst)])
        labels = f"worst {measures.label(claim.quantity)} found", "bound"
        comparison = Comparison(steps, np.array(worst), bound_at(claim, constants, steps), labels)
        result = _judged(comparison, np.zeros(len(steps)), claim, found.problem, step, searched=True)
        if result.verdict is Verdict.REFUTED:
            break
        if progress:
            progress(len(worst) / len(horizons))
    return result


def _judged(
    comparison: Comparison, accuracy: np.ndarray, claim: Claim, found: Problem, step: int, searched: bool
) -> Result:
    result = judge.over_class(comparison, accuracy, check(claim, found, steps=step), searched)
    if result.verdict is not Verdict.REFUTED:
        return result
    return dataclasses.replace(result, reason=f"on {found.name}, {result.reason}", counterexample=found)
