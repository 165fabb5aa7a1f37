"""The checksums of the data that the readers read. Nothing is computed or kept outside a `recording`."""

import contextlib
import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Record:
    """A source is the name of a data set, or the path of a file or a folder."""

    parts: dict[str | Path, set[tuple[Path, str]]] = field(default_factory=dict)  # of each source, with their SHA-256
    names: dict[Path, str] = field(default_factory=dict)  # the data set to which a file belongs

    def add(self, source: str | Path, part: Path, content: bytes) -> None:
        self.parts.setdefault(source, set()).add((part, hashlib.sha256(content).hexdigest()))

    def checksums(self) -> dict[str | Path, str]:
        """The SHA-256 of each source. For several files it is that of their checksums, one on a line, by name."""
        found = {}
        for source, parts in self.parts.items():
            digests = [digest for _, digest in sorted(parts)]
            listing = "".join(f"{digest}\n" for digest in digests)
            found[source] = digests[0] if len(digests) == 1 else hashlib.sha256(listing.encode()).hexdigest()
        return found


_open: list[Record] = []


@contextlib.contextmanager
def recording() -> Iterator[Record]:
    """A record of what is read within the block. What is read within an inner recording belongs to that one alone."""
    _open.append(Record())
    try:
        yield _open[-1]
    finally:
        _open.pop()


def name_files(name: str, paths: Iterable[Path]) -> None:
    """Says that these files, if they come to be read, are the data set `name`."""
    if _open:
        _open[-1].names |= dict.fromkeys(paths, name)


def note_file(path: Path, content: bytes, source: Path) -> None:
    """Records a file as it is on the disk. Its `source` is the file itself, or the folder in which it was found."""
    if _open:
        record = _open[-1]
        record.add(record.names.get(source, source), path, content)


def note_values(name: str, values: Any) -> None:
    """Records a data set that has no file of its own. The `values` are a text, or lists and arrays of plain values."""
    if _open:
        text = values if isinstance(values, str) else json.dumps(values, default=lambda array: array.tolist())
        _open[-1].add(name, Path(), text.encode(errors="backslashreplace"))
