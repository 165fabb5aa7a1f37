"""Our own files: they appear whole or not at all, and carry the number of their format."""

import contextlib
import csv
import hashlib
import io
import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from foundations.errors import InputError

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")  # a spreadsheet may trim spaces, and take the full-width signs too
_SIGNED_NUMBER = re.compile(r"[+-][0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")


def write_whole(path: Path, content: str | bytes) -> None:
    """Writes beside `path` and renames, so that a kill or a full disk leaves the earlier file as it was."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if partial.is_file():
            partial.unlink()
        raise InputError(
            f"cannot write {path}: {error.strerror}; free some space or choose another --workdir"
        ) from None


def write_json(path: Path, value: Any) -> None:
    """Writes `value` as strict JSON, in which a number that is not finite becomes null."""
    text = json.dumps(_strict(value), indent=1, ensure_ascii=False, allow_nan=False)
    write_whole(path, f"{text}\n".encode(errors="backslashreplace"))  # JSON's escape, for a file name that is not UTF-8


def read_json(path: Path, newest: int) -> dict[str, Any]:
    """The object in one of our JSON files, whose format must be at most `newest`."""
    with reading(path):
        content = json.loads(path.read_bytes())
        require_format(path, content.get("format", newest), newest)
        return content


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns a failure to read `path`, or to make sense of what it holds, into one line that names it."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError, csv.Error):
        raise InputError(f"{path} is damaged: it does not hold what a run writes there") from None


def sha256_of(path: Path) -> str:
    """A file's checksum, as `sha256sum` prints it."""
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_format(path: Path | str, found: int, newest: int) -> None:
    if found > newest:
        raise InputError(f"{path} has format {found}, from a newer version of Foundations; upgrade to read it")


def write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    """Writes `rows`, each a sequence of cells, as a CSV file at `path`. The file appears whole or not at all.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which keeps it text. A number such
    as the label -1 is no formula, and is left as it is.
    """
    text = io.StringIO()
    writer = csv.writer(text)
    for row in rows:
        writer.writerow(map(_without_formula, row))
    write_whole(path, text.getvalue())


def _without_formula(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(entry) for entry in value]
    if hasattr(value, "tolist"):
        return _strict(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value


def cache_folder() -> Path:
    """Where compiled programs and downloads are kept. It is safe to delete."""
    chosen = os.environ.get("FOUNDATIONS_CACHE")
    if chosen:
        return Path(chosen)
    user_cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(user_cache) / "foundations"
