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
_CLOSING = regex.compile(r"[)\]»”’\"']")


def clues(word: str) -> list[str]:
    """The word, its shape, its first letters and its last ones. An unseen word still has some that were seen."""
    plain = _plain(word)
    kinds = ("X" if c.isupper() else "x" if c.isalpha() else "0" if c.isdigit() else c for c in word)
    shape = "".join(kind for kind, _ in itertools.groupby(kinds))[:5]
    starts, ends = (f"start{n} {plain[:n]}" for n in (1, 2, 3)), (f"end{n} {plain[-n:]}" for n in (1, 2, 3, 4, 5))
    return [f"word {plain}", f"shape {shape}", *starts, *ends]


def most_frequent_tags(words: Sequence[str], tags: Sequence[str], asked: Iterable[str]) -> list[str]:
    """The baseline: each word's commonest tag, and for an unseen word the commonest of all."""
    best = {word: tag for (word, tag), _ in reversed(collections.Counter(zip(words, tags, strict=True)).most_common())}
    usual = collections.Counter(tags).most_common(1)[0][0]
    return [best.get(word, usual) for word in asked]


@dataclass(frozen=True, eq=False)
class Segmenter:
    """Attributes:
    contractions: tokens that are usually several words, such as "del" for "de el".
    abbreviations: words that own their full stop.
    """

    contractions: dict[str, tuple[str, ...]]
    abbreviations: tuple[str, ...]

    @classmethod
    def of(cls, words: Iterable[str], contractions: Iterable[tuple[str, Sequence[str]]]) -> Self:
        whole = collections.Counter(map(_plain, words))
        split = collections.Counter((_plain(token), tuple(map(_plain, parts))) for token, parts in contractions)
        usual = {
            token: parts
            for (token, parts), count in reversed(split.most_common())
            if count >= (whole[token] if "'" in token else max(3, 5 * whole[token]))  # "ill" is not always "I'll"
        }
        dotted = [word for word in whole if regex.fullmatch(r"(\p{L}+\.)+", word) and whole[word] >= whole[word[:-1]]]
        return cls(usual, tuple(sorted(dotted, key=lambda word: (-len(word), word))))

    def sentences(self, line: str) -> Iterator[list[Token]]:
        """A sentence ends with its line, or at a full stop or the like before a space and anything but lower case."""
        tokens: list[Token] = []
        stopped = False
        for match in self._pattern.finditer(line):
            if stopped and tokens[-1][2] and not match[0][0].islower():
                yield tokens
                tokens = []
            tokens.append((match[0], self._words(match[0]), not line[match.end() : match.end() + 1].strip()))
            stopped = match[0][-1] in ".!?…" if not match[0][0].isalpha() else False
            stopped |= len(tokens) > 1 and tokens[-2][0][-1] in ".!?…" and bool(_CLOSING.fullmatch(match[0]))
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
        parts = self.contractions.get(plain) or ((plain[: -len(clitic)], clitic) if clitic else (plain,))
        if "".join(parts) == plain and len(plain) == len(token):  # so the letters can stay as they were written
            return [token[a:b] for a, b in itertools.pairwise([0, *itertools.accumulate(map(len, parts))])]
        return [token] if len(parts) == 1 else [parts[0].title() if token[0].isupper() else parts[0], *parts[1:]]


def _plain(word: str) -> str:
    return word.lower().replace("’", "'")
