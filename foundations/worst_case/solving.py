"""solve(): from an optax optimizer to its worst case, by the program if it is linear and by a search if not."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import optax

from foundations.errors import InputError
from foundations.measures import Measure
from foundations.problems import Problem
from foundations.trees import Scalar
from foundations.worst_case import searching
from foundations.worst_case.certificate import Certificate, certify
from foundations.worst_case.probing import Coefficients, probe
from foundations.worst_case.program import Layout, Solution, lay_out, solve_program
from foundations.worst_case.question import Question, quantity_named
from foundations.worst_case.replaying import function_through, replay, replay_probed

ACCURACY = 1e-5  # relative: a certificate must be this exact
AGREEMENT = 1e-3  # relative: and a replay this close, for the case to count as solved


@dataclass(frozen=True)
class WorstCase:
    """What is known of a worst case, which lies between `lower` and `upper`.

    Attributes:
        status: "solved" if the two agree, "lower-bound" after a search, or "unresolved" if the solver had trouble.
        upper: The solver's value if its certificate checks, and otherwise infinity.
        lower: What the real optimizer reaches on `problem`.
        reason: How the two values were found, in words.
        problem: The worst function of the class that was found.
        certificate: The proof of `upper`. It is None if `upper` is infinite, or if the class has only one function.
    """

    status: str
    upper: float
    lower: float
    reason: str
    problem: Problem = field(repr=False)
    certificate: Certificate | None = field(default=None, repr=False)


class Estimate(NamedTuple):
    """The program's answer, before any replay."""

    upper: float  # infinity unless certified
    layout: Layout
    solution: Solution | None
    certificate: Certificate | None


def solve(
    optimizer: optax.GradientTransformation,
    *,
    steps: int,
    smoothness: float = 1.0,
    strong_convexity: float = 0.0,
    radius: float = 1.0,
    quantity: str | Measure = "gap",
    weights: Callable[[Scalar], Scalar] | None = None,
) -> WorstCase:
    """Finds the largest value of a quantity over all L-smooth, m-strongly convex functions, in any dimension.

    A method that is linear in its gradients is solved by a semidefinite program. Any other gets a search, which gives
    only a lower bound.

    Args:
        optimizer: A deterministic optax transformation, which is given full gradients.
        steps: The number of updates after which the quantity is measured. The limit is 40, and lower for a search.
        smoothness: The constant L.
        strong_convexity: The constant m, from 0 to L.
        radius: The distance ‖x₀ − x*‖.
        quantity: gap, average_gap, squared_distance or squared_gradient, by name or from `measures`.
        weights: A schedule of k that weights the average of the iterates, as in `simulate`.

    Returns:
        A `WorstCase` with bounds on that value, and a function that reaches the lower one.
    """
    question = Question(optimizer, quantity_named(quantity), steps, smoothness, strong_convexity, radius, weights)
    return answer(question, probe(question))


def require_answerable(question: Question, coefficients: Coefficients | None) -> None:
    if coefficients is None and question.steps > searching.MAX_STEPS:
        raise InputError(f"this method is not linear, and the search is limited to {searching.MAX_STEPS} steps")


def answer(question: Question, coefficients: Coefficients | None) -> WorstCase:
    """`coefficients` come from probing the question, or one with a longer horizon."""
    require_answerable(question, coefficients)
    if coefficients is None:
        problem, lower = searching.search(question) if question.modulus < 1 else _on_parabola(question)
        reason = "the method is not linear in its gradients, so this is the worst that a search found"
        return WorstCase("lower-bound", math.inf, lower, reason, problem)
    if question.modulus == 1:
        problem, value = _on_parabola(question)
        return WorstCase("solved", value, value, "with m = L the class holds one function", problem)

    upper, layout, solution, certificate = _estimate(question, coefficients)
    if solution is None:
        problem, lower = _on_parabola(question)
        return WorstCase(
            "unresolved", math.inf, lower, "the solver gave no answer; this is the value on a parabola", problem
        )
    claimed = solution.value * question.unit
    problem, lower = _rebuilt(question, coefficients, layout, solution)
    values = f"the solver gives {claimed:.8g} and the replay {lower:.8g}"
    if upper == math.inf or lower > upper * (1 + AGREEMENT):
        return WorstCase("unresolved", math.inf, lower, f"{values}, but its multipliers prove no bound", problem)
    status = "solved" if lower >= upper * (1 - AGREEMENT) else "unresolved"
    return WorstCase(status, upper, lower, values, problem, certificate)


