"""What a tagger reads: plain text cut into words as a treebank cuts it, and the clues in each word's letters."""

import collections
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import regex

from foundations.text import unspaced

Token: TypeAlias = tuple[str, list[str], bool]  # its form, its words, and whether a space follows

_TOKEN = regex.compile(
    r"https?://\S*[\w/]|\w[\w.+-]{0,63}@[\w-]+(?:\.[\w-]+)+|\d+(?:[.,:/]\d+)+|\w+(?:['’]\w+)*|[.!?]+|-+|\X"
)
_STOPS = ".!?…。！？"
_CLOSING = regex.compile(r"[)\]»”’\"'」』）]")
_SMALLEST = regex.compile(rf"[^{unspaced.LETTERS}]+|\X")  # a run of other letters, or one of a script without spaces
LONGEST_WORD = 30  # letters, in such a script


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
        unspaced_words: the treebank's words, if its script has no spaces. The longest that fits is taken.
    """

    contractions: dict[str, tuple[str, ...]]
    abbreviations: tuple[str, ...]
    unspaced_words: tuple[str, ...] = ()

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
        unspaced_words = sorted(whole) if unspaced.uses_script("".join(whole)) else []
        return cls(usual, tuple(sorted(dotted, key=lambda word: (-len(word), word))), tuple(unspaced_words))

    def sentences(self, line: str) -> Iterator[list[Token]]:
        """Cuts a line into sentences, each a list of tokens.

        A sentence ends with its line, or at a full stop or the like before a space and anything but lower case.
        In a script without spaces, none is needed there.
        """
        tokens: list[Token] = []
        stopped = False
        for form, end in self._forms(line):
            is_apart = stopped and (tokens[-1][2] or (bool(self.unspaced_words) and not _CLOSING.fullmatch(form)))
            if is_apart and not form[0].islower():
                yield tokens
                tokens = []
            follows_stop = bool(tokens) and tokens[-1][0][-1] in _STOPS
            is_stop = form[-1] in _STOPS and not form[0].isalpha()
            stopped = is_stop or (follows_stop and bool(_CLOSING.fullmatch(form)))
            spaced = not line[end : end + 1].strip()
            tokens.append((form, self._words(form), spaced))
        if tokens:
            yield tokens

    def _forms(self, line: str) -> Iterator[tuple[str, int]]:
        """The tokens of a line, each with the place where it ends."""
        for match in self._pattern.finditer(line):
            start = match.start()
            while start < match.end():
                end = self._end_of_word(line, start, match.end()) if self.unspaced_words else match.end()
                yield line[start:end], end
                start = end

    def _end_of_word(self, line: str, start: int, limit: int) -> int:
        """Where the longest known word from `start` ends, by `limit`. If there is none, one letter is a word."""
        shortest = next(_SMALLEST.finditer(line, start, limit)).end()
        ends = range(min(limit, start + LONGEST_WORD), shortest, -1)
        return next((end for end in ends if _plain(line[start:end]) in self._known), shortest)

    @functools.cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.unspaced_words)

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
