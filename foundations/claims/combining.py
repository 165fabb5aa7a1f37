"""Verdicts that follow from other verdicts."""

import dataclasses
from collections.abc import Sequence

from foundations.claims.result import Condition, Evidence, Result, Verdict


def not_applicable(reason: str, conditions: Sequence[Condition] = ()) -> Result:
    return Result(Verdict.NOT_APPLICABLE, Evidence.NONE, reason, conditions=tuple(conditions))


def all_of(main: Result, *others: Result) -> Result:
    """Holds if every part does, and then has the ratio and picture of the main part. Otherwise it is the worst part."""
    parts = (main, *others)
    for verdict in (Verdict.REFUTED, Verdict.NOT_APPLICABLE, Verdict.INCONCLUSIVE):
        for part in parts:
            if part.verdict is verdict:
                return dataclasses.replace(part, conditions=part.conditions or main.conditions)
    evidence = next((part.evidence for part in parts if part.evidence is not Evidence.EXACT), Evidence.EXACT)
    reason = "; ".join(part.reason for part in parts)
    tolerance = max((part.tolerance for part in parts if part.tolerance is not None), default=None)
    answers = [part.vacuous for part in parts]
    vacuous = False if False in answers else None if None in answers else True
    return dataclasses.replace(main, evidence=evidence, reason=reason, tolerance=tolerance, vacuous=vacuous)


def on_estimates(result: Result, estimates: Sequence[str]) -> Result:
    """For a bound written in estimated constants. If it fails, the estimates may be at fault, so nothing is refuted."""
    conditions = (*result.conditions, *(Condition(text, True) for text in estimates))
    if result.verdict is not Verdict.REFUTED:
        return dataclasses.replace(result, conditions=conditions)
    reason = f"{result.reason}, but the constants are estimates"
    return dataclasses.replace(result, verdict=Verdict.INCONCLUSIVE, reason=reason, conditions=conditions)


def provided(premise: Result, conclusion: Result) -> Result:
    """A conclusion about the limit of a closed form, which counts only if the run follows that form."""
    if premise.verdict is not Verdict.HOLDS:
        return dataclasses.replace(premise, verdict=Verdict.INCONCLUSIVE, reason=f"no limit is known: {premise.reason}")
    reason = f"{premise.reason}; in the limit of that closed form, {conclusion.reason}"
    return dataclasses.replace(conclusion, reason=reason, comparison=premise.comparison)
