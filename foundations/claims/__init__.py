"""Claims, and the judge that turns evidence about them into verdicts."""

from foundations.claims import hypotheses
from foundations.claims.checking import check, check_sweep
from foundations.claims.claim import Claim, StepClaim
from foundations.claims.combining import all_of, not_applicable, on_estimates, provided
from foundations.claims.identities import at_most, equal, mean_at_most
from foundations.claims.over_class import check_class
from foundations.claims.rates import Rate, fit_rate
from foundations.claims.result import Evidence, Result, Verdict

__all__ = [
    "Claim",
    "Evidence",
    "Rate",
    "Result",
    "StepClaim",
    "Verdict",
    "all_of",
    "at_most",
    "check",
    "check_class",
    "check_sweep",
    "equal",
    "fit_rate",
    "hypotheses",
    "mean_at_most",
    "not_applicable",
    "on_estimates",
    "provided",
]
