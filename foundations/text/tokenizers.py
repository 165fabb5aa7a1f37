"""Definition 2.1.1: cutting a text into tokens, and the preprocessing of section 5.1.1."""

import collections
import dataclasses
import functools
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import regex

from foundations.errors import InputError, unknown
from foundations.text import bpe
from foundations.text.stop_words import STOP_WORDS

KINDS = ("character", "whitespace", "word", "bpe")
STEPS = ("lowercase", "punctuation", "stop_words", "stem")

_WORD = regex.compile(r"<unk>|</?s>|\d+(?:[.,]\d+)+|\w+(?:'\w+)*|\X")
_CHUNK = regex.compile(
    r" ?[\p{L}\p{M}]{1,40}| ?\d{1,3}| ?[^\s\p{L}\p{M}\d]{1,8}| {1,16}(?= )|\s"
)  # merges stay within one
_TIGHT = regex.compile(r" (?=[.,;:!?%)\]}»”…])|(?<=[¿¡(\[{«“]) ")


@dataclass(frozen=True)
class Tokenizer:
    """Accents are always composed first, and never removed.

    Attributes:
        kind: "character", "whitespace", "word" (which sets punctuation apart) or "bpe".
        steps: any of "lowercase", "punctuation" (drop it), "stop_words" (drop them) and "stem".
        language: for stop words and stems.
    """

    kind: str = "word"
    steps: tuple[str, ...] = ()
    language: str = "english"
    merges: tuple[bpe.Pair, ...] = ()

    def __post_init__(self) -> None:
        for what, names, choices in (
            ("tokenizer", [self.kind], KINDS),
            ("normalising step", self.steps, STEPS),
            ("language", [self.language], STOP_WORDS),
        ):
            if wrong := [name for name in names if name not in choices]:
                raise unknown(what, wrong[0], choices)
        if not self.by_words and (steps := sorted(set(self.steps) - {"lowercase"})):
            raise InputError(f"{steps[0]} acts on words, so it needs the word or the whitespace tokenizer")

    @property
    def by_words(self) -> bool:
        """If not, spaces and line ends are tokens like any other, and `join` undoes `split` exactly."""
        return self.kind in ("whitespace", "word")

    @property
    def pieces(self) -> set[str]:
        """All that its merges involve. A new text may need one that the first text had always merged away."""
        return {piece for pair in self.merges for piece in (*pair, "".join(pair))}

    def describe(self) -> str:
        language = f" ({self.language})" * bool({"stem", "stop_words"} & set(self.steps))
        return f"Tokenizer: {self.kind}; normalising: {', '.join(self.steps) or 'none'}{language}."

    def fitted(self, texts: Iterable[str], merges: int) -> Self:
        """Only BPE has anything to learn."""
        if self.kind != "bpe":
            return self
        chunks = collections.Counter(chunk for text in texts for chunk in _CHUNK.findall(self._normal(text)))
        return dataclasses.replace(self, merges=bpe.learn_merges(chunks, merges))

    def split(self, text: str) -> list[str]:
        text = self._normal(text)
        if self.kind == "character":
            return list(text)
        if self.kind == "bpe":
            return [piece for chunk in _CHUNK.findall(text) for piece in self._split_chunk(chunk)]
        words = text.split() if self.kind == "whitespace" else [w for chunk in text.split() for w in _words(chunk)]
        return list(filter(None, map(self._cleaned, words))) if set(self.steps) - {"lowercase"} else words

    def join(self, tokens: Sequence[str]) -> str:
        text = " ".join(tokens) if self.by_words else "".join(tokens)
        return _TIGHT.sub("", text) if self.kind == "word" else text

    def _normal(self, text: str) -> str:
        return unicodedata.normalize("NFC", text.lower() if "lowercase" in self.steps else text)

    @functools.cached_property
    def _split_chunk(self) -> Callable[[str], list[str]]:
        ranks = {pair: rank for rank, pair in reversed(list(enumerate(self.merges)))}
        return functools.cache(lambda chunk: bpe.split_word(chunk, ranks))

    @functools.cached_property
    def _cleaned(self) -> Callable[[str], str]:
        """A word after the steps; empty if it is dropped."""
        import snowballstemmer

        stem = snowballstemmer.stemmer(self.language).stemWord if "stem" in self.steps else str

        def cleaned(word: str) -> str:
            mark = "punctuation" in self.steps and not any(map(str.isalnum, word))
            return (
                "" if mark or ("stop_words" in self.steps and word.lower() in STOP_WORDS[self.language]) else stem(word)
            )

        return functools.cache(cleaned)


def _words(chunk: str) -> Sequence[str]:
    return (chunk,) if chunk.isalnum() else _WORD.findall(chunk.replace("’", "'"))
