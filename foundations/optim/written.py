"""Reads the settings in a text such as adam(b2=0.95, decay=cosine). Nothing in it is ever run."""

import ast
import inspect
import math
from collections.abc import Mapping
from typing import Any

from foundations.errors import InputError, unknown

_WORDS = {"true": True, "false": False}
_FORM = "write each as name=value, as in adam(b2=0.95, decay=cosine)"


def read_settings(brackets: str) -> dict[str, Any]:
    """The settings in "(name=value, …)", or none in ""."""
    if not brackets:
        return {}
    try:
        call = ast.parse(f"f{brackets}", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        call = None
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)) or call.args:
        raise InputError(f"cannot read the settings; {_FORM}")
    settings: dict[str, Any] = {}
    for keyword in call.keywords:
        if keyword.arg is None:
            raise InputError(f"cannot read the settings; {_FORM}")
        if keyword.arg in settings:
            raise InputError(f"{keyword.arg} is set twice")
        settings[keyword.arg] = _value(keyword.arg, keyword.value)
    return settings


def _value(name: str, node: ast.expr) -> Any:
    """A number, a truth value, None, a string, or a tuple of these. A bare word is a string."""
    match node:
        case ast.Name(id=word):
            return _WORDS.get(word.lower(), word)
        case ast.Tuple(elts=entries) | ast.List(elts=entries):
            return tuple(_value(name, entry) for entry in entries)
        case ast.Constant(value=str() | None as value):
            return value
    try:
        number = ast.literal_eval(node)
        is_finite = math.isfinite(number)
    except (ValueError, TypeError, OverflowError):
        is_finite = False
    if not is_finite:
        raise InputError(f"{name} must be a finite number, a word, True or False, and not {ast.unparse(node):.60}")
    return number


def require_known(settings: Mapping[str, Any], parameters: Mapping[str, inspect.Parameter], *others: str) -> None:
    """Refuses a setting that is not among a function's `parameters`, or that is of another kind than its default.

    `others` are further names that the message may suggest.
    """
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    named = {name: parameter for name, parameter in parameters.items() if is_named(parameter)}
    for name, value in settings.items():
        if name in named:
            _require_like(name, value, named[name].default)
        elif not takes_any:
            raise unknown("setting", name, dict.fromkeys([*named, *others]))


def is_named(parameter: inspect.Parameter) -> bool:
    return parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)


def _require_like(name: str, value: Any, default: Any) -> None:
    """Python would take the word in nesterov=no for True."""
    if isinstance(default, bool):
        if value not in (True, False):
            raise InputError(f"{name} must be True or False, not {value!r}")
    elif isinstance(default, int | float) and isinstance(value, bool | str | tuple):
        raise InputError(f"{name} must be a number, such as {default}, not {value!r}")
