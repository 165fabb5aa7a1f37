"""Gives a claim its problem's constants, tests its hypotheses, and reads its functions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from foundations import measures, programs
from foundations.claims import classes, hypotheses, point_tests, reading, rule
from foundations.claims.claim import NEEDS_A_PATH, Claim, StepClaim
from foundations.claims.combining import not_applicable
from foundations.claims.result import Comparison, Condition, Result
from foundations.devices import float_type
from foundations.ensemble import structure
from foundations.ensemble.method import Method, freeze_method
from foundations.ensemble.sampling import Sampler
from foundations.errors import InputError, require_count
from foundations.measures import Quantity, Snapshot
from foundations.problems import Problem


class Prepared(NamedTuple):
    """A claim on a problem whose hypotheses it meets."""

    claim: Any
    optimizer: Any
    weights: Any
    constants: Any  # it notes each that is read, and raises `Unavailable` for one that is unknown
    assumed: tuple[Condition, ...]
    pointwise: tuple[point_tests.PointTest, ...]  # the hypotheses that only the runs can settle

    def conditions(self) -> tuple[Condition, ...]:
        """The hypotheses, and the constants that the claim has read so far."""
        return *self.assumed, *reading.as_conditions(self.constants)


def prepare(claim: Claim | StepClaim, problem: Problem, steps: int, enforce: bool) -> Prepared | Result:
    """Returns `not-applicable` if a constant is unknown or a hypothesis fails."""
    require_count("steps", steps)
    c: Any = reading.Reader(problem)
    conditions: list[Condition] = []
    assumed = list(hypotheses.listed(claim.assumes))
    if isinstance(claim, Claim) and claim.functions:
        conditions.append(classes.membership(claim.functions, problem))
    try:
        conditions += programs.up_to_date(hypotheses.evaluate_all)(assumed, c)
        failed = [condition.text for condition in conditions if not condition.met]
        if enforce and failed:
            raise reading.Unavailable("; ".join(failed))
        reason = measures.missing(claim.quantity, problem)
        if reason:
            raise reading.Unavailable(reason)
        pointwise = [point_tests.read(one, problem, c) for one in assumed if isinstance(one, hypotheses.Pointwise)]
        optimizer = programs.up_to_date(claim.method)(c, steps)
        weights = programs.up_to_date(claim.weights)(c, steps) if isinstance(claim, Claim) and claim.weights else None
    except reading.Unavailable as unavailable:
        return not_applicable(str(unavailable), (*conditions, *reading.as_conditions(c)))
    return Prepared(claim, optimizer, weights, c, tuple(conditions), tuple(pointwise))


def freeze(prepared: Prepared, problem: Problem, sampler: Sampler | None) -> Method:
    """The claim's optimizer and quantity as they will run."""

    def value(problem: Problem, snapshot: Snapshot) -> jax.Array:
        measured = prepared.claim.quantity(problem, snapshot)
        if isinstance(measured, dict | list | tuple) or measured is None or jnp.ndim(measured):
            raise InputError("the quantity of a claim must be one number")
        return jnp.asarray(measured, float)

    frozen = freeze_method(prepared.optimizer, {"value": value}, prepared.weights, problem, sampler, {})
    if frozen.tally and isinstance(prepared.claim, StepClaim):
        raise InputError(NEEDS_A_PATH)
    if frozen.tally and frozen.weights and not frozen.averages:
        raise InputError(
            "a claim's weights are for the average of the iterates, which this quantity does not read; "
            "to weight a running mean, write measures.running_mean(measure, weights)"
        )
    if structure.has_fixed_noise(frozen, prepared.optimizer, problem, sampler):
        raise InputError(
            "the optimizer draws numbers that no seed can change, or keeps its state in Python, so all runs would "
            "share one draw; keep a jax.random key, and any counter, in its state"
        )
    return frozen


def may_be_negative(quantity: Quantity, problem: Problem) -> bool:
    """Whether it may be, even if no run shows it: a gap to a point that is not the minimiser, or a user's measure."""
    return not problem.optimal and getattr(quantity, "kind", None) in ("gap", None)


def weighed(
    quantity: Quantity, method: Method, comparison: Comparison, errors: np.ndarray, start: float
) -> rule.Rounding:
    """The rounding to judge by. `start` is the size of the quantity at first, and so of a bound's factors.

    A logarithm turns an argument that is all rounding into a small change, so it must be known to three digits.
    """
    is_own = getattr(quantity, "kind", None) is None
    operations = method.measure.program.names() | (method.tally or method.measure).program.names()
    if is_own and "log" in operations:
        upper = comparison.as_upper()
        with np.errstate(all="ignore"):
            is_rough = (errors > 1e-3 * np.abs(comparison.measured)) & (upper.measured > upper.bound)
        errors = np.where(is_rough, np.inf, errors)
    scale = max(1.0, float(np.nan_to_num(abs(start), posinf=0)))
    return rule.Rounding(errors, underflow=float(np.finfo(float_type()).tiny) * scale)


def bound_at(claim: Claim, constants: Any, steps: np.ndarray) -> np.ndarray:
    bound = programs.up_to_date(claim.bound)
    with np.errstate(all="ignore"):
        try:
            values = bound(constants, steps.astype(float))
            mixes = _mixes_steps(bound, constants, steps, values)
            if mixes and np.ndim(values) == 0:  # np.max([a, b]) took the largest over all steps too
                raise ValueError
        except (TypeError, ValueError):  # written for one t, with math.sqrt or an if
            values, mixes = [bound(constants, t) for t in steps.astype(float)], False
    if np.shape(values) not in ((), steps.shape) or np.asarray(values).dtype.kind not in "iuf":
        raise InputError(f"the bound must return one real number for each step; it returned {values!r:.60}")
    if mixes:
        raise InputError(
            "the bound at one step depends on the other steps in t; use np.maximum, not np.max or np.cumsum"
        )
    return np.broadcast_to(np.asarray(values, float), steps.shape)


def _mixes_steps(bound: Callable, constants: Any, steps: np.ndarray, values: Any) -> bool:
    """Whether a step, asked alone, gets another value."""
    places = np.unique(np.geomspace(1, len(steps), 16).round().astype(int)) - 1
    alone = [np.ravel(bound(constants, steps[[i]].astype(float)))[0] for i in places]
    return not np.allclose(alone, np.broadcast_to(values, steps.shape)[places], 1e-4, 1e-300, equal_nan=True)


def step_factors(claim: StepClaim, constants: Any) -> tuple[float, float]:
    def value(factor: Any) -> float:
        return float(programs.up_to_date(factor)(constants) if callable(factor) else factor)

    return value(claim.contraction), value(claim.offset)
