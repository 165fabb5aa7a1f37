"""From a path to its bytes and its text. The content tells the format; the extension plays no part."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any, NamedTuple

import charset_normalizer

from foundations.errors import InputError
from foundations.problems.regression import MAX_CELLS, MAX_FEATURES
from foundations.storage import checksums

MAX_BYTES = 256_000_000  # after decompression
ENCODINGS = {"utf-8": "UTF-8", "utf-16": "UTF-16", "cp1252": "Windows-1252"}  # the first that fits is taken
WORKBOOK = "xl/workbook.xml"  # the member of a zip that makes it an .xlsx file

_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
_COMPRESSED |= {b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)}
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old Excel or Word file, or one with a password",
    b"{\\rtf": "a rich-text document",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
    b"PAR1": "a Parquet file",
    b"ARROW1": "an Arrow file",
    b"\x89HDF": "an HDF5 file",
    b"\x93NUMPY": "a single NumPy array",
    b"MATLAB": "a MATLAB file",
    b"SQLite format": "a database",
    b"%PDF": "a PDF",
}
_PACKED = re.compile(rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|.{257}ustar(\0|  \0)", re.DOTALL)
_CLUTTER = re.compile(r"^__MACOSX/|(^|/)(\.DS_Store)?$")  # in a zip: folders, and what macOS adds
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1a]")


class Decoded(NamedTuple):
    text: str  # with the file's own line ends
    note: str  # names the encoding


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked from gzip, bzip2, xz or a zip of one file. An .npz or .xlsx file stays whole."""
    members = read_members(path)
    if len(members) != 1:
        raise InputError(f"{path} is a zip of {len(members)} files; unpack it and name one")
    (content,) = members.values()
    return content


def read_members(path: Path, source: Path | None = None) -> dict[Path, bytes]:
    """The unpacked content of each file in a zip, by path. Any other file, .npz and .xlsx too, gives one entry.

    `source` is the folder in which the file was found, if any, towards whose checksum it counts.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_long(path)
        with path.open("rb") as file:
            content = _limited(file, path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    checksums.note_file(path, content, source or path)
    try:
        opener = next((opener for mark, opener in _COMPRESSED.items() if content.startswith(mark)), None)
        if opener:
            content = _limited(opener(io.BytesIO(content)), path)
        return _unzipped(content, path) if is_zip(content) else {path: content}
    except InputError:
        raise
    except (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is a damaged or truncated archive ({error}); fetch or save it again") from None


def is_zip(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04")


def decode(content: bytes, path: Path) -> str:
    """The text of a file whose encoding the user has no flag to name, with "\\n" for every line end."""
    return with_line_feeds(decoded(content, path, None).text)


def decoded(content: bytes, path: Path, encoding: str | None) -> Decoded:
    """The bytes as text, in `encoding` or else in one of `ENCODINGS`. Binary files are refused.

    `encoding` is "" if the user could name one and has not, and None if there is no flag for it.
    """
    _refuse_foreign(content, path)
    allowed = [_codec(encoding)] if encoding else list(ENCODINGS)
    if content.startswith(codecs.BOM_UTF8):
        allowed = ["utf-8"]  # the file states its own encoding
    # Left free, the library garbles most Windows files.
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=allowed, threshold=math.inf, preemptive_behaviour=False
    )
    found = {_codec(name): match for match in matches for name in match.could_be_from_charset}
    chosen = next((name for name in allowed if name in found), None)
    if chosen == "cp1252" and not encoding and found[chosen].chaos >= 1:
        chosen = None  # nearly any bytes are valid Windows-1252, but another alphabet reads as nonsense
    if chosen is None or _is_binary(str(found[chosen])):
        wanted = encoding or "UTF-8, UTF-16 or Windows-1252"
        by_flag = "" if encoding is None else ", or name its encoding, as in --config.encoding=cp1251 or utf-16-le"
        raise InputError(f"{path} is binary, or is not text in {wanted}; save it as UTF-8{by_flag}")
    text = str(found[chosen]).removesuffix("\x1a")  # DOS ends a file so
    text = text.lstrip("\ufeff").replace("\n\ufeff", "\n")  # files that were joined keep their byte-order marks
    flag = "" if encoding is None else " (--config.encoding)"
    return Decoded(text, f"The encoding is {ENCODINGS.get(chosen, chosen)}{flag}.")


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _codec(encoding: str) -> str:
    """Python's own name for a text encoding."""
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(f"unknown encoding {encoding!r}; use a name such as cp1251, gbk or utf-16-le") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def _is_binary(text: str) -> bool:
    sample = text[:100_000]
    return "\0" in text or 20 * len(_CONTROL.findall(sample)) > len(sample) + 20


def _refuse_foreign(content: bytes, path: Path) -> None:
    if is_zip(content):
        raise _foreign(path, "a workbook or an archive of arrays")
    for mark, kind in _FOREIGN.items():
        if content.startswith(mark):
            raise _foreign(path, kind)
    if _PACKED.match(content):
        raise InputError(f"{path} is a tar, 7z, RAR or Zstandard archive; unpack it first")
    if content.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is only Git LFS's pointer to a file; fetch that with `git lfs pull`")


def require_room(path: Path, rows: int, features: int) -> None:
    if features > MAX_FEATURES:
        raise InputError(f"{path} has {features:,} features, and the limit is {MAX_FEATURES:,}; keep fewer of them")
    if rows * features > MAX_CELLS:
        limit = f"the limit is {MAX_CELLS:,} cells; keep at most {MAX_CELLS // features:,} rows"
        raise InputError(f"{path} has {rows:,} rows of {features:,} features, and {limit}")


def _unzipped(content: bytes, path: Path) -> dict[Path, bytes]:
    archive = zipfile.ZipFile(io.BytesIO(content))
    members = [member for member in archive.infolist() if not _CLUTTER.search(member.filename)]
    names = [member.filename for member in members]
    if sum(member.file_size for member in members) > MAX_BYTES:
        raise too_long(path)
    if WORKBOOK in names or (names and all(name.endswith(".npy") for name in names)):
        return {path: content}
    if {"[Content_Types].xml", "mimetype"} & set(names):
        raise _foreign(path, "an office document, and not an .xlsx workbook")
    return {path / member.filename: _limited(archive.open(member), path) for member in members}


def _limited(stream: IO[bytes], path: Path) -> bytes:
    content = io.BytesIO()
    while True:
        piece = stream.read(2**22)
        if not piece:
            break
        content.write(piece)
        if content.tell() > MAX_BYTES:
            raise too_long(path)
    return content.getvalue()


def too_long(path: Path) -> InputError:
    return InputError(f"{path} holds more than the limit of {MAX_BYTES // 10**6} MB; keep a part of it")


def _foreign(path: Path, kind: str) -> InputError:
    return InputError(f"{path} is {kind}; save it as plain text, or a table as CSV, .xlsx, Parquet or .npz")
