"""GPT-2's tokenizer: BPE on the bytes of UTF-8, so that no text is unknown."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import regex

from foundations.errors import InputError
from foundations.text import bpe

END_OF_TEXT = "<|endoftext|>"
_CHUNK = regex.compile(r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+")
# Its files write each byte as a visible letter: itself where it is one, and otherwise one from 256 on.
_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_INVISIBLE = [byte for byte in range(256) if byte not in _VISIBLE]
_LETTERS = {byte: byte for byte in _VISIBLE} | {byte: letter for letter, byte in enumerate(_INVISIBLE, 256)}
_BYTES = {chr(letter): bytes([byte]) for byte, letter in _LETTERS.items()}


@dataclass(frozen=True, eq=False)
class BytePairs:
    tokens: tuple[str, ...]
    merges: tuple[bpe.Pair, ...]
    by_words: ClassVar[bool] = False  # spaces and line ends are tokens like any other

    @functools.cached_property
    def _ids(self) -> dict[str, int]:
        return {token: i for i, token in enumerate(self.tokens)}

    @functools.cached_property
    def _ranks(self) -> dict[bpe.Pair, int]:
        return {pair: i for i, pair in enumerate(self.merges)}

    @property
    def separator(self) -> int:
        """The token between documents."""
        return self._ids.get(END_OF_TEXT, len(self.tokens) - 1)

    def encode(self, text: str) -> list[int]:
        """The ids of a text, in which <|endoftext|> is the one token that the published models know it as."""
        first, *others = text.split(END_OF_TEXT) if END_OF_TEXT in self._ids else [text]
        ids = self._encode_document(first)
        for document in others:
            ids += [self.separator, *self._encode_document(document)]
        return ids

    def split(self, text: str) -> list[str]:
        """The tokens of a text, as the vocabulary spells them."""
        return [self.tokens[number] for number in self.encode(text)]

    def describe(self) -> str:
        return "The tokens are GPT-2's own."

    def _encode_document(self, text: str) -> list[int]:
        ids = self._ids
        ranks = self._ranks
        words = (chunk.encode(errors="replace").decode("latin-1").translate(_LETTERS) for chunk in _CHUNK.findall(text))
        try:
            return [ids[piece] for word in words for piece in bpe.split_word(word, ranks)]
        except KeyError as error:
            raise InputError(f"the vocabulary lacks the token {error}; take it and the merges from one model") from None

    def decode(self, ids: Sequence[int]) -> str:
        """The text of some ids. A network's spare ids past the last token are skipped; an added token is plain text."""
        letters = "".join(self.tokens[i] for i in ids if i < len(self.tokens))
        encoded = b"".join(_BYTES.get(letter) or letter.encode() for letter in letters)
        return encoded.decode(errors="replace")
