"""Whether the code and the files behind a run are still as they were."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from foundations.errors import InputError
from foundations.run import workdir
from foundations.run.experiment import Experiment
from foundations.storage.files import read_json, reading
from foundations.storage.paths import expanded


def require_as_they_were(folders: Iterable[Path], experiment: Experiment) -> None:
    """Refuses finished runs that would no longer give the same result. A sweep keeps such runs without repeating them."""
    checksum = functools.cache(_checksum)
    for folder in folders:
        fields = workdir.deciding_fields(folder, experiment)
        recorded = read_json(folder / "results.json", workdir.FORMAT).get("data")
        changed = workdir.changed_code(folder, experiment, fields)
        if isinstance(recorded, dict):
            changed += _changed_files(recorded, fields, workdir.origin_of(folder), checksum)
        if changed:
            raise InputError(f"{changed[0]} has changed since {folder} finished; {workdir.ELSEWHERE}")


def _changed_files(
    recorded: Mapping[str, str], fields: Mapping[str, Any], origin: Path, checksum: Callable[[Path], str]
) -> list[str]:
    """The fields' files that no longer have their `recorded` checksum."""
    paths = {fields[name]: digest for name, digest in recorded.items() if isinstance(fields.get(name), str)}
    found = []
    for name, digest in paths.items():
        path = origin / expanded(name)
        with contextlib.suppress(OSError):  # as for a name that is too long to be a file's
            if path.is_file() and checksum(Path(os.path.realpath(path))) != digest:
                found.append(name)
    return found


def _checksum(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
