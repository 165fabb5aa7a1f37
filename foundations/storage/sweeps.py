"""A sweep's folder: sweep.json lists its points, and each point is an ordinary work directory beside that file."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from foundations.errors import InputError
from foundations.storage.files import read_json, reading, write_json, write_whole

FORMAT = 1
INDEX = "sweep.json"
FAILURE = "failure.txt"  # in a point's folder, one line on why it has no result
BEST = "best"  # a link to the chosen point

Points: TypeAlias = dict[Path, dict[str, Any]]  # the swept settings of each point, under its folder


def read_points(folder: Path) -> Points:
    """The points that the sweep in `folder` lists."""
    path = folder / INDEX
    with reading(path):
        points = read_json(path, FORMAT)["points"]
        if not points:
            raise InputError(f"{path} lists no points")
        return {folder / point["folder"]: dict(point["settings"]) for point in points}


def earlier_points(folder: Path, experiment: str) -> Points:
    """The points that `folder` has so far. It is refused if it holds anything but a sweep of this experiment."""
    with reading(folder):
        others = [name for name in ("config.json", "results.json", "report.html") if (folder / name).exists()]
        others += [path.name for path in folder.glob("point-*")]
        is_sweep = (folder / INDEX).is_file()  # asked last, since another task may be starting the sweep
    if not is_sweep and others:
        raise InputError(f"{folder} holds {others[0]}, which is not from this sweep; choose another --workdir")
    if not is_sweep:
        return {}
    swept = read_json(folder / INDEX, FORMAT).get("experiment")
    if swept != experiment:
        raise InputError(f"{folder} holds a sweep of {swept}, not of {experiment}; choose another --workdir")
    return read_points(folder)


def write_points(folder: Path, experiment: str, points: Points) -> None:
    listed = [{"folder": place.name, "settings": settings} for place, settings in points.items()]
    write_json(folder / INDEX, {"format": FORMAT, "experiment": experiment, "points": listed})


def failure_of(point: Path) -> str:
    path = point / FAILURE
    with reading(path):
        return " ".join(path.read_text("utf-8", errors="replace").split()) if path.is_file() else ""


def record_failure(point: Path, reason: str) -> None:
    write_whole(point / FAILURE, f"{reason}\n")


def is_finished(point: Path) -> bool:
    return (point / "results.json").is_file()


def has_ended(point: Path) -> bool:
    return is_finished(point) or (point / FAILURE).is_file()


def link_best(folder: Path, point: Path | None) -> None:
    """Points the link `best` at the chosen point, or removes it if there is none. A user's own `best` is left alone."""
    link = folder / BEST
    if link.is_symlink():
        link.unlink()
    if point:
        with contextlib.suppress(OSError):  # some file systems have no links, and the report names the point too
            link.symlink_to(point.name, target_is_directory=True)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder, and keeps other processes from writing the sweep's own files during the block."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder / ".lock", os.O_WRONLY | os.O_CREAT, 0o666)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot write to the work directory {folder}: {cause}; choose another --workdir") from None
    try:
        with contextlib.suppress(OSError):  # some network file systems have no locks
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)
