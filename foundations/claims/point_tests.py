"""Tests a pointwise hypothesis at the points that runs visit.

The two sides of a true inequality may differ by less than their rounding: near x*, or anywhere if it is an equality.
So the test is repeated with the arithmetic, x, x* and f* disturbed, and must fail by far more than that changes it.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from foundations import compiling, disturbing, measures, programs, trees
from foundations.claims.hypotheses import Pointwise
from foundations.claims.result import Condition, Result, Verdict
from foundations.devices import epsilon
from foundations.ensemble import doubts, tiling
from foundations.ensemble.simulation import Ensemble, Progress
from foundations.errors import InputError
from foundations.measures import Snapshot
from foundations.problems import Problem
from foundations.programs import Frozen, Operation
from foundations.trees import Scalar, Tree

SUSPECTS = 128  # runs that are looked at closely at one time
CAUTION = 16  # a comparison must be won by this many times its largest change, since millions of points are tested
COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")


class PointTest(NamedTuple):
    name: str
    holds: Frozen  # (problem, x) ↦ a bool


class Finding(NamedTuple):
    condition: Condition
    is_sure: bool = True  # False if a point failed, and only a large doubt about f or x* excused it


def read(hypothesis: Pointwise, problem: Problem, c: Any) -> PointTest:
    """Reads the user's test once, with the constants `c`."""
    called = f"the test of the hypothesis {hypothesis.name!r}"
    try:
        holds, answer = programs.freeze(lambda problem, x: hypothesis.test(problem, x, c), problem, problem.start)
    except jax.errors.JAXTypeError as error:
        raise InputError(f"{called} must be a JAX function: use jax.numpy, & and |, and no `if` or float()") from error
    if getattr(answer, "shape", None) != () or answer.dtype != bool:
        raise InputError(f"{called} must return one bool, such as a >= b or jnp.all(x >= 0); it returns {answer}")
    return PointTest(hypothesis.name, holds)


def along_runs(test: PointTest, ensemble: Ensemble, paths: int, steps: int, progress: Progress) -> Finding:
    """Tests x_0 … x_steps of the first `paths` runs."""
    doubt = doubts.doubt_of(ensemble.problem)

    plainly = _recording(ensemble, _first_step(lambda problem, x: _fails(test.holds, problem, x)))
    first = _at_step(plainly, tiling.Paths(paths, {}), steps, progress)
    suspects = np.argsort(first, kind="stable")[: np.isfinite(first).sum()]
    runs = "the run" if paths == 1 else f"{paths:,} runs"
    where = f"at every point of {runs}"
    if not suspects.size:
        return _met(test, ensemble.problem, where, was_excused=False)

    closely = _recording(ensemble, _first_step(lambda problem, x: _surely_fails(test.holds, problem, doubt, x)))
    for done in range(0, len(suspects), SUSPECTS):
        if progress:
            progress(done / len(suspects))
        numbers = np.resize(suspects[done : done + SUSPECTS], min(paths, SUSPECTS))  # one shape, so one program
        confirmed = _at_step(closely, tiling.Paths(len(numbers), {}, numbers), steps)
        if np.isfinite(confirmed).any():
            path = numbers[[confirmed.argmin()]]
            step = int(confirmed.min())
            point = _at_step(_recording(ensemble, lambda problem, s: s.params), tiling.Paths(1, {}, path), step)
            run = "seed" if ensemble.root_seed is not None else "enumerated path"
            place = f"at step {step:,}" if paths == 1 else f"at step {step:,} of {run} {path[0]}"
            return Finding(Condition(f"{test.name} fails {place}, where {_shown(point)}", False))
    return _met(test, ensemble.problem, where, was_excused=True)


def concluded(result: Result, findings: list[Finding]) -> Result:
    """The result with the findings among its conditions. Nothing is refuted under a hypothesis that is in doubt."""
    result = dataclasses.replace(result, conditions=(*result.conditions, *(one.condition for one in findings)))
    unsure = [one.condition.text for one in findings if not one.is_sure]
    if result.verdict is not Verdict.REFUTED or not unsure:
        return result
    return dataclasses.replace(result, verdict=Verdict.INCONCLUSIVE, reason=f"{result.reason}, but {unsure[0]}")


def _met(test: PointTest, problem: Problem, where: str, was_excused: bool) -> Finding:
    c = problem.constants
    small = epsilon() ** 0.5
    is_vague = problem.uncertainty > small * (c.radius or np.inf) or problem.value_error > small * (
        c.initial_gap or np.inf
    )
    if was_excused and (is_vague or problem.is_estimated):
        return Finding(Condition(f"{test.name} may fail: f or x* is not known well enough to tell", True), False)
    return Finding(Condition(f"{test.name} holds {where}", True))


