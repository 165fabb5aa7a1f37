"""Assertions for your own test suite."""

from typing import Any

from foundations.claims import Claim, Result, StepClaim, Verdict, check
from foundations.problems import Problem

__all__ = ["assert_holds", "assert_refuted"]


def assert_holds(claim: Claim | StepClaim, problem: Problem, *, steps: int, **options: Any) -> Result:
    """Raises AssertionError unless the verdict is `holds`, so `inconclusive` and `not-applicable` fail too.

    Args:
        claim: The `Claim` or `StepClaim` to check.
        problem: The problem to check it on.
        steps: The number of updates in each run.
        **options: Further arguments of `check`.

    Returns:
        The `Result` of the check.
    """
    __tracebackhide__ = True
    return _expect(Verdict.HOLDS, claim.name, check(claim, problem, steps=steps, **options))


def assert_refuted(claim: Claim | StepClaim, problem: Problem, *, steps: int, **options: Any) -> Result:
    """Raises AssertionError unless the verdict is `refuted`. Use it for a control, to show that a check can fail.

    Args:
        claim: The `Claim` or `StepClaim` to check.
        problem: The problem to check it on.
        steps: The number of updates in each run.
        **options: Further arguments of `check`.

    Returns:
        The `Result` of the check.
    """
    __tracebackhide__ = True
    return _expect(Verdict.REFUTED, claim.name, check(claim, problem, steps=steps, **options))


def _expect(verdict: Verdict, name: str, result: Result) -> Result:
    __tracebackhide__ = True
    if result.verdict is not verdict:
        raise AssertionError(f"{name}: expected {verdict}, got {result.verdict}: {result.reason}")
    return result
