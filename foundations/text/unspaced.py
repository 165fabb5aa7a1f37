"""Scripts that put no spaces between words: Chinese, Japanese, Thai, Lao, Khmer and Burmese."""

import regex

# The inside of a class of characters, for the `regex` package.
LETTERS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
LEAST_SHARE = 0.1  # of a text's characters; with fewer it only quotes such a script
LONGEST_WORDS = 8  # letters for each space; with fewer, someone has put spaces between the words

_LETTER = regex.compile(rf"[{LETTERS}]")
_SPACE_BETWEEN = regex.compile(rf"(?<=[{LETTERS}]) (?=[{LETTERS}])")
_WIDE_SIGNS = r"\u3001-\u303f\uff01-\uff65"
_SPACE_BESIDE = regex.compile(rf"(?<=[{LETTERS}{_WIDE_SIGNS}]) | (?=[{LETTERS}{_WIDE_SIGNS}])")


def uses_script(text: str) -> bool:
    """Whether much of the text is in such a script, with or without spaces."""
    sample = _sample(text)
    return len(_LETTER.findall(sample)) > LEAST_SHARE * len(sample)


def lacks_spaces(text: str) -> bool:
    """Whether much of the text is in such a script, and has not been cut into words."""
    sample = _sample(text)
    return uses_script(sample) and len(_LETTER.findall(sample)) > LONGEST_WORDS * len(_SPACE_BETWEEN.findall(sample))


def closed_up(text: str) -> str:
    """The text without the spaces beside these scripts' letters and signs."""
    return _SPACE_BESIDE.sub("", text)


def count_words(text: str) -> int:
    """The words between a text's spaces, where each letter of such a script counts as one."""
    return len(_LETTER.sub(r" \g<0> ", text).split())


def _sample(text: str) -> str:
    """About 100,000 characters, from all over the text."""
    stride = max(1000, len(text) // 100)
    return "".join(text[start : start + 1000] for start in range(0, len(text), stride))
