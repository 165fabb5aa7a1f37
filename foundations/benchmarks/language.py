"""Parsing against NLTK, and word2vec against gensim. Each is a peer and an oracle."""

from collections.abc import Callable, Sequence
from typing import Any

from foundations.text import word2vec
from foundations.text.chart import Parser
from foundations.text.embeddings import Embeddings
from foundations.text.forest import Forest
from foundations.text.grammar import read_grammar


def each_round(function: Callable[..., Any], *arguments: Any) -> Callable[[int], Any]:
    return lambda number: function(*arguments)


def counts_by_us(grammar: str, sentences: Sequence[Sequence[str]]) -> list[int | float]:
    parser = Parser(read_grammar(grammar))
    return [Forest(parser, words).count for words in sentences]


def counts_by_nltk(grammar: str, sentences: Sequence[Sequence[str]]) -> list[int | float]:
    """NLTK can only count trees by listing them. Its left-corner parser is its fastest, and takes no empty rule."""
    import nltk

    rules = nltk.CFG.fromstring(grammar)
    parser = (nltk.LeftCornerChartParser if rules.is_nonempty() else nltk.EarleyChartParser)(rules)
    known = {symbol for rule in rules.productions() for symbol in rule.rhs() if isinstance(symbol, str)}
    return [sum(1 for _ in parser.parse(words)) if known >= set(words) else 0 for words in sentences]


def vectors_by_us(sentences: Sequence[Sequence[str]], settings: word2vec.Word2Vec, seed: int) -> Embeddings:
    vocabulary, words, numbers = word2vec.numbered(sentences, 5)
    return Embeddings(vocabulary, word2vec.train(settings, words, numbers, seed))


def vectors_by_gensim(
    sentences: Sequence[Sequence[str]], settings: word2vec.Word2Vec, workers: int, seed: int
) -> Embeddings:
    from gensim.models import Word2Vec

    sizes = {"vector_size": settings.dimensions, "window": settings.window, "negative": settings.negatives}
    run = {"epochs": settings.epochs, "alpha": settings.learning_rate, "sample": settings.subsample, "seed": seed}
    found = Word2Vec(sentences, sg=int(settings.method == "skipgram"), min_count=5, workers=workers, **sizes, **run).wv
    return Embeddings(tuple(found.index_to_key), found.vectors)
