"""Notes which constants a claim reads, since each is a hypothesis that it need not spell out."""

import difflib
from typing import Any

from foundations.claims.result import Condition
from foundations.errors import InputError, unknown
from foundations.problems import Problem
from foundations.problems.problem import CONSTANTS

SYMBOLS = {
    "smoothness": "L",
    "max_smoothness": "Lᵢ",
    "strong_convexity": "m",
    "term_convexity": "μ",
    "radius": "D₀",
    "initial_gap": "Δ",
    "noise_slope": "M",
    "noise_offset": "B",
    "variance": "σ²",
    "variance_at_minimum": "σ*²",
    "terms": "n",
}
_POSITIVE = ("strong_convexity", "term_convexity")
_FROM_MINIMIZER = ("radius", "initial_gap", "variance_at_minimum", "noise_slope", "noise_offset")


class Unavailable(Exception):
    """A claim read a constant that this problem does not have."""


class Reader:
    """Stands in for a problem's constants."""

    def __init__(self, problem: Problem) -> None:
        vars(self).update(vars(problem.constants), _note=problem.note, _read={})

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("_"):
            return super().__getattribute__(name)
        own = vars(self)["own"]
        names = [*CONSTANTS, *own]
        if name not in names:
            if name in ("dtype", "shape"):  # JAX is asking whether this is an array
                raise InputError(
                    "the constants c are not an array, so a function under jax.jit cannot take them; "
                    "remove that jax.jit, or pass it numbers such as c.smoothness"
                )
            if difflib.get_close_matches(name, names):
                raise unknown("constant", name, names)
            advice = f"give the problem constants={{{name!r}: …}}, or use problems.with_constants"
            raise Unavailable(f"{name} is not a constant of the library's, and is not declared; {advice}")
        value = own[name] if name in own else vars(self)[name]
        note = vars(self)["_note"]
        if value is None:
            raise Unavailable(f"{name} is unknown" + (f": {note}" if note and name in _FROM_MINIMIZER else ""))
        if name in _POSITIVE and value <= 0:
            raise Unavailable(f"{name} is 0 on this problem, and the claim needs it positive")
        vars(self)["_read"][name] = value
        return value


def values_read(reader: Any) -> dict[str, float]:
    return vars(reader)["_read"]


def as_conditions(reader: Any) -> tuple[Condition, ...]:
    conditions = []
    for name, value in values_read(reader).items():
        words = f"{name.replace('_', ' ')} {SYMBOLS[name]}" if name in SYMBOLS else name
        conditions.append(Condition(f"{words} = {value:.4g}", True))
    return tuple(conditions)
