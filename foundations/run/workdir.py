"""Claims a work directory for one config and one process."""

import contextlib
import fcntl
import json
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from foundations.errors import InputError
from foundations.run import own_code, starts
from foundations.run.equivalence import are_equivalent, without_effect
from foundations.run.experiment import Experiment
from foundations.storage import sweeps
from foundations.storage.files import require_format, write_json, write_whole
from foundations.storage.paths import expanded
from foundations.storage.settings import as_stored

FORMAT = 1
RESERVED = ("format", "experiment")  # config.json has these beside the fields
ORIGIN = ".origin"  # holds the way from the work directory to where the paths in config.json start
START_DIGEST = "start.sha256"
SAVED_WORK = ("checkpoints/*/checksums.json", "runs.json")
ELSEWHERE = "choose another --workdir"


class Busy(InputError):
    """Another process is running in the work directory."""


class Request(NamedTuple):
    folder: str  # empty asks for a new one under runs/
    experiment: Experiment
    fields: dict[str, Any]
    defaults: dict[str, Any]


@contextlib.contextmanager
def claimed(request: Request) -> Iterator[Path]:
    """The directory, locked for the block. Another run's files are never touched."""
    folder = expanded(request.folder or "runs")
    experiment = request.experiment
    checksum = _checked_start(folder, request)
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if not request.folder:
            folder = new_folder(experiment.name)
        require_same(folder, request)
        tempfile.TemporaryFile(dir=folder).close()
        lock = (folder / ".lock").open("a")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Busy(f"another run is using {folder}; wait for it, or {ELSEWHERE}") from None
        except OSError:
            pass  # some network file systems have no locks
        require_same(folder, request)
        _store_config(folder, request)
        for code in own_code.of(experiment, request.fields):
            write_whole(folder / code.record, code.digest)
        if checksum:
            write_whole(folder / START_DIGEST, checksum)
        yield folder


def _store_config(folder: Path, request: Request) -> None:
    """Writes config.json. A field that it already has keeps its first spelling, with which saved work is marked."""
    experiment = request.experiment
    earlier = deciding_fields(folder, experiment)
    former = former_values(str(folder), experiment)  # left out, so that the old command keeps its meaning
    fields = {name: earlier.get(name, value) for name, value in request.fields.items() if name not in former}
    if not earlier:
        write_whole(folder / ORIGIN, os.fsencode(os.path.relpath(Path.cwd(), folder.resolve())))
    write_json(folder / "config.json", {"format": FORMAT, "experiment": experiment.name, **fields})


def deciding_fields(folder: Path, experiment: Experiment) -> dict[str, Any]:
    """The fields in the folder's config.json, without those that do not change the result."""
    left_out = {*RESERVED, *without_effect(experiment)}
    return {name: value for name, value in _read(folder / "config.json").items() if name not in left_out}


def require_usable(request: Request) -> None:
    """Makes the checks of `claimed` that write nothing."""
    folder = expanded(request.folder or "runs")
    _checked_start(folder, request)
    if request.folder:
        with _writing(folder):
            require_same(folder, request)


def _checked_start(folder: Path, request: Request) -> str:
    """The checksum of the run's start, or "" if it has none.

    A folder within the start is refused, and so is one that began from other weights.
    """
    source = starts.source_of(request.experiment, request.fields)
    if not source:
        return ""
    found = starts.read_start(source)
    home = found.run or found.folder
    stored = folder / START_DIGEST
    with _writing(folder):
        if home and folder.resolve().is_relative_to(home.resolve()):
            raise InputError(f"{folder} would change the start, {home}, which must stay as it is; {ELSEWHERE}")
        if request.folder:
            require_same(folder, request)
        earlier = stored.read_bytes() if request.folder and stored.is_file() else b""
    checksum = found.checksum()
    if earlier and earlier != checksum.encode():
        raise InputError(f"the weights in {source} have changed since {folder} started from them; {ELSEWHERE}")
    return checksum


