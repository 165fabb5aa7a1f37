"""JSON records: one on each line, or a list of them."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foundations.data.content import require_room
from foundations.data.rows.hints import Hints
from foundations.data.rows.sheets import Number, Row, Sheet, cell_of
from foundations.errors import InputError

START = re.compile(r'\s*(\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*"\s*:|\s*(\[\s*\[\s*["\d-]|\["[^\n]*"\]\n\[")')
_DECODER = json.JSONDecoder(parse_float=Number, parse_int=Number, parse_constant=Number)


def read(text: str, path: Path, hints: Hints) -> Sheet:
    """A row for each record, with a column for each key. A key that a record lacks is an empty cell."""
    is_list = re.match(r"\s*\[\s*[{\[]", text) is not None
    place = "row" if is_list else "line"
    found = {}
    for number, record in enumerate(_parsed(text, path, 1), 1) if is_list else _lines(text, path):
        if not isinstance(record, dict):
            raise InputError(f'{path}, {place} {number}: expected a record, such as {{"text": "…"}}')
        found[number] = dict(_flattened(record))
    if len(found) == 1 and any(key.endswith(".1") for record in found.values() for key in record):
        raise InputError(f"{path} is one JSON object of columns; in pandas, save it with orient='records'")
    fullest = max(found.values(), key=len)  # its order is the file's, where other records leave keys out
    others = {key: None for record in found.values() for key in record if key not in fullest}
    names = (*others, *fullest)
    require_room(path, len(found), len(names) - 1)
    rows = [Row(number, [cell_of(record.get(name)) for name in names]) for number, record in found.items()]
    has_last_column = all(names[-1] in record for record in found.values()) if names else True
    return Sheet(path, rows, ("These are JSON records.",), names, place=place, has_last_column=has_last_column)


def _lines(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    for number, line in lines:
        record = _parsed(line, path, number)
        if number == lines[0][0]:
            require_room(path, len(lines), len(record) - 1)  # before the slow part
        yield number, record


def _parsed(text: str, path: Path, first_line: int) -> Any:
    advice = "write one whole record on each line"
    try:
        value = _DECODER.decode(text)
        json.dumps(value, ensure_ascii=False).encode()  # JSON can spell half a character, which nothing can print
    except json.JSONDecodeError as error:
        place = f"{path}, line {first_line + error.lineno - 1}"
        raise InputError(f"{place}: this is not JSON ({error.msg}); {advice}") from None
    except UnicodeError:
        raise InputError(
            f"{path}, line {first_line}: an escape such as \\ud83d is half a character; remove it"
        ) from None
    except RecursionError as error:
        raise InputError(f"{path}, line {first_line}: this is not JSON ({error}); {advice}") from None
    return value


def _flattened(record: dict, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The record's values. Those of a record within it get names such as translation.en."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
