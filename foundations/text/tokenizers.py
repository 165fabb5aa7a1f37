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
from foundations.text import bpe, unspaced
from foundations.text.stop_words import STOP_WORDS
from foundations.text.vocabulary import escaped, unescaped

KINDS = ("character", "whitespace", "word", "bpe")
STEPS = ("lowercase", "punctuation", "stop_words", "stem")

_WORD = regex.compile(r"<unk>|</?s>|\d+(?:[.,]\d+)+|\w+(?:'\w+)*|\X")
_UNSPACED_LETTER = regex.compile(rf"(?=[{unspaced.LETTERS}])\X")
# BPE's merges stay within one chunk.
_CHUNK = regex.compile(r" ?[\p{L}\p{M}]{1,40}| ?\d{1,3}| ?[^\s\p{L}\p{M}\d]{1,8}| {1,16}(?= )|\s")
_TIGHT = regex.compile(r" (?=[.,;:!?%)\]}»”…])|(?<=[¿¡(\[{«“]) ")


@dataclass(frozen=True)
class Tokenizer:
    """Cuts text into tokens. Accents are always composed first (NFC), and never removed.

    Attributes:
        kind: "character", "whitespace", "word" (which sets punctuation apart) or "bpe".
        steps: any of "lowercase", "punctuation" (drop it), "stop_words" (drop them) and "stem". All but the first need
            the kind "word" or "whitespace".
        language: "english" or "spanish", for stop words and stems.
        merges: for BPE, the pairs of pieces to join, in order. `fitted` learns them.
        unspaced: whether the kind "word" makes a token of each letter of Chinese, Japanese, Thai and the like.
    """

    kind: str = "word"
    steps: tuple[str, ...] = ()
    language: str = "english"
    merges: tuple[bpe.Pair, ...] = ()
    unspaced: bool = False

    def __post_init__(self) -> None:
        for what, names, choices in (
            ("tokenizer", [self.kind], KINDS),
            ("normalising step", self.steps, STEPS),
            ("language", [self.language], STOP_WORDS),
        ):
            for name in names:
                if name not in choices:
                    raise unknown(what, name, choices)
        word_steps = sorted(set(self.steps) - {"lowercase"})
        if word_steps and not self.by_words:
            raise InputError(f"{word_steps[0]} acts on words, so it needs the word or the whitespace tokenizer")

    @property
    def by_words(self) -> bool:
        """Whether tokens are words. If not, they keep all spaces and line ends, so `join` restores the text."""
        return self.kind in ("whitespace", "word")

    @property
    def pieces(self) -> set[str]:
        """Every piece that the merges join or make. A new text may need one that was always merged away in training."""
        return {piece for pair in self.merges for piece in (*pair, "".join(pair))}

    def describe(self) -> str:
        """A sentence that names the kind and the normalising steps."""
        uses_language = "stem" in self.steps or "stop_words" in self.steps
        language = f" ({self.language})" if uses_language else ""
        letters = ", and letter by letter in a script without spaces" if self.unspaced else ""
        return f"Tokenizer: {self.kind}{letters}; normalising: {', '.join(self.steps) or 'none'}{language}."

    def fitted(self, texts: Iterable[str], merges: int, progress: Callable[[float], None] | None = None) -> Self:
        """A copy with at most `merges` BPE merges, learnt from `texts`. Any other kind is returned as it is.

        `progress` takes the share that is done.
        """
        if self.kind != "bpe":
            return self
        chunks = collections.Counter(chunk for text in texts for chunk in _CHUNK.findall(self._normal(text)))
        return dataclasses.replace(self, merges=bpe.learn_merges(chunks, merges, progress))

    def split(self, text: str) -> list[str]:
        """The tokens of `text`, as a list of strings, after the normalising steps.

        A word that is spelt like a marker, such as </s>, gets a backslash in front to keep it text. `join` removes it.
        """
        text = self._normal(text)
        if self.kind == "character":
            return list(text)
        if self.kind == "bpe":
            return [piece for chunk in _CHUNK.findall(text) for piece in self._split_chunk(chunk)]
        if self.unspaced:
            text = _UNSPACED_LETTER.sub(r" \g<0> ", text)
        words = text.split()
        if self.kind == "word":
            words = [word for chunk in words for word in _words(chunk)]
        if set(self.steps) - {"lowercase"}:
            cleaned = map(self._cleaned, words)
            words = list(filter(None, cleaned))
        return list(map(escaped, words)) if "<" in text else words

    def join(self, tokens: Sequence[str]) -> str:
        """Puts `tokens` together as text. Words get spaces between them; the kind "word" closes up punctuation."""
        if not self.by_words:
            return "".join(tokens)
        text = " ".join(map(unescaped, tokens))
        if self.unspaced:
            text = unspaced.closed_up(text)
        return _TIGHT.sub("", text) if self.kind == "word" else text

    def _normal(self, text: str) -> str:
        return unicodedata.normalize("NFC", text.lower() if "lowercase" in self.steps else text)

    @functools.cached_property
    def _split_chunk(self) -> Callable[[str], list[str]]:
        ranks = {pair: rank for rank, pair in reversed(list(enumerate(self.merges)))}
        return functools.cache(lambda chunk: bpe.split_word(chunk, ranks))

    @functools.cached_property
    def _cleaned(self) -> Callable[[str], str]:
        """A function that applies the steps to a word, and returns "" for one that is dropped."""
        import snowballstemmer

        stem = snowballstemmer.stemmer(self.language).stemWord if "stem" in self.steps else str

        def cleaned(word: str) -> str:
            if "punctuation" in self.steps and not any(map(str.isalnum, word)):
                return ""
            if "stop_words" in self.steps and word.lower() in STOP_WORDS[self.language]:
                return ""
            return stem(word)

        return functools.cache(cleaned)


def _words(chunk: str) -> Sequence[str]:
    return (chunk,) if chunk.isalnum() else _WORD.findall(chunk.replace("’", "'"))
