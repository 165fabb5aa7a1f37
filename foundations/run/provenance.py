"""What results.json records of where its numbers came from."""

import functools
import importlib.metadata
import os
import platform
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from foundations import __version__
from foundations.storage.checksums import Record
from foundations.storage.files import sha256_of
from foundations.storage.paths import expanded

LIBRARIES = ("jax", "jaxlib", "flax", "optax", "numpy", "scipy", "scikit-learn", "clarabel", "sacrebleu", "matplotlib")
INPUT_FIELDS = ("data", "test_data", "file")  # a file that one of these names counts, whatever has read it


def environment(precision: str = "widest") -> dict[str, Any]:
    import jax

    from foundations import hardware

    return {
        "foundations": __version__,
        "python": platform.python_version(),
        **_versions(),
        "system": f"{platform.system()} {platform.machine()}",
        "backend": jax.default_backend(),
        "device": jax.devices()[0].device_kind,
        "devices": jax.device_count(),
        "processes": jax.process_count(),
        **hardware.arithmetic(precision),
    }


@functools.cache
def _versions() -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in LIBRARIES}


def data(record: Record, fields: Mapping[str, Any]) -> dict[str, str]:
    """The SHA-256 of each source that was read: under the field that holds its path, or else under its own name."""
    paths = {name: expanded(value) for name, value in fields.items() if value and isinstance(value, str)}
    found: dict[str, str] = {}
    for source, checksum in record.checksums().items():
        naming = [name for name, path in paths.items() if path == source]
        found |= dict.fromkeys(naming or [str(source)], checksum)
    for name in INPUT_FIELDS:
        is_unrecorded = name in paths and name not in found
        if is_unrecorded and os.path.isfile(paths[name]) and os.access(paths[name], os.R_OK):  # noqa: PTH113 (a name that is too long is no error here)
            found[name] = sha256_of(paths[name])
    return found


def pasteable(command: str) -> str:
    """The command, begun so that a shell in the current directory starts this same program, in the same precision."""
    program, *arguments = shlex.split(command)
    start = [program]
    if program == "python" and not _is_this_environments(program):
        start = [sys.executable]
    elif program == "foundations" and not _is_this_environments(program):
        start = [sys.executable, "-m", "foundations"]
    elif program == "launch.sh" and not shutil.which(program):  # it was started as `bash launch.sh`
        start = ["./launch.sh"]
    precision = os.environ.get("FOUNDATIONS_PRECISION")
    settings = [f"FOUNDATIONS_PRECISION={precision}"] if precision else []
    return shlex.join([*settings, *start, *arguments])


def _is_this_environments(program: str) -> bool:
    """Whether a shell finds the program beside the Python that is running."""
    found = shutil.which(program)
    return found is not None and Path(found).parent == Path(sys.executable).parent
