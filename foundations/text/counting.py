"""Section 5.1.1: a document as a sparse vector of counts."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from foundations.errors import unknown
from foundations.text.vocabulary import MARKERS, Vocabulary

WEIGHTINGS = ("one_hot", "bag", "book_tfidf", "tfidf")


def terms(tokens: Sequence[str], longest: int) -> list[str]:
    """The n-grams of `tokens` for n = 1 … `longest`, shortest first, each joined by spaces."""
    found = []
    for n in range(1, longest + 1):
        starts = range(len(tokens) - n + 1)
        found += [" ".join(tokens[i : i + n]) for i in starts]
    return found


def count_matrix(documents: Sequence[Sequence[str]], vocabulary: Vocabulary) -> sparse.csr_array:
    """Counts the vocabulary's terms, as [documents, terms]. Markers have no column, and unknown terms are ignored."""
    columns = vocabulary.encode(itertools.chain.from_iterable(documents)) - len(MARKERS)
    rows = np.repeat(np.arange(len(documents)), [len(document) for document in documents])
    known = columns >= 0
    shape = (len(documents), len(vocabulary) - len(MARKERS))
    return sparse.csr_array((np.ones(known.sum()), (rows[known], columns[known])), shape)


def frequencies(counts: sparse.csr_array) -> np.ndarray:
    """For each term, the number of documents in which it appears."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


def weighted(counts: sparse.csr_array, weighting: str, frequency: np.ndarray, documents: int) -> sparse.csr_array:
    """Weights a matrix of counts. `frequency` and `documents` describe the training documents.

    one_hot is 1 where a term is present, and bag is its count. The book's TF-IDF is count/frequency. The usual one,
    scikit-learn's, is count·(1 + ln((1 + documents)/(1 + frequency))), with each vector then scaled to length 1.
    """
    if weighting not in WEIGHTINGS:
        raise unknown("weighting", weighting, WEIGHTINGS)
    vectors = counts.copy()
    of_term = frequency[counts.indices]
    if weighting == "one_hot":
        vectors.data[:] = 1
    elif weighting == "book_tfidf":
        vectors.data /= of_term
    elif weighting == "tfidf":
        vectors.data *= 1 + np.log((1 + documents) / (1 + of_term))
        lengths = np.sqrt((vectors**2).sum(axis=1))
        vectors.data /= np.repeat(lengths, np.diff(vectors.indptr))
    return vectors
