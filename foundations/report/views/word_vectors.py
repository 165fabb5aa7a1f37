"""The scores of word vectors, and some words' neighbours."""

import numpy as np

from foundations.figures import Curves, Series
from foundations.models.word_vectors import Neighbours, VectorScores
from foundations.report.model import Report, Section
from foundations.report.views.registry import view

DRAWN_QUERIES = 7


@view.register
def _scores(found: VectorScores) -> Report:
    def score(name: str) -> str:
        return f"{found.metrics[name]:.3f}" if name in found.metrics else "too few cases"

    tests = found.tests
    analogies = f"{found.metrics['analogies']:,} of {len(tests.analogies):,}"
    pairs = f"{found.metrics['pairs']:,} of {len(tests.similarities):,}"
    table = [
        ["test", "source", "cases with known words", "score"],
        ["analogies, accuracy", tests.sources[0], analogies, score("analogy_accuracy")],
        ["similarity, Spearman", tests.sources[1], pairs, score("similarity_spearman")],
    ]
    return Report(sections=[Section("Scores", table=table)], metrics=found.metrics, notes=tests.notes)


@view.register
def _neighbours(found: Neighbours) -> Report:
    table = [["query", "nearest, with cosines"]]
    for query, nearest in found.found.items():
        table.append([query, ", ".join(f"{word} {cosine:.2f}" for word, cosine in nearest[:6])])
    section = Section("Neighbours", table=table, figures=_plane(found))
    return Report(sections=[section], more={"neighbours": found.found}, notes=found.notes)


def _plane(found: Neighbours) -> list[Curves]:
    """Each query with its nearest words. A word that is near several belongs to the first."""
    owners: dict[str, str] = {}
    for query, nearest in list(found.found.items())[:DRAWN_QUERIES]:
        for word in [*(word for word, _ in nearest[:4]), query]:
            if found.embeddings.find(word) is not None:
                owners.setdefault(word, query)
    if len(owners) <= 2:
        return []
    points = dict(zip(owners, found.embeddings.plane(list(owners)), strict=True))
    series = []
    for query in dict.fromkeys(owners.values()):
        words = [word for word, owner in owners.items() if owner == query]
        x, y = np.array([points[word] for word in words]).T
        series.append(Series(query, x, y, style="points", names=words))
    caption = "Along the two principal directions of these words. Two dimensions keep only part of each distance."
    return [Curves("Some words and their neighbours", "", "", series, caption=caption)]
