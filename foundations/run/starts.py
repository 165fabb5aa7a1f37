"""What --config.start_from names: an earlier run or a published GPT-2. Only JSON is read, so nothing waits for JAX."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from foundations.errors import InputError
from foundations.run import stored_fields
from foundations.run.experiment import Experiment
from foundations.storage import published, sweeps
from foundations.storage.files import require_format, sha256_of
from foundations.storage.paths import expanded

FIELD = "start_from"
FORMAT = 1  # of the config.json and the model.json that are understood here


class Start(NamedTuple):
    source: str  # as the user named it
    kind: str  # in words, such as "tagger"
    shown: dict[str, Any]  # the fields that the model itself shows
    recorded: dict[str, Any]  # the config.json of the run that trained it, if there is one
    folder: Path | None = None  # that holds the model; None on the hub
    run: Path | None = None  # that holds the config.json: the same, or for one of several models its parent
    is_published: bool = False

    @property
    def fields(self) -> dict[str, Any]:
        return self.recorded | self.shown

    def checksum(self) -> str:
        """Changes with the weights. A model.json has the checksum of its arrays in it."""
        if not self.folder:
            file = published.published_file(self.source, "model.safetensors")
        else:
            file = self.folder / ("model.safetensors" if self.is_published else "model/model.json")
        return sha256_of(file)


def source_of(experiment: Experiment, fields: Mapping[str, Any]) -> str:
    """The start that the fields name, or "". A config takes part by listing the fields that a start decides."""
    return fields.get(FIELD, "") if hasattr(experiment.config_module, "FROM_START") else ""


def read_start(source: str) -> Start:
    folder = expanded(source)
    if published.is_published(source):
        shown = stored_fields.GPT2 | published.gpt2_sizes(source)
        return Start(source, "GPT-2", shown, {}, folder if folder.is_dir() else None, is_published=True)
    if folder.resolve().name == "model" and (folder / "model.json").is_file():
        folder = folder.resolve().parent
    file = folder / "model" / "model.json"
    if not file.is_file():
        raise InputError(f"cannot start from {source}: {_lack(folder)}")
    try:
        kind, shown = stored_fields.of_model(_read(file)["model"])
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{file} does not describe a model ({type(error).__name__}: {error})") from None
    run = _run_of(folder)
    return Start(source, kind, shown, _read(run / "config.json") if run else {}, folder, run)


def of_loaded(source: str) -> Start:
    """The start for a model that has been loaded already, and so is not refused for what its folder lacks."""
    try:
        return read_start(source)
    except InputError:
        return Start(source, "model", {}, {})


def _run_of(folder: Path) -> Path | None:
    """One of several models, such as a ladder's, has checkpoints of its own, and its parent has the config.json."""
    if (folder / "config.json").is_file():
        return folder
    parent = folder.resolve().parent
    return parent if (folder / "checkpoints").is_dir() and (parent / "config.json").is_file() else None


def _lack(folder: Path) -> str:
    """Why the folder has no model to start from."""
    advice = "name the work directory of a run that trained a network, or a GPT-2"
    if not folder.is_dir():
        return f"{'it is a file' if folder.exists() else 'there is no such folder'}; {advice}"
    several = sorted(file.parents[1] for file in folder.glob("*/model/model.json"))
    if several:
        example = folder / sweeps.BEST if folder / sweeps.BEST in several else several[-1]
        return f"it has a folder for each of its models; name one, such as {example}"
    if (folder / "config.json").is_file() and not (folder / "results.json").is_file():
        return "that run has not finished; unless an error stopped it, repeat its command first"
    return f"it holds no saved model; {advice}"


def _read(file: Path) -> dict[str, Any]:
    try:
        content = dict(json.loads(file.read_bytes()))
        require_format(file, content.get("format", FORMAT), FORMAT)
    except InputError:
        raise
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"cannot read {file} ({type(error).__name__}: {error})") from None
    return content
