"""Paths as users write them, which may hold any character."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path


def expanded(name: str | Path) -> Path:
    """The path with a leading ~ or ~user replaced by that home folder. Any other ~, as in ~old or ./~, is a letter."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib raises if there is no such user)
    return path.absolute() if str(path).startswith("~") else path  # so that expanding it again changes nothing


@contextlib.contextmanager
def plainly_named(folder: Path) -> Iterator[Path]:
    """A temporary link to `folder`, for a library that would read a name such as try[1] as a pattern or a URL."""
    with tempfile.TemporaryDirectory() as scratch:
        link = Path(scratch, "folder")
        link.symlink_to(folder.resolve(), target_is_directory=True)
        yield link
