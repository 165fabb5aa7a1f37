"""From command-line arguments to a locked config."""

import os
import re
import types
from collections.abc import Mapping, Sequence
from typing import Any

from absl import flags
from ml_collections import ConfigDict

from foundations.errors import InputError, unknown
from foundations.run import inheriting, ranges, sources, starts, values, workdir
from foundations.run.experiment import Experiment, load_config
from foundations.storage.paths import expanded

NAME_WIDTH = 33  # of the first column of --help


def given_config(arguments: Sequence[str]) -> str:
    """The file that --config names, without any variant; or "" if there is none."""
    found = ""
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if argument.startswith("--config="):
            found = argument.removeprefix("--config=")
        elif argument == "--config":
            found = following
    file, _ = _file_and_variant(found)
    return file


def _file_and_variant(config: str) -> tuple[str, str]:
    """The two parts of --config=FILE[:VARIANT]. The file's own path may hold colons."""
    if ":" not in config or os.path.isfile(expanded(config)):  # noqa: PTH113 (a name that is too long is no error here)
        return config, ""
    file, _, variant = config.rpartition(":")
    return file, variant


def defaults_of(experiment: Experiment) -> dict[str, Any]:
    return flattened(experiment.config_module.get_config())


def flattened(config: Any, prefix: str = "") -> dict[str, Any]:
    """The fields of a config, with those of a nested one named as outer.inner."""
    fields: dict[str, Any] = {}
    for name, value in config.items():
        if isinstance(value, Mapping | ConfigDict):
            fields |= flattened(value, f"{prefix}{name}.")
        else:
            fields[f"{prefix}{name}"] = value
    return fields


def parse(experiment: Experiment, variant: str, arguments: Sequence[str]) -> tuple[ConfigDict, str]:
    """The config and the work directory. Flags override a --config file, which overrides a variant and the defaults.

    A field that is newer than the run in the work directory has its former value in place of its default. What
    `start_from` brings overrides a variant and the defaults.
    """
    module = experiment.config_module
    defaults = defaults_of(experiment)
    for name, value in defaults.items():
        if name in workdir.RESERVED:
            raise InputError(f"{experiment.config_file}: a field cannot be named {name}; rename it")
        values.require_plain(name, value)

    given = _read_flags(defaults, arguments)
    folder = given.pop("workdir", "")
    file, file_variant = _file_and_variant(given.pop("config", ""))
    former = workdir.former_values(folder, experiment)
    source = module
    from_file = {}
    if file and experiment.config_file and expanded(file).resolve() != experiment.config_file.resolve():
        source = load_config(expanded(file))
        from_file = flattened(source.get_config())
    own_variant = _variant(module, variant)
    later_variant = _variant(source, file_variant)
    from_flags = {name.removeprefix("config."): value for name, value in given.items()}
    changes = _converted(own_variant | former | from_file | later_variant | from_flags, defaults, module)

    fields = defaults | changes
    if starts.source_of(experiment, fields):
        # The user chose each flag, and a variant's model. A file may be a whole copy of our own, with a few changes.
        chosen = [*from_flags, *({"model"} & {*own_variant, *later_variant})]
        chosen += [name for name in from_file if changes[name] != defaults[name]]
        fields = _continued(experiment, changes, chosen, has_variant=bool(variant or file_variant))
    ranges.require_in_range(fields, experiment)
    return _nested(fields).lock(), folder


def _converted(changes: Mapping[str, Any], defaults: Mapping[str, Any], module: types.ModuleType) -> dict[str, Any]:
    for name in changes:
        if name not in defaults:
            raise unknown("field", name, defaults)
    return {name: values.converted(name, value, defaults[name], module) for name, value in changes.items()}


def _continued(
    experiment: Experiment, changes: Mapping[str, Any], chosen: Sequence[str], has_variant: bool = False
) -> dict[str, Any]:
    """The fields of a run that has a start. Of the `changes` to the defaults, those `chosen` are the user's own."""
    module = experiment.config_module
    defaults = defaults_of(experiment)
    found = starts.read_start((defaults | dict(changes))[starts.FIELD])
    inheriting.require_kind(found, experiment)
    variant = {} if has_variant else flattened(inheriting.variant_of(found, experiment))
    inherited = inheriting.inherited(found, experiment, defaults, {name: changes[name] for name in chosen})
    return defaults | _converted({**variant, **changes, **inherited}, defaults, module)


