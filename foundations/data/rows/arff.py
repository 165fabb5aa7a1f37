"""ARFF, the format of Weka and OpenML, read by liac-arff."""

import re
from pathlib import Path

from foundations.data.content import require_room
from foundations.data.rows.hints import Hints
from foundations.data.rows.sheets import Row, Sheet, cell_of
from foundations.errors import InputError

START = re.compile(r"(?:\s*+%[^\n]*+)*+\s*+@relation\s", re.IGNORECASE)
_ATTRIBUTE = r"""(?im)^(@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)"""


def read(text: str, path: Path, hints: Hints) -> Sheet:
    import arff

    lines = [line.strip() for line in text.split("\n")]
    start = next((number for number, line in enumerate(lines, 1) if line.lower().startswith("@data")), None)
    if start is None:
        raise InputError(f"{path} is an ARFF file with no @data line")
    numbers = [number for number, line in enumerate(lines[start:], start + 1) if line and not line.startswith("%")]
    heading = "\n".join(lines[:start]).replace("\t", " ")
    require_room(path, len(numbers), len(re.findall(_ATTRIBUTE, heading)) - 1)
    heading = re.sub(_ATTRIBUTE + "integer.*", r"\1numeric", heading)  # the library would cut off any decimals
    heading = re.sub(_ATTRIBUTE + "date.*", r"\1string", heading)  # it has no dates
    body = [line if "," in line else line.replace("\t", ",") for line in lines[start:]]  # Weka allows tabs
    try:
        found = arff.load([*heading.split("\n"), *body])
    except arff.ArffException as error:
        cause = "the row does not have one value for each attribute"
        if not isinstance(error, arff.BadDataFormat):
            cause = "this does not follow the ARFF format, or the type that its attribute declares"
        raise InputError(f"{path}, line {error.line}: {cause}; mend it, or remove it") from None
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(f"{path} is not valid ARFF: {error}") from None
    names = tuple(name for name, _ in found["attributes"])
    nominal = frozenset(i for i, (_, kind) in enumerate(found["attributes"]) if isinstance(kind, list))
    rows = [Row(number, [cell_of(value) for value in row]) for number, row in zip(numbers, found["data"], strict=True)]
    return Sheet(path, rows, ("ARFF format.",), names, categories=nominal)
