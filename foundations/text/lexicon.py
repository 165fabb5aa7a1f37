"""Example 2.1.2: a text is positive if it has more phrases from the positive list than from the negative one."""

import functools
from dataclasses import dataclass

from foundations.text.tokenizers import Tokenizer

_WORDS = Tokenizer("word", ("lowercase",))


@dataclass(frozen=True)
class Lexicon:
    positive: tuple[str, ...]
    negative: tuple[str, ...]

    def counts(self, text: str) -> tuple[int, int]:
        """Of whole words, whatever their case. Where phrases overlap, the first wins, and then the longest."""
        words, found, place = tuple(_WORDS.split(text)), [0, 0], 0
        while place < len(words):
            length = 1
            for phrase, sides in self._by_first_word.get(words[place], ()):
                if words[place : place + len(phrase)] == phrase:
                    found, length = [found[0] + sides[0], found[1] + sides[1]], len(phrase)
                    break
            place += length
        return found[0], found[1]

    def is_positive(self, text: str) -> bool:
        positive, negative = self.counts(text)
        return positive > negative

    @functools.cached_property
    def _by_first_word(self) -> dict[str, list]:
        positive, negative = ({tuple(_WORDS.split(entry)) for entry in side} for side in (self.positive, self.negative))
        index: dict[str, list] = {}
        for phrase in sorted(filter(None, positive | negative), key=len, reverse=True):
            index.setdefault(phrase[0], []).append((phrase, (phrase in positive, phrase in negative)))
        return index


BOOK = Lexicon(("excelente", "muy bueno", "me encantó"), ("espantoso", "muy malo", "defectuoso"))
