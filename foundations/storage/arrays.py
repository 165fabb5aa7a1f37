"""Named arrays in a folder, written by orbax. A folder appears whole or not at all, and lists its files' checksums."""

import contextlib
import glob
import hashlib
import json
import shutil
import signal
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from foundations.errors import InputError
from foundations.storage.files import reading, require_format, write_json
from foundations.storage.paths import plainly_named

FORMAT = 1
MANIFEST = "checksums.json"
CONTENTS = "_METADATA"  # where orbax lists the arrays
SPARE_BYTES = 1_000_000  # for orbax's own files


class Damaged(InputError):
    """The folder does not hold what was saved in it."""


def save_arrays(folder: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Writes the arrays to `folder`, replacing it. Empty arrays are left out, since orbax cannot store them."""
    kept = {name: np.asarray(array) for name, array in arrays.items() if np.size(array)}
    partial = folder.resolve().with_name(f"{folder.name}.partial")
    try:
        _require_room(partial.parent, sum(array.nbytes for array in kept.values()) + SPARE_BYTES)
        with _uninterrupted(), plainly_named(partial.parent) as parent, _checkpointer() as checkpointer:
            tree = kept or {"nothing": np.zeros(1)}  # orbax refuses an empty one
            checkpointer.save(parent / partial.name, tree, force=True)
            for marker in partial.glob("commit_success.txt"):
                marker.write_text("")  # it held the folder's full path, which a shared model should not tell
            files = {str(path.relative_to(partial)): _sha256(path) for path in partial.rglob("*") if path.is_file()}
            write_json(partial / MANIFEST, {"format": FORMAT, "sha256": files})
            shutil.rmtree(folder, ignore_errors=True)
            partial.rename(folder)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {folder}: {error!s:.200}; is the disk full?") from None
    finally:
        for left in partial.parent.glob(f"{glob.escape(partial.name)}*"):
            shutil.rmtree(left, ignore_errors=True)


def _require_room(parent: Path, size: int) -> None:
    """Raises OSError unless `size` bytes are free. On a full disk, orbax's threads print pages of tracebacks."""
    parent.mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(parent).free
    if free < size:
        raise OSError(f"it needs {size / 1e6:,.1f} MB, and {free / 1e6:,.1f} MB are free")


def require_whole(folder: Path) -> None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        require_format(folder, manifest["format"], FORMAT)
        altered = [name for name, sum_ in manifest["sha256"].items() if _sha256(folder / name) != sum_]
    except InputError:
        raise
    except (FileNotFoundError, NotADirectoryError):
        raise Damaged(f"{folder} lacks some of its files") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Damaged(f"{folder / MANIFEST} is garbled") from None
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from None
    if altered:
        raise Damaged(f"{folder / altered[0]} does not match its checksum")


def load_arrays(folder: Path) -> dict[str, np.ndarray]:
    """The arrays saved in `folder`, as NumPy, so that the devices and precision of the saving process do not matter."""
    require_whole(folder)
    with _uninterrupted(), plainly_named(folder) as link, _checkpointer() as checkpointer:
        return {name: np.asarray(array) for name, array in checkpointer.restore(link).items()}


def load_some_arrays(folder: Path, prefixes: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Like `load_arrays`, for the arrays whose names start with one of the `prefixes`. No other is decoded."""
    import orbax.checkpoint as ocp

    require_whole(folder)
    with reading(folder / CONTENTS):  # orbax's own listing opens every array, which takes half as long as loading them
        entries = json.loads((folder / CONTENTS).read_bytes())["tree_metadata"].values()
        names = [entry["key_metadata"][0]["key"] for entry in entries]
    wanted = {name: ocp.RestoreArgs(restore_type=np.ndarray) for name in names if name.startswith(prefixes)}
    if not wanted:
        return {}
    request = ocp.args.PyTreeRestore(dict.fromkeys(wanted, 0), restore_args=wanted, partial_restore=True)
    with _uninterrupted(), plainly_named(folder) as link, _checkpointer() as checkpointer:
        return dict(checkpointer.restore(link, args=request))


def _checkpointer() -> Any:
    """An orbax checkpointer that waits for no other process, since each process has a folder of its own."""
    import orbax.checkpoint as ocp

    me = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(me, {me}, f"process-{me}")
    return ocp.Checkpointer(ocp.PyTreeCheckpointHandler(multiprocessing_options=alone), multiprocessing_options=alone)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum(arrays: Mapping[str, np.ndarray]) -> bytes:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.digest()


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """Holds Ctrl-C back until the block ends: orbax's threads do not survive it."""
    held: list[int] = []
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()

    def hold(number: int, frame: object) -> None:
        held.append(number)

    handlers = {number: signal.signal(number, hold) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])
