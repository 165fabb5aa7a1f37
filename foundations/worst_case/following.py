"""Follows an optimizer's own program step by step, in NumPy. For so short a run, compiling would take longest."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from foundations import programs
from foundations.devices import own_settings
from foundations.programs import Frozen, Operation
from foundations.worst_case import playing
from foundations.worst_case.playing import Answer, Played
from foundations.worst_case.question import Question

# The operations of most linear methods. JAX itself carries out any other.
IN_NUMPY: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "sqrt": np.sqrt,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
}


class Method(NamedTuple):
    """The optimizer of a question, read for vectors of one dimension."""

    begin: Frozen
    step: Frozen
    regularized: bool

    def first(self, start: np.ndarray) -> Any:
        with own_settings():
            return self.begin(start, apply=_apply)

    def advance(self, carry: Any, answer: Answer, x: np.ndarray) -> tuple[Any, tuple[np.ndarray, Played]]:
        with own_settings(), np.errstate(all="ignore"):
            return self.step(carry, answer, x, apply=_apply)

    def follow(self, start: np.ndarray, steps: int, oracle: Callable[[int, Any, np.ndarray], Answer]) -> Played:
        """As `playing.play`, where oracle(k, carry, x) answers query k."""
        carry = self.first(start)
        x = start
        seen = []
        for k in range(steps + 1):  # one more step, with no gradient, shows the points that are measured at the end
            answer = oracle(k, carry, x) if k < steps else Answer(*[0 * start] * (1 + self.regularized))
            carry, (x, played) = self.advance(carry, answer, x)
            seen.append(played)
        run = jax.tree.map(lambda *points: np.stack(points), *seen)
        return Played(run.queries[:-1], run.proximal[:-1] if self.regularized else None, run.measured)


def read(question: Question, dimension: int) -> Method:
    regularized = question.functions.is_composite
    x = np.zeros(dimension)
    with own_settings():
        begin, carry = programs.freeze(functools.partial(playing.begin, question), x)
        step, _ = programs.freeze(functools.partial(playing.step, question), carry, Answer(*[x] * (1 + regularized)), x)
    return Method(begin, step, regularized)


def _apply(operation: Operation, values: Sequence[Any]) -> list[Any]:
    name = operation.name
    params = operation.params
    dtype = operation.types[0] if operation.types else None
    if name in IN_NUMPY:
        result = IN_NUMPY[name](*values)
    elif name == "div" and dtype == np.float64:
        result = np.divide(*values)
    elif name == "convert_element_type" and dtype == np.float64:
        result = values[0]
    elif name == "select_n":
        result = np.choose(np.asarray(values[0], int), values[1:])
    elif name == "stack":
        result = np.stack(values, params["axis"])
    elif name == "concatenate":
        result = np.concatenate(values, params["dimension"])
    elif name == "broadcast_in_dim":
        sizes = dict(zip(params["broadcast_dimensions"], np.shape(values[0]), strict=True))
        spread = np.reshape(values[0], [sizes.get(axis, 1) for axis in range(len(params["shape"]))])
        result = np.broadcast_to(spread, params["shape"])
    else:
        return [np.asarray(result) for result in operation.apply(values)]
    return [np.asarray(result, dtype)]
