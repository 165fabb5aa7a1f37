"""What is known of a worst case."""

from collections.abc import Callable
from dataclasses import dataclass, field

from foundations.problems import Problem
from foundations.worst_case.certificate import Certificate
from foundations.worst_case.proofs import NotProved, Proof

AGREEMENT = 1e-3  # relative: a replay must come this close to the bound, for the case to count as solved


@dataclass(frozen=True)
class WorstCase:
    """What is known of a worst case, which lies between `lower` and `upper`.

    Attributes:
        status: "solved" if the two agree, "lower-bound" after a search, or "unresolved" if they are apart.
        upper: The solver's value if its multipliers check in floating point, and otherwise infinity.
        lower: What the real optimizer reaches on `problem`, less what rounding may have added.
        reason: How the two values were found, in words.
        problem: The worst function of the class that was found.
        certificate: The multipliers behind `upper`. It is None if `upper` is infinite, or the class is of quadratics.
        prover: What `prove` calls, or None if no exact proof can be made.
    """

    status: str
    upper: float
    lower: float
    reason: str
    problem: Problem = field(repr=False)
    certificate: Certificate | None = field(default=None, repr=False)
    prover: Callable[..., Proof] | None = field(default=None, repr=False, compare=False)

    def __repr__(self) -> str:
        return f"WorstCase({self.status}, lower={self.lower:.8g}, upper={self.upper:.8g}, reason={self.reason!r})"

    def prove(self, progress: Callable[[float], None] | None = None) -> Proof:
        """Returns a `Proof`, checked in exact arithmetic, of a bound within 1e-4 of `upper`, relatively.

        The theorem is about the method's table of coefficients. That the optimizer follows the table is only tested.
        It raises `NotProved` if there is no proof. `progress` is called with the fraction done.
        """
        if self.prover is None:
            raise NotProved(f"there is no exact proof: {self.reason}")
        return self.prover(progress)


def status_of(upper: float, lower: float) -> str:
    return "solved" if upper * (1 - AGREEMENT) <= lower and upper < float("inf") else "unresolved"
