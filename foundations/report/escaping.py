"""Users' text is shown as text: a character that would steer a terminal or break XML is written as its escape."""

import dataclasses
import re
from typing import Any

import numpy as np

_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"  # controls, but for tabs and line ends
    r"|\r(?!\n)"  # alone, it lets what follows overwrite the line
    r"|[\u202a-\u202e\u2066-\u2069]"  # these reverse the direction of what follows
    r"|[\ud800-\udfff\ufffe\uffff]"  # not characters; a file name that is not UTF-8 has the first kind
)


def printable(text: str) -> str:
    r"""The text with each control character spelt out, so that ESC reads \x1b. Tabs and line ends stay."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def drawable(value: Any) -> Any:
    """A copy of a figure, or of a part of one, with each text `printable`. A tab has no glyph, and becomes a space."""
    if isinstance(value, str):
        return printable(value).replace("\t", " ")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: drawable(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return dataclasses.replace(value, **fields)
    if isinstance(value, dict):
        return {drawable(key): drawable(entry) for key, entry in value.items()}
    is_array_of_texts = isinstance(value, np.ndarray) and value.dtype.kind in "UO"
    if isinstance(value, list | tuple) or is_array_of_texts:
        return [drawable(entry) for entry in value]
    return value
