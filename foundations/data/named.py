"""Named data sets: found in FOUNDATIONS_DATA or the cache, or downloaded once and checked against their checksum."""

import os
import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from foundations.errors import InputError, unknown
from foundations.storage import checksums
from foundations.storage.downloads import cause_of
from foundations.storage.files import cache_folder
from foundations.storage.paths import expanded

RETRIES = 4  # pooch waits 1, 2, 3 and 4 s before them


class File(NamedTuple):
    name: str
    size: int
    sha256: str
    role: str = "train"
    encoding: str = ""  # where the content does not show it


@dataclass(frozen=True)
class DataSet:
    name: str
    url: str  # of the folder that holds its files
    files: Sequence[File]
    credit: str = ""
    target: str = ""
    lexicon: str = ""  # the one that suits its language


def _data_set(name: str, entry: dict) -> DataSet:
    fields = dict(entry)
    fields["files"] = [File(**file) for file in entry["files"]]
    return DataSet(name, **fields)


_LISTED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
SETS = {name: _data_set(name, entry) for name, entry in _LISTED.items()}


def locate(source: str | Path, shipped: Collection[str] = (), role: str = "train") -> list[Path]:
    """The files that a path or a data set's name stands for; none for one of the `shipped` names."""
    path = expanded(source)
    name = str(source)
    data = named_set(source)
    if data:
        if not has(source, role):
            raise InputError(f"the data set {name} has no {role} file")
        paths = [fetch(data, file) for file in data.files if file.role == role]
        checksums.name_files(name, paths)
        return paths
    if name in shipped and not path.is_file():
        return []
    if name and path.exists():
        return [path]
    if path.name != name or path.suffix:
        raise InputError(f"there is no file {path}")
    raise unknown("file or data set", name, [*shipped, *SETS])


def locate_one(source: str | Path, shipped: Collection[str] = (), role: str = "train") -> Path | None:
    paths = locate(source, shipped, role)
    if len(paths) > 1:
        raise InputError(f"{source} is running text, in several files; it has no rows or labels")
    return paths[0] if paths else None


def is_path(source: str | Path) -> bool:
    return os.path.exists(expanded(source))  # noqa: PTH110 (a name that is too long is no error here)


def named_set(source: str | Path) -> DataSet | None:
    return None if Path(source).is_file() else SETS.get(str(source))


def has(source: str | Path, role: str) -> bool:
    data = named_set(source)
    return data is not None and any(file.role == role for file in data.files)


def test_source(source: str | Path, test_data: str) -> str:
    """The second file, or a data set that has its own test files. It is empty if the test must be split off."""
    if test_data:
        return test_data
    return str(source) if has(source, "test") else ""


def role_in(source: str | Path, role: str) -> str:
    """The role to read from `source`: `role` if it is a data set with files for that role, and otherwise "train"."""
    return role if has(source, role) else "train"


def file_for(source: str, role: str) -> str | Path:
    """The data set's one file for that role, or else the source itself."""
    if not has(source, role):
        return source
    return locate_one(source, role=role) or source


def at_hand(data: DataSet) -> bool:
    """Whether all the data set's files are on this machine, so that it needs no download."""
    cached = cache_folder() / "data" / data.name
    provided = Path(os.environ.get("FOUNDATIONS_DATA") or os.devnull, data.name)
    return all((cached / file.name).is_file() or (provided / file.name).is_file() for file in data.files)


def fetch(data: DataSet, file: File) -> Path:
    import pooch

    folder = os.environ.get("FOUNDATIONS_DATA", "")
    path = Path(folder, data.name, file.name)
    if folder and path.is_file():
        if pooch.file_hash(str(path)) != file.sha256:
            raise InputError(f"{path} does not have the checksum of {data.name}; replace it, or name it as a file")
        return path
    pooch.get_logger().setLevel("WARNING")
    url = f"{data.url}/{file.name}"
    place = cache_folder() / "data" / data.name
    by_hand = (
        f"try again, run the command `fetch {data.name}` on a machine with a network, "
        f"or put the file at $FOUNDATIONS_DATA/{data.name}/{file.name}"
    )
    store = pooch.Pooch(place, f"{data.url}/", {file.name: f"sha256:{file.sha256}"}, retry_if_failed=RETRIES)
    bar = _Bar(data.name, file.size)
    try:
        downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16, timeout=30)
        return Path(store.fetch(file.name, downloader=downloader))
    except ValueError:
        raise InputError(f"the download of {url} is truncated or altered: its checksum is wrong; {by_hand}") from None
    except OSError as error:
        cause = "it was truncated" if "IncompleteRead" in str(error) else cause_of(error)
        raise InputError(f"cannot download {url} to {place}: {cause}; {by_hand}") from None
    finally:
        bar.close()


class _Bar:
    """A rich progress bar with the methods that pooch calls."""

    def __init__(self, name: str, size: int) -> None:
        from rich import console, progress

        self.total = size
        columns = f"Downloading {name}", progress.BarColumn(), progress.DownloadColumn()
        self._bar = progress.Progress(*columns, console=console.Console(stderr=True))
        self._task = self._bar.add_task("", total=size)

    def update(self, count: int) -> None:
        self._bar.start()
        self._bar.advance(self._task, count)

    def reset(self) -> None:
        self._bar.update(self._task, completed=0)

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
