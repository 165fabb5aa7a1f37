"""How a classifier reads texts: as counts of terms or of a lexicon's phrases, as a mean word vector, or as tokens."""

import dataclasses
import functools
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from foundations.data import named
from foundations.data.tables.encoding import Field
from foundations.data.tables.frames import Frame, Layout
from foundations.data.text.matching_texts import read_texts_like
from foundations.data.text.word_files import read_lexicon
from foundations.errors import InputError, unknown
from foundations.learning.batches import stacked
from foundations.nn.sparse import Sparse
from foundations.tasks import fields
from foundations.tasks.corpora import tokenizer_of, vocabulary_of
from foundations.text import counting
from foundations.text.embeddings import Embeddings
from foundations.text.lexicon import Lexicon
from foundations.text.stop_words import guess_language
from foundations.text.tokenizers import Tokenizer
from foundations.text.vocabulary import MARKERS, Vocabulary

LOADED_WORDS = 50_000  # the first ones of loaded embeddings are known even if no training text has them
MAX_ENTRIES = 50_000_000  # texts × the terms of the one that has most
MAX_RUN, MAX_LENGTH = 8, 100_000  # tokens in a term, and in a text that a network reads


def kind_of_vectors(config: ConfigDict) -> str:
    usual = {"logistic": "tfidf", "lexicon": "lexicon"}.get(config.model, "tokens")
    if config.vectors not in ("", usual) and (
        config.model not in ("logistic", "feedforward") or config.vectors == "tokens"
    ):
        raise InputError(f"the {config.model} model cannot take vectors={config.vectors}; leave that out")
    return config.vectors or usual


def text_field(frame: Frame) -> Field:
    (column,) = frame.features
    return Field(column.name, column.position, is_text=True)


def _tokenizer(texts: np.ndarray, config: ConfigDict) -> Tokenizer:
    sample = " ".join(texts[:2000])
    tokenizer = tokenizer_of(config, sample).fitted(texts, config.merges)
    if not config.normalize:
        stem = ("stem",) * bool(config.language or guess_language(sample))
        tokenizer = dataclasses.replace(tokenizer, steps=("lowercase", *("punctuation", *stem) * tokenizer.by_words))
    return tokenizer


@dataclass(frozen=True, eq=False)
class Terms:
    tokenizer: Tokenizer
    longest: int  # tokens in a term
    vocabulary: Vocabulary
    weighting: str
    frequency: np.ndarray
    documents: int
    scale: float = 1.0

    @classmethod
    def fit(cls, texts: np.ndarray, config: ConfigDict) -> Self:
        fields.limited(config, "order", MAX_RUN)
        tokenizer = _tokenizer(texts, config)
        documents = [counting.terms(tokenizer.split(text), config.order) for text in texts]
        vocabulary = vocabulary_of(itertools.chain.from_iterable(documents), config)
        counts = counting.count_matrix(documents, vocabulary)
        frequency = counting.frequencies(counts)
        entries = counting.weighted(counts, kind_of_vectors(config), frequency, len(texts)).data
        scale = 1.0 if config.scaling == "none" else float(np.mean(entries**2) ** 0.5)
        return cls(tokenizer, config.order, vocabulary, kind_of_vectors(config), frequency, len(texts), scale)

    @property
    def names(self) -> list[str]:
        return list(self.vocabulary.tokens[len(MARKERS) :])

    def describe(self) -> str:
        scaled = f", divided by {self.scale:.4g} so that their entries have a mean square of 1" * (self.scale != 1)
        vectors = f"{self.weighting} vectors of runs of 1 to {self.longest} tokens"
        return f"{self.tokenizer.describe()} Texts become {vectors}{scaled}."

    def encode(self, texts: np.ndarray) -> Sparse:
        documents = [counting.terms(self.tokenizer.split(text), self.longest) for text in texts]
        counts = counting.count_matrix(documents, self.vocabulary)
        if len(texts) * (most := int(np.diff(counts.indptr).max())) > MAX_ENTRIES:
            size = f"{len(texts):,} texts of up to {most:,} terms are over the limit of {MAX_ENTRIES:,} entries"
            raise InputError(f"{size}; shorten the longest, lower order, or raise min_count")
        return Sparse.of_rows(counting.weighted(counts, self.weighting, self.frequency, self.documents) / self.scale)


@dataclass(frozen=True, eq=False)
class Polarity:
    lexicon: Lexicon
    names: ClassVar[list[str]] = ["positive phrases", "negative phrases"]

    @classmethod
    def fit(cls, texts: np.ndarray, config: ConfigDict) -> Self:
        listed = named.named_set(config.data)
        return cls(read_lexicon(config.lexicon or (listed and listed.lexicon) or "book"))

    def describe(self) -> str:
        positive, negative = len(self.lexicon.positive), len(self.lexicon.negative)
        return f"The lexicon has {positive:,} positive and {negative:,} negative phrases."

    def encode(self, texts: np.ndarray) -> np.ndarray:
        return np.array([self.lexicon.counts(text) for text in texts], float)


