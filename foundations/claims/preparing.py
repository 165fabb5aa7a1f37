"""Gives a claim its problem's constants, and tests its hypotheses."""

from typing import Any, NamedTuple

import numpy as np

from foundations import measures
from foundations.claims import hypotheses, reading
from foundations.claims.claim import Claim, StepClaim
from foundations.claims.combining import not_applicable
from foundations.claims.result import Condition, Result
from foundations.ensemble import stepping, structure
from foundations.errors import InputError, require_count
from foundations.problems import Problem


class Prepared(NamedTuple):
    """A claim on a problem whose constants it has read."""

    claim: Any
    optimizer: Any
    weights: Any
    constants: Any
    conditions: tuple[Condition, ...]
    float32: bool  # whether the optimizer uses any


def prepare(claim: Claim | StepClaim, problem: Problem, steps: int, enforce: bool) -> Prepared | Result:
    """Returns `not-applicable` if a constant is unknown or a hypothesis fails."""
    require_count("steps", steps)
    c: Any = reading.Reader(problem)
    conditions: list[Condition] = []
    try:
        conditions += hypotheses.evaluate_all(claim.assumes, c)
        if enforce and (failed := [condition.text for condition in conditions if not condition.met]):
            raise reading.Unavailable("; ".join(failed))
        if reason := measures.missing(claim.quantity, problem):
            raise reading.Unavailable(reason)
        optimizer, weights = claim.method(c, steps), None
        if isinstance(claim, StepClaim):
            step_factors(claim, c)
        else:
            weights = claim.weights(c, steps) if claim.weights else None
            bound_at(claim, c, np.array([steps if claim.at == "last" else 1, steps]))
    except reading.Unavailable as reason:
        return not_applicable(str(reason), (*conditions, *reading.as_conditions(c)))
    stepping.state_shapes(optimizer, problem.start)
    program = structure.read(optimizer, problem.start, problem)
    if program.fixed_noise:
        raise InputError(
            "the optimizer draws numbers that no seed can change, or keeps its state in Python, so all runs would "
            "share one draw; keep a jax.random key, and any counter, in its state"
        )
    return Prepared(claim, optimizer, weights, c, (*conditions, *reading.as_conditions(c)), program.float32)


def bound_at(claim: Claim, constants: Any, steps: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        try:
            values = claim.bound(constants, steps.astype(float))
            mixes = _mixes_steps(claim, constants, steps, values)
            if mixes and np.ndim(values) == 0:  # np.max([a, b]) took the largest over all steps too
                raise ValueError
        except (TypeError, ValueError):  # written for one t, with math.sqrt or an if
            values, mixes = [claim.bound(constants, t) for t in steps.astype(float)], False
    if np.shape(values) not in ((), steps.shape) or np.asarray(values).dtype.kind not in "iuf":
        raise InputError(f"the bound must return one real number for each step; it returned {values!r:.60}")
    if mixes:
        raise InputError(
            "the bound at one step depends on the other steps in t; use np.maximum, not np.max or np.cumsum"
        )
    return np.broadcast_to(np.asarray(values, float), steps.shape)


def _mixes_steps(claim: Claim, constants: Any, steps: np.ndarray, values: Any) -> bool:
    """Whether a step, asked alone, gets another value."""
    places = np.unique(np.geomspace(1, len(steps), 16).round().astype(int)) - 1
    alone = [np.ravel(claim.bound(constants, steps[[i]].astype(float)))[0] for i in places]
    return not np.allclose(alone, np.broadcast_to(values, steps.shape)[places], 1e-4, 1e-300, equal_nan=True)


def step_factors(claim: StepClaim, constants: Any) -> tuple[float, float]:
    contraction, offset = (float(f(constants) if callable(f) else f) for f in (claim.contraction, claim.offset))
    return contraction, offset
