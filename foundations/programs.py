"""Reads a Python function once, and keeps what it computed then.

`freeze` traces a function to a flat list of JAX operations, and copies every number that it read. What happens to its
globals afterwards changes nothing. The numbers are arguments of the program, so functions that differ only in them,
such as SGD at two rates, share compiled code.
"""

import contextlib
import functools
import itertools
import pickle
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal, jaxprs_in_params, set_current_trace, take_current_trace

from foundations import compiling, jaxprs, pickling
from foundations.errors import InputError
from foundations.trees import Tree

_CALLS = ("jit", "closed_call")
_DERIVATIVE_RULES = ("custom_jvp_call", "custom_vjp_call", "remat2", "checkpoint")
_READINGS = itertools.count()


class Operation(NamedTuple):
    """One JAX primitive. Its inputs and outputs are numbered slots, and an input may be a literal instead."""

    primitive: Any
    params: dict[str, Any]
    inputs: tuple[int | Literal, ...]
    outputs: tuple[int, ...]
    types: tuple[Any, ...]  # of the outputs
    has_effects: bool

    @property
    def name(self) -> str:
        return self.primitive.name

    def apply(self, values: Sequence[Any]) -> list[Any]:
        results = self.primitive.bind(*values, **self.primitive.get_bind_params(self.params))
        return results if self.primitive.multiple_results else [results]

    def names(self) -> Iterator[str]:
        """Its own name, and those of the operations inside it, as in a loop's body."""
        yield self.name
        yield from jaxprs.names_inside(self.params)


@dataclass(frozen=True)
class Program:
    """Operations in order. Two programs are equal if they do the same to their arguments and numbers."""

    operations: tuple[Operation, ...] = field(compare=False, repr=False)
    arguments: tuple[int, ...]
    numbers: tuple[int, ...]
    results: tuple[int | Literal, ...] = field(compare=False)
    types: tuple[Any, ...]  # of the arguments
    number_types: tuple[Any, ...]
    keeps_rules: bool
    identity: Hashable = field(init=False, repr=False)

    def __post_init__(self) -> None:
        steps = [(step.primitive, step.params, step.inputs, step.outputs) for step in self.operations]
        rules = jaxprs.Rules() if self.keeps_rules else None
        object.__setattr__(self, "identity", jaxprs.Identity(jaxprs.comparable((steps, self.results), rules)))

    def __deepcopy__(self, memo: dict) -> "Program":
        return self

    def __reduce__(self) -> tuple:
        rules = jaxprs.Rules()
        jaxprs.comparable([step.params for step in self.operations], rules)
        fields = self.operations, self.arguments, self.numbers, self.results, self.types, self.number_types
        try:
            return _unpickled, (pickling.dumps((*fields, self.keeps_rules), rules.readings),)
        except (AttributeError, pickle.PicklingError) as error:
            raise InputError(
                "this problem cannot be pickled, since its function holds a Python function, such as a callback or "
                f"a custom_vmap rule, that pickle cannot find by name ({error}); build it in the process that needs it"
            ) from None

    def run(self, numbers: Sequence[Any], arguments: Sequence[Any], apply: Callable = Operation.apply) -> list[Any]:
        """The results. `apply(operation, values)` carries out each operation, and may be replaced to change them."""
        slots = dict(zip((*self.numbers, *self.arguments), (*numbers, *arguments), strict=True))

        def read(places: Sequence[int | Literal]) -> list[Any]:
            return [place.val if isinstance(place, Literal) else slots[place] for place in places]

        for operation in self.operations:
            slots.update(zip(operation.outputs, apply(operation, read(operation.inputs)), strict=True))
        return read(self.results)

    def names(self) -> set[str]:
        """The names of all its operations."""
        return {name for operation in self.operations for name in operation.names()}

    @property
    def has_symbolic_zeros(self) -> bool:
        """Whether one of its custom derivatives is read only for the tangents that it is asked about."""
        outer = [operation.params for operation in self.operations]
        inner = [equation.params for params in outer for equation in jaxprs.equations_inside(params)]
        return any(params.get("symbolic_zeros") for params in (*outer, *inner))

    @functools.cached_property
    def is_narrow(self) -> bool:
        """Whether it computes with floats of under 64 bits."""
        types = {dtype for operation in self.operations for dtype in operation.types} | set(self.number_types)
        for operation in self.operations:
            variables = (variable for inner in jaxprs.equations_inside(operation.params) for variable in inner.outvars)
            types.update(getattr(variable.aval, "dtype", None) for variable in variables)
        return any(dtype is not None and jnp.issubdtype(dtype, jnp.floating) and dtype.itemsize < 8 for dtype in types)


