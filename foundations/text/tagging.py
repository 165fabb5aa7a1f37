"""What a tagger reads: plain text cut into words as a treebank cuts it, and the clues in each word's letters."""

import collections
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import regex

Token: TypeAlias = tuple[str, list[str], bool]  # its form, its words, and whether a space follows

_TOKEN = regex.compile(
    r"https?://\S*[\w/]|\w[\w.+-]{0,63}@[\w-]+(?:\.[\w-]+)+|\d+(?:[.,:/]\d+)+|\w+(?:['’]\w+)*|[.!?]+|-+|\X"
)
_STOPS = ".!?…"
_CLOSING = regex.compile(r"[)\]»”’\"']")


def clues(word: str) -> list[str]:
    """The word, its shape, its first letters and its last ones. An unseen word still has some that were seen."""
    plain = _plain(word)
    kinds = map(_kind, word)
    shape = "".join(kind for kind, _ in itertools.groupby(kinds))[:5]
    starts = [f"start{n} {plain[:n]}" for n in (1, 2, 3)]
    ends = [f"end{n} {plain[-n:]}" for n in (1, 2, 3, 4, 5)]
    return [f"word {plain}", f"shape {shape}", *starts, *ends]


def _kind(letter: str) -> str:
    """What stands for a letter in a word's shape."""
    if letter.isupper():
        return "X"
    if letter.isalpha():
        return "x"
    return "0" if letter.isdigit() else letter


def most_frequent_tags(words: Sequence[str], tags: Sequence[str], asked: Iterable[str]) -> list[str]:
    """The baseline: each word's commonest tag, and for an unseen word the commonest of all."""
    counts = collections.Counter(zip(words, tags, strict=True))
    best = {word: tag for (word, tag), _ in reversed(counts.most_common())}
    usual = collections.Counter(tags).most_common(1)[0][0]
    return [best.get(word, usual) for word in asked]


@dataclass(frozen=True, eq=False)
class Segmenter:
    """Cuts plain text into sentences and words, as a treebank does.

    Attributes:
        contractions: tokens that are usually several words, such as "del" for "de el".
        abbreviations: words that own their full stop.
    """

    contractions: dict[str, tuple[str, ...]]
    abbreviations: tuple[str, ...]

    @classmethod
    def of(cls, words: Iterable[str], contractions: Iterable[tuple[str, Sequence[str]]]) -> Self:
        whole = collections.Counter(map(_plain, words))
        split = collections.Counter((_plain(token), tuple(map(_plain, parts))) for token, parts in contractions)
        usual = {}
        for (token, parts), count in reversed(split.most_common()):
            least = whole[token] if "'" in token else max(3, 5 * whole[token])  # "ill" is not always "I'll"
            if count >= least:
                usual[token] = parts
        dotted = [word for word in whole if regex.fullmatch(r"(\p{L}+\.)+", word) and whole[word] >= whole[word[:-1]]]
        return cls(usual, tuple(sorted(dotted, key=lambda word: (-len(word), word))))

    def sentences(self, line: str) -> Iterator[list[Token]]:
        """Cuts a line into sentences, each a list of tokens.

        A sentence ends with its line, or at a full stop or the like before a space and anything but lower case.
        """
        tokens: list[Token] = []
        stopped = False
        for match in self._pattern.finditer(line):
            form = match[0]
            if stopped and tokens[-1][2] and not form[0].islower():
                yield tokens
                tokens = []
            follows_stop = bool(tokens) and tokens[-1][0][-1] in _STOPS
            is_stop = form[-1] in _STOPS and not form[0].isalpha()
            stopped = is_stop or (follows_stop and bool(_CLOSING.fullmatch(form)))
            spaced = not line[match.end() : match.end() + 1].strip()
            tokens.append((form, self._words(form), spaced))
        if tokens:
            yield tokens

    @functools.cached_property
    def _pattern(self) -> regex.Pattern:
        known = "".join(rf"(?i:{regex.escape(word)})(?!\w)|" for word in self.abbreviations)
        return regex.compile(rf"(?=\S)(?:{known}{_TOKEN.pattern})")

    @functools.cached_property
    def _clitics(self) -> list[str]:
        return sorted({parts[-1] for parts in self.contractions.values() if "'" in parts[-1]})

    def _words(self, token: str) -> list[str]:
        plain = _plain(token)
        clitic = next((end for end in self._clitics if plain.endswith(end) and plain != end), "")
        parts = self.contractions.get(plain)
        if not parts:
            parts = (plain[: -len(clitic)], clitic) if clitic else (plain,)
        if "".join(parts) == plain and len(plain) == len(token):  # so the letters can stay as they were written
            cuts = [0, *itertools.accumulate(map(len, parts))]
            return [token[start:end] for start, end in itertools.pairwise(cuts)]
        if len(parts) == 1:
            return [token]
        first = parts[0].title() if token[0].isupper() else parts[0]
        return [first, *parts[1:]]


def _plain(word: str) -> str:
    return word.lower().replace("’", "'")
