"""worst_case: from a config to a question, and from its answer to files, tables and pictures."""

import functools
import inspect
import math
from collections.abc import Callable
from pathlib import Path

import optax
from ml_collections import ConfigDict

from foundations import measures
from foundations.devices import precision
from foundations.errors import InputError
from foundations.optim.by_name import by_name
from foundations.storage.counterexamples import save_counterexample
from foundations.storage.files import write_csv
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.worst_case import WorstCase, pictures, probing, solving
from foundations.worst_case.question import Question, quantity_named

SHOWN = 12  # multipliers in the report


def worst_case(config: ConfigDict, desk: Desk) -> Outcome:
    make, question = _asked(config)
    by_steps, by_rate = (functools.partial(desk.progress, f"against {what}") for what in ("steps", "step size"))
    with precision():
        coefficients = probing.probe(question)
        solving.require_answerable(question, coefficients)
        folder, linear = desk.open(), coefficients is not None
        desk.say(f"{'Solving' if linear else 'Searching'} at {config.steps} steps.")
        found = solving.answer(question, coefficients)
        figures = [
            pictures.against_steps(question, coefficients, found.upper if linear else found.lower, by_steps),
            pictures.against_rate(question, make, config.learning_rate, linear, by_rate),
            *pictures.worst_function(found.problem, question.optimizer, config.steps),
        ]
    _save(found, folder)

    title = f"{config.optimizer} with learning rate {config.learning_rate:g}"
    title += f" and momentum {config.momentum:g}" if config.momentum else ""
    parts = [Part(title, table=_summary(question, found), figures=figures), *_proof(found)]
    metrics, more = {"upper": found.upper, "lower": found.lower}, {"status": found.status, "reason": found.reason}
    return Outcome("A worst case", _lead(question, found), parts, metrics, more, precision="")


def _asked(config: ConfigDict) -> tuple[Callable[[float], optax.GradientTransformation], Question]:
    """The optimizer as a function of its learning rate, and the question."""
    if config.optimizer in ("svrg", "saga"):
        raise InputError(f"{config.optimizer} samples terms, and worst cases are for full-gradient methods")
    if not config.learning_rate:
        raise InputError("learning_rate must be positive")
    make = by_name("heavy_ball" if config.optimizer == "sgd" and config.momentum else config.optimizer).make
    if config.momentum:
        if "momentum" not in inspect.signature(make).parameters:
            raise InputError(f"{config.optimizer} has no momentum to set; leave out --config.momentum")
        make = functools.partial(make, momentum=config.momentum)
    quantity = quantity_named(config.quantity)
    if config.optimizer == "nesterov" and quantity is not measures.average_gap:
        quantity = measures.at_iterate(quantity)
    sizes = config.steps, config.smoothness, config.strong_convexity, config.radius
    return make, Question(make(config.learning_rate), quantity, *sizes)


def _save(found: WorstCase, folder: Path) -> None:
    save_counterexample(found.problem, folder / "worst_function.npz")
    if found.certificate:
        write_csv(folder / "multipliers.csv", [("i", "j", "weight"), *found.certificate.inequalities(least=0)])


def _lead(question: Question, found: WorstCase) -> str:
    sizes = f"L = {question.smoothness:g}, m = {question.strong_convexity:g} and ‖x₀ − x*‖ = {question.radius:g}"
    asked = f"The largest {question.quantity.label} after {question.steps} steps"
    return f"{asked}, over all convex functions with {sizes}: {found.reason}."


def _summary(question: Question, found: WorstCase) -> list[list[str]]:
    upper = "unknown" if found.upper == math.inf else f"{found.upper:.8g}"
    return [
        ["status", "upper: the solver", "lower: the replay", "dimensions of the worst function"],
        [found.status, upper, f"{found.lower:.8g}", str(found.problem.dimension)],
    ]


def _proof(found: WorstCase) -> list[Part]:
    if not (certificate := found.certificate):
        return []
    used = certificate.inequalities()
    statement = (
        r"For $L = R = 1$, every pair of points of a function in the class obeys"
        r"$$f_i \ge f_j + \langle g_j, x_i - x_j \rangle + \frac{\|g_i - g_j\|^2 + m \|x_i - x_j\|^2 "
        r"- 2 m \langle g_i - g_j, x_i - x_j \rangle}{2 (1 - m)}.$$"
        f"Adding {len(used)} of these with the weights below, and dropping a sum of squares, gives the bound "
        f"{certificate.bound:.8g}. Checked apart from the solver, that sum is exact to {certificate.error:.0e}. "
        f"The heaviest {min(SHOWN, len(used))} are shown; multipliers.csv has all. The measured point is called end."
    )
    table = [["i", "j", "weight"], *([i, j, f"{weight:.6g}"] for i, j, weight in used[:SHOWN])]
    return [Part("The inequalities that a proof would add up", statement=statement, table=table)]
