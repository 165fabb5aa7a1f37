"""The value of one field: its type and its sign follow its default, unless its config file says otherwise."""

import ast
import json
import math
import re
import types
from typing import Any

from foundations.errors import InputError, require_at_most, require_choice, require_count

MAX_COUNT = 2**31 - 1  # JAX counts in int32
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
# A quoted string, or one character. An apostrophe inside a word, as in a path, opens no string.
_TOKENS = re.compile(r"""(?<!\w)"[^"]*"|(?<!\w)'[^']*'|.""", re.DOTALL)


def require_plain(name: str, value: Any) -> None:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        kinds = "a string, a finite number, a truth value or a tuple of them"
        raise InputError(f"{name} is {value!r:.60}, and a field must be {kinds}, so that it can be stored") from None


def converted(name: str, value: Any, default: Any, module: types.ModuleType) -> Any:
    """`value` in the type of the field's default."""
    if isinstance(default, str):
        return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if isinstance(default, bool):
        require_choice(f"value of {name}", str(value).lower(), _TRUTHS)
        return _TRUTHS[str(value).lower()]
    if name in getattr(module, "OVER_ROWS", ()) and "/" in str(value):
        return _over_rows(name, value)
    if isinstance(default, int | float):
        return _number(name, value, default, module)
    if isinstance(default, list | tuple):
        return _sequence(name, value, default)
    return _literal(name, value)


def _number(name: str, value: Any, default: float, module: types.ModuleType) -> float:
    """A whole number is a count of at least 1, and any other is 0 or more, unless the config says otherwise."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number, such as {default}, not {value!r}") from None
    signed = default < 0 or name in getattr(module, "NEGATIVE_ALLOWED", ())
    if isinstance(default, float):
        if not math.isfinite(number) or (number < 0 and not signed):
            raise InputError(f"{name} must be {'finite' if signed else 'finite and 0 or more'}, not {value}")
        return number
    may_be_zero = default == 0 or name in getattr(module, "ZERO_ALLOWED", ())
    least = 0 if may_be_zero else 1
    require_count(name, int(number) if number.is_integer() else number, least=-MAX_COUNT if signed else least)
    require_at_most(name, int(number), MAX_COUNT)
    return int(number)


def _over_rows(name: str, value: str) -> str:
    """A field that its config lists in OVER_ROWS may be a number over n. It stays a text until the data are read."""
    numerator, _, unit = value.partition("/")
    try:
        number = float(numerator)
    except ValueError:
        number = math.nan
    if unit.strip() != "n" or not 0 <= number < 1e30:
        raise InputError(f"{name} must be a number of 0 or more, or one over the rows, such as 1/n; got {value!r}")
    return f"{number:.15g}/n"


def _sequence(name: str, value: Any, default: list | tuple) -> Any:
    """A flag is a Python tuple or list, or entries between commas. Each must be of a kind that the default has."""
    given = _literal(name, value)
    if isinstance(given, str):
        given = [_literal(name, entry.strip()) for entry in given.strip("()[]").split(",") if entry.strip()]
    if not isinstance(given, list | tuple):
        given = [given]
    kinds = {_kind(entry) for entry in default}
    found = []
    for entry in given:
        if kinds == {"strings"} and _kind(entry) != "tuples":
            entry = str(entry)
        is_widened = _kind(entry) == "whole numbers" and "numbers" in kinds
        if kinds and not (_kind(entry) in kinds or is_widened):
            raise InputError(f"{name} must list {' or '.join(sorted(kinds))}, as in {default}, and not {entry!r}")
        found.append(entry)
    return type(default)(found)


def _kind(value: Any) -> str:
    names = {bool: "truth values", int: "whole numbers", float: "numbers", str: "strings", type(None): "None"}
    return names.get(type(value), "tuples")


def _literal(name: str, value: Any) -> Any:
    """With no type to follow, a flag is read as Python would read it, or else as a string."""
    try:
        found = ast.literal_eval(value) if isinstance(value, str) else value
    except (ValueError, SyntaxError):
        return value
    require_plain(name, found)
    return found


def split(text: str) -> list[str]:
    """The parts of `text` between those commas that are outside brackets and quotes.

    Spaces around a part are dropped, and so is an empty part. Its brackets and quotes stay.
    """
    parts = [""]
    depth = 0
    for token in _TOKENS.findall(text):
        if token in ("(", "[", "{"):
            depth += 1
        elif token in (")", "]", "}"):
            depth -= 1
        if depth < 0:
            break
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    if depth:
        raise InputError(f"the brackets in {text!r} do not match")
    return [part.strip() for part in parts if part.strip()]


def entries(text: str) -> list[str]:
    """The entries of a list. Brackets and quotes around them do no harm."""
    return re.findall(r"[^\s,;()\[\]'\"]+", text)


def listed(name: str, value: Any, kind: type, least: int) -> list:
    """The entries of a field, as strings, as whole numbers of at least `least`, or as positive numbers."""
    found = entries(str(value))
    if kind is str:
        return found
    if kind is int:
        if not all(re.fullmatch(r"0|[1-9][0-9]{0,11}", entry) and int(entry) >= least for entry in found):
            raise InputError(f"{name} must list whole numbers of at least {least}, such as 4,16; got {value!r}")
        counts = [int(entry) for entry in found]
        require_at_most(f"an entry of {name}", max(counts, default=0), MAX_COUNT)
        return counts
    try:
        numbers = [float(entry) for entry in found]
    except ValueError:
        numbers = [math.nan]
    if not all(0 < number < math.inf for number in numbers):
        raise InputError(f"{name} must list positive numbers, with a decimal point and not a comma; got {value!r}")
    return numbers