def _unpickled(content: bytes) -> Program:
    return Program(*pickling.loads(content))


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Frozen:
    """A function as it was when it was read. It takes arguments of the shapes that it was read with."""

    numbers: tuple[Any, ...]
    program: Program = field(metadata={"static": True})
    argument_structure: Any = field(metadata={"static": True})
    result_structure: Any = field(metadata={"static": True})

    def __call__(self, *arguments: Tree, apply: Callable | None = None) -> Tree:
        leaves = jax.tree.leaves(arguments)
        typed = [_as_type(leaf, dtype) for leaf, dtype in zip(leaves, self.program.types, strict=True)]
        if apply is None:
            results = _run(self.program, self.numbers, typed)
        else:
            results = self.program.run(self.numbers, typed, apply)
        return jax.tree.unflatten(self.result_structure, results)

    def __reduce__(self) -> tuple:
        numbers = tuple(map(pickling.portable, self.numbers))
        return Frozen, (numbers, self.program, self.argument_structure, self.result_structure)

    def reads(self) -> Any:
        """The arguments, with each array replaced by whether the results depend on it."""
        places = [*self.program.results, *(place for step in self.program.operations for place in step.inputs)]
        used = {place for place in places if not isinstance(place, Literal)}
        return jax.tree.unflatten(self.argument_structure, [slot in used for slot in self.program.arguments])

    def same_as(self, other: "Frozen") -> bool:
        """Whether two readings of a function found the same numbers in it."""
        return self._all_numbers() == other._all_numbers()

    def _all_numbers(self) -> set[bytes]:
        operations = self.program.operations
        places = [*self.program.results, *(place for operation in operations for place in operation.inputs)]
        literals = [place.val for place in places if isinstance(place, Literal)]
        inside = [value for operation in operations for value in jaxprs.literals_inside(operation.params)]
        return {jaxprs.as_bytes(value) for value in (*self.numbers, *literals, *inside)}


@contextlib.contextmanager
def afresh() -> Iterator[None]:
    """A scope in which JAX traces every function anew. Elsewhere it remembers a jitted one, a branch or a loop body."""
    with compiling.reading(next(_READINGS)):
        yield


