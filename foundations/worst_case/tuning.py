"""tune(): the settings of an optimizer with the least worst case nearby, by a trust region on the linearised dual."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import optax

from foundations import programs
from foundations.devices import own_settings
from foundations.errors import InputError, require_count, require_function
from foundations.trees import Scalar
from foundations.worst_case import linearising, settings, solving
from foundations.worst_case.bounding import ACCURACY
from foundations.worst_case.found import WorstCase
from foundations.worst_case.linearising import Solved
from foundations.worst_case.probing import probe
from foundations.worst_case.quantities import Asked
from foundations.worst_case.question import Question, ask
from foundations.worst_case.statement import Statement, state, units_of
from foundations.worst_case.tabulating import Tables

FIRST_RADIUS = 0.3  # about how far a coefficient may move in the first round, in units of 1/L
DIFFERENCE = 1e-3  # in the same units; it is wide enough for a schedule that returns float32
TOLERANCE = 1e-7  # relative: a smaller promised gain ends the search, as does one within the solver's doubt
FLAT = 1e-2  # relative gain for each unit of radius: at an optimum, the model is no steeper
LEAST_RADIUS = 1e-9


@dataclass(frozen=True)
class Tuned:
    """Settings whose worst case is a local optimum, if the search `converged`. Other starts may find better ones.

    Attributes:
        settings: The best settings that were found, as NumPy, in the structure of the first ones.
        found: What `solve` returns for them.
        start: The first settings, in the same form.
        history: The worst case at the start and after each round. It never rises.
        converged: Whether the search ended because no small move promised a gain.
        reason: Why it ended, in words.
        question: What was asked, with the tuned optimizer.
    """

    settings: Any
    found: WorstCase
    start: Any
    history: np.ndarray = field(repr=False)
    converged: bool
    reason: str
    question: Question = field(repr=False)

    def __repr__(self) -> str:
        worst = f"worst case from {self.first:.8g} to {self.history[-1]:.8g}"
        return f"Tuned({worst}, converged={self.converged}, reason={self.reason!r})"

    @property
    def first(self) -> float:
        """The worst case of the first settings."""
        return float(self.history[0])


class Round(NamedTuple):
    """Where the search stands after a round."""

    vector: np.ndarray
    value: float
    gain: float  # relative: what the model promised
    ending: tuple[bool, str] | None = None  # whether it converged, and why it ended


def tune(
    factory: Callable[[Any], optax.GradientTransformation],
    start: Any,
    *,
    steps: int,
    smoothness: float = 1.0,
    strong_convexity: float = 0.0,
    radius: float = 1.0,
    quantity: Asked = "gap",
    weights: Callable[[Scalar], Scalar] | None = None,
    functions: str = "smooth-convex",
    starting_condition: str | Mapping[str, float] | None = None,
    lipschitz: float | None = None,
    rounds: int = 200,
    progress: solving.Progress = None,
) -> Tuned:
    """Finds the settings of an optimizer with the least worst case, as a local optimum.

    Args:
        factory: A function from settings to an optax optimizer that is linear in its gradients. It may raise an
            exception for settings that it does not allow, and the search then stays away from those.
        start: The first settings: a number, a list or array of numbers, or a pytree of those, such as a dictionary.
        steps: As in `solve`, like `smoothness`, `strong_convexity`, `radius`, `quantity`, `weights`, `functions` and
            `lipschitz`.
        starting_condition: What `solve` calls `start`: "distance", "gap", or a dictionary of weights.
        rounds: The most trials to make. Each solves two semidefinite programs.
        progress: It is called with the fraction done.

    Returns:
        A `Tuned` with the `settings`, and their worst case as `found`. `report.show` takes it.
    """
    require_function("factory", factory, "settings")
    require_count("rounds", rounds)
    vector, form = settings.flatten(start)
    factory = programs.up_to_date(factory)

    def make(vector: np.ndarray) -> optax.GradientTransformation:
        return factory(form.filled(vector))

    with own_settings():
        question = ask(
            make(vector),
            steps=steps,
            smoothness=smoothness,
            strong_convexity=strong_convexity,
            radius=radius,
            quantity=quantity,
            weights=weights,
            functions=functions,
            start=starting_condition,
            lipschitz=lipschitz,
        )
        probed = probe(question)
        if probed is None:
            raise InputError(
                "the method is not linear in its gradients, as Adam, clipping and line searches are not, "
                "so its worst case has no upper bound to minimise"
            )
        first = linearising.solved(state(question, probed.rows))
        if first is None:
            raise InputError("the solver finds no bound on the worst case of the first settings; start from others")

        best = Round(vector, first.value, 1.0)
        history = [best.value]
        done = 0.0
        for last in _search(Tables(make, question, probed, vector), vector, first, rounds):
            best = last if last.value < best.value else best
            history.append(best.value)
            digits = math.log(max(last.gain, TOLERANCE)) / math.log(TOLERANCE)
            done = max(done, len(history) / (rounds + 1), digits)
            if progress:
                progress(0.95 * done)

        question = dataclasses.replace(question, optimizer=make(best.vector))
        found = solving.answer(question, probe(question))
    if progress:
        progress(1.0)
    converged, reason = last.ending or (False, f"it reached the limit, rounds={rounds}")
    return Tuned(form.filled(best.vector), found, form.filled(vector), np.array(history), converged, reason, question)


def _search(tables: Tables, vector: np.ndarray, here: Solved, rounds: int) -> Iterator[Round]:
    """Moves to the model's best point in a box, and resizes the box by how much of the promised gain came true."""
    sizes = np.where(vector == 0, 1.0, np.abs(vector))
    vector, here = _apart(tables, vector, here, DIFFERENCE * sizes)
    radius = FIRST_RADIUS
    model = None
    flat_at = math.inf  # the last value at which the model was flat
    for _ in range(rounds):
        if here.value == 0:
            yield Round(vector, 0.0, 0.0, (True, "the worst case is 0"))
            return
        if model is None:
            changes, sides = _differences(tables, vector, here.statement, DIFFERENCE * sizes)
            free = [p for p, change in enumerate(changes) if change.any()]
            if not free:
                yield Round(vector, here.value, 0.0, (False, "no setting can be moved so that the steps change"))
                return
            sizes[free] = _sizes(here.statement, vector[free], changes[free])
            model = linearising.linearise(here, changes[free])

        low = np.array([_room(tables, vector, p, -radius * sizes[p], sides[0, p]) for p in free])
        high = np.array([_room(tables, vector, p, radius * sizes[p], sides[1, p]) for p in free])
        proposed = linearising.best_move(model, low, high)
        if proposed is None:
            radius /= 2
            yield Round(vector, here.value, 1.0)
            continue
        move, promised = proposed
        gain = 1 - promised / here.value
        if abs(gain) + here.doubt < FLAT * radius:
            flat_at = here.value
        if gain < TOLERANCE + here.doubt or radius < LEAST_RADIUS:
            is_flat = flat_at < here.value * (1 + ACCURACY)
            ending = _ending(is_flat, sides, _limits_interact(tables, vector, DIFFERENCE * sizes, sides))
            yield Round(vector, here.value, gain, ending)
            return

        trial = vector.copy()
        trial[free] += move
        there = _tried(tables, trial)
        share = (1 - there.value / here.value) / gain if there else -math.inf
        if share > 0.7:
            radius = max(radius, 2 * np.abs(move / sizes[free]).max())
        elif share < 0.25:
            radius = np.abs(move / sizes[free]).max() / 2
        if there and share > 0.05:
            vector = trial
            here = there
            model = None
        yield Round(vector, here.value, gain)