def _recording(ensemble: Ensemble, measure: measures.Quantity) -> Ensemble:
    return dataclasses.replace(ensemble, method=ensemble.method.recording(measure, ensemble.problem))


def _at_step(ensemble: Ensemble, paths: tiling.Paths, step: int, progress: Progress = None) -> Tree:
    """The ensemble's one measure at that step, with the paths along a first axis."""
    values, _ = ensemble.run(paths, np.array([step]), progress)
    return jax.tree.map(lambda leaf: leaf[0, :, 0], values)


def at_points(test: PointTest, problem: Problem, points: Tree) -> Finding:
    """Tests points that lie along a first axis."""
    suspects, fails = jax.device_get(_failures(test.holds, problem, doubts.doubt_of(problem), points))
    if not fails.any():
        return _met(test, problem, f"at all {len(fails):,} states tested", was_excused=suspects.any())
    point = jax.tree.map(lambda leaf: leaf[fails.argmax()], points)
    return Finding(Condition(f"{test.name} fails at one of the states tested, where {_shown(point)}", False))


@compiling.kept
def _failures(holds: Frozen, problem: Problem, doubt: doubts.Doubt, points: Tree) -> tuple[jax.Array, jax.Array]:
    """Whether each point fails the test, and whether it does so beyond rounding."""
    return jax.lax.map(lambda x: (_fails(holds, problem, x), _surely_fails(holds, problem, doubt, x)), points)


def _first_step(fails: Callable[[Problem, Tree], jax.Array]) -> measures.Quantity:
    """The measure whose value is the first step so far at which fails(problem, x), or infinity."""

    def now(problem: Problem, s: Snapshot) -> jax.Array:
        return jnp.where(fails(problem, s.params), s.step, jnp.inf)

    earlier = measures.running_min(now)
    return lambda problem, s: jnp.minimum(earlier(problem, s), now(problem, s))


def _fails(holds: Frozen, problem: Problem, x: Tree) -> jax.Array:
    """A point that has overflowed is no evidence against a hypothesis."""
    is_finite = jnp.array([jnp.isfinite(leaf).all() for leaf in jax.tree.leaves(x)]).all()
    return ~holds(problem, x) & is_finite


def _surely_fails(holds: Frozen, problem: Problem, doubt: doubts.Doubt, x: Tree) -> jax.Array:
    """Whether the test fails in every repeat, and whichever way its too close comparisons go."""

    def repeat(salt: Scalar) -> tuple[jax.Array, list[jax.Array]]:
        size = disturbing.SIZE * epsilon()
        moved = jax.tree.map(lambda leaf: leaf * (1 + size * disturbing.noise(leaf, salt)), x)
        return disturbing.disturbed(_with_margins, salt)(holds, doubts.doubted(problem, doubt, salt), moved)

    _, margins = _with_margins(holds, problem, x)
    answers, repeated = jax.vmap(repeat)(disturbing.salts())
    too_close = []
    for margin, others in zip(margins, repeated, strict=True):
        change = jnp.abs(others - margin[None]).max(axis=0)
        has_overflowed = jnp.isnan(margin) & ~jnp.isnan(others).any(axis=0)  # the repeats keep numbers in range
        too_close.append((jnp.abs(margin) < CAUTION * change) | has_overflowed)
    could_hold = answers.any()
    for decide in (jnp.ones_like, jnp.zeros_like, jnp.logical_not):
        could_hold |= _deciding(holds, problem, x, too_close, decide)
    return _fails(holds, problem, x) & ~could_hold


def _compares_floats(operation: Operation, values: list[Any]) -> bool:
    return operation.name in COMPARISONS and jnp.issubdtype(jnp.result_type(values[0]), jnp.floating)


def _with_margins(holds: Frozen, problem: Problem, x: Tree) -> tuple[jax.Array, list[jax.Array]]:
    """The test's answer, and left − right for each comparison in it."""
    margins = []

    def apply(operation: Operation, values: list[Any]) -> list[Any]:
        if _compares_floats(operation, values):
            margins.append(jnp.subtract(*values))
        return operation.apply(values)

    return holds(problem, x, apply=apply), margins


def _deciding(holds: Frozen, problem: Problem, x: Tree, too_close: list[jax.Array], decide: Callable) -> jax.Array:
    """The test's answer, with decide(outcome) as the outcome of each comparison that is too close to call."""
    marks = iter(too_close)

    def apply(operation: Operation, values: list[Any]) -> list[Any]:
        results = operation.apply(values)
        if _compares_floats(operation, values):
            return [jnp.where(next(marks), decide(results[0]), results[0])]
        return results

    return holds(problem, x, apply=apply)


def _shown(point: Tree) -> str:
    entries = trees.flatten(point)
    listing = ", ".join(f"{entry:.6g}" for entry in entries[:8])
    more = f", … ({len(entries):,} entries)" if len(entries) > 8 else ""
    return f"x = [{listing}{more}]"