@dataclass(frozen=True, eq=False)
class WordVectors:
    """Embeddings, and the tokenizer that finds their words in a text."""

    tokenizer: Tokenizer
    embeddings: Embeddings

    @property
    def names(self) -> list[str]:
        return [f"dimension {i + 1}" for i in range(self.embeddings.vectors.shape[1])]

    def describe(self) -> str:
        return f"A text becomes the mean of its words' vectors, of which {len(self.embeddings.words):,} are known."

    def encode(self, texts: np.ndarray) -> np.ndarray:
        """Each word's vector has length √dimensions, so that its entries are near 1 whoever made it."""
        unit = self.embeddings.unit
        found = ([i for i in map(self.embeddings.find, self.tokenizer.split(text)) if i is not None] for text in texts)
        return np.array([unit[rows].sum(axis=0) / max(len(rows), 1) for rows in found], float) * unit.shape[1] ** 0.5


@dataclass(frozen=True, eq=False)
class Tokens:
    """A text as the ids of its first `length` tokens, padded to the longest text or, if `fixed`, to `length`."""

    tokenizer: Tokenizer
    vocabulary: Vocabulary
    length: int
    fixed: bool = False

    @classmethod
    def fit(cls, texts: np.ndarray, config: ConfigDict, given: WordVectors | None) -> Self:
        fields.limited(config, "length", MAX_LENGTH)
        tokenizer = given.tokenizer if given else _tokenizer(texts, config)
        documents = [tokenizer.split(text)[: config.length] for text in texts]
        also = [*tokenizer.pieces, *(given.embeddings.words[:LOADED_WORDS] if given else ())]
        vocabulary = vocabulary_of(itertools.chain.from_iterable(documents), config, also)
        fixed = config.pooling == "concatenate"  # a place that no training text reaches would have untrained weights
        return cls(tokenizer, vocabulary, max(1, *map(len, documents)) if fixed else config.length, fixed)

    @property
    def names(self) -> list[str]:
        return list(self.vocabulary.tokens)

    def describe(self) -> str:
        return f"{self.tokenizer.describe()} A text is read up to its token {self.length:,}."

    def encode(self, texts: np.ndarray) -> np.ndarray:
        ids = [self.vocabulary.encode(self.tokenizer.split(text)[: self.length]) for text in texts]
        if len(texts) * (width := self.length if self.fixed else max(1, *map(len, ids))) > MAX_ENTRIES:
            raise InputError(f"{len(texts):,} texts of {width:,} tokens are over {MAX_ENTRIES:,}; lower length")
        return stacked(ids, width)

    def starting_from(self, given: Embeddings, table: jax.Array) -> jax.Array:
        """An embedding table in which each word that `given` knows has that direction."""
        places = np.array([-1 if (place := given.find(token)) is None else place for token in self.vocabulary.tokens])
        return jnp.where(places[:, None] >= 0, given.unit[places] * table.shape[1] ** 0.5 / 4, table)


@dataclass(frozen=True, eq=False)
class Documents:
    layout: Layout
    field: Field
    vectors: Terms | Polarity | WordVectors | Tokens
    gap_rule: ClassVar[str] = (
        "Such a text is judged by what the model can read of it, and by a guess if that is nothing."
    )

    @classmethod
    def fit(cls, frame: Frame, config: ConfigDict, given: WordVectors | None) -> tuple[Self, list[str]]:
        kinds: dict[str, Any] = dict.fromkeys(counting.WEIGHTINGS, Terms.fit)
        kinds |= {
            "lexicon": Polarity.fit,
            "embeddings": lambda *_: given,
            "tokens": functools.partial(Tokens.fit, given=given),
        }
        if (kind := kind_of_vectors(config)) not in kinds:
            raise unknown("kind of vectors", kind, kinds)
        vectors = kinds[kind](frame.features[0].values, config)
        return cls(frame.layout, text_field(frame), vectors), [vectors.describe()]

    @property
    def names(self) -> list[str]:
        return self.vectors.names

    def read(self, source: str | Path, target: Field, decimal: str = "", every_row: bool = False) -> Frame:
        return read_texts_like(source, self.layout, self.field, target)

    def encode(self, frame: Frame) -> Any:
        return self.vectors.encode(frame.features[0].values)

    def gaps(self, frame: Frame) -> dict[str, np.ndarray]:
        encoded = self.encode(frame)
        known = encoded >= len(MARKERS) if isinstance(self.vectors, Tokens) else getattr(encoded, "values", encoded)
        gaps = {"the model knows no word of the text": ~known.any(axis=1)}
        if isinstance(tokens := self.vectors, Tokens):
            lengths = np.array([len(tokens.tokenizer.split(text)) for text in frame.features[0].values])
            gaps[f"the text is cut after token {tokens.length:,}"] = lengths > tokens.length
        return {what: rows for what, rows in gaps.items() if rows.any()}
