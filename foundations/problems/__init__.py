"""Objectives that know their minimiser and constants, or say that they cannot."""

from foundations.problems.custom import finite_sum, from_function
from foundations.problems.functions import huber, quadratic, rosenbrock
from foundations.problems.interpolation import interpolating
from foundations.problems.problem import Constants, Problem
from foundations.problems.regression import least_squares, logistic
from foundations.problems.table import Table
from foundations.problems.variations import against, with_noise, with_random_start, with_start

__all__ = [
    "Constants",
    "Problem",
    "Table",
    "against",
    "finite_sum",
    "from_function",
    "huber",
    "interpolating",
    "least_squares",
    "logistic",
    "quadratic",
    "rosenbrock",
    "with_noise",
    "with_random_start",
    "with_start",
]