def _ending(is_flat: bool, sides: np.ndarray, limits_interact: bool) -> tuple[bool, str]:
    if not is_flat:
        return False, "the moves that promise a gain are refused, cannot be solved, or bring none"
    if limits_interact:
        return False, "it met a limit on several settings together, and cannot move along that"
    if not sides.any(axis=0).all():
        return True, "no small move promises a gain, among the settings that can be moved one at a time"
    return True, "no small move promises a gain"


def _tried(tables: Tables, vector: np.ndarray) -> Solved | None:
    statement = tables.statement(vector)
    if statement is None or not tables.is_linear(vector):
        return None
    try:
        return linearising.solved(statement)
    except InputError:  # points that were one have parted, and are now too many
        return None


def _apart(tables: Tables, vector: np.ndarray, here: Solved, widths: np.ndarray) -> tuple[np.ndarray, Solved]:
    """Steps aside if some points coincide only at these settings, as Nesterov's two sequences do with no momentum."""
    for nearby in (vector + widths, vector - widths):
        statement = tables.statement(nearby)
        if statement and len(statement.table) > len(here.statement.table):
            there = _tried(tables, nearby)
            if there:
                return nearby, there
    return vector, here


def _differences(
    tables: Tables, vector: np.ndarray, statement: Statement, widths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The table's derivative in each setting. Also two rows, of −1 and of 1, with 0 where that side is refused."""
    changes = np.zeros((len(vector), *statement.table.shape))
    sides = np.zeros((2, len(vector)))
    for p, step in enumerate(np.diag(widths)):
        for row, side in enumerate((-1, 1)):
            other = tables.statement(vector + side * step)
            if other and _has_same_points(other, statement):
                changes[p] += side * (other.table - statement.table)
                sides[row, p] = side
        if np.abs(changes[p]).max() <= 1e-13 * np.abs(statement.table).max():  # only rounding
            changes[p] = 0
    spans = widths * np.maximum(np.abs(sides).sum(axis=0), 1)
    return changes / spans[:, None, None], sides


def _has_same_points(one: Statement, other: Statement) -> bool:
    return (one.table.shape, one.proximal, one.alternatives) == (other.table.shape, other.proximal, other.alternatives)


def _sizes(statement: Statement, values: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """For each setting, the move that changes some coefficient by 1/L. One that does little may only double."""
    units = units_of(statement.functions, statement.start)
    step = units.length / units.slope
    return np.minimum(step / np.abs(changes).max(axis=(1, 2)), np.maximum(np.abs(values), max(1, step)))


def _room(tables: Tables, vector: np.ndarray, p: int, move: float, is_open: bool) -> float:
    """The move of setting p, cut short where it would be refused, so that the others can go on.

    On a side that `is_open` nearby, only the factory is asked, which is quick.
    """

    def allows(share: float) -> bool:
        trial = vector.copy()
        trial[p] += share * move
        return (tables.optimizer(trial) if is_open else tables.statement(trial)) is not None

    if allows(1.0):
        return move
    if not allows(1e-8):
        return 0.0
    allowed = 0.0
    for half in 0.5 ** np.arange(1, 30):
        if allows(allowed + half):
            allowed += half
    return allowed * move


def _limits_interact(tables: Tables, vector: np.ndarray, widths: np.ndarray, sides: np.ndarray) -> bool:
    """Whether a setting that is at a limit gets room when the others step back from theirs, as under a fixed sum."""
    inward = widths * sides.sum(axis=0)
    for p in np.flatnonzero(inward):
        alone = vector.copy()
        together = vector + 30 * inward
        alone[p] = together[p] = vector[p] - inward[p]
        if tables.optimizer(alone) is None and tables.optimizer(together) is not None:
            return True
    return False
