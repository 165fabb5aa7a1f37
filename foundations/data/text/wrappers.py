"""What surrounds a corpus and is no part of it: Project Gutenberg's notices, and markers around each line."""

import re

LONGEST_HEADER = 20_000  # characters; before 2002 the licence came first
_FLAGS = re.MULTILINE | re.IGNORECASE
# The first and the last line of a book's header, and of its licence. A long title wraps to a second line.
_HEADER_FIRST = re.compile(r"^[ *]*(?:The )?Project Gutenberg(?:['’]s | E-?(?:Book|text)(?: of|,))", _FLAGS)
_HEADER_LAST = re.compile(
    r"^ *\*{3} ?START OF TH(?:E|IS) PROJECT GUTENBERG(?:[^*\n]*\n[^*\n]*\*{3}|.*)\n?|^\*END.THE SMALL PRINT.*\n?",
    _FLAGS,
)
_LICENCE_FIRST = re.compile(r"^ *(?:\*{3} ?)?END OF (?:THE |THIS )?PROJECT GUTENBERG", _FLAGS)
_LICENCE_LAST = re.compile(r"(?:gutenberg|new ebooks|full license|\*{3} *$).*\n?", _FLAGS)
_MARKED = re.compile(r"\s*<s>.*</s>\s*")


def unwrapped(text: str, name: str) -> tuple[str, tuple[str, ...]]:
    """The text of the corpus called `name` without what surrounds it, and a note on each thing that was left out."""
    notes = []
    *others, last = _HEADER_LAST.split(text)  # the text may be several files, and not all of them books
    parts = [*map(_without_header, others), last]
    kept = "".join(map(_without_licence, parts))
    if kept != text:
        lines = text.count("\n") - kept.count("\n")
        notes.append(f"Left out of {name}: Project Gutenberg's header and licence, {lines:,} lines.")
    if _is_marked(kept):
        kept = "\n".join(line.strip().removeprefix("<s>").removesuffix("</s>").strip() for line in kept.split("\n"))
        notes.append(f"Every line of {name} lies between <s> and </s>, so those are taken for markers and not text.")
    return kept, tuple(notes)


def _without_header(text: str) -> str:
    """What comes before the header that ends the text."""
    first = _HEADER_FIRST.search(text, max(0, len(text) - LONGEST_HEADER))
    return text[: first.start()] if first else text


def _without_licence(text: str) -> str:
    """The text without the lines from the end of a book to the last of the notices that follow it."""
    first = _LICENCE_FIRST.search(text)
    if not first:
        return text
    *_, last = _LICENCE_LAST.finditer(text, first.start())
    return text[: first.start()] + text[last.end() :]


def _is_marked(text: str) -> bool:
    """Whether each line has the markers of a sentence around it, as CMU's tools want."""
    return "<s>" in text and all(_MARKED.fullmatch(line) for line in text.split("\n") if line.strip())
