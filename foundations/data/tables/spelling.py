"""How names and values are compared, and how words are counted."""

import re
import unicodedata

import regex

from foundations.data.tables import numerals
from foundations.text.unspaced import LETTERS

_WORD = regex.compile(rf"[{LETTERS}]{{1,2}}|[^\s{LETTERS}]+")


def plain(name: str) -> str:
    """A column's name, without what people vary in typing it."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name)).strip().casefold()


def tidy(value: str) -> str:
    """A value with composed accents and single spaces."""
    return " ".join(unicodedata.normalize("NFC", value).split())


def folded(value: str) -> str:
    """A value without its case and its final full stop, unless it has only one or two characters. 2.0 is 2."""
    short = re.sub(r"^(-?\d+)\.0$", r"\1", tidy(unicodedata.normalize("NFKC", value)))
    return short.casefold().rstrip(".") if len(short) > 2 else short


def count_words(cell: str) -> int:
    """The words with a letter in them, at the start of a cell. Where there are no spaces, two characters are one."""
    if numerals.is_number(cell[:400]):
        return 0
    return sum(any(map(str.isalpha, word)) for word in _WORD.findall(cell[:400]))
