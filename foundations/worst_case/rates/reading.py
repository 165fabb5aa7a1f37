"""Reads an optimizer as a linear system that is the same at every step and in every dimension, or refuses it."""

from fractions import Fraction
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from foundations import checker, programs, trees
from foundations.devices import own_settings
from foundations.ensemble import stepping, structure
from foundations.errors import InputError
from foundations.trees import Scalar, Tree
from foundations.worst_case.rates.following import Combination, Constant, Obstacle, Value, as_combination, follow
from foundations.worst_case.rates.systems import System

ROUNDING = Fraction(1, 10**15)
LARGEST = 1e60
REASONS = {
    Obstacle.OFFSET: "it adds a constant vector to its steps or its state, so it is not linear",
    Obstacle.NOT_FINITE: "one of its coefficients is not a finite real number",
    Obstacle.ROUNDED: "it rounds gradients or points to a narrower type, which is not linear",
    Obstacle.TIME: "its coefficients depend on the number of the step, as under a schedule or a bias correction, so it "
    "is not time-invariant; give it constant settings, or use worst_case.solve for a fixed number of steps",
    Obstacle.COORDINATES: "its steps differ by coordinate, or it mixes, slices or stacks its vectors",
    Obstacle.DIMENSION: "its steps depend on the dimension, and a rate holds in every dimension",
    Obstacle.NOT_LINEAR: "it is not linear in its gradients and points, as Adam and clipping are not",
    Obstacle.HIDDEN: "its step runs a loop or a callback, so it cannot be shown to be linear",
    Obstacle.READS_F: "it reads f itself, as a line search does, and not only one gradient a step",
    Obstacle.RANDOM: "it draws random numbers, and rates are for deterministic methods",
}


class Reading(NamedTuple):
    """An optimizer's system. Its z is x, and then the `leaves` of the optimizer's state that have these numbers."""

    system: System
    leaves: list[int]


class _Recurrence(NamedTuple):
    first: dict[int | str, Fraction]  # each vector at the start, as a multiple of x₀
    rows: dict[int | str, Combination]  # each leaf after a step; under "x", the update that is added to x


def read(optimizer: optax.GradientTransformation) -> Reading:
    """Raises InputError, with the reason, for an optimizer that is no such system."""
    if not (hasattr(optimizer, "init") and hasattr(optimizer, "update")):
        raise InputError(f"the optimizer must be an optax transformation, such as optax.sgd(0.1); got {optimizer!r}")
    in_the_plane = _recurrence(optimizer, 2)
    [any_dimension] = jax.export.symbolic_shape("dimension")
    if _recurrence(optimizer, any_dimension) != in_the_plane:
        is_repeatable = _recurrence(optimizer, 2) == in_the_plane
        changing = "its coefficients change from one call to the next, as with random numbers or a count kept in Python"
        raise _refusal(REASONS[Obstacle.DIMENSION] if is_repeatable else changing)

    first, rows = in_the_plane
    if len(rows) > checker.MOST_STATES:
        raise _refusal(f"it keeps {len(rows)} vectors, counting x, and the limit is {checker.MOST_STATES}")
    names = list(rows)
    A = np.array([[rows[name].get(other, Fraction(0)) for other in names] for name in names])
    B = np.array([rows[name].get("g", Fraction(0)) for name in names])
    start = np.array([first[name] for name in names])
    A[:, 0] -= _rounding_at_rest(A, start)
    A[0, 0] += 1
    if max(abs(A).max(), abs(B).max(), abs(start).max()) > LARGEST:
        raise _refusal(f"it has a coefficient above {LARGEST:g}")
    system = System(A, B, start)
    _require_same_run(optimizer, system)
    return Reading(system, [int(name) for name in names[1:]])


@own_settings()
def _require_same_run(optimizer: optax.GradientTransformation, system: System) -> None:
    """Tests the reading against the optimizer itself, on a line, for as many steps as determine such a system."""
    A, B, z = (part.astype(float) for part in system)
    sizes = abs(z)  # of the terms that make up each part of z
    x = jnp.ones(1)
    state = programs.up_to_date(stepping.initial_state)(optimizer, x)
    update = programs.up_to_date(stepping.update)
    for g in np.random.default_rng(0).normal(size=2 * len(A) + 2) / (abs(B[0]) or 1):
        updates, state = update(optimizer, jnp.array([g]), state, x, np.zeros(()), trees.squared_norm)
        x = x + updates
        with np.errstate(all="ignore"):
            z = A @ z + B * g
            sizes = sizes + abs(A) @ sizes + abs(B * g)
            if abs(x.item() - z[0]) > 1e-9 * sizes[0]:
                raise _refusal("a run in one dimension does not follow the coefficients that its program shows")


