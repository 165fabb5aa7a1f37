"""What word vectors can be asked: neighbours, analogies, and how well they agree with tests. Only angles count."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foundations.errors import InputError, unknown

CELLS = 20_000_000  # scores in memory at once


@dataclass(frozen=True, eq=False)
class Embeddings:
    words: tuple[str, ...]
    vectors: np.ndarray  # a row for each word

    @functools.cached_property
    def unit(self) -> np.ndarray:
        lengths = np.linalg.norm(self.vectors, axis=1, keepdims=True)
        return self.vectors / np.where(lengths > 0, lengths, 1)

    @functools.cached_property
    def _places(self) -> tuple[dict[str, int], dict[str, int]]:
        backwards = list(enumerate(self.words))[::-1]
        return {word: i for i, word in backwards}, {word.lower(): i for i, word in backwards}

    def find(self, word: str) -> int | None:
        """The word as it is written, or else its first form in any case."""
        return self._places[0].get(word, self._places[1].get(word.lower()))

    def nearest(self, plus: Sequence[str], minus: Sequence[str] = (), count: int = 10) -> list[tuple[str, float]]:
        """The other words closest to Σ plus − Σ minus, with their cosines."""
        asked = [self.find(word) for word in (*plus, *minus)]
        if not asked:
            raise InputError("name at least one word")
        if None in asked:
            raise unknown("word", (*plus, *minus)[asked.index(None)], self.words[:20_000])
        target = np.repeat([1, -1], [len(plus), len(minus)]) @ self.unit[np.array(asked)]
        if not target.any():
            raise InputError("those words cancel out, and leave no direction")
        cosines = self.unit @ (target / np.linalg.norm(target))
        order = np.argsort(-cosines, kind="stable")[: count + len(asked)]
        return [(self.words[i], float(cosines[i])) for i in order if i not in asked][:count]

    def solves(self, questions: Sequence[Sequence[str]]) -> np.ndarray:
        """For each a : b :: c : d of known words, whether d is the other word nearest b − a + c, in any case."""
        known, right = self._known(questions, 4), [np.zeros(0, bool)]
        first = np.array([self._places[1][word.lower()] for word in self.words])
        variants = np.flatnonzero(first != np.arange(len(first)))
        for start in range(0, len(known), size := max(1, CELLS // len(first))):
            a, b, c, d = known[start : start + size].T
            scores = (self.unit[b] - self.unit[a] + self.unit[c]) @ self.unit.T
            for given in (a, b, c):
                scores[np.arange(len(d)), given] = -np.inf
                scores[:, variants] = np.where(first[variants] == given[:, None], -np.inf, scores[:, variants])
            right.append(first[scores.argmax(axis=1)] == d)
        return np.concatenate(right)

    def agreement(self, pairs: Sequence[tuple[str, str, float]]) -> tuple[float, int]:
        """Spearman's correlation of cosines with the given scores, and the number of pairs whose words are known."""
        from scipy import stats

        kept = [pair for pair in pairs if len(self._known([pair[:2]], 2))]
        a, b = self._known([pair[:2] for pair in kept], 2).T
        scores = [pair[2] for pair in kept]
        if len(set(scores)) < 3:
            return np.nan, len(kept)
        return float(stats.spearmanr(np.sum(self.unit[a] * self.unit[b], axis=1), scores).statistic), len(kept)

    def plane(self, words: Sequence[str]) -> np.ndarray:
        """Those words along their own two principal directions."""
        points = self.unit[np.array([self.find(word) for word in words])]
        left, sizes, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
        return np.pad(left * sizes, ((0, 0), (0, 2)))[:, :2]

    def _known(self, rows: Sequence[Sequence[str]], width: int) -> np.ndarray:
        places = np.array([[self._places[1].get(word.lower(), -1) for word in row] for row in rows], int).reshape(
            -1, width
        )
        return places[(places >= 0).all(axis=1)]
