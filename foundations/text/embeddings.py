"""What word vectors can be asked: neighbours, analogies, and how well they agree with tests. Only angles count."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foundations.errors import InputError, unknown

CELLS = 20_000_000  # scores in memory at once


@dataclass(frozen=True, eq=False)
class Embeddings:
    """Words and their vectors. Words are compared by the cosine of the angle between their vectors.

    Attributes:
        words: the words, in the order of the rows.
        vectors: [words, dimensions], a row for each word.
    """

    words: tuple[str, ...]
    vectors: np.ndarray

    @functools.cached_property
    def unit(self) -> np.ndarray:
        """The vectors scaled to length 1, as [words, dimensions]. A vector of zeros stays so."""
        lengths = np.linalg.norm(self.vectors, axis=1, keepdims=True)
        return self.vectors / np.where(lengths > 0, lengths, 1)

    @functools.cached_property
    def _rows(self) -> dict[str, int]:
        """The first row of each word."""
        return {word: i for i, word in reversed(list(enumerate(self.words)))}

    @functools.cached_property
    def _lowercase_rows(self) -> dict[str, int]:
        """For each word in lower case, the first row that has it in any case."""
        return {word.lower(): i for i, word in reversed(list(enumerate(self.words)))}

    def find(self, word: str) -> int | None:
        """The row of `word` as it is written, or else of its first form in any case; None if it is unknown."""
        return self._rows.get(word, self._lowercase_rows.get(word.lower()))

    def nearest(self, plus: Sequence[str], minus: Sequence[str] = (), count: int = 10) -> list[tuple[str, float]]:
        """Finds the words closest to Σ plus − Σ minus, a sum of unit vectors.

        Args:
            plus: the words to add, such as ["king", "woman"].
            minus: the words to subtract, such as ["man"].
            count: the most words to return.

        Returns:
            A list of (word, cosine), closest first, without the words that were given.
        """
        given = (*plus, *minus)
        asked = [self.find(word) for word in given]
        if not asked:
            raise InputError("name at least one word")
        if None in asked:
            raise unknown("word", given[asked.index(None)], self.words[:20_000])
        signs = np.repeat([1, -1], [len(plus), len(minus)])
        target = signs @ self.unit[np.array(asked)]
        if not target.any():
            raise InputError("those words cancel out, and leave no direction")
        cosines = self.unit @ (target / np.linalg.norm(target))
        order = np.argsort(-cosines, kind="stable")[: count + len(asked)]
        return [(self.words[i], float(cosines[i])) for i in order if i not in asked][:count]

    def solves(self, questions: Sequence[Sequence[str]]) -> np.ndarray:
        """Tests analogies a : b :: c : d, without regard to case.

        Args:
            questions: the four words a, b, c and d of each analogy. One with an unknown word is left out.

        Returns:
            A boolean for each question that is kept: whether d is the word nearest b − a + c, apart from a, b and c.
        """
        known = self._known(questions, 4)
        right = [np.zeros(0, bool)]
        first = np.array([self._lowercase_rows[word.lower()] for word in self.words])
        variants = np.flatnonzero(first != np.arange(len(first)))  # the rows of an earlier word in another case
        size = max(1, CELLS // len(first))
        for start in range(0, len(known), size):
            a, b, c, d = known[start : start + size].T
            scores = (self.unit[b] - self.unit[a] + self.unit[c]) @ self.unit.T
            for given in (a, b, c):
                scores[np.arange(len(d)), given] = -np.inf
                is_variant_of_given = first[variants] == given[:, None]
                scores[:, variants] = np.where(is_variant_of_given, -np.inf, scores[:, variants])
            right.append(first[scores.argmax(axis=1)] == d)
        return np.concatenate(right)

    def agreement(self, pairs: Sequence[tuple[str, str, float]]) -> tuple[float, int]:
        """Compares cosines with given scores of similarity, without regard to case.

        Args:
            pairs: a list of (word, word, score). A pair with an unknown word is left out.

        Returns:
            Spearman's correlation, and the number of pairs that are kept. The correlation is NaN if those have fewer
            than three different scores.
        """
        from scipy import stats

        kept = [pair for pair in pairs if len(self._known([pair[:2]], 2))]
        a, b = self._known([pair[:2] for pair in kept], 2).T
        scores = [pair[2] for pair in kept]
        if len(set(scores)) < 3:
            return np.nan, len(kept)
        cosines = np.sum(self.unit[a] * self.unit[b], axis=1)
        return float(stats.spearmanr(cosines, scores).statistic), len(kept)

    def plane(self, words: Sequence[str]) -> np.ndarray:
        """Projects the unit vectors of known `words` on their own first two principal directions, as [words, 2]."""
        points = self.unit[np.array([self.find(word) for word in words])]
        left, sizes, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
        return np.pad(left * sizes, ((0, 0), (0, 2)))[:, :2]

    def _known(self, rows: Sequence[Sequence[str]], width: int) -> np.ndarray:
        """The ids of those rows of words whose words are all known, as [rows, width]."""
        found = [[self._lowercase_rows.get(word.lower(), -1) for word in row] for row in rows]
        places = np.array(found, int).reshape(-1, width)
        return places[(places >= 0).all(axis=1)]
