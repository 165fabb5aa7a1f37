"""How long a step or a measure takes, estimated from its operations. The engine cuts a long run by it.

The unit is that of `tiling.py`: a CPU core does about 5e8 in a second. Nothing is timed, so that a run is cut at the
same steps on every machine.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend import core
from jax.interpreters import partial_eval

from foundations import compiling
from foundations.ensemble.method import Method
from foundations.ensemble.stepping import Batch
from foundations.measures import Snapshot
from foundations.problems import Problem
from foundations.trees import Tree

PLAIN = 1 / 8  # for each number of an ordinary operation
DEAR = 8  # and of an exponential or a random draw
WIDE_DEAR = 2  # the same, when several paths take it at once
PRODUCT = 1 / 4  # for each multiplication in a matrix product
WIDE_PRODUCT = 1 / 16  # the same, when several paths use the matrix at once
DRAW = 4  # for each term of a batch
CALLBACK = 10**5
TURNS = 20  # that a loop of unknown length is taken to make

_DEAR = {
    *("exp", "exp2", "expm1", "log", "log1p", "logistic", "pow", "tanh", "sin", "cos", "tan", "atan2"),
    *("erf", "erfc", "erf_inv", "lgamma", "digamma", "random_bits", "random_split", "random_gamma", "sort", "fft"),
}
_FREE = {"broadcast_in_dim", "reshape", "squeeze", "convert_element_type", "stop_gradient", "copy", "iota"}
_READS = {"gather", "slice", "dynamic_slice"}
_FACTORISATIONS = {"cholesky", "lu", "qr", "geqrf", "eigh", "eig", "svd"}


class Measuring(NamedTuple):
    """The work of one path's measures."""

    at_checkpoint: float
    at_step: float  # for running measures


def of_step(method: Method, batch: Batch, settings: dict[str, Any], is_wide: bool) -> float:
    """The work of one step of one path. `is_wide` says whether other paths run beside it."""

    def count() -> float:
        x = batch.problem.start
        state = jax.eval_shape(lambda init, *given: init(*given), method.init, x, settings)
        drawing = 0 if batch.draws is None else DRAW * len(batch.draws)
        return drawing + _Counter(is_wide, method.random).of_call(Method.step, method, batch, x, state, settings)

    return compiling.remembered(compiling.TRACED, ("step", is_wide), (method, batch, settings), count)


def of_measures(method: Method, problem: Problem, settings: dict[str, Any], is_wide: bool) -> Measuring:
    """The work of measuring one path. `is_wide` is as in `of_step`."""

    def count() -> Measuring:
        counter = _Counter(is_wide, method.random)
        x = problem.start
        state = jax.eval_shape(lambda init, *given: init(*given), method.init, x, settings)
        given = problem, Snapshot(x, x, state, np.zeros((), int)), method.first_totals

        def work(frozen: Any) -> float:
            return counter.of_call(lambda frozen, *given: frozen(*given), frozen, *given) if frozen else 0

        return Measuring(work(method.measure), work(method.tally))

    return compiling.remembered(compiling.TRACED, ("measures", is_wide), (method, problem, settings), count)


def of_batched(jaxpr: Any) -> float:
    """The work of a traced function, for each of many examples that it is mapped over."""
    return _Counter(is_wide=True, is_random=False).of_program(jaxpr)


class _Counter(NamedTuple):
    is_wide: bool
    is_random: bool  # whether the method draws numbers of its own

    def of_call(self, function: Callable[..., Tree], *arguments: Tree) -> float:
        traced = jax.make_jaxpr(functools.partial(function))(*compiling.bare(arguments)).jaxpr
        needed, _ = partial_eval.dce_jaxpr(traced, [True] * len(traced.outvars))  # few methods read the loss's value
        return self.of_program(needed)

    def of_program(self, jaxpr: Any) -> float:
        return sum(map(self.of_operation, jaxpr.eqns))

    def of_operation(self, equation: Any) -> float:
        name = equation.primitive.name
        inputs = [_size(variable) for variable in equation.invars]
        output = max(map(_size, equation.outvars), default=0)
        if name.startswith("scatter"):
            return PLAIN * inputs[2]
        inner = [self.of_program(jaxpr) for jaxpr in core.jaxprs_in_params(equation.params)]
        if name == "cond":
            # A branch on the step's number, as in SVRG, is rare if it is dear. Paths that differ take every branch.
            return sum(inner) if self.is_random else min(inner)
        if inner:
            turns = TURNS if name == "while" else equation.params.get("length", 1)
            return turns * sum(inner)
        if "callback" in name:
            return CALLBACK
        products = _products(equation, output)
        if products:
            return products * (WIDE_PRODUCT if self.is_wide else PRODUCT)
        if name in _FREE:
            return 0
        if name == "dynamic_update_slice":
            return PLAIN * inputs[1]
        size = output if name in _READS else max([output, *inputs])
        if name in _DEAR:
            return size * (WIDE_DEAR if self.is_wide else DEAR)
        return size * PLAIN


def _products(equation: Any, output: int) -> int:
    """The multiplications of a matrix product, a convolution or a factorisation, and 0 for any other operation."""
    name = equation.primitive.name
    shapes = [getattr(variable.aval, "shape", ()) for variable in equation.invars]
    if name == "dot_general":
        (summed, _), _ = equation.params["dimension_numbers"]
        return output * math.prod(shapes[0][axis] for axis in summed)
    if name == "conv_general_dilated":
        channels = shapes[1][equation.params["dimension_numbers"].rhs_spec[0]]
        return output * math.prod(shapes[1]) // channels
    if name in _FACTORISATIONS:
        return math.prod(shapes[0]) * min(shapes[0][-2:])
    return 0


def _size(variable: Any) -> int:
    return math.prod(getattr(variable.aval, "shape", ()))
