"""The error for bad input, which the command line turns into one line and exit status 2."""

import difflib
import numbers
from collections.abc import Iterable


class InputError(ValueError):
    """The caller asked for something that cannot be done. The message names the cause and the fix."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a mistyped name, with the nearest valid one."""
    valid = list(choices)
    if not valid:
        return InputError(f"unknown {kind} {name!r}; there are none to choose from")
    nearest = difflib.get_close_matches(str(name), valid, n=1, cutoff=0)[0]
    listing = f" (choices: {', '.join(valid)})" if len(valid) <= 12 else ""
    return InputError(f"unknown {kind} {name!r}; did you mean {nearest!r}?{listing}")


def require_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
