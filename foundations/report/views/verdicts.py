"""Verdicts, as records for results.json and as pictures."""

from collections.abc import Sequence
from typing import Any

from foundations.claims import Claim, Result, StepClaim, over_class
from foundations.claims.picture import picture
from foundations.claims.result import coverage, stretches
from foundations.devices import precision
from foundations.figures import Figure
from foundations.programs import up_to_date
from foundations.report.model import Report, Section
from foundations.worst_case.pictures import worst_function


def of_claim(claim: Claim | StepClaim, results: Sequence[tuple[str, Result]], steps: int, listing: str) -> Report:
    checks = []
    figures: list[Figure] = []
    for given, result in results:
        instance = given or over_class.class_name(claim, result)
        checks.append(record(claim.name, instance, result))
        figure = picture(result, instance)
        if figure:
            figures.append(figure)
        if steps and result.counterexample and result.step:
            with precision():
                optimizer = up_to_date(claim.method)(result.counterexample.constants, steps)
                figures += worst_function(result.counterexample, optimizer, result.step)
    texts = {"id": claim.name, "source": claim.source, "statement": claim.statement, "listing": listing}
    return Report(sections=[Section(claim.name, checks=checks, figures=figures, **texts)], precision="widest")


def record(
    claim: str, instance: str, result: Result, form: str = "corrected", expected: str = "holds"
) -> dict[str, Any]:
    """A check as it stands in results.json."""
    rate = result.rate._asdict() | {"text": str(result.rate)} if result.rate else None
    return {
        "claim": claim,
        "form": str(form),
        "instance": instance,
        "verdict": str(result.verdict),
        "expected": str(expected),
        "evidence": str(result.evidence),
        "ratio": result.ratio,
        "final_ratio": result.final_ratio,
        "reason": result.reason,
        "step": result.step,
        "seed": result.seed,
        "judged": stretches(result.judged),
        "tolerance": result.tolerance,
        "vacuous": result.vacuous,
        "coverage": coverage(result),
        "rate": rate,
        "hypotheses": [{"text": condition.text, "met": bool(condition.met)} for condition in result.conditions],
    }