def _refusal(reason: str) -> InputError:
    return InputError(f"no rate can be proved for this optimizer: {reason}")


def _rounding_at_rest(A: np.ndarray, start: np.ndarray) -> np.ndarray:
    """How far a step with no gradient moves each vector. Only rounding is forgiven, as in (1 + β)·x − β·x."""
    drift = A @ start - np.array([0, *start[1:]])  # the first row is the update, which must be 0
    if any(abs(drift) > ROUNDING * (abs(A) @ abs(start))):
        raise _refusal(
            "it moves where the gradient is 0, as with weight decay, so it does not converge to the minimiser of f; "
            "put the decay into f, as strong_convexity"
        )
    return drift


@own_settings()
def _recurrence(optimizer: optax.GradientTransformation, dimension: Any) -> _Recurrence:
    """The combinations that give the update, and the leaves of the state on which it depends."""
    shape = (dimension,)
    init, update = _frozen(optimizer, shape)
    x: Combination = {"x": Fraction(1)}
    g: Combination = {"g": Fraction(1)}
    first = follow(init.program, init.numbers, [x], shape)
    state = [_widened(leaf, value, value) for leaf, value in enumerate(first)]
    while True:  # a leaf counts as a constant until a step changes it
        *after, step = follow(update.program, update.numbers, [*state, g, x, Obstacle.READS_F], shape)
        wider = [_widened(leaf, old, new) for leaf, (old, new) in enumerate(zip(state, after, strict=True))]
        if all(map(_is_settled, state, wider)):
            break
        state = wider

    rows: dict[int | str, Combination] = {"x": _required(step)}
    multiples: dict[int | str, Fraction] = {"x": Fraction(1)}
    waiting = list(rows["x"])
    while waiting:
        leaf = waiting.pop()
        if isinstance(leaf, int) and leaf not in rows:
            rows[leaf] = _required(after[leaf])
            multiples[leaf] = _required(first[leaf]).get("x", Fraction(0))
            waiting += rows[leaf]
    return _Recurrence(multiples, rows)


def _frozen(optimizer: optax.GradientTransformation, shape: tuple) -> tuple[programs.Frozen, programs.Frozen]:
    """The programs of `init` and of a step. In the second, all that comes from f depends on the last argument."""

    def update(state: Any, gradient: Tree, x: Tree, value: Scalar) -> tuple[Any, Tree]:
        updates, after = stepping.update(optimizer, gradient, state, x, value, lambda y: value * trees.squared_norm(y))
        if len({jax.tree.structure(after), jax.tree.structure(state)}) > 1:
            raise InputError("its state changes its structure at the first step, so it is not time-invariant")
        return after, updates

    vector = jax.ShapeDtypeStruct(shape, np.float64)
    try:
        init, state = programs.freeze(lambda x: stepping.initial_state(optimizer, x), vector)
        step, _ = programs.freeze(update, state, vector, vector, np.zeros(()))
    except (*structure.UNTRACEABLE, IndexError, jax.errors.InconclusiveDimensionOperation) as error:
        cause = str(error).partition("\n")[0]
        reason = "it must take the same steps on a vector of any dimension, from gradients alone"
        raise _refusal(f"{reason}, and tracing it failed: {cause}") from error
    return init, step


def _widened(leaf: int, old: Value, new: Value) -> Value:
    """What is known of a leaf at every step, given that it was `old` before one step and `new` after it."""
    obstacles = [value for value in (old, new) if isinstance(value, Obstacle)]
    if obstacles:
        return max(obstacles)
    if isinstance(old, Constant) and isinstance(new, Constant):
        if trees.is_typed_key(old.value):
            return Obstacle.RANDOM
        return old if np.array_equal(old.value, new.value, equal_nan=True) else Obstacle.TIME
    return {leaf: Fraction(1)}


def _is_settled(old: Value, new: Value) -> bool:
    return isinstance(new, Constant) or (not isinstance(old, Constant) and old == new)


def _required(value: Value) -> Combination:
    found = as_combination(value)
    if isinstance(found, Obstacle):
        raise _refusal(REASONS[found])
    return found
