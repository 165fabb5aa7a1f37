"""From a path to its bytes and its text. The content tells the format; the extension plays no part."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from foundations.errors import InputError
from foundations.problems.regression import MAX_FEATURES

MAX_BYTES = 256_000_000  # after decompression
MAX_CELLS = 20_000_000  # rows × features, since tables are dense in memory

_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
_COMPRESSED |= {b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)}
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an Excel or Word file",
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
_STRAY = re.compile("[\udc80-\udcff]")
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1a]")
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked from gzip, bzip2, xz or a zip of one file. An .npz archive is returned as it is."""
    members = read_members(path)
    if len(members) != 1:
        raise InputError(f"{path} is a zip of {len(members)} files; unpack it and name one")
    (content,) = members.values()
    _refuse_foreign(content, path)
    return content


def read_members(path: Path) -> dict[Path, bytes]:
    """The unpacked content of each file in a zip, by path. A file that is no zip, or is an .npz, gives one entry."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_long(path)
        with path.open("rb") as file:
            content = _limited(file, path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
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
    """The bytes as text, in whichever encoding they have, with "\\n" for every line end. Binary files are refused."""
    _refuse_foreign(content, path)
    many_zeros = b"\0" in content and 20 * content.count(b"\0") > len(content) + 20  # a stray one makes no UTF-16
    if many_zeros or content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        match = charset_normalizer.from_bytes(content, cp_isolation=_WIDE, threshold=1.0).best()
        text = "\0" if match is None else str(match)
    else:
        text = _from_narrow(content.removeprefix(codecs.BOM_UTF8))
    sample = text[:100_000]
    many_controls = 20 * len(_CONTROL.findall(sample)) > len(sample) + 20
    if "\0" in text or many_controls:
        raise _foreign(path, "a binary file")
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n")  # files that were joined keep their byte-order marks


def _from_narrow(content: bytes) -> str:
    """Decodes UTF-8 or Windows-1252. UTF-8 keeps its accents if it is cut within a letter or has stray bytes."""
    text = content.decode("utf-8", "surrogateescape")
    if text.isascii() or not _STRAY.search(text):
        return text
    strays = len(text) - len(text.encode("utf-8", "ignore").decode())
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    if 2 * strays > beyond_ascii:
        return content.decode("cp1252", "replace")
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(content)
    return _STRAY.sub(_as_windows_letter, text)


def _as_windows_letter(stray: re.Match) -> str:
    byte = ord(stray[0]) & 0xFF
    return bytes([byte]).decode("cp1252", "replace")


def _refuse_foreign(content: bytes, path: Path) -> None:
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
    if names and all(name.endswith(".npy") for name in names):
        return {path: content}
    if {"[Content_Types].xml", "mimetype"} & set(names):
        raise _foreign(path, "a spreadsheet or another office document")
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
    return InputError(f"{path} is {kind}; save it as plain text, or a table as CSV, TSV, LIBSVM or .npz")
