"""A worst case in its surroundings: against the number of steps, and against the learning rate."""

from collections.abc import Callable
from typing import Any, NamedTuple

import optax

from foundations import programs
from foundations.devices import own_settings
from foundations.errors import InputError
from foundations.figures import Figure
from foundations.worst_case import pictures, probing, solving
from foundations.worst_case.found import WorstCase
from foundations.worst_case.proofs import NotProved, Proof
from foundations.worst_case.quantities import Asked
from foundations.worst_case.question import Question, ask


class Study(NamedTuple):
    question: Question
    found: WorstCase
    figures: list[Figure]
    proof: Proof | None = None
    notes: tuple[str, ...] = ()


def study(
    make: Callable[[float], optax.GradientTransformation],
    learning_rate: float,
    *,
    steps: int,
    smoothness: float = 1.0,
    strong_convexity: float = 0.0,
    radius: float = 1.0,
    quantity: Asked = "gap",
    progress: Callable[[str], Callable[[float], None]] | None = None,
    prove: bool = False,
    **options: Any,
) -> Study:
    """Solves a worst case, and then those with fewer steps and with other learning rates, to draw them.

    Args:
        make: a function from a learning rate to an optax optimizer.
        learning_rate: the one to study.
        steps: as in `solve`, like `smoothness`, `strong_convexity`, `radius` and `quantity`.
        progress: given the name of a stage, makes a function that takes its share done, as `Job.resumable` does.
        prove: whether to make an exact proof of the bound too, where there can be one.
        options: any other arguments of `solve`, such as `functions`.

    Returns:
        A value for `report.show`. Its `found` is what `solve` returns, and its `proof` may be None.
    """
    if not learning_rate > 0:
        raise InputError("learning_rate must be positive")
    options |= {"smoothness": smoothness, "strong_convexity": strong_convexity, "radius": radius}
    make = programs.up_to_date(make)
    question = ask(make(learning_rate), steps=steps, quantity=quantity, **options)
    stage = progress or (lambda name: lambda share: None)
    with own_settings():
        coefficients = probing.probe(question)
        linear = coefficients is not None
        found = solving.answer(
            question, coefficients, stage(f"{'Solving' if linear else 'Searching'} at {steps} steps")
        )
        value = found.upper if linear else found.lower
        figures = [
            pictures.against_steps(question, coefficients, value, stage("against steps")),
            pictures.against_rate(question, make, learning_rate, linear, stage("against step size")),
            *pictures.worst_function(found.problem, question.optimizer, steps),
        ]
    if not prove or found.prover is None:
        return Study(question, found, figures)
    try:
        return Study(question, found, figures, found.prove(stage("Proving")))
    except NotProved as failure:
        return Study(question, found, figures, None, (f"The bound is not proved: {failure}.",))
