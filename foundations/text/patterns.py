"""Regular expressions (section 2.1.1). A user's pattern runs against the clock."""

import time
import unicodedata
from collections.abc import Iterator

import regex

from foundations.errors import InputError

# Example 2.1.1, corrected; and the same for any alphabet, within a longer text.
ADDRESS = r"(Calle|Av\.|Blvar\.) [A-Z][a-z]+ [0-9]+"
ADDRESS_IN_TEXT = r"\b(?P<kind>Calle|Av\.|Blvar\.)\s+(?P<name>\p{Lu}\p{Ll}+)\s+(?P<number>[0-9]+)\b"

SECONDS = 2.0  # and as much again for each million characters
MAX_REPEATS = 1_000_000


def _repeats(pattern: str) -> int:
    """About how long the pattern is once its counts in braces are written out, as compiling does."""
    groups = [0]  # the size of each open group
    last = 0  # the size of what a count would repeat
    if regex.search(r"\(\?\w*x", pattern):  # verbose, so a space may stand before a count
        pattern = "".join(pattern.split())
    for token in regex.finditer(r"\{(\d{1,30})(?:,\d*)?\}|\[\^?\]?(?:\\.|[^\[\]])*+\]|\\.|.", pattern, regex.DOTALL):
        if token[0] == "(":
            groups.append(0)
            continue
        if token[1]:
            last *= max(int(token[1]) - 1, 0)
        elif token[0] == ")" and len(groups) > 1:
            last = groups.pop()
        else:
            last = 1
        groups[-1] += last
    return sum(groups)


def compiled(pattern: str, ignore_case: bool = False) -> regex.Pattern:
    """Compiles a user's pattern, in which ^ and $ match at each line. Raises InputError for one that is unusable."""
    if _repeats(pattern) > MAX_REPEATS:
        raise InputError(f"the counts in braces of {pattern!r:.80} multiply to over {MAX_REPEATS:,}; use + or *")
    flags = regex.MULTILINE
    if ignore_case:
        flags |= regex.IGNORECASE
    try:
        found = regex.compile(unicodedata.normalize("NFC", pattern), flags)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        raise InputError(f"the pattern {pattern!r:.80} is not valid: {error}") from None
    if found.flags & regex.REVERSE:
        raise InputError(f"the pattern {pattern!r:.80} searches backwards; leave out (?r)")
    return found


def matches(pattern: regex.Pattern, text: str) -> Iterator[regex.Match]:
    allowed = SECONDS * (1 + len(text) / 1e6)
    place = 0
    try:
        while place <= len(text):
            began = time.monotonic()
            match = pattern.search(text, place, timeout=max(allowed, 1e-3))
            if not match:
                return
            allowed -= time.monotonic() - began
            if allowed < 0:
                raise TimeoutError
            is_empty = match.end() == match.start()
            after = match.end() + 1 if is_empty else match.end()
            place = max(after, place + 1)  # \K can end a match early
            yield match
    except (TimeoutError, MemoryError):
        line = text.count("\n", 0, place) + 1
        advice = "avoid a repetition within a repetition, such as (a+)+"
        raise InputError(f"the pattern {pattern.pattern!r:.80} ran away, from line {line:,} on; {advice}") from None