def up_to_date(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a user's function that is called with plain numbers, and not frozen: a claim's bound, or a factory.

    The result forgets what JAX has traced until now, so a jitted helper or a loop's body reads today's variables.
    Unlike a call in `afresh`, it compiles only what differs from the code that was compiled before.
    """
    reading = next(_READINGS)

    def call(*arguments: Any, **named: Any) -> Any:
        with take_current_trace() as trace:
            if type(trace) is _Evaluation:  # and not that of a JAX transformation
                trace = _SharingCode()
        with compiling.reading(reading), set_current_trace(trace):
            return function(*arguments, **named)

    return call


with jax.core.eval_context(), take_current_trace() as _plain:
    _Evaluation: Any = type(_plain)


class _SharingCode(_Evaluation):
    """Carries out each operation at once, as JAX does, but finds compiled code by what it computes."""

    def __init__(self) -> None:
        super().__init__()
        self._reading = compiling.READING.value

    def process_primitive(self, primitive: Any, values: Sequence[Any], params: dict[str, Any], /) -> Any:
        with compiling.READING(self._reading), jax.core.eval_context():
            return _carry_out(primitive, values, params)

    def process_custom_jvp_call(self, primitive: Any, function: Any, rule: Any, values: Any, /, **_: Any) -> Any:
        with set_current_trace(self):
            return function.call_wrapped(*values)

    def process_custom_vjp_call(
        self, primitive: Any, function: Any, fwd: Any, bwd: Any, values: Any, /, **_: Any
    ) -> Any:
        return self.process_custom_jvp_call(primitive, function, None, values)


def _carry_out(primitive: Any, values: Sequence[Any], params: dict[str, Any]) -> Any:
    apply = functools.partial(primitive.bind, **params)
    if not list(jaxprs_in_params(params)):
        return apply(*values)
    jaxprs.copy_arrays_under(params)
    name = primitive, jaxprs.Identity(jaxprs.comparable(params, None))
    return compiling.remembered(compiling.COMPILED, name, list(values), lambda: apply)(*values)


def freeze(function: Callable[..., Tree], *arguments: Tree, keep_rules: bool = False) -> tuple[Frozen, Tree]:
    """Reads `function` on arguments of these shapes. Returns it frozen, and the shapes of its results.

    `keep_rules` keeps its custom derivatives, for a function that will be differentiated.
    """
    arguments = compiling.bare(arguments)
    with afresh():
        # JAX keeps a trace for as long as its function exists, so it gets one that ends here.
        traced, shapes = jax.make_jaxpr(functools.partial(function), return_shape=True)(*arguments)
        program, numbers = flatten(traced, keep_rules)
    return Frozen(numbers, program, jax.tree.structure(arguments), jax.tree.structure(shapes)), shapes


def compiled(function: Callable[..., Tree], *arguments: Tree) -> Callable[..., Tree]:
    """Reads `function` as `freeze` does, and compiles it with its numbers as constants, unless an equal one was."""
    frozen, _ = freeze(function, *arguments)
    name = frozen.program, tuple(map(jaxprs.as_bytes, frozen.numbers)), frozen.result_structure

    def run(*arguments: Tree) -> Tree:
        return frozen(*arguments, apply=Operation.apply)

    return compiling.remembered(compiling.COMPILED, name, arguments, lambda: jax.jit(run))


def flatten(traced: Any, keep_rules: bool = False) -> tuple[Program, tuple[Any, ...]]:
    """A jaxpr as a program with no calls and no dead operations, and copies of its numbers."""
    reader = _Reader(_CALLS if keep_rules else (*_CALLS, *_DERIVATIVE_RULES))
    types = tuple(variable.aval.dtype for variable in traced.jaxpr.invars)
    arguments = tuple(reader.new_slot() for _ in types)
    results = tuple(reader.read(traced, arguments))

    needed = {place for place in results if not isinstance(place, Literal)}
    operations = []
    for operation in reversed(reader.operations):
        if operation.has_effects or needed.intersection(operation.outputs):
            operations.append(operation)
            needed.update(place for place in operation.inputs if not isinstance(place, Literal))
    operations.reverse()

    numbers = {slot: value for slot, value in reader.numbers.items() if slot in needed}
    number_types = tuple(value.dtype for value in numbers.values())
    program = Program(tuple(operations), arguments, tuple(numbers), results, types, number_types, keep_rules)
    return program, tuple(numbers.values())


class _Reader:
    """Collects the operations and numbers of a jaxpr, and of the calls in it."""

    def __init__(self, inlined: Sequence[str]) -> None:
        self.inlined = inlined
        self.operations: list[Operation] = []
        self.numbers: dict[int, Any] = {}
        self._slots = 0

    def new_slot(self) -> int:
        self._slots += 1
        return self._slots

    def read(self, traced: Any, arguments: Sequence[int | Literal]) -> list[int | Literal]:
        jaxpr = getattr(traced, "jaxpr", traced)
        pairs = zip(jaxpr.constvars, getattr(traced, "consts", ()), strict=True)
        constants = [self._number(jaxprs.copied(value, variable.aval.dtype)) for variable, value in pairs]
        places = dict(zip((*jaxpr.constvars, *jaxpr.invars), (*constants, *arguments), strict=True))

        def find(variables: Sequence[Any]) -> list[int | Literal]:
            return [variable if isinstance(variable, Literal) else places[variable] for variable in variables]

        for equation in jaxpr.eqns:
            inputs = find(equation.invars)
            if equation.primitive.name in self.inlined:
                called = equation.params["jaxpr" if "jaxpr" in equation.params else "call_jaxpr"]
                outputs = self.read(called, inputs)
            else:
                outputs = list(self._operation(equation, inputs))
            places.update(zip(equation.outvars, outputs, strict=True))
        return find(jaxpr.outvars)

    def _operation(self, equation: Any, inputs: list[int | Literal]) -> tuple[int, ...]:
        count = 1 if equation.primitive.name == "pow" else len(inputs)  # a known exponent compiles to quicker code
        inputs[:count] = [self._scalar(place) if isinstance(place, Literal) else place for place in inputs[:count]]
        outputs = tuple(self.new_slot() for _ in equation.outvars)
        types = tuple(getattr(variable.aval, "dtype", None) for variable in equation.outvars)
        has_effects = bool(equation.effects)
        jaxprs.copy_literals(equation)
        params = dict(equation.params)
        if equation.primitive.name == "pure_callback":  # the engine maps it over paths
            params["vmap_method"] = params["vmap_method"] or "sequential"
        jaxprs.copy_arrays_under(params)
        self.operations.append(Operation(equation.primitive, params, tuple(inputs), outputs, types, has_effects))
        return outputs

    def _scalar(self, literal: Literal) -> int | Literal:
        aval: Any = literal.aval
        if not jnp.issubdtype(aval.dtype, jnp.floating):
            return literal
        return self._number(np.array(literal.val, aval.dtype))

    def _number(self, value: Any) -> int:
        slot = self.new_slot()
        self.numbers[slot] = value
        return slot


@functools.partial(compiling.kept, static=(0,))
def _run(program: Program, numbers: Sequence[Any], arguments: Sequence[Any]) -> list[Any]:
    return program.run(numbers, arguments)


def _as_type(value: Any, dtype: Any) -> Any:
    return value if getattr(value, "dtype", None) == dtype else jnp.asarray(value, dtype)
