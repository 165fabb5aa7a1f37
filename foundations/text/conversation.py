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
    """TOML: `otherwise`, a list of replies; `[swaps]`; and each `[[rule]]` with a `pattern` and `replies`."""
    try:
        found = tomllib.loads(unicodedata.normalize("NFC", text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid TOML: {error}; put patterns in single quotes") from None
    listed, swaps, example = found.pop("rule", []), found.pop("swaps", {}), found.pop("example", [])
    last = {"pattern": "", "replies": found.pop("otherwise", None)}
    if found or not (isinstance(listed, list) and isinstance(swaps, dict) and _are_texts([*swaps.values()], example)):
        raise InputError(f"{name} may hold only `otherwise` and `example`, which list texts, [swaps] and [[rule]]")
    rules = []
    for number, rule in enumerate([*listed, last], 1):
        try:
            rules.append(_rule(rule))
        except InputError as error:
            raise InputError(f"{name}, {'otherwise' if rule is last else f'rule {number}'}: {error}") from None
    return Script(rules, {word.lower().replace("’", "'"): other for word, other in swaps.items()}, example)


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
    if slots := [slot for reply in rule["replies"] for slot in _SLOT.findall(reply) if int(slot) > pattern.groups]:
        raise InputError(f"a reply uses {{{slots[0]}}}, but the pattern has {pattern.groups} groups")
    return pattern, rule["replies"]


def converse(script: Script, lines: Iterable[str]) -> Iterator[str]:
    """The first rule that matches answers, with its replies in turn."""
    uses = [0] * len(script.rules)
    for line in lines:
        said = unicodedata.normalize("NFC", line).replace("’", "'").strip(" \t\n.!?¿¡")
        for number, (pattern, replies) in enumerate(script.rules):
            if match := next(patterns.matches(pattern, said), None):
                yield _filled(replies[uses[number] % len(replies)], match, script.swaps)
                uses[number] += 1
                break


def _filled(reply: str, match: regex.Match, swaps: Mapping[str, str]) -> str:
    def turned(slot: regex.Match) -> str:
        return regex.sub(r"[\w']+", lambda word: swaps.get(word[0].lower(), word[0]), match[int(slot[1])] or "")

    return _SLOT.sub(turned, reply)
