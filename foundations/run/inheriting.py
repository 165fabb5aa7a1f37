"""The fields that a run takes from its start, in place of their defaults.

The start decides those in the config's FROM_START, and a flag that says otherwise is refused. It also suggests its
data, its split and its dropout, which a flag overrides. How to train is never taken from it.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from foundations.errors import InputError
from foundations.run import workdir
from foundations.run.equivalence import are_equivalent
from foundations.run.experiment import Experiment
from foundations.run.starts import Start
from foundations.run.stored_fields import DROPOUTS
from foundations.storage.settings import as_stored

MAY_BE_SHORTER = ("context", "length")
OF_THE_MODEL = (*DROPOUTS, "threshold")
OF_THE_TASK = ("target", "text", "ignore", "keep", "missing", "mask_share")
OF_THE_SPLIT = ("test_share", "validation_share", "root_seed")
OF_THE_FILES = ("data", "test_data", "encoding", "separator", "sheet", "header", "decimal")


def require_kind(start: Start, experiment: Experiment) -> None:
    kinds = getattr(experiment.config_module, "START_KINDS", None)
    if kinds and start.kind not in kinds:
        trained_by = start.recorded.get("experiment")
        found = f"{_one(start.kind)}, from {trained_by}" if trained_by else _one(start.kind)
        wanted = " or ".join(map(_one, kinds))
        raise InputError(f"{experiment.name} cannot start from {start.source}, which is {found}; it needs {wanted}")


def _one(kind: str) -> str:
    return f"an {kind}" if kind.lower().startswith(tuple("aeiou")) else f"a {kind}"


def unrelated(experiment: Experiment) -> tuple[str, ...]:
    """The fields that only share their name with a setting of the start, and so neither take it nor change it."""
    return getattr(experiment.config_module, "NOT_FROM_START", ())


def variant_of(start: Start, experiment: Experiment) -> dict[str, Any]:
    """The variant that trains the start's kind of model: the one named for its value of the variant's first field."""
    for name, changes in getattr(experiment.config_module, "VARIANTS", {}).items():
        if start.fields.get(next(iter(changes), "")) == name:
            return changes
    return {}


def inherited(
    start: Start, experiment: Experiment, defaults: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """The values that replace defaults. `given` are the fields that the user set, and none of those is replaced."""
    decided = _decided(start, experiment, defaults)
    for name in decided:
        if name in given:
            _require_agreement(start, name, given[name], decided[name])
    fields = _suggested(start, experiment, given) | decided
    if start.kind == "GPT-2":
        fields |= getattr(experiment.config_module, "FOR_GPT2", {})
        if "context" in decided:  # one that was fine-tuned keeps the context that it was given then
            usual = start.recorded.get("context", fields["context"])
            fields["context"] = min(usual, decided["context"])
    return {name: value for name, value in fields.items() if name in defaults and name not in given}


def _decided(start: Start, experiment: Experiment, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A field of which the start tells nothing, such as GPT-2's `min_count`, stays at its default."""
    recorded = start.recorded if _is_same_experiment(start, experiment) else {}
    known = {**defaults, **recorded, **start.shown}
    return {name: known[name] for name in experiment.config_module.FROM_START}


def _require_agreement(start: Start, name: str, given: Any, decided: Any) -> None:
    """The value that the start's own command had agrees too, such as 0 for a usual size."""
    if name in MAY_BE_SHORTER and given <= decided:
        return
    origin = workdir.origin_of(start.run) if start.run else Path()
    stored = as_stored({name: given})[name]
    was_given = start.run == start.folder and start.recorded.get(name, decided) == stored
    if are_equivalent(decided, stored, origin) or was_given:
        return
    if name not in (start.shown or start.recorded):  # a config.json also has fields that its model never used
        raise InputError(f"the start, {start.source}, decides {name}; leave out --config.{name}")
    advice = "give at most that" if name in MAY_BE_SHORTER else "leave that out"
    raise InputError(f"the start, {start.source}, has {name}={decided!r}, and you ask for {given!r}; {advice}")


def _suggested(start: Start, experiment: Experiment, given: Mapping[str, Any]) -> dict[str, Any]:
    fields = {name: start.fields[name] for name in OF_THE_MODEL if name in start.fields}
    for name in unrelated(experiment):
        fields.pop(name, None)
    if not (start.run and _is_same_experiment(start, experiment)):
        return fields
    recorded = getattr(experiment.config_module, "FORMERLY", {}) | start.recorded
    origin = workdir.origin_of(start.run)
    has_same_data = "data" not in given or are_equivalent(recorded.get("data"), given["data"], origin)
    names = (*OF_THE_TASK, *OF_THE_SPLIT, *(OF_THE_FILES if has_same_data else ()))
    fields |= {name: recorded[name] for name in names if name in recorded}
    if not has_same_data and "target" in start.shown and str(fields.get("target")).isdigit():
        fields["target"] = start.shown["target"]  # its column may have moved
    for name in ("data", "test_data"):
        if isinstance(fields.get(name), str):
            fields[name] = _from_here(fields[name], origin)
    return fields


def _from_here(paths: str, origin: Path) -> str:
    """Paths that start from `origin`, as they are reached from the current directory. A data set's name is kept."""
    if not paths:
        return paths
    if os.path.exists(origin / paths):  # noqa: PTH110 (a name that is too long is no error here)
        is_same_here = os.path.exists(paths) and (origin / paths).samefile(paths)  # noqa: PTH110
        return paths if is_same_here else str((origin / paths).resolve())
    if "," in paths:  # as in SOURCE,TARGET
        return ",".join(_from_here(path, origin) for path in paths.split(","))
    return paths


def _is_same_experiment(start: Start, experiment: Experiment) -> bool:
    return start.recorded.get("experiment") == experiment.name


def has_same_split(start: Start, experiment: Experiment, fields: Mapping[str, Any], is_drawn: bool) -> bool:
    """Whether the fields would split the same files as the start's did. If the split `is_drawn`, the seed counts too.

    The files may have changed since, which a run that kept no hashes cannot tell.
    """
    if not (start.run and _is_same_experiment(start, experiment)):
        return False
    origin = workdir.origin_of(start.run)
    recorded = getattr(experiment.config_module, "FORMERLY", {}) | start.recorded
    names = {*OF_THE_TASK, *OF_THE_SPLIT, *OF_THE_FILES, "direction"} & {*recorded}
    names -= {"mask_share"} if is_drawn else {"mask_share", "root_seed"}
    return all(are_equivalent(recorded[name], fields.get(name), origin) for name in names)
