"""From command-line arguments to a locked config."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from absl import flags
from ml_collections import ConfigDict

from foundations.errors import InputError, require_count, unknown
from foundations.run import sources

MAX_COUNT = 2**31 - 1  # JAX counts in int32


def parse(experiment: str, variant: str, arguments: Sequence[str]) -> tuple[ConfigDict, str]:
    """The config and the work directory. Flags override a --config file, which overrides a variant and the defaults."""
    module = sources.load(sources.default_config(experiment))
    config = module.get_config()
    defaults = config.to_dict()
    given = _read_flags(defaults, arguments)
    file, _, file_variant = given.pop("config", "").partition(":")
    own_file = bool(file) and Path(file).resolve() != sources.default_config(experiment)
    changes = _variant(module, variant)
    changes |= _from_file(Path(file), file_variant) if own_file else _variant(module, file_variant)
    workdir = given.pop("workdir", "")
    changes |= {name.removeprefix("config."): value for name, value in given.items()}
    for name, value in changes.items():
        if name not in defaults:
            raise unknown("field", name, defaults)
        config[name] = _checked(name, value, defaults[name], name in getattr(module, "ZERO_ALLOWED", ()))
    return config.lock(), workdir


def _read_flags(defaults: Mapping[str, Any], arguments: Sequence[str]) -> dict[str, str]:
    values = flags.FlagValues()
    for name in ("workdir", "config", *(f"config.{field}" for field in defaults)):
        flags.DEFINE_string(name, None, name, flag_values=values, module_name=__name__)
    try:
        leftover = values(["foundations", *arguments])[1:]
    except flags.UnrecognizedFlagError as error:
        if error.flagname.startswith("config."):
            raise unknown("field", error.flagname.removeprefix("config."), defaults) from None
        raise unknown("flag", f"--{error.flagname}", [f"--{name}" for name in values]) from None
    except flags.Error as error:
        raise InputError(f"{error}; write --NAME=VALUE") from None
    if leftover:
        raise InputError(
            f"unexpected argument {leftover[0]!r}; write --config.FIELD=VALUE, and quote a value with spaces"
        )
    return {name: str(values[name].value) for name in values if values[name].value is not None}


def _variant(module: Any, name: str) -> dict[str, Any]:
    variants = getattr(module, "VARIANTS", {})
    if name and name not in variants:
        raise unknown("variant", name, variants)
    return dict(variants.get(name, {}))


def _from_file(path: Path, variant: str) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"--config: there is no file {path}")
    try:
        module = sources.load(path)
        if not hasattr(module, "get_config"):
            raise InputError(f"{path} must define get_config(), which returns a ConfigDict")
        return dict(module.get_config()) | _variant(module, variant)
    except InputError:
        raise
    except Exception as error:
        raise InputError(sources.blame(error, path) or f"{path} is not a config file: {error}") from None


def _checked(name: str, value: Any, default: Any, zero_allowed: bool = False) -> Any:
    """`value` in the type of the default. A whole number is a count, unless its default is 0 or 0 is allowed."""
    if isinstance(default, str):
        return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number, such as {default}, not {value!r}") from None
    if isinstance(default, int):
        require_count(
            name, int(number) if number.is_integer() else number, least=0 if zero_allowed else min(default, 1)
        )
        if number > MAX_COUNT:
            raise InputError(f"{name} is {int(number):,}, and the limit is {MAX_COUNT:,}")
        return int(number)
    if not 0 <= number < math.inf:
        raise InputError(f"{name} must be finite and 0 or more, not {value}")
    return number


def describe(experiment: str) -> str:
    """The variants, and the fields with their defaults. A field's help is the comment beside it in the config."""
    path = sources.default_config(experiment)
    module = sources.load(path)
    comments = dict(re.findall(r"^\s*config\.(\w+) = .*?  # (.*)$", path.read_text(encoding="utf-8"), re.MULTILINE))
    config, lines = module.get_config(), []
    if variants := getattr(module, "VARIANTS", {}):
        lines.append("Variants:")
        for name, changes in variants.items():
            lines.append(
                f"  {experiment}:{name:<12}" + " ".join(f"{field}={value}" for field, value in changes.items())
            )
        lines.append("")
    lines.append("Fields:")
    lines += [f"  {f'--config.{name}={config[name]!r}':<34} {text}" for name, text in comments.items()]
    return "\n".join(lines)
