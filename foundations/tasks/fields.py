"""Reads a config's fields, and refuses one that is out of range by its name."""

import math
import re

from ml_collections import ConfigDict

from foundations.data import named
from foundations.errors import InputError, unknown


def choice(config: ConfigDict, field: str, *choices: str) -> str:
    if config[field] not in choices:
        raise unknown(field, config[field], choices)
    return config[field]


def limited(config: ConfigDict, field: str, most: float) -> int:
    if config[field] > most:
        raise InputError(f"{field} is {config[field]:,}, and the limit is {most:,}")
    return config[field]


def share(config: ConfigDict, field: str) -> float:
    """Of the examples, to hold out."""
    return limited(config, field, 0.5)


def dropout(config: ConfigDict) -> float:
    if config.dropout >= 1:
        raise InputError(f"dropout must be below 1, not {config.dropout:g}")
    return config.dropout


def test_data(config: ConfigDict) -> str:
    """The second file, or a data set that has its own test files. Empty if the test must be split off."""
    return config.test_data or (config.data if named.has(config.data, "test") else "")


def entries(config: ConfigDict, field: str) -> list[str]:
    """Those of a list. Brackets and quotes around them do no harm."""
    return re.findall(r"[^\s,;()\[\]'\"]+", config[field])


def names(config: ConfigDict, field: str) -> list[str]:
    """The distinct entries, of which there must be some."""
    if not (found := list(dict.fromkeys(entries(config, field)))):
        raise InputError(f"{field} must list at least one entry")
    return found


def whole_numbers(config: ConfigDict, field: str, least: int = 1) -> list[int]:
    listed = entries(config, field)
    if not all(re.fullmatch(r"0|[1-9][0-9]{0,11}", entry) and int(entry) >= least for entry in listed):
        raise InputError(f"{field} must list whole numbers of at least {least}, such as 4,16; got {config[field]!r}")
    return list(map(int, listed))


def counts(config: ConfigDict, field: str, least: int = 1) -> list[int]:
    """The distinct whole numbers, in rising order."""
    names(config, field)
    return sorted(set(whole_numbers(config, field, least)))


def positive_numbers(config: ConfigDict, field: str) -> list[float]:
    """The distinct ones, in rising order."""
    try:
        numbers = set(map(float, names(config, field)))
    except ValueError:
        numbers = {math.nan}
    if not all(0 < number < math.inf for number in numbers):
        raise InputError(
            f"{field} must list positive numbers, with a decimal point and not a comma; got {config[field]!r}"
        )
    return sorted(numbers)
