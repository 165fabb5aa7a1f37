"""How a predictor reads texts: as counts of terms or of a lexicon's phrases, as a mean word vector, or as tokens."""

import dataclasses
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from foundations.data import named
from foundations.data.splits import Splits, text_field
from foundations.data.tables.encoding import Field
from foundations.data.tables.frames import Frame, Layout
from foundations.data.text.word_files import read_lexicon
from foundations.errors import InputError, require_choice
from foundations.learning.batches import stacked
from foundations.models.describing import stored, unstored
from foundations.models.new_text import describe_unknown
from foundations.models.word_vectors import WordVectors
from foundations.nn.sparse import MAX_ENTRIES, Sparse
from foundations.text import counting
from foundations.text.choosing import tokenizer_for, vocabulary_of
from foundations.text.embeddings import Embeddings
from foundations.text.lexicon import Lexicon
from foundations.text.stop_words import guess_language
from foundations.text.tokenizers import Tokenizer
from foundations.text.vocabulary import MARKERS, Vocabulary

LOADED_WORDS = 50_000  # the first ones of loaded embeddings are known even if no training text has them


@stored("terms")
@dataclass(frozen=True, eq=False)
class Terms:
    """A text as weighted counts of its runs of tokens."""

    tokenizer: Tokenizer
    longest: int  # tokens in a term
    vocabulary: Vocabulary
    weighting: str
    frequency: np.ndarray
    documents: int
    scale: float = 1.0

    @classmethod
    def fit(
        cls, texts: np.ndarray, tokenizer: Tokenizer, weighting: str, order: int, min_count: int, scaled: bool
    ) -> Self:
        documents = [counting.terms(tokenizer.split(text), order) for text in texts]
        vocabulary = vocabulary_of(itertools.chain.from_iterable(documents), min_count)
        counts = counting.count_matrix(documents, vocabulary)
        frequency = counting.frequencies(counts)
        entries = counting.weighted(counts, weighting, frequency, len(texts)).data
        scale = float(np.mean(entries**2) ** 0.5) if scaled else 1.0
        return cls(tokenizer, order, vocabulary, weighting, frequency, len(texts), scale)

    @property
    def names(self) -> list[str]:
        return list(self.vocabulary.tokens[len(MARKERS) :])

    def describe(self) -> str:
        vectors = f"{self.weighting} vectors of runs of 1 to {self.longest} tokens"
        if self.scale != 1:
            vectors += f", divided by {self.scale:.4g} so that their entries have a mean square of 1"
        return f"{self.tokenizer.describe()} Texts become {vectors}."

    def encode(self, texts: np.ndarray) -> Sparse:
        documents = [counting.terms(self.tokenizer.split(text), self.longest) for text in texts]
        counts = counting.count_matrix(documents, self.vocabulary)
        most = int(np.diff(counts.indptr).max())
        if len(texts) * most > MAX_ENTRIES:
            size = f"{len(texts):,} texts of up to {most:,} terms are over the limit of {MAX_ENTRIES:,} entries"
            raise InputError(f"{size}; shorten the longest, lower order, or raise min_count")
        weighted = counting.weighted(counts, self.weighting, self.frequency, self.documents)
        return Sparse.of_rows(weighted / self.scale)


@stored("polarity")
@dataclass(frozen=True, eq=False)
class Polarity:
    """A text as its counts of a lexicon's positive and negative phrases."""

    lexicon: Lexicon
    names: ClassVar[list[str]] = ["positive phrases", "negative phrases"]

    def describe(self) -> str:
        positive = len(self.lexicon.positive)
        negative = len(self.lexicon.negative)
        return f"The lexicon has {positive:,} positive and {negative:,} negative phrases."

    def encode(self, texts: np.ndarray) -> np.ndarray:
        return np.array([self.lexicon.counts(text) for text in texts], float)


