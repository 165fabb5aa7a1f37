"""Reads a method's step coefficients off the optimizer, or finds that it has none."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from foundations import programs
from foundations.devices import own_settings
from foundations.ensemble import stepping, structure
from foundations.errors import InputError
from foundations.worst_case import following, playing, shapes
from foundations.worst_case.following import Method
from foundations.worst_case.playing import Answer, Played
from foundations.worst_case.question import Question

WIDE = 1000  # a dimension far from any other that is tried
TINY = 1e-100


class Coefficients(NamedTuple):
    """Each point is x₀ − Σ_j row[j]·v_j. The v_j are g₀, g₁, …, or g₀, s₀, g₁, s₁, … with a regularizer."""

    rows: Played
    method: Callable[[int], Method]  # the real optimizer, for vectors of a given dimension


def probe(question: Question) -> Coefficients | None:
    """None if the method is not linear in its gradients, as Adam, clipping and line searches are not.

    With the start and the gradients as unit vectors, each iterate spells out its coefficients.
    """
    width = 2 if question.functions.is_composite else 1
    count = 1 + width * question.steps
    method = functools.cache(functools.partial(following.read, question))
    _require_weights_used(question)
    if not _looks_linear(question, method, count):
        return None
    shapes.require_any_shape(question.optimizer)

    def run(vectors: np.ndarray) -> Played:
        answers = vectors[1:].reshape(question.steps, width, -1)
        return method(vectors.shape[1]).follow(vectors[0], question.steps, lambda k, carry, x: Answer(*answers[k]))

    found = run(np.eye(count))
    if not all(np.isfinite(points).all() for points in jax.tree.leaves(found)):
        raise InputError("the optimizer's steps are not finite numbers")

    def follows(vectors: np.ndarray, scale: float) -> bool:
        for rows, points in zip(jax.tree.leaves(found), jax.tree.leaves(run(vectors)), strict=True):
            rows = rows.reshape(-1, count)
            errors = np.abs(points.reshape(len(rows), -1) - rows @ vectors)
            if not np.all(errors <= 1e-11 * (np.abs(rows) @ np.abs(vectors) + scale)):
                return False
        return True

    # The program only adds and scales. What is left to test is a constant term, and coordinates that differ or mix.
    random = np.random.default_rng(0)
    if not follows(TINY * random.normal(size=(count, count)), TINY):
        return None
    if not follows(random.normal(size=(count, WIDE)), 1.0):
        raise InputError("the steps change with the dimension, and a worst case ranges over every dimension")
    if not all(np.allclose(rows[..., 0], 1, rtol=0, atol=1e-13) for rows in jax.tree.leaves(found)):
        raise InputError(
            "the steps depend on x itself, as with weight decay, so the worst case grows without limit "
            "as x* moves from 0; put the decay into f, as strong_convexity"
        )
    return Coefficients(jax.tree.map(lambda rows: 0.0 - rows[..., 1:], found), method)


def _require_weights_used(question: Question) -> None:
    if question.weights is None or not any(part.measure.mean_of for part in question.quantity.parts):
        return
    x = np.zeros(2)
    with own_settings(), programs.afresh():
        carry = jax.eval_shape(functools.partial(playing.begin, question), x)
        points, _ = programs.freeze(functools.partial(playing.measured, question), carry, x)
    if not points.reads()[0].averaging.average:
        raise InputError(
            "weights are for the average of the iterates, which this quantity does not read; "
            "to weight a running mean, write measures.running_mean(measure, weights)"
        )


def _looks_linear(question: Question, method: Callable[[int], Method], dimension: int) -> bool:
    """Whether the program of one step, with its measured points, only adds and scales. Refuses a random method."""
    x = np.zeros(dimension)
    is_random = stepping.is_random(question.optimizer, x)
    try:
        first = method(dimension)
        found = structure.of_programs(first.begin, first.step, following.read(question, dimension).step)
    except structure.UNTRACEABLE:  # it needs more of a problem than f, or cannot run at all
        _require_any_dimension(question)
        found = structure.read(question.optimizer, x)._replace(linear=False)
    if is_random or found.fixed_noise:
        raise InputError("the optimizer draws random numbers, and worst cases are for deterministic methods")
    return found.linear


def _require_any_dimension(question: Question) -> None:
    def on_parabola(k: jax.Array, x: jax.Array) -> Answer:
        return Answer(x, x if question.functions.is_composite else None, x @ x, lambda y: y @ y)

    try:
        with own_settings(), programs.afresh():
            for dimension in (3, 8):
                jax.eval_shape(lambda x: playing.play(question, x, on_parabola), np.ones(dimension))
    except InputError:
        raise
    except jax.errors.JAXTypeError as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"schedules and updates must use JAX operations, as in jnp.where and jnp.asarray(h)[k]: {cause}"
        ) from None
    except structure.UNTRACEABLE as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"a worst case needs an optimizer that takes a vector of any dimension: {cause}") from None