def to_repeat(experiment: Experiment, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that a command must give: those that differ from their defaults, or from what its start brings."""
    defaults = defaults_of(experiment)
    changed = {name: value for name, value in fields.items() if value != defaults[name]}
    if not starts.source_of(experiment, fields):
        return changed
    try:
        without_more = _continued(experiment, changed, list(changed))
    except InputError:  # the start has changed or gone since the run began
        return dict(fields)
    return {name: value for name, value in fields.items() if name in changed or value != without_more[name]}


def _nested(fields: Mapping[str, Any]) -> ConfigDict:
    root: dict[str, Any] = {}
    for name, value in fields.items():
        *outer, last = name.split(".")
        place = root
        for part in outer:
            place = place.setdefault(part, {})
        place[last] = value
    return ConfigDict(root)


def _read_flags(defaults: Mapping[str, Any], arguments: Sequence[str]) -> dict[str, str]:
    known = flags.FlagValues()
    for name in ("workdir", "config", *(f"config.{field}" for field in defaults)):
        flags.DEFINE_string(name, None, name, flag_values=known, module_name=__name__)
    try:
        _, *leftover = known(["foundations", *arguments])
    except flags.UnrecognizedFlagError as error:
        if error.flagname.startswith("config."):
            raise unknown("field", error.flagname.removeprefix("config."), defaults) from None
        raise unknown("flag", f"--{error.flagname}", [f"--{name}" for name in known]) from None
    except flags.Error as error:
        raise InputError(f"{error}; write --NAME=VALUE") from None
    if leftover:
        advice = "write --config.FIELD=VALUE, and quote a value with spaces"
        raise InputError(f"unexpected argument {leftover[0]!r}; {advice}")
    return {name: str(known[name].value) for name in known if known[name].value is not None}


def _variant(module: types.ModuleType, name: str) -> dict[str, Any]:
    variants = getattr(module, "VARIANTS", {})
    if name and name not in variants:
        raise unknown("variant", name, variants)
    return flattened(variants.get(name, {}))


def describe(experiment: Experiment) -> str:
    """The text of --help. A field's help is the comment beside it in the config."""
    module = experiment.config_module
    start = " ".join(experiment.invocation)
    options = "[--workdir=DIR] [--config.FIELD=VALUE ...]"
    usage = f"{start}[:VARIANT] [--config=FILE]" if experiment.is_ours else start
    parts = [sources.docstring(experiment.script), f"Usage: {usage} {options}"]

    label = experiment.name if experiment.is_ours else f"--config={experiment.config_file}"
    variants = []
    for name, changes in getattr(module, "VARIANTS", {}).items():
        changed = " ".join(f"{field}={value}" for field, value in changes.items())
        variants.append((f"{label}:{name}", changed))
    if variants:
        parts.append(_two_columns("Variants:", variants))

    text = experiment.config_file.read_text(encoding="utf-8") if experiment.config_file else ""
    comments = dict(re.findall(r"^\s*config\.([\w.]+) = .*?  # (.*?)(?:  # noqa.*)?$", text, re.MULTILINE))
    defaults = defaults_of(experiment)
    fields = []
    for name in dict.fromkeys([*comments, *defaults]):  # in the file's order
        if name in defaults:
            fields.append((f"--config.{name}={defaults[name]!r}", comments.get(name, "")))
    if fields:
        parts.append(_two_columns("Fields:", fields))
    if hasattr(module, "more_help"):
        parts.append(module.more_help())
    return "\n\n".join(part for part in parts if part)


def _two_columns(heading: str, rows: Sequence[tuple[str, str]]) -> str:
    """Names with their descriptions in a second column. A name that is too long for the first has a line to itself."""
    lines = [heading]
    for name, description in rows:
        if len(name) <= NAME_WIDTH:
            lines.append(f"  {name:<{NAME_WIDTH}}  {description}")
        else:
            lines += [f"  {name}", f"  {'':<{NAME_WIDTH}}  {description}"]
    return "\n".join(line.rstrip() for line in lines if line.strip())
