"""Runs a marked program, and adds up the gradients on the way that it takes through its branches and loops."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp

from foundations import programs
from foundations.ensemble import marking
from foundations.programs import Operation, Program

Count: TypeAlias = int | jax.Array  # a Python integer if it is the same whatever the arguments are
Counted: TypeAlias = tuple[list[Any], Count]


class Uncountable(Exception):
    """The program does work that is no number of gradients."""


class Adder:
    """Runs programs. `reads_values` is whether any of them evaluated the loss without its gradient."""

    def __init__(self) -> None:
        self.reads_values = False

    def run(self, program: Program, numbers: Sequence[Any], arguments: Sequence[Any]) -> Counted:
        counts = []

        def apply(operation: Operation, values: list[Any]) -> list[Any]:
            results, count = self._operation(operation, values)
            counts.append(count)
            return results

        results = program.run(numbers, arguments, apply)
        return results, sum(counts)

    def _operation(self, operation: Operation, values: list[Any]) -> Counted:
        if marking.MARK not in operation.names():
            return operation.apply(values), 0
        rules: dict[str, Callable[[Operation, list[Any]], Counted]] = {
            marking.MARK: self._mark,
            "cond": self._branch,
            "scan": self._scan,
            "while": self._while,
        }
        if operation.name not in rules:
            raise Uncountable
        return rules[operation.name](operation, values)

    def _mark(self, operation: Operation, values: list[Any]) -> Counted:
        label = operation.params["name"]
        if label == marking.UNCOUNTABLE:
            raise Uncountable
        self.reads_values |= label == marking.VALUE
        if not label.startswith(marking.GRADIENTS):
            return values, 0
        return values, int(label.removeprefix(marking.GRADIENTS)) * math.prod(jnp.shape(values[0]))

    def _inner(self, jaxpr: Any, *arguments: Any) -> tuple[list[Any], jax.Array]:
        results, count = self.run(*programs.flatten(jaxpr), arguments)
        return results, jnp.asarray(count, int)

    def _fixed(self, jaxpr: Any) -> int | None:
        """The count of a branch or a loop's body, or None if it depends on the arguments."""
        counts = []
        program, numbers = programs.flatten(jaxpr)
        jax.eval_shape(lambda *arguments: counts.append(self.run(program, numbers, arguments)[1]), *jaxpr.in_avals)
        return counts[0] if isinstance(counts[0], int) else None

    def _branch(self, operation: Operation, values: list[Any]) -> Counted:
        index, *arguments = values
        branches = operation.params["branches"]
        counts = [self._fixed(branch) for branch in branches]
        fixed = [count for count in counts if count is not None]
        if len(fixed) < len(counts):
            ways = [functools.partial(self._inner, branch) for branch in branches]
            return jax.lax.switch(index, ways, *arguments)
        return operation.apply(values), fixed[0] if len(set(fixed)) == 1 else jnp.asarray(fixed, int)[index]

    def _scan(self, operation: Operation, values: list[Any]) -> Counted:
        params = operation.params
        each = self._fixed(params["jaxpr"])
        if each is not None:
            return operation.apply(values), params["length"] * each
        first_carried = params["num_consts"]
        first_row = first_carried + params["num_carry"]

        def turn(carried: list[Any], row: list[Any]) -> tuple:
            results, count = self._inner(params["jaxpr"], *values[:first_carried], *carried, *row)
            return results[: len(carried)], (results[len(carried) :], count)

        outcome: tuple[list[Any], tuple[list[Any], jax.Array]] = jax.lax.scan(
            turn, values[first_carried:first_row], values[first_row:], params["length"], params["reverse"]
        )
        carried, (stacked, counts) = outcome
        return [*carried, *stacked], counts.sum()

    def _while(self, operation: Operation, values: list[Any]) -> Counted:
        params = operation.params
        if [self._fixed(params["cond_jaxpr"]), self._fixed(params["body_jaxpr"])] == [0, 0]:
            return operation.apply(values), 0
        first_of_body = params["cond_nconsts"]
        first_carried = first_of_body + params["body_nconsts"]

        def tested(carried: list[Any], total: Count) -> tuple:
            (goes_on,), count = self._inner(params["cond_jaxpr"], *values[:first_of_body], *carried)
            return goes_on, carried, total + count

        def turn(loop: tuple) -> tuple:
            _, carried, total = loop
            carried, count = self._inner(params["body_jaxpr"], *values[first_of_body:first_carried], *carried)
            return tested(carried, total + count)

        _, carried, total = jax.lax.while_loop(lambda loop: loop[0], turn, tested(values[first_carried:], 0))
        return carried, total