def upper_bound(question: Question, coefficients: Coefficients) -> tuple[float, float]:
    """The certified worst case with no replay, or infinity; and its relative accuracy."""
    if question.modulus == 1:
        return _on_parabola(question)[1], 1e-7
    upper, layout, solution, certificate = _estimate(question, coefficients)
    if upper == math.inf or solution is None or certificate is None:
        return math.inf, 0.0
    return upper, 1e-7 + _doubt(layout, solution, certificate)


def _estimate(question: Question, coefficients: Coefficients) -> Estimate:
    """The quick solve, and a careful one too unless the quick one's certificate is very exact."""
    answers = []
    with np.errstate(all="ignore"):
        layout = lay_out(coefficients.first(question.steps), question.modulus, str(question.quantity.kind))
        for refine in (False, True):
            solution = solve_program(layout, refine)
            if solution and 0 < solution.value < math.inf:
                certificate = certify(layout, solution)
                doubt = _doubt(layout, solution, certificate)
                answers.append((doubt, solution, certificate))
                if doubt < ACCURACY / 10:
                    break
    if not answers:
        return Estimate(math.inf, layout, None, None)
    doubt, solution, certificate = min(answers, key=lambda answer: answer[0])
    upper = solution.value * question.unit if doubt < ACCURACY else math.inf
    return Estimate(upper, layout, solution, certificate)


def _doubt(layout: Layout, solution: Solution, certificate: Certificate) -> float:
    """How far the solver's value may be from the true one, relatively."""
    return layout.rounding + (certificate.error + abs(certificate.bound - solution.value)) / solution.value


def _rebuilt(
    question: Question, coefficients: Coefficients, layout: Layout, solution: Solution
) -> tuple[Problem, float]:
    """A function from the Gram matrix, in one or two dimensions if those do as well as all."""
    eigenvalues, directions = np.linalg.eigh(solution.gram)
    basis = (directions * np.sqrt(np.maximum(eigenvalues, 0)))[:, ::-1]
    basis = basis * np.where(basis[:1] < 0, -1, 1)
    ranks = [rank for rank in (1, 2) if rank < len(basis) and eigenvalues[-rank - 1] < 1e-4 * eigenvalues[-1]]
    tried = []
    for rank in (*ranks, len(basis)):
        points = layout.points[:-1] @ basis[:, :rank]
        gradients = layout.gradients[:-1] @ basis[:, :rank]
        problem = function_through(question, points, gradients, solution.values[:-1])
        value = replay_probed(question, coefficients, problem)
        tried.append((problem, value))
        if value >= solution.value * question.unit * (1 - ACCURACY):
            break
    problem, value = max(tried, key=lambda pair: pair[1])
    if problem.uncertainty / question.radius <= AGREEMENT * (value / question.unit) ** 0.5:
        return problem, value
    # That value may be the function's own error. The flattest parabola of the class has none.
    start = np.ones((1, 1))
    flattest = function_through(question, start, question.modulus * start, question.modulus * start[0] / 2)
    return flattest, replay_probed(question, coefficients, flattest)


def _on_parabola(question: Question) -> tuple[Problem, float]:
    """L·x²/2, as far out as any run could go."""
    points = np.array([[1.0], [-1e3], [1e3]])
    problem = function_through(question, points, points, points[:, 0] ** 2 / 2)
    return problem, replay(question, problem)
