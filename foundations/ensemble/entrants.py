"""Gets an optimizer ready to race: frozen at its rates, with its cost, and with the steps that its budget allows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import optax

from foundations import measures, optim, programs
from foundations.ensemble import counting, marking
from foundations.ensemble.method import Method, any_batch, freeze_method
from foundations.ensemble.sampling import FOREVER, Sampler
from foundations.errors import InputError
from foundations.optim import by_name
from foundations.optim.choice import Choice
from foundations.problems import Problem

MEASURE = "value"


class Course(NamedTuple):
    """What all optimizers of a race share. It has either `steps`, or a `budget` of gradients."""

    problem: Problem
    sampler: Sampler | None
    rates: np.ndarray
    steps: int | None
    budget: int | None

    @property
    def batch_size(self) -> int:
        return marking.terms_in(any_batch(self.problem, self.sampler))


class Heat(NamedTuple):
    """Runs that share a program: those at every rate of a `sweep`, or with none, those at one rate."""

    method: Method
    sweep: dict[str, np.ndarray]
    cost: counting.Cost


class Entrant(NamedTuple):
    name: str
    heats: list[Heat]
    steps: int


def enter(label: str, given: str | Callable, course: Course) -> Entrant:
    """Reads the optimizer, so that one which cannot run is refused before any other has taken time."""
    make = by_name.by_name(given) if isinstance(given, str) else given
    if not callable(make):
        raise InputError(f"{label} must be a name, or a function of the learning rate: optax.sgd, not optax.sgd(0.1)")
    name = str(make) if label == given else label
    if course.budget is None:
        assert course.steps is not None
        return Entrant(name, _heats(make, course, course.steps), course.steps)

    steps = course.budget // course.batch_size
    if not 1 <= steps <= FOREVER:
        raise InputError(f"those passes make {steps:,} batches of {course.batch_size:,}; allow from 1 to {FOREVER:,}")
    needs_steps = isinstance(make, Choice) and make.needs_steps
    heats = _heats(make, course, steps)
    allowed = _steps_allowed(name, heats, course, needs_steps)
    while needs_steps and allowed != steps:  # built for another length, it might have another cost
        steps = allowed
        heats = _heats(make, course, steps)
        allowed = min(steps, _steps_allowed(name, heats, course, needs_steps))
    return Entrant(name, heats, allowed)


def _steps_allowed(name: str, heats: list[Heat], course: Course, needs_steps: bool) -> int:
    """The steps that the budget pays for. A run with a tally is given more, and stops itself."""
    assert course.budget is not None
    allowed = []
    for _, _, cost in heats:
        if not cost.is_known:
            raise InputError(
                f"the gradients of {name} cannot be counted, since it takes second derivatives or goes round value_fn; "
                "race it for a number of steps, and not of passes"
            )
        if cost.each == 0:
            raise InputError(f"{name} uses no gradients, so passes cannot limit it; race it for a number of steps")
        if cost.counted and needs_steps:
            raise InputError(f"{name} needs to know its steps, and in a budget of passes they differ from run to run")
        allowed.append(course.budget // course.batch_size if cost.counted else cost.steps_within(course.budget))
    if not min(allowed):
        raise InputError(f"the first step of {name} takes over the {course.budget:,} gradients allowed; add passes")
    return min(allowed)


def _heats(make: Callable, course: Course, steps: int) -> list[Heat]:
    problem = course.problem
    measure = measures.objective if problem.minimum is None else measures.gap
    if isinstance(make, Choice):
        choice = make.sized(steps=steps, rows=marking.terms_of(problem), batch_size=course.batch_size)
        make = choice
        if choice.is_named and problem.regularizer is not None:
            make = _proximal(choice)
            measure = measures.at_iterate(measure) if choice.name == "nesterov" else measure

    def heat(optimizer: Any, sweep: dict[str, np.ndarray]) -> Heat:
        first = {name: values[0] for name, values in sweep.items()}
        method = freeze_method(optimizer, {MEASURE: measure}, None, problem, course.sampler, first)
        cost = counting.cost_of(method, problem, course.sampler, first)
        return Heat(counting.tallied(method, cost, problem, course.sampler, first, course.budget), sweep, cost)

    try:
        return [heat(lambda rate: make(rate), {"rate": course.rates})]
    except (TypeError, ValueError):  # It may need its rate as a plain number. Any other fault is raised again below.
        pass
    make = programs.up_to_date(make)
    return [heat(make(rate), {}) for rate in course.rates.tolist()]


def _proximal(choice: Choice) -> Callable[[Any], optax.GradientTransformation]:
    """The proximal form of a named optimizer, which minimises f + h."""
    if choice.name == "nesterov" and not choice.settings:
        return lambda rate: optim.fista(choice.schedule(rate))
    is_plain_step = choice.function in (optim.sgd, by_name.svrg, by_name.saga)
    if not is_plain_step or choice.settings.get("restart") == "random":
        raise InputError(
            f"{choice} would ignore the problem's regularizer; sgd, svrg, saga and nesterov have a proximal form, "
            "and a function of your own can end with optim.proximal"
        )
    return lambda rate: optax.chain(choice(rate), optim.proximal(choice.schedule(rate)))
