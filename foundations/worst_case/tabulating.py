"""A method's table of coefficients as a function of its settings, without compiling for each of them."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import optax

from foundations import compiling, programs
from foundations.devices import jit
from foundations.ensemble import structure
from foundations.errors import InputError
from foundations.worst_case import playing
from foundations.worst_case.playing import Answer, Played
from foundations.worst_case.probing import Coefficients
from foundations.worst_case.question import Question
from foundations.worst_case.statement import Statement, state


class Tables:
    """The question's statement for each vector of settings. All of it must run under `precision()`.

    A factory that can be traced is compiled once. Any other is called with numbers, and its optimizer is frozen, so
    that optimizers which differ only in their numbers still share their compiled code.
    """

    def __init__(
        self, make: Callable[[Any], optax.GradientTransformation], question: Question, probed: Coefficients, first: Any
    ) -> None:
        self.make = make
        self.question = question
        count = 1 + probed.rows.queries.shape[1]
        self.start = np.eye(count)[0]
        # One more step, with no gradient, shows the points that are measured at the end.
        answers = np.eye(count)[1:].reshape(question.steps, -1, count)
        self.answers = Answer(*np.concatenate([answers, 0 * answers[:1]]).swapaxes(0, 1))
        self.traced: Callable[[np.ndarray], Played] | None = None
        with contextlib.suppress(Exception):  # user code can fail on a traced number in any way
            traced = jit(programs.up_to_date(self._play_made), brief=True)
            if np.allclose(traced(first).measured[..., 1:], -probed.rows.measured, rtol=1e-5, atol=0):
                self.traced = traced

    def optimizer(self, vector: np.ndarray) -> optax.GradientTransformation | None:
        """None if the factory refuses these settings, with an exception of any kind."""
        try:
            return self.make(vector)
        except Exception:
            return None

    def statement(self, vector: np.ndarray) -> Statement | None:
        """None if the factory refuses these settings, or `solve` would refuse their table."""
        optimizer = self.optimizer(vector)
        if optimizer is None:
            return None
        try:
            played = self.traced(vector) if self.traced else self._play_frozen(optimizer)
        except (*structure.UNTRACEABLE, ArithmeticError, AssertionError):
            return None
        played = jax.tree.map(np.asarray, played)
        for points in jax.tree.leaves(played):
            if not (np.isfinite(points).all() and np.allclose(points[..., 0], 1, rtol=0, atol=1e-13)):
                return None
        try:
            return state(self.question, jax.tree.map(lambda points: 0.0 - points[..., 1:], played))
        except InputError:
            return None

    def is_linear(self, vector: np.ndarray) -> bool:
        """Only a factory that cannot be traced can make another kind of method from other settings."""
        if self.traced:
            return True
        found = structure.of_steps(*self._method(self.make(vector)), self._first_answer(), self.start)
        return found.linear and not found.fixed_noise

    def _play_made(self, vector: np.ndarray) -> Played:
        return _play(*self._method(self.make(vector)), self.start, self.answers)

    def _play_frozen(self, optimizer: optax.GradientTransformation) -> Played:
        begin, step = self._method(optimizer)
        frozen_begin, carry = programs.freeze(begin, self.start)
        frozen_step, _ = programs.freeze(step, carry, self._first_answer(), self.start)
        return _compiled_play(frozen_begin, frozen_step, self.start, self.answers)

    def _method(self, optimizer: optax.GradientTransformation) -> tuple[Callable, Callable]:
        question = dataclasses.replace(self.question, optimizer=optimizer)
        return functools.partial(playing.begin, question), functools.partial(playing.step, question)

    def _first_answer(self) -> Answer:
        return jax.tree.map(lambda rows: rows[0], self.answers)


def _play(begin: Callable, step: Callable, start: Any, answers: Answer) -> Played:
    def advance(before: tuple, answer: Answer) -> tuple[tuple, Played]:
        carry, (after, played) = step(before[0], answer, before[1])
        return (carry, after), played

    _, played = jax.lax.scan(advance, (begin(start), start), answers)
    proximal = None if played.proximal is None else played.proximal[:-1]
    return Played(played.queries[:-1], proximal, played.measured)


_compiled_play = compiling.kept(_play, brief=True)
