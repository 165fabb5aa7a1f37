"""Searches for a bad function for a method that is not linear. What it finds is a lower bound, and no more.

First a population of quadratics evolves toward the worst. Then SLSQP moves a start, gradients and values under the
interpolation inequalities, with the points coming from the real optimizer. It sets out from that quadratic, from the
user's own problem, and from random data. Each candidate is turned into a function, and only the value of a replay
on it counts.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from foundations import compiling, measures, problems, programs
from foundations.devices import in_precision, own_settings
from foundations.ensemble import simulate
from foundations.errors import InputError
from foundations.problems import Problem, interpolation
from foundations.problems.parabolas import from_curvatures
from foundations.worst_case import playing
from foundations.worst_case.layout import per_squared_distance
from foundations.worst_case.question import Question
from foundations.worst_case.rebuilding import Data, function_through
from foundations.worst_case.replaying import quantity_from, replay
from foundations.worst_case.statement import units_of

MAX_STEPS = 20
DIMENSION = 8
RESTARTS = 6
ITERATIONS = 120
KEEP_EVERY = 10
POPULATION = 128
GENERATIONS = 60


def require_searchable(question: Question) -> None:
    first, *others = question.quantity.parts
    if question.functions.name not in ("smooth-convex", "quadratic"):
        limit = "covers only smooth convex functions and quadratics"
    elif others or first.measure.is_running or set(question.start.weights) != {"squared_distance"}:
        limit = "covers only one measure at the last step, with start='distance'"
    elif question.steps > MAX_STEPS:
        limit = f"is limited to {MAX_STEPS} steps"
    else:
        return
    raise InputError(f"this method is not linear, and the search {limit}")


def search(question: Question, own: Problem | None = None) -> tuple[Problem, float]:
    """The worst function found, and its value. `own` is a function of the class that the user knows."""
    radius = units_of(question.functions, question.start).length
    nudge = 1e-6 * radius * np.random.default_rng(0).normal(size=DIMENSION)
    best: tuple[Any, float] = (own, replay(question, own)) if own else (None, -1.0)
    for problem in _candidates(question, own):
        value = replay(question, problem)
        if value > best[1]:
            # Adam can turn the rounding in a tiny gradient into a whole step. That is no counterexample.
            nearby = [replay(question, problems.with_start(problem, problem.start + sign * nudge)) for sign in (-1, 1)]
            if best[0] is None or min(nearby) >= 0.999 * value:
                best = problem, value
        elif isinstance(problem.coefficients, interpolation.Pieces):
            break  # these come with the worst first
    return best


def _candidates(question: Question, own: Problem | None) -> Iterator[Problem]:
    functions = question.functions
    radius = units_of(functions, question.start).length
    yield from_curvatures(_ends_fixed(question, np.full((1, DIMENSION), functions.smoothness))[0], radius * _EVEN)
    quadratic = _worst_quadratic(question, radius)
    yield quadratic
    if functions.only_quadratics:
        return
    random = np.random.default_rng(0)
    guesses = [_random_guess(question, random, 0.1 * 2.0 ** -(restart % 3)) for restart in range(RESTARTS)]
    guesses += [_guess_from(question, problem) for problem in (quadratic, own) if problem]
    rebuilt = [function_through(functions, question.start, data) for data in _improved(question, guesses)]
    run = _compiled(functools.partial(_on_pieces, question))  # quicker than `simulate`, which reads each one anew
    values = np.nan_to_num([run(problem.coefficients, problem.start) for problem in rebuilt], nan=-1)
    yield from (rebuilt[i] for i in np.argsort(-values, kind="stable"))


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, read once for each kind of arguments. An equal search then finds its programs compiled."""
    readings: dict[Any, Callable[..., Any]] = {}

    def run(*arguments: Any) -> Any:
        kind = compiling.kind_of(arguments)
        if kind not in readings:
            with own_settings():
                readings[kind] = in_precision(programs.compiled(function, *arguments))
        return readings[kind](*arguments)

    return run


_EVEN = np.append(0, np.full(DIMENSION - 1, (DIMENSION - 1) ** -0.5))


def _ends_fixed(question: Question, curvatures: np.ndarray) -> np.ndarray:
    """Diagonals of the class, whose first two entries are its m and L."""
    ends = question.functions.strong_convexity, question.functions.smoothness
    return np.column_stack([np.tile(ends, (len(curvatures), 1)), curvatures[:, 2:].clip(*ends)])


