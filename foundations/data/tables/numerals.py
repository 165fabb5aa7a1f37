"""Numbers as people write them in a table: 1,234.5 or 1.234,5, with a percent sign, a currency or brackets."""

import re
from collections.abc import Iterable

BLANKS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "#NV", "#N/D", "#N/B", "<NA>", "NaN", "nan", "NULL", "null", "\\N"}
)
_NO_NUMBER = frozenset({"na", "n.a.", "n/d", "s/d", "nd", "none", "nil", "missing", "-", "--", "–", "—", ".", ".."})
_CURRENCY = (
    r"(?:(?:R|US|U|A|C|NZ|MX)?\$U?|[£¥\u20a0-\u20c0]|USD|EUR|GBP|CHF|JPY|CNY|INR|BRL|MXN|ARS|UYU|kr\.?|zł|Kč|Ft|Rs\.?)"
)
_DECORATION = re.compile(rf"^{_CURRENCY}\s*|(?<!\s)\s*{_CURRENCY}$")  # one try for a run of spaces
_GRAMMARS = {
    mark: re.compile(
        rf"(?:[1-9]\d{{0,2}}(?:[{group}'’ \u00a0\u202f\u2009]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}|\d*)"
        rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}


def is_missing(cell: str) -> bool:
    """Whether a cell in a column of numbers says that there is none."""
    return cell in BLANKS or cell.lower() in _NO_NUMBER or cell.upper() in ("N/A", "NAN", "NULL")


def parse(cell: str, mark: str) -> float | None:
    """The number in a cell whose decimal mark is `mark`, or None if it holds none."""
    text = cell.replace("−", "-").removeprefix("'")
    factor = 1.0
    bare = _DECORATION.sub("", text)
    if bare == "-" and text != "-":  # an accountant's zero
        return 0.0
    text = bare
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = text[1:-1]
        factor = -1.0
    text = _DECORATION.sub("", text)
    if text.startswith(("-", "+")):
        if text[0] == "-":
            factor = -factor
        text = _DECORATION.sub("", text[1:])
    elif text.endswith("-"):
        text = text[:-1]
        factor = -factor
    if text.lower() in ("inf", "infinity", "∞"):
        return factor * float("inf")
    divisor = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    if not _GRAMMARS[mark].fullmatch(text):
        return None
    digits = re.sub(rf"[^\d{mark}eE+-]", "", text).replace(mark, ".")
    try:
        return factor * float(digits) / divisor
    except ValueError:
        return None


def symbol(cells: Iterable[str]) -> str:
    """The percent sign or the currency of the first cell that holds a value, if it has one."""
    first = next((cell for cell in cells if not is_missing(cell)), "")
    found = re.search(f"%|{_CURRENCY}", first)
    return found[0] if found else ""


def is_number(cell: str) -> bool:
    return parse(cell, ".") is not None or parse(cell, ",") is not None
