"""Reads what a run has left in its work directory, and writes nothing there."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from foundations.errors import InputError
from foundations.storage.arrays import Damaged
from foundations.storage.curves import RACE, History, read_history, read_race
from foundations.storage.files import read_json, reading
from foundations.storage.paths import expanded

FORMAT = 1  # the newest of config.json and results.json that can be read
CONFIG = "config.json"
NO_TRAININGS = ("checkpoints", "model", "figures", "tables", "tensorboard", "ensembles", "parts")


@dataclass(frozen=True, eq=False)
class StoredRun:
    """A run as its work directory has it.

    Attributes:
        folder: the work directory.
        experiment: the name of its script.
        settings: the config's fields by name.
        metrics: those of results.json, with None for a number that was not finite. An unfinished run has none.
        curves: the history of each training under the name of its subfolder, which is "" for the work directory
            itself; or of each optimizer in a race, at its best rate. A history has `steps`, and `scores` by name.
        finished: whether the run has written its results.
        checksums: the SHA-256 of the data that each field named, if the run recorded it.
        notes: what could not be read, in sentences for the user.
        digests: the SHA-256 of the user's "script", of the "optimizer" files and of the "start", where it had them.
        precision: the format of the numbers in which it ran, such as "float64".
    """

    folder: Path
    experiment: str
    settings: Mapping[str, Any]
    metrics: Mapping[str, Any] = field(default_factory=dict)
    curves: Mapping[str, History] = field(default_factory=dict)
    finished: bool = False
    checksums: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    digests: Mapping[str, str] = field(default_factory=dict)
    precision: str = "float32"

    @property
    def validation_loss(self) -> float | None:
        """The validation loss of the weights that were kept, without any penalty, as the mean over the seeds.

        It is None if the run has no validation data, has not ended its training, or holds several trainings.
        A script with a loop of its own may give it as the metric `validation_loss`.
        """
        if not self.curves:
            reported = self.metrics.get("validation_loss")
            return float(reported) if isinstance(reported, int | float) else None
        is_only_training = len(self.curves) == 1 and (self.finished or "" in self.curves)
        return next(iter(self.curves.values())).validation_loss if is_only_training else None


def read_run(folder: str | Path) -> StoredRun:
    """The run in the work directory `folder`, finished or not, with the settings that its config.json lists."""
    folder = expanded(folder)
    settings = _read_config(folder)
    experiment = settings.pop("experiment")
    settings.pop("format", None)

    results_file = folder / "results.json"
    finished = results_file.is_file()
    results = read_json(results_file, FORMAT) if finished else {}
    with reading(results_file):
        metrics = dict(results.get("metrics", {}))
        precision = dict(results.get("environment", {})).get("precision", "float32")
    checksums = results["data"] if isinstance(results.get("data"), dict) else {}

    curves = read_race(folder)
    notes = []
    if experiment == "optimizers" and finished and not curves:
        notes.append(f"The curves of {folder} are left out: its {RACE} is missing, or has other columns.")
    for place in _places(folder):
        try:
            history = read_history(place)
        except Damaged as error:
            notes.append(f"The curves of {place} are left out: {error}.")
            continue
        if history:
            curves["/".join(place.relative_to(folder).parts)] = history
    with reading(folder):
        digests = {file.stem: file.read_text("utf-8", errors="replace") for file in folder.glob("*.sha256")}
    return StoredRun(
        folder, experiment, settings, metrics, curves, finished, checksums, tuple(notes), digests, precision
    )


def _read_config(folder: Path) -> dict[str, Any]:
    with reading(folder):
        if not folder.exists():
            raise InputError(f"there is no folder {folder}")
        if not folder.is_dir():
            raise InputError(f"{folder} is a file; give the work directory of a run")
        if not (folder / CONFIG).exists():
            raise InputError(f"{folder} is not the work directory of a run: it has no {CONFIG}{_hint(folder)}")
    config = read_json(folder / CONFIG, FORMAT)
    if not isinstance(config.get("experiment"), str):
        raise InputError(f"{folder} is not the work directory of a run: its {CONFIG} names no experiment")
    return config


def _hint(folder: Path) -> str:
    if any(folder.glob(f"*/{CONFIG}")):
        return f"; for the runs inside it, write '{folder / '*'}'"
    if (folder.absolute().parent / CONFIG).is_file():
        return f"; it is a part of the run {folder.parent}"
    return ""


def _places(folder: Path) -> Iterator[Path]:
    """The folder, and those below it in which the same run may have trained."""
    for place, subfolders, files in os.walk(folder):
        if CONFIG in files and Path(place) != folder:
            subfolders.clear()  # another run was started inside this one
            continue
        subfolders[:] = sorted(name for name in subfolders if name not in NO_TRAININGS)
        yield Path(place)
