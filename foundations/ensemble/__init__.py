"""Many runs of one optimizer on one problem: sampled, enumerated, or summed up by their exact moments."""

from foundations.ensemble.moments import exact_means
from foundations.ensemble.racing import race
from foundations.ensemble.simulation import Trace, enumerate_paths, simulate

__all__ = ["Trace", "enumerate_paths", "exact_means", "race", "simulate"]