@stored("tokens")
@dataclass(frozen=True, eq=False)
class Tokens:
    """A text as the ids of its first `length` tokens, padded to the longest text or, if `fixed`, to `length`."""

    tokenizer: Tokenizer
    vocabulary: Vocabulary
    length: int
    fixed: bool = False
    pretrained: Embeddings | None = unstored()

    @classmethod
    def fit(
        cls, texts: np.ndarray, tokenizer: Tokenizer, length: int, fixed: bool, min_count: int, given: Embeddings | None
    ) -> Self:
        documents = [tokenizer.split(text)[:length] for text in texts]
        loaded = given.words[:LOADED_WORDS] if given else ()
        vocabulary = vocabulary_of(itertools.chain.from_iterable(documents), min_count, [*tokenizer.pieces, *loaded])
        if fixed:  # a place that no training text reaches would have untrained weights
            length = max(1, *map(len, documents))
        return cls(tokenizer, vocabulary, length, fixed, pretrained=given)

    @property
    def names(self) -> list[str]:
        return list(self.vocabulary.tokens)

    def describe(self) -> str:
        return f"{self.tokenizer.describe()} A text is read up to its token {self.length:,}."

    def encode(self, texts: np.ndarray) -> np.ndarray:
        ids = [self.vocabulary.encode(self.tokenizer.split(text)[: self.length]) for text in texts]
        width = self.length if self.fixed else max(1, *map(len, ids))
        if len(texts) * width > MAX_ENTRIES:
            raise InputError(f"{len(texts):,} texts of {width:,} tokens are over {MAX_ENTRIES:,}; lower length")
        return stacked(ids, width)

    def with_pretrained(self, params: dict[str, jax.Array]) -> dict[str, jax.Array]:
        """The parameters, with each word that the pretrained embeddings know given that direction."""
        if self.pretrained is None:
            return params
        shape = (len(self.vocabulary), self.pretrained.vectors.shape[1])
        if np.shape(params.get("embedding", ())) != shape:
            raise InputError(f"to start from those embeddings, the network needs an 'embedding' of shape {shape}")
        found = map(self.pretrained.find, self.vocabulary.tokens)
        places = np.array([-1 if place is None else place for place in found])
        given = self.pretrained.unit[places] * shape[1] ** 0.5 / 4
        return params | {"embedding": jnp.where(places[:, None] >= 0, given, params["embedding"])}


