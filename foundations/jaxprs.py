"""Looks inside the code that JAX traces: compares it by what it computes, and gives it its own copies of arrays."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend import linear_util
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal, jaxprs_in_params

from foundations import trees

_RULE_ORDERS = 3  # of custom derivatives that are read; the library takes no higher one


class Identity:
    """A large tuple whose hash is computed once."""

    def __init__(self, parts: Hashable) -> None:
        self._parts = parts
        self._hash = hash(parts)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Identity) or self._hash != other._hash:
            return False
        return self is other or self._parts == other._parts


class Rules:
    """Reads the rules of custom derivatives, which JAX holds as Python functions, such as that of `jnp.logaddexp`."""

    def __init__(self) -> None:
        self.readings: dict[int, tuple] = {}  # by the id of the function
        self._order = 0

    def comparable(self, params: dict[str, Any]) -> Hashable:
        """For the `params` of a call with such a rule. A rule may itself make that call, so reading has to stop."""
        rule = params["jvp_jaxpr_fun"]
        if self._order == _RULE_ORDERS:
            return None
        if params["symbolic_zeros"]:  # then it is another rule for each set of tangents that are zero
            return rule
        count = len(params["call_jaxpr"].in_avals) - params["num_consts"]
        try:
            jaxpr, constants, zeros = reading = rule.call_wrapped(*[False] * count)
            numbers = [as_bytes(value) for value in constants]
        except Exception:  # a rule may fail in any way, and JAX will say so if it is ever needed
            return rule
        _copy_arrays_of_rule(reading)
        self.readings[id(rule)] = reading
        self._order += 1
        compared = comparable((jaxpr, numbers, zeros), self)
        self._order -= 1
        return compared


def comparable(value: Any, rules: Rules | None) -> Hashable:
    """A value that is equal only for things that compute the same. What cannot be compared is equal to itself alone.

    Without `rules`, only values are compared, and not custom derivatives.
    """
    if isinstance(value, Literal):
        return value.aval, as_bytes(value.val)
    if isinstance(value, ClosedJaxpr | Jaxpr):
        return _comparable_jaxpr(value, rules)
    if isinstance(value, dict):
        if rules and "jvp_jaxpr_fun" in value:
            value = value | {"jvp_jaxpr_fun": rules.comparable(value)}
        if _maps_in_turn(value.get("rule")):
            value = value | {"rule": None}
        return tuple((name, comparable(part, rules)) for name, part in value.items())
    if isinstance(value, tuple | list):
        return tuple(comparable(part, rules) for part in value)
    try:
        hash(value)
    except TypeError:
        return id(value)  # the program keeps it alive
    return value


def _maps_in_turn(rule: Any) -> bool:
    """Whether this is the rule of JAX's `sequential_vmap`, which only repeats the call that it belongs to."""
    return getattr(rule, "__qualname__", "").startswith("sequential_vmap.")


def _comparable_jaxpr(traced: Any, rules: Rules | None) -> Hashable:
    jaxpr = getattr(traced, "jaxpr", traced)
    inputs = [*jaxpr.constvars, *jaxpr.invars]
    outputs = [variable for equation in jaxpr.eqns for variable in equation.outvars]
    slots = {variable: slot for slot, variable in enumerate((*inputs, *outputs))}

    def places(variables: Sequence[Any]) -> list[Any]:
        return [variable if isinstance(variable, Literal) else slots[variable] for variable in variables]

    def params(equation: Any) -> Any:
        return equation.params if rules else equation.params.get("call_jaxpr", equation.params)

    steps = [(equation.primitive, params(equation), places(equation.invars)) for equation in jaxpr.eqns]
    constants = [as_bytes(value) for value in getattr(traced, "consts", ())]
    return comparable(([variable.aval for variable in inputs], constants, steps, places(jaxpr.outvars)), rules)


def equations_inside(params: dict[str, Any]) -> Iterator[Any]:
    for jaxpr in jaxprs_in_params(params):
        for equation in jaxpr.eqns:
            yield equation
            yield from equations_inside(equation.params)


def names_inside(params: dict[str, Any]) -> Iterator[str]:
    return (equation.primitive.name for equation in equations_inside(params))


def literals_inside(params: dict[str, Any]) -> list[Any]:
    inputs = (variable for equation in equations_inside(params) for variable in equation.invars)
    return [variable.val for variable in inputs if isinstance(variable, Literal)]


def copied(value: Any, dtype: Any) -> Any:
    """A NumPy array can be changed in place, and a JAX array cannot."""
    return value if isinstance(value, jax.Array | jax.core.Tracer) else np.array(value, dtype)


def copy_arrays_under(params: dict[str, Any]) -> None:
    """Gives the code in an operation's `params`, such as a loop's body, its own copies of the arrays that it read."""
    _copy_constants(params)
    for equation in equations_inside(params):
        copy_literals(equation)
        _copy_constants(equation.params)


def copy_literals(equation: Any) -> None:
    for variable in equation.invars:
        if isinstance(variable, Literal) and isinstance(variable.val, np.ndarray):
            variable.val = variable.val.copy()


def _copy_constants(params: dict[str, Any]) -> None:
    for called in jax.tree.leaves(params):
        if isinstance(called, ClosedJaxpr) and called.consts:
            pairs = zip(called.consts, called.jaxpr.constvars, strict=True)
            called.consts[:] = [copied(value, variable.aval.dtype) for value, variable in pairs]
    rule = params.get("jvp_jaxpr_fun")
    if rule and params["symbolic_zeros"] and not isinstance(rule.f, _CopyingRule):
        params["jvp_jaxpr_fun"] = linear_util.wrap_init(_CopyingRule(rule), debug_info=rule.debug_info)


class _CopyingRule:
    """A custom derivative with symbolic zeros. JAX reads it anew for each set of tangents that are zero."""

    def __init__(self, rule: Any) -> None:
        self._rule = rule
        self._readings: dict[tuple[bool, ...], tuple] = {}

    def __call__(self, *zeros: bool) -> tuple:
        if zeros not in self._readings:
            reading = self._rule.call_wrapped(*zeros)
            _copy_arrays_of_rule(reading)
            comparable(reading[0], Rules())  # this reads the rules of the calls in it
            self._readings[zeros] = reading
        return self._readings[zeros]


def _copy_arrays_of_rule(reading: tuple) -> None:
    jaxpr, constants, _ = reading
    pairs = zip(constants, [*jaxpr.constvars, *jaxpr.invars], strict=False)  # later JAX lists constants as inputs
    constants[:] = [copied(value, variable.aval.dtype) for value, variable in pairs]
    copy_arrays_under({"jaxpr": jaxpr})


def as_bytes(value: Any) -> bytes:
    with jax.ensure_compile_time_eval():
        return np.asarray(jax.random.key_data(value) if trees.is_typed_key(value) else value).tobytes()
