"""Everything that a regular expression matches in a text (section 2.1.1)."""

from typing import NamedTuple

from foundations.errors import InputError
from foundations.text import patterns

MAX_MATCHES = 200_000


class Matches(NamedTuple):
    pattern: str
    header: list[str]
    rows: list[list]


def extract(text: str, pattern: str = "") -> Matches:
    """Finds the matches of a `pattern` in a `text`. By default it finds the addresses of Example 2.1.1.

    Returns:
        The `pattern`, a `header`, and `rows` that each hold a match's line, its text and its groups.
    """
    compiled = patterns.compiled(pattern or patterns.ADDRESS_IN_TEXT)
    names = {number: name for name, number in compiled.groupindex.items()}
    groups = [names.get(number, f"group {number}") for number in range(1, compiled.groups + 1)]
    rows: list[list] = []
    line = 1
    counted_to = 0
    for match in patterns.matches(compiled, text):
        if not match[0]:
            continue
        line += text.count("\n", counted_to, match.start())
        counted_to = match.start()
        rows.append([line, match[0], *match.groups("")])
        if len(rows) > MAX_MATCHES:
            raise InputError(f"the pattern matches more than the limit of {MAX_MATCHES:,} times; narrow it")
    return Matches(compiled.pattern, ["line", "match", *groups], rows)