@stored("documents")
@dataclass(frozen=True, eq=False)
class Documents:
    """Turns each text into a vector or token ids. Make one with `Documents.fit`; it is saved with its predictor."""

    layout: Layout
    field: Field
    vectors: Terms | Polarity | WordVectors | Tokens
    gap_rule: ClassVar[str] = (
        "Such a text is judged by what the model can read of it, and by a guess if that is nothing."
    )

    @classmethod
    def fit(
        cls,
        rows: Frame,
        vectors: str = "tfidf",
        *,
        tokenizer: str = "word",
        normalize: str = "",
        language: str = "",
        merges: int = 2000,
        min_count: int = 1,
        order: int = 2,
        scaled: bool = True,
        length: int = 128,
        fixed: bool = False,
        lexicon: str = "",
        embeddings: WordVectors | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Self:
        """Learns the encoding.

        Args:
            rows: the training texts, such as `splits.train`.
            vectors: what a text becomes. "tfidf", "one_hot", "bag" and "book_tfidf" weigh its terms; "lexicon"
                counts its positive and negative phrases; "embeddings" takes the mean of its words' vectors; and
                "tokens" gives its ids, for a network that reads a sequence.
            tokenizer: "word", "character", "whitespace" or "bpe".
            normalize: any of "lowercase", "punctuation", "stop_words" and "stem", separated by commas; or "none".
                By default it is lower case, and for words no punctuation and, in a known language, stems.
            language: "english" or "spanish". By default it is as the texts suggest.
            merges: the most that BPE learns.
            min_count: a rarer term is left out.
            order: the tokens in the longest term.
            scaled: whether the weights of terms are divided so that their mean square is 1.
            length: the most tokens of a text that a network reads.
            fixed: whether every text is padded to one length, as concatenating its tokens needs.
            lexicon: "book", "opinion-lexicon" or a file. By default it is the data set's own, or the book's.
            embeddings: word vectors, to take the mean of or for tokens to start from. They bring their tokenizer.
            progress: takes the share of BPE's merges that is learnt.
        """
        require_choice("kind of vectors", vectors, [*counting.WEIGHTINGS, "lexicon", "embeddings", "tokens"])
        if rows.layout.format != "text":
            raise InputError(f"{rows.name} was read as a table, and this needs texts; name a column with --config.text")
        if vectors != "tokens" and (embeddings is not None) != (vectors == "embeddings"):
            raise InputError("vectors=embeddings and --config.embeddings, a file or a work directory, go together")
        texts = rows.features[0].values
        encoder: Any = embeddings
        if vectors == "lexicon":
            listed = named.SETS.get(rows.name) if rows.name != rows.path.name else None
            encoder = Polarity(read_lexicon(lexicon or (listed and listed.lexicon) or "book"))
        elif vectors == "tokens" and embeddings:
            encoder = Tokens.fit(texts, embeddings.tokenizer, length, fixed, min_count, embeddings.embeddings)
        elif vectors == "tokens":
            fitted = _tokenizer(texts, tokenizer, normalize, language, merges, progress)
            encoder = Tokens.fit(texts, fitted, length, fixed, min_count, None)
        elif vectors in counting.WEIGHTINGS:
            fitted = _tokenizer(texts, tokenizer, normalize, language, merges, progress)
            encoder = Terms.fit(texts, fitted, vectors, order, min_count, scaled)
        return cls(rows.layout, text_field(rows), encoder)

    @property
    def names(self) -> list[str]:
        """The name of each feature, or of each token id."""
        return self.vectors.names

    @property
    def length(self) -> int | None:
        """The most tokens that are read of a text, or None if a text becomes one vector."""
        return self.vectors.length if isinstance(self.vectors, Tokens) else None

    @property
    def fields(self) -> tuple[Field, ...]:
        return (self.field,)

    @property
    def notes(self) -> tuple[str, ...]:
        return (self.vectors.describe(),)

    def matched(self, splits: Splits) -> Splits:
        """The same `splits`, which are refused unless they hold texts."""
        if not splits.are_texts:
            advice = "name a column with --config.text"
            raise InputError(f"{splits.name} was read as a table, and the model reads texts; {advice}")
        return splits

    def describe_unknown(self, rows: Frame) -> list[str]:
        """A note on how many tokens of some training `rows` are not in the vocabulary, if this encoding has one."""
        if isinstance(self.vectors, Polarity):
            return []
        tokens = [token for text in rows.features[0].values for token in self.vectors.tokenizer.split(text)]
        if isinstance(self.vectors, WordVectors):
            is_known = [self.vectors.embeddings.find(token) is not None for token in tokens]
        else:
            is_known = [token in self.vectors.vocabulary.ids for token in tokens]
        return [describe_unknown(is_known.count(False), len(tokens))]

    def encode(self, rows: Frame) -> Any:
        """Some `rows` as [rows, features], sparse for terms; or as ids [rows, tokens], padded with `nn.PADDING`."""
        return self.vectors.encode(rows.features[0].values)

    def gaps(self, rows: Frame) -> dict[str, np.ndarray]:
        """What keeps a text from being read whole, with a mask of the `rows` where it does."""
        encoded = self.encode(rows)
        cut = {}
        if isinstance(self.vectors, Tokens):
            known = encoded >= len(MARKERS)
            lengths = np.array([len(self.vectors.tokenizer.split(text)) for text in rows.features[0].values])
            cut[f"the text is cut after token {self.vectors.length:,}"] = lengths > self.vectors.length
        else:
            known = encoded.values if isinstance(encoded, Sparse) else encoded
        gaps = {"the model knows no word of the text": ~known.any(axis=1)} | cut
        return {what: mask for what, mask in gaps.items() if mask.any()}


def _tokenizer(
    texts: np.ndarray, kind: str, normalize: str, language: str, merges: int, progress: Callable[[float], None] | None
) -> Tokenizer:
    sample = "\n".join(texts[:2000])
    tokenizer = tokenizer_for(sample, kind, normalize, language).fitted(texts, merges, progress)
    if normalize:
        return tokenizer
    steps = ["lowercase"]
    if tokenizer.by_words:
        steps.append("punctuation")
        if language or guess_language(sample):
            steps.append("stem")
    return dataclasses.replace(tokenizer, steps=tuple(steps))