def _worst_quadratic(question: Question, radius: float) -> Problem:
    """Each generation keeps its worst eighth, and makes the rest from those by changes of many sizes."""
    random = np.random.default_rng(0)
    shape = POPULATION, DIMENSION
    run = _compiled(jax.vmap(functools.partial(_on_quadratic, question)))
    curvatures = question.functions.smoothness * 10 ** random.uniform(-3, 0, shape)
    starts = np.exp(2 * random.normal(size=shape))
    starts[::2] *= np.arange(DIMENSION) < random.integers(2, 4, (POPULATION // 2, 1))  # half of them use few axes
    kept = POPULATION // 8
    for _ in range(GENERATIONS):
        curvatures = _ends_fixed(question, curvatures)
        starts = radius * starts / np.linalg.norm(starts, axis=1, keepdims=True)
        values = np.nan_to_num(run(curvatures, starts), nan=-1)
        parents = np.resize(np.argsort(-values, kind="stable")[:kept], POPULATION)
        sizes = 10 ** random.uniform(-3, 0, (POPULATION, 1)) * (np.arange(POPULATION) >= kept)[:, None]
        curvatures = curvatures[parents] * np.exp(sizes * random.normal(size=shape))
        starts = starts[parents] * np.exp(sizes * random.normal(size=shape))
    return from_curvatures(curvatures[0], starts[0])


def _on_quadratic(question: Question, diagonal: jax.Array, start: jax.Array) -> jax.Array:
    def f(x: jax.Array) -> jax.Array:
        return diagonal @ x**2 / 2

    measured = playing.play(question, start, lambda k, x: playing.Answer(diagonal * x, None, f(x), f)).measured
    return quantity_from(
        question, lambda k, part, kind: per_squared_distance(kind, diagonal) @ measured[k, part] ** 2, jnp
    )


def _on_pieces(question: Question, pieces: interpolation.Pieces, start: jax.Array) -> jax.Array:
    def f(x: jax.Array) -> jax.Array:
        return interpolation.interpolant(pieces, x, None)

    def oracle(k: jax.Array, x: jax.Array) -> playing.Answer:
        value, gradient = jax.value_and_grad(f)(x)
        return playing.Answer(gradient, None, value, f)

    end = playing.play(question, start, oracle).measured[-1, 0]
    value, gradient = jax.value_and_grad(f)(end)
    (kind,) = question.quantity.kinds
    return {"gap": value, "squared_distance": end @ end, "squared_gradient": gradient @ gradient}[kind]


def _random_guess(question: Question, random: np.random.Generator, spread: float) -> np.ndarray:
    count = question.steps + 1
    start = random.normal(size=DIMENSION)
    start /= np.linalg.norm(start)
    gradients = max(question.functions.modulus, 0.1) * start + spread * random.normal(size=(count, DIMENSION))
    return np.concatenate([start, gradients.ravel(), np.full(count, 0.1)])


def _guess_from(question: Question, problem: Problem) -> np.ndarray:
    """The start, gradients and values of the run on a problem, seen along its main directions if it has too many."""
    units = units_of(question.functions, question.start)
    measure: dict[str, Any] = {
        "offset": lambda p, s: ravel_pytree(s.params)[0] - ravel_pytree(p.minimizer)[0],
        "gradient": lambda p, s: ravel_pytree(p.gradient(s.params))[0],
        "gap": measures.gap,
    }
    steps = question.steps
    run = simulate(
        problem, question.optimizer, steps=steps, measure=measure, batch_size=None, checkpoints=range(steps + 1)
    )
    vectors = np.nan_to_num(np.vstack([run["offset"][0, :1] / units.length, run["gradient"][0] / units.slope]))
    if problem.dimension > DIMENSION:
        vectors = vectors @ np.linalg.svd(vectors, full_matrices=False)[2][:DIMENSION].T
    vectors = np.pad(vectors, ((0, 0), (0, DIMENSION - vectors.shape[1])))
    return np.concatenate([vectors.ravel(), np.nan_to_num(run["gap"][0]) / units.of("gap")])


def _improved(question: Question, guesses: list[np.ndarray]) -> Iterator[Data]:
    from scipy import optimize

    data = _compiled(lambda z: _data(question, z))
    terms = _compiled(lambda z: _terms(question, z))
    slopes = _compiled(jax.jacfwd(lambda z: _terms(question, z)))
    constraints = [
        {"type": "eq", "fun": lambda z: terms(z)[1:2], "jac": lambda z: slopes(z)[1:2]},
        {"type": "ineq", "fun": lambda z: terms(z)[2:], "jac": lambda z: slopes(z)[2:]},
    ]
    for guess in guesses:
        path = [guess]
        with np.errstate(all="ignore"):
            optimize.minimize(
                lambda z: -terms(z)[0],
                guess,
                jac=lambda z: -slopes(z)[0],
                method="SLSQP",
                constraints=constraints,
                callback=lambda z, path=path: path.append(z.copy()),
                options={"maxiter": ITERATIONS, "ftol": 1e-10},
            )
        for candidate in map(data, path[::-KEEP_EVERY]):
            if all(np.abs(part).max() < 1e30 for part in candidate):
                yield candidate


def _data(question: Question, z: jax.Array) -> Data:
    """The points, gradients and values that the variables stand for, with L = R = 1."""
    n = question.steps
    smoothness = question.functions.smoothness
    units = units_of(question.functions, question.start)
    start, gradients, values = z[:DIMENSION], z[DIMENSION : -n - 1].reshape(n + 1, DIMENSION), z[-n - 1 :]

    def oracle(k: jax.Array, x: jax.Array) -> playing.Answer:
        g = units.slope * gradients[k]
        value = units.of("gap") * values[k]  # a line search is shown the parabola that lies over f
        return playing.Answer(g, None, value, lambda y: value + g @ (y - x) + smoothness / 2 * jnp.sum((y - x) ** 2))

    played = playing.play(question, units.length * start, oracle)
    points: Any = jnp.vstack([played.queries, played.measured[-1]]) / units.length
    return Data(points, gradients, values)  # type: ignore[arg-type]


def _terms(question: Question, z: jax.Array) -> jax.Array:
    """The quantity, then ‖x₀‖² − 1, then the slack in each interpolation inequality."""
    x, g, f = (jnp.concatenate([part, jnp.zeros_like(part[:1])]) for part in _data(question, z))
    m = question.functions.modulus
    s = g - m * x
    h = f - m / 2 * jnp.sum(x**2, axis=1)
    i, j = np.nonzero(~np.eye(len(x), dtype=bool))
    slack = h[i] - h[j] - jnp.sum(s[j] * (x[i] - x[j]) + (s[i] - s[j]) ** 2 / (2 * (1 - m)), axis=1)
    quantity = {"gap": f[-2], "squared_distance": x[-2] @ x[-2], "squared_gradient": g[-2] @ g[-2]}
    (kind,) = question.quantity.kinds
    return jnp.concatenate([jnp.stack([quantity[kind], x[0] @ x[0] - 1]), slack])
