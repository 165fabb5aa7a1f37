"""open_file() and read_sheet(): the one way from a path to rows. A new format is a reader and a line in `FORMATS`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from foundations.data import content
from foundations.data.rows import arff, delimited, parquet, records, workbooks
from foundations.data.rows.hints import SEPARATORS, Hints
from foundations.data.rows.sheets import Sheet
from foundations.errors import InputError


class Format(NamedTuple):
    is_binary: bool
    recognises: Callable  # from the file's bytes if the format is binary, and otherwise from its text
    read: Callable[..., Sheet]  # from the same, the path and the hints


def _is_workbook(raw: bytes) -> bool:
    return content.is_zip(raw) and content.WORKBOOK.encode() in raw


FORMATS = {
    "xlsx": Format(True, _is_workbook, workbooks.read),
    "parquet": Format(True, re.compile(rb"PAR1[\x00-\x1f]").match, parquet.read),
    "json": Format(False, records.START.match, records.read),
    "arff": Format(False, arff.START.match, arff.read),
}


@dataclass(frozen=True)
class File:
    path: Path
    format: str  # one of FORMATS, "npz", or "text" for any other text
    raw: bytes = b""  # of a binary format
    text: str = ""  # of any other, with "\n" for every line end
    notes: tuple[str, ...] = ()


def open_file(path: Path, hints: Hints) -> File:
    """Unpacks a file, finds its format, and decodes it unless that is binary."""
    return file_of(content.read_bytes(path), path, hints)


def file_of(raw: bytes, path: Path, hints: Hints) -> File:
    """As `open_file`, for bytes that are already unpacked."""
    for name, known in FORMATS.items():
        if known.is_binary and known.recognises(raw):
            return File(path, name, raw)
    if content.is_zip(raw):
        return File(path, "npz", raw)
    text, note = content.decoded(raw, path, hints.encoding)
    text = content.with_line_feeds(text)
    name = next((name for name, known in FORMATS.items() if not known.is_binary and known.recognises(text)), "text")
    return File(path, name, text=text, notes=(note,))


def read_sheet(file: File, hints: Hints, separators: str = "".join(SEPARATORS.values())) -> Sheet:
    """The file's rows. In delimited text, the separator is the one in `hints`, or else the best of `separators`."""
    if file.format == "npz":
        raise InputError(f"{file.path} holds arrays, and this needs rows of text")
    if file.format == "text":
        sheet = delimited.read(file.text, file.path, hints, separators)
    else:
        sheet = FORMATS[file.format].read(file.raw or file.text, file.path, hints)
    return sheet._replace(notes=(*file.notes, *sheet.notes))