def former_values(folder: str, experiment: Experiment) -> dict[str, Any]:
    """The entries of the config's FORMERLY for the fields that the run stored in `folder` lacks."""
    saved = _read(expanded(folder) / "config.json") if folder else {}
    if saved.get("experiment") != experiment.name:
        return {}
    formerly = getattr(experiment.config_module, "FORMERLY", {})
    return {name: value for name, value in formerly.items() if name not in saved}


def _read(stored: Path) -> dict[str, Any]:
    """The content of a config.json, which is empty if the file is missing or garbled."""
    try:
        return dict(json.loads(stored.read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


@contextlib.contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot write to the work directory {folder}: {cause}; {ELSEWHERE}") from None


def new_folder(name: str) -> Path:
    """Makes a folder under runs/, from this name and the time."""
    stem = Path("runs", f"{name}-{time.strftime('%Y%m%d-%H%M%S')}")
    folder = stem
    attempt = 1
    with _writing(stem.parent):
        stem.parent.mkdir(exist_ok=True)
        while True:
            try:
                folder.mkdir()
            except FileExistsError:
                attempt += 1
                folder = stem.with_name(f"{stem.name}-{attempt}")
            else:
                return folder


def require_same(folder: Path, request: Request) -> None:
    """Refuses a folder that holds anything but an earlier run of this request."""
    stored = folder / "config.json"
    name = request.experiment.name
    if not stored.exists():
        _require_no_other_run(folder)
        return
    # A field that was added since that run had its former value there, or else its default.
    saved = as_stored(request.defaults) | _read(stored) | former_values(str(folder), request.experiment)
    if saved.get("experiment") != name:
        raise InputError(f"{folder} holds a config.json that is not from the {name} experiment; {ELSEWHERE}")
    require_format(stored, saved.get("format", FORMAT), FORMAT)
    origin = origin_of(folder)
    free = without_effect(request.experiment)
    for field, value in as_stored(request.fields).items():
        if field not in free and not are_equivalent(saved[field], value, origin):
            raise InputError(f"{folder} holds a run with {field}={saved[field]!r}, not {value!r}; {ELSEWHERE}")
    _require_same_code(folder, request)


def origin_of(folder: Path) -> Path:
    """Where the run in `folder` was first started. One that did not record it is taken to have started here."""
    record = folder / ORIGIN
    return folder / os.fsdecode(record.read_bytes()) if record.is_file() else Path()


def _require_no_other_run(folder: Path) -> None:
    """Refuses a folder that has no config.json, and yet holds results or saved work, whose settings are unknown."""
    if (folder / sweeps.INDEX).exists():
        raise InputError(f"{folder} holds a sweep; repeat its --sweep flags, or {ELSEWHERE}")
    for file in ("results.json", "report.html"):
        if (folder / file).exists():
            raise InputError(f"{folder} holds a {file} that is not from this run; {ELSEWHERE}")
    for place in [folder, *folder.glob("*/")]:  # a run with several trainings gives each a subfolder
        is_own_run = os.path.exists(place / "config.json")  # noqa: PTH110 (a folder that cannot be read is no error here)
        if not is_own_run and any(any(place.glob(pattern)) for pattern in SAVED_WORK):
            found = f"{place} holds an earlier run's training, and no config.json gives its settings"
            raise InputError(f"{found}; restore {folder / 'config.json'}, or {ELSEWHERE}")


def _require_same_code(folder: Path, request: Request) -> None:
    """An edit to a loss or an optimizer changes no array's shape, so only this keeps its old training from resuming."""
    for code in own_code.edited(folder, request.experiment, request.fields):
        if any(folder.rglob("checkpoints")) or any(folder.rglob("runs.json")):
            changed = f"{code.name} has changed since it trained in {folder}"
            way_out = f"delete {folder / code.record} if the change does not affect the training"
            raise InputError(f"{changed}; {ELSEWHERE}, or {way_out}")
