"""The worst case of an optax optimizer over all smooth convex functions. It returns evidence, not verdicts."""

from foundations.worst_case.certificate import Certificate
from foundations.worst_case.solving import WorstCase, solve
from foundations.worst_case.studying import study

__all__ = ["Certificate", "WorstCase", "solve", "study"]
