"""A conversation in the manner of Weizenbaum's ELIZA: match a pattern, turn the pronouns round, fill in a reply."""

import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import regex

from foundations.errors import InputError
from foundations.text import patterns

_SLOT = regex.compile(r"\{(\d{1,9})\}")


class Script(NamedTuple):
    rules: Sequence[tuple[regex.Pattern, Sequence[str]]]  # the last matches anything
    swaps: Mapping[str, str]
    example: Sequence[str]  # things that someone might say


def read_script(text: str, name: str = "the script") -> Script:
    """Parses the script of a conversation.

    Args:
        text: TOML with a `[[rule]]` for each `pattern` and its `replies`, in which {1} stands for the pattern's first
            group; `otherwise`, the replies when no rule matches; `[swaps]`, the words to exchange in a group, such as
            my = "your"; and `example`, some lines that a person might say. Only `otherwise` is required.
        name: what error messages call the script.

    Returns:
        A `Script`, for `converse`.
    """
    try:
        found = tomllib.loads(unicodedata.normalize("NFC", text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid TOML: {error}; put patterns in single quotes") from None
    listed = found.pop("rule", [])
    swaps = found.pop("swaps", {})
    example = found.pop("example", [])
    last = {"pattern": "", "replies": found.pop("otherwise", None)}
    well_formed = isinstance(listed, list) and isinstance(swaps, dict) and _are_texts([*swaps.values()], example)
    if found or not well_formed:
        raise InputError(f"{name} may hold only `otherwise` and `example`, which list texts, [swaps] and [[rule]]")
    rules = []
    for number, rule in enumerate([*listed, last], 1):
        try:
            rules.append(_rule(rule))
        except InputError as error:
            place = "otherwise" if rule is last else f"rule {number}"
            raise InputError(f"{name}, {place}: {error}") from None
    swaps = {word.lower().replace("’", "'"): other for word, other in swaps.items()}
    return Script(rules, swaps, example)


def _are_texts(*lists: object) -> bool:
    return all(isinstance(entries, list) and all(isinstance(entry, str) for entry in entries) for entries in lists)


def _rule(rule: dict) -> tuple[regex.Pattern, list[str]]:
    if not (isinstance(rule, dict) and isinstance(rule.get("pattern"), str)):
        raise InputError("it needs a `pattern`")
    if not (_are_texts(rule.get("replies")) and rule["replies"]):
        raise InputError("it needs a list of replies")
    if "\b" in rule["pattern"]:
        raise InputError("between double quotes \\b is a backspace; put the pattern in single quotes")
    pattern = patterns.compiled(rule["pattern"].replace("’", "'"), ignore_case=True)
    for reply in rule["replies"]:
        for slot in _SLOT.findall(reply):
            if int(slot) > pattern.groups:
                raise InputError(f"a reply uses {{{slot}}}, but the pattern has {pattern.groups} groups")
    return pattern, rule["replies"]


def converse(script: Script, lines: Iterable[str]) -> Iterator[str]:
    """Yields a reply to each of `lines`. The first rule of `script` that matches answers, with its replies in turn."""
    uses = [0] * len(script.rules)
    for line in lines:
        said = unicodedata.normalize("NFC", line).replace("’", "'").strip(" \t\n.!?¿¡")
        for number, (pattern, replies) in enumerate(script.rules):
            match = next(patterns.matches(pattern, said), None)
            if match:
                reply = replies[uses[number] % len(replies)]
                yield _filled(reply, match, script.swaps)
                uses[number] += 1
                break


def _filled(reply: str, match: regex.Match, swaps: Mapping[str, str]) -> str:
    def swapped(word: regex.Match) -> str:
        return swaps.get(word[0].lower(), word[0])

    def turned(slot: regex.Match) -> str:
        group = match[int(slot[1])] or ""
        return regex.sub(r"[\w']+", swapped, group)

    return _SLOT.sub(turned, reply)
