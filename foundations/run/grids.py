"""From a command's --sweep flags to the points of its grid."""

import argparse
import ast
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from foundations.errors import InputError, unknown
from foundations.run import flags, values
from foundations.run.experiment import Experiment
from foundations.run.user_code import UserCode
from foundations.storage.paths import expanded

MAX_POINTS = 1000
EXAMPLE = "--sweep.learning_rate=0.001,0.01"
HELP = """Sweeps:
  --sweep.FIELD=VALUE,VALUE          runs each value; several such flags make a grid
  --sweep=FILE                       runs the points that sweep(add) adds in that Python file
  --point=NUMBER                     runs only that point, counted from 0, as one task of a job array"""


class Grid(NamedTuple):
    points: list[dict[str, str]]  # each swept field's value, as a flag would spell it
    shared: list[str]  # the arguments that every point gets
    workdir: str
    only: int | None  # the one point that this command is to run


def is_asked(arguments: Sequence[str]) -> bool:
    """Whether a command line has any flag of a sweep."""
    names = [argument.partition("=")[0] for argument in arguments]
    return any(name in ("--sweep", "--point") or name.startswith("--sweep.") for name in names)


def read(experiment: Experiment, arguments: Sequence[str]) -> Grid:
    """Every combination of the file's points and the flags' values. The last flag changes fastest."""
    defaults = flags.defaults_of(experiment)
    swept = [name.removeprefix("--sweep.") for name in _names(arguments) if name.startswith("--sweep.")]
    _require_fields(swept, defaults)
    parser = _Parser(add_help=False, allow_abbrev=False)
    for name in ("sweep", "point", "workdir", *(f"sweep.{field}" for field in dict.fromkeys(swept))):
        parser.add_argument(f"--{name}")
    parsed, shared = parser.parse_known_args(arguments)
    given = vars(parsed)

    axes = [] if parsed.sweep is None else [_from_file(parsed.sweep, defaults)]
    axes += [_from_flag(field, given[f"sweep.{field}"], defaults[field]) for field in swept]
    if not axes:
        raise InputError(f"--point chooses from a sweep, and there is none; add a flag such as {EXAMPLE}")
    fixed = [name.removeprefix("--config.") for name in _names(shared)]
    _require_set_once(axes, fixed)
    count = math.prod(map(len, axes))
    if count > MAX_POINTS:
        raise InputError(f"the sweep has {count:,} points, and the limit is {MAX_POINTS:,}")
    points = [_joined(parts) for parts in itertools.product(*axes)]
    return Grid(points, shared, parsed.workdir or "", _only(parsed.point, parsed.workdir, count))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; write --NAME=VALUE, as in {EXAMPLE}")


def _names(arguments: Sequence[str]) -> list[str]:
    return [argument.partition("=")[0] for argument in arguments if argument.startswith("--")]


def _require_fields(names: Sequence[str], defaults: Mapping[str, Any]) -> None:
    for name in names:
        if name not in defaults:
            raise unknown("field to sweep", name, defaults)


def _require_set_once(axes: Sequence[list[dict[str, str]]], fixed: Sequence[str]) -> None:
    """Refuses a field with two sources, one of which would be ignored."""
    seen = set(fixed)
    for axis in axes:
        fields = {field for point in axis for field in point}
        if fields & seen:
            raise InputError(f"{min(fields & seen)} is swept, and another flag sets it too; leave one of them out")
        seen |= fields


def _from_flag(field: str, text: str, default: Any) -> list[dict[str, str]]:
    """The values between commas. Brackets may enclose the list, and quotes or brackets a value with commas."""
    entries = values.split(text)
    is_enclosed = len(entries) == 1 and entries[0][0] + entries[0][-1] in ("()", "[]")
    if is_enclosed:
        entries = values.split(entries[0][1:-1])
    if re.search(r"^[(\[]?\s*,|,\s*,", re.sub(r"'.*?'|\".*?\"", "text", text)):
        raise InputError(f"--sweep.{field} has a comma with no value before it; write '' for an empty text")
    if not entries:
        raise InputError(f"--sweep.{field} lists no value; separate them by commas, as in {EXAMPLE}")
    return [{field: _spelt(_unquoted(entry), default)} for entry in entries]


def _unquoted(entry: str) -> Any:
    """A quoted text or a tuple as Python reads it. Anything else keeps its spelling, so that 1/n stays as it is."""
    if entry[0] not in "'\"([":
        return entry
    try:
        return ast.literal_eval(entry)
    except (SyntaxError, ValueError):
        return entry


def _from_file(name: str, defaults: Mapping[str, Any]) -> list[dict[str, str]]:
    """The points of a file's `sweep(add)`, which calls `add(field=value, …)` once for each."""
    if not expanded(name).is_file():
        raise InputError(f"--sweep: there is no file {name!r}; to sweep a field, write a flag such as {EXAMPLE}")
    code = UserCode(name)
    module = code.load()
    if not callable(getattr(module, "sweep", None)):
        raise InputError(f"{name} must define sweep(add), which calls add(field=value) once for each point")
    points: list[dict[str, str]] = []

    def add(**settings: Any) -> None:
        fields = flags.flattened(settings)
        _require_fields(list(fields), defaults)
        points.append({field: _spelt(value, defaults[field]) for field, value in fields.items()})
        if len(points) > MAX_POINTS:
            raise InputError(f"the limit is {MAX_POINTS:,} points")

    with code.running():
        module.sweep(add)
    if not points:
        raise InputError(f"sweep(add) in {name} adds no point")
    return points


def _spelt(value: Any, default: Any) -> str:
    """The text of a flag that gives this value to a field."""
    plain = value.tolist() if hasattr(value, "tolist") else value
    if plain is None and isinstance(default, str):
        return ""
    is_list_in_text = isinstance(default, str) and isinstance(plain, list | tuple)
    return ",".join(map(str, plain)) if is_list_in_text else str(plain)


def _joined(parts: Sequence[dict[str, str]]) -> dict[str, str]:
    return {field: value for part in parts for field, value in part.items()}


def _only(point: str | None, workdir: str | None, count: int) -> int | None:
    if point is None:
        return None
    if point not in map(str, range(count)):
        raise InputError(f"--point must be a number from 0 to {count - 1}, as the sweep has {count}; got {point!r}")
    if not workdir:
        raise InputError("--point needs a --workdir, which all the points of the sweep share")
    return int(point)
