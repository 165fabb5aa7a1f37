"""What the user says about a file, so that it need not be guessed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

from foundations.errors import InputError, unknown

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
MARKS = {"point": ".", "comma": ","}

Header: TypeAlias = str | bool | int
Names: TypeAlias = str | Sequence[str | int]


@dataclass(frozen=True)
class Hints:
    """Each field is empty, or None, where the file's content must decide."""

    encoding: str | None = ""  # None where the user has no flags for this file
    separator: str = ""  # the character
    sheet: str = ""
    has_header: bool | None = None
    header_line: int | None = None
    mark: str = ""  # the decimal mark
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()  # columns
    keep_rows: bool = False

    @classmethod
    def of(
        cls,
        *,
        encoding: str = "",
        separator: str = "",
        sheet: str = "",
        header: Header = "",
        decimal: str = "",
        ignore: Names = "",
        keep: Names = "",
    ) -> Self:
        """Checks the arguments that `read_table` documents."""
        if decimal and decimal not in MARKS:
            raise unknown("decimal mark", decimal, MARKS)
        has_header, header_line = _header(header)
        kept = _names(keep)
        return cls(
            encoding=encoding,
            separator=_separator(separator),
            sheet=str(sheet),
            has_header=has_header,
            header_line=header_line,
            mark=MARKS.get(decimal, ""),
            ignore=_names(ignore),
            keep=tuple(name for name in kept if name != "rows"),
            keep_rows="rows" in kept,
        )

    def flag(self, name: str) -> str:
        """The words that end a note about something which the flag `name` overrides."""
        return "" if self.encoding is None else f" (--config.{name})"


NO_HINTS = Hints()
NO_FLAGS = Hints(encoding=None)


def _separator(name: str) -> str:
    if name in SEPARATORS:
        return SEPARATORS[name]
    if len(name) > 1 or name.isalnum() or name in ('"', "\n", "\r", "\0"):
        raise unknown("separator", name, SEPARATORS)
    return name


def _header(header: Header) -> tuple[bool | None, int | None]:
    """Whether there is a header, and its line."""
    word = str(header).lower()
    if word == "":
        return None, None
    if word in ("yes", "true"):
        return True, None
    if word in ("no", "false", "none"):
        return False, None
    if word.isdecimal() and len(word) < 10 and int(word) > 0:
        return True, int(word)
    raise InputError(f"header must be yes, no, or the number of its line from 1, and not {header!r}")


def _names(names: Names) -> tuple[str, ...]:
    entries = names if isinstance(names, Sequence) and not isinstance(names, str) else str(names).split(",")
    stripped = (str(entry).strip() for entry in entries)
    return tuple(entry for entry in stripped if entry)
