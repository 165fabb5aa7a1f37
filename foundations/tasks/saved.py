"""A saved model: `model.json` describes it in plain values, and a folder beside that holds its arrays."""

import dataclasses
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from flax import traverse_util

from foundations import nn
from foundations.data.arrays import Damaged, checksum, load_arrays, require_whole, save_arrays
from foundations.data.encoding import Field
from foundations.data.files import write_json
from foundations.data.frames import Layout
from foundations.errors import InputError
from foundations.tasks.goals import Classes, Quantity
from foundations.tasks.inputs import Columns
from foundations.tasks.predictor import Predictor

FORMAT = 1

# The names and the fields of these dataclasses are the format. A new field needs a default.
KINDS: dict[str, type] = {
    "predictor": Predictor,
    "columns": Columns,
    "layout": Layout,
    "field": Field,
    "classes": Classes,
    "quantity": Quantity,
    "logistic": nn.Logistic,
    "feedforward": nn.FeedForward,
}
_NAMES = {kind: name for name, kind in KINDS.items()}


def save_model(model: Any, workdir: Path) -> None:
    """The arrays' folder is named by their checksum, so model.json changes from one whole model to another."""
    folder, flat = workdir / "model", traverse_util.flatten_dict(model.params, sep=":")
    arrays = {name: np.asarray(array) for name, array in flat.items()}
    place = folder / f"params-{checksum(arrays).hex()[:12]}"
    try:
        require_whole(place)
    except Damaged:
        save_arrays(place, arrays)
    write_json(folder / "model.json", {"format": FORMAT, "params": place.name, "model": _described(model)})
    for stale in set(folder.glob("params-*")) - {place}:
        shutil.rmtree(stale, ignore_errors=True)


def load_model(workdir: str | Path) -> Any:
    """The model that a finished run left in its work directory."""
    root = Path(workdir).expanduser()
    file = next((path for path in (root / "model" / "model.json", root / "model.json") if path.is_file()), None)
    if file is None and (root / "checkpoints").is_dir():
        raise InputError(f"the run in {root} has not finished; repeat its command to resume it")
    if file is None:
        raise InputError(f"{root} holds no saved model; name the work directory of a run that trained one")
    try:
        saved = json.loads(file.read_bytes())
        if saved["format"] > FORMAT:
            raise InputError(f"{file} was saved by a newer version of Foundations; upgrade to read it")
        model, arrays = _rebuilt(saved["model"]), load_arrays(file.parent / Path(saved["params"]).name)
        return dataclasses.replace(model, params=traverse_util.unflatten_dict(arrays, sep=":"))
    except Damaged as error:
        raise InputError(f"{error}; repeat the command that trained it, with the same --workdir") from None
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} does not describe a model ({type(error).__name__}: {error})") from None


def _described(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        fields = (field.name for field in dataclasses.fields(value) if field.name != "params")
        own = [
            name for name in fields if not (hasattr(value, "apply") and name in ("parent", "name"))
        ]  # flax adds them
        return {"kind": _NAMES[type(value)], **{name: _described(getattr(value, name)) for name in own}}
    return [_described(entry) for entry in value] if isinstance(value, list | tuple) else value


def _rebuilt(value: Any) -> Any:
    if isinstance(value, dict):
        return KINDS[value["kind"]](**{name: _rebuilt(entry) for name, entry in value.items() if name != "kind"})
    return tuple(map(_rebuilt, value)) if isinstance(value, list) else value
