"""Builds a real function from points, gradients and values, and runs the real optimizer on it."""

from typing import Any

import numpy as np

from foundations import problems
from foundations.ensemble import simulate
from foundations.problems import Problem
from foundations.worst_case.probing import Coefficients
from foundations.worst_case.question import Question


def function_through(question: Question, points: np.ndarray, gradients: np.ndarray, values: np.ndarray) -> Problem:
    """From data for L = R = 1, stretched so that the start is at exactly the question's radius."""
    smoothness, reach = question.smoothness, question.radius / np.linalg.norm(points[0])
    scaled = reach * points, smoothness * reach * gradients, smoothness * reach**2 * values
    return problems.interpolating(*scaled, smoothness, question.strong_convexity)


def replay_probed(question: Question, coefficients: Coefficients, problem: Problem) -> float:
    """`replay` for a linear method, through the optimizer as it was compiled for probing, which saves a compilation."""
    vectors, d = np.zeros(coefficients.shape), problem.dimension
    vectors[0, :d] = problem.start
    for k in range(question.steps):
        vectors[k + 1, :d] = problem.gradient(coefficients.run(vectors)[0, k, :d])
    x = coefficients.run(vectors)[1, question.steps - 1, :d]
    value, gradient = problem.flat_value_and_gradient(x)
    values = {"gap": value, "squared_distance": x @ x, "squared_gradient": gradient @ gradient}
    return float(np.fmax(values[str(question.quantity.kind)], 0))


def replay(question: Question, problem: Problem) -> float:
    options: dict[str, Any] = {"steps": question.steps, "checkpoints": 1, "weights": question.weights}
    trace = simulate(problem, question.optimizer, measure={"value": question.quantity}, **options)
    return float(np.fmax(trace["value"].item(), 0))
