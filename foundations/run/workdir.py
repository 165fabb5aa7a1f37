"""Claims a work directory for one config and one process."""

import contextlib
import fcntl
import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foundations.errors import InputError
from foundations.storage.files import require_format, write_json

FORMAT = 1


@contextlib.contextmanager
def claimed(requested: str, experiment: str, config: dict[str, Any]) -> Iterator[Path]:
    """The directory, locked for the block. Another run's files are never touched."""
    folder = Path(requested or "runs").expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not requested:
            folder = _fresh(folder / f"{experiment}-{time.strftime('%Y%m%d-%H%M%S')}")
        _require_same(folder, experiment, config)
        tempfile.TemporaryFile(dir=folder).close()
        lock = (folder / ".lock").open("a")
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot write to the work directory {folder}: {cause}; choose another --workdir") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another run is using {folder}; wait for it, or choose another --workdir") from None
        except OSError:
            pass  # some network file systems have no locks
        _require_same(folder, experiment, config)
        write_json(folder / "config.json", {"format": FORMAT, "experiment": experiment, **config})
        yield folder


def _fresh(stem: Path) -> Path:
    folder, attempt = stem, 1
    while True:
        try:
            folder.mkdir()
        except FileExistsError:
            attempt += 1
            folder = stem.with_name(f"{stem.name}-{attempt}")
        else:
            return folder


def _require_same(folder: Path, experiment: str, config: dict[str, Any]) -> None:
    advice = "choose another --workdir"
    if not (folder / "config.json").exists():
        if taken := [name for name in ("results.json", "report.html") if (folder / name).exists()]:
            raise InputError(f"{folder} holds a {taken[0]} that is not from this run; {advice}")
        return
    try:
        saved = dict(json.loads((folder / "config.json").read_bytes()))
    except (TypeError, ValueError):
        saved = {}
    if saved.get("experiment") != experiment:
        raise InputError(f"{folder} holds a config.json that is not from the {experiment} experiment; {advice}")
    require_format(folder / "config.json", saved.get("format", FORMAT), FORMAT)
    for name, value in config.items():
        if saved.get(name, value) != value:  # a field added since that run is no conflict
            raise InputError(f"{folder} holds a run with {name}={saved[name]!r}, not {value!r}; {advice}")
