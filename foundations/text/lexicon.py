"""Example 2.1.2: a text is positive if it has more phrases from the positive list than from the negative one."""

import functools
from dataclasses import dataclass

from foundations.text.tokenizers import Tokenizer
from foundations.text.unspaced import lacks_spaces

_WORDS = Tokenizer("word", ("lowercase",))
_LETTERS = Tokenizer("word", ("lowercase",), unspaced=True)


@dataclass(frozen=True)
class Lexicon:
    positive: tuple[str, ...]
    negative: tuple[str, ...]

    def counts(self, text: str) -> tuple[int, int]:
        """The numbers of positive and of negative phrases in `text`, as whole words, whatever their case.

        Where phrases overlap, the first wins, and then the longest.
        """
        tokenizer = _LETTERS if lacks_spaces(text) else _WORDS
        index = self._indexes[tokenizer]
        words = tuple(tokenizer.split(text))
        positive = 0
        negative = 0
        place = 0
        while place < len(words):
            length = 1
            for phrase, is_positive, is_negative in index.get(words[place], ()):
                if words[place : place + len(phrase)] == phrase:
                    positive += is_positive
                    negative += is_negative
                    length = len(phrase)
                    break
            place += length
        return positive, negative

    def is_positive(self, text: str) -> bool:
        positive, negative = self.counts(text)
        return positive > negative

    @functools.cached_property
    def _indexes(self) -> dict[Tokenizer, dict[str, list]]:
        return {tokenizer: self._by_first_word(tokenizer) for tokenizer in (_WORDS, _LETTERS)}

    def _by_first_word(self, tokenizer: Tokenizer) -> dict[str, list]:
        """For each word, the phrases that begin with it, longest first, as (phrase, is positive, is negative)."""
        positive = {tuple(tokenizer.split(entry)) for entry in self.positive}
        negative = {tuple(tokenizer.split(entry)) for entry in self.negative}
        index: dict[str, list] = {}
        for phrase in sorted(filter(None, positive | negative), key=len, reverse=True):
            index.setdefault(phrase[0], []).append((phrase, phrase in positive, phrase in negative))
        return index


BOOK = Lexicon(("excelente", "muy bueno", "me encantó"), ("espantoso", "muy malo", "defectuoso"))
