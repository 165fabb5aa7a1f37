"""Named data sets: found in FOUNDATIONS_DATA or the cache, or downloaded once and checked against their checksum."""

import os
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from foundations.data.files import cache_folder
from foundations.errors import InputError, unknown


@dataclass(frozen=True)
class DataSet:
    name: str
    file: str
    url: str
    sha256: str
    size: int
    credit: str = ""
    target: str = ""


_LISTED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
SETS = {name: DataSet(name, **fields) for name, fields in _LISTED.items()}


def locate(source: str | Path, shipped: Collection[str] = ()) -> Path | None:
    """The file that a path or a data set's name stands for; None for one of the `shipped` names."""
    path, name = Path(source).expanduser(), str(source)
    if path.exists() and not (path.is_dir() and name in (*shipped, *SETS)):
        return path
    if name in SETS:
        return fetch(SETS[name])
    if name in shipped:
        return None
    if path.name != name or path.suffix:
        raise InputError(f"there is no file {path}")
    raise unknown("file or data set", name, [*shipped, *SETS])


def named_set(source: str | Path) -> DataSet | None:
    return None if Path(source).is_file() else SETS.get(str(source))


def fetch(data: DataSet) -> Path:
    import pooch

    if (folder := os.environ.get("FOUNDATIONS_DATA")) and (path := Path(folder, data.name, data.file)).is_file():
        if pooch.file_hash(str(path)) != data.sha256:
            raise InputError(f"{path} does not have the checksum of {data.name}; replace it, or name it as a file")
        return path
    pooch.get_logger().setLevel("WARNING")
    place = cache_folder() / "data" / data.name
    by_hand = f"try again, or put the file at $FOUNDATIONS_DATA/{data.name}/{data.file}"
    bar = _Bar(data)
    try:
        downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16, timeout=30)
        return Path(pooch.retrieve(data.url, f"sha256:{data.sha256}", data.file, place, downloader=downloader))
    except ValueError:
        raise InputError(
            f"the download of {data.url} is truncated or altered: its checksum is wrong; {by_hand}"
        ) from None
    except OSError as error:
        cause = "it was truncated" if "IncompleteRead" in str(error) else f"{type(error).__name__}: {error!s:.100}"
        raise InputError(f"cannot download {data.url} to {place}: {cause}; {by_hand}") from None
    finally:
        bar.close()


class _Bar:
    """A rich progress bar with the methods that pooch calls."""

    def __init__(self, data: DataSet) -> None:
        from rich import console, progress

        self.total = data.size
        columns = f"Downloading {data.name}", progress.BarColumn(), progress.DownloadColumn()
        self._bar = progress.Progress(*columns, console=console.Console(stderr=True))
        self._task = self._bar.add_task("", total=data.size)

    def update(self, count: int) -> None:
        self._bar.start()
        self._bar.advance(self._task, count)

    def reset(self) -> None:
        self._bar.update(self._task, completed=0)

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
