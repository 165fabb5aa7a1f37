"""Whether the code and the files behind finished runs are still as they were."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from foundations.errors import InputError
from foundations.run import own_code, workdir
from foundations.run.experiment import Experiment
from foundations.storage.files import read_json, sha256_of
from foundations.storage.paths import expanded


def require_as_they_were(folders: Iterable[Path], experiment: Experiment) -> None:
    """Refuses finished runs that would no longer give the same result. A sweep does not repeat finished runs."""
    checksum = functools.cache(sha256_of)
    for folder in folders:
        fields = workdir.deciding_fields(folder, experiment)
        recorded = read_json(folder / "results.json", workdir.FORMAT).get("data")
        changed = [code.name for code in own_code.edited(folder, experiment, fields)]
        if isinstance(recorded, dict):
            changed += _changed_files(recorded, fields, checksum)
        if changed:
            raise InputError(f"{changed[0]} has changed since {folder} finished; {workdir.ELSEWHERE}")


def _changed_files(
    recorded: Mapping[str, str], fields: Mapping[str, Any], checksum: Callable[[Path], str]
) -> list[str]:
    """The files that no longer have their `recorded` checksum, which is under their field or else their path."""
    names = {str(fields.get(source, source)): digest for source, digest in recorded.items()}
    files = [name for name in names if os.path.isfile(expanded(name))]  # noqa: PTH113 (too long a name is no error here)
    return [name for name in files if checksum(expanded(name)) != names[name]]
