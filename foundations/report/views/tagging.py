"""What a tagger gave, and how well it did."""

import collections

import numpy as np

from foundations.figures import Bars, Figure, HeatMap
from foundations.models.tagger import TaggerScores, Tagging
from foundations.report.model import Report, Section
from foundations.report.views.registry import view
from foundations.report.views.training import learning_curves

DRAWN_TAGS = 20


@view.register
def _scores(found: TaggerScores) -> Report:
    metrics = found.metrics
    table = [["tagger", f"all {metrics['test_words']:,} words", f"the {metrics['unseen_words']:,} unseen ones"]]
    for who, label in (("test", "the network"), ("baseline", "most frequent tag")):
        scores = [metrics[f"{who}_accuracy"], metrics[f"{who}_unseen_accuracy"]]
        table.append([label, *("none" if np.isnan(score) else f"{score:.4f}" for score in scores)])
    sections = [
        Section("Accuracy", table=table, figures=_mistakes(found.predictions)),
        Section("The first test sentences", output=_first_sentences(found.predictions)),
    ]
    if found.training:
        sections.append(learning_curves(found.training))
    baseline = f"{metrics['baseline_accuracy']:.4f} for the most frequent tag"
    lead = f"Test accuracy: {metrics['test_accuracy']:.4f}, against {baseline}."
    return Report(sections=sections, lead=lead, metrics=metrics)


@view.register
def _tagging(found: Tagging) -> Report:
    lead = f"{found.metrics['words']:,} words in {len(found.sentences):,} sentences are tagged."
    if found.truth:
        lead += f" On the {len(found.truth):,} that had a tag, the accuracy is {found.metrics['accuracy']:.4f}."
    section = Section("The first sentences", output=_first_sentences(found))
    return Report(sections=[section], lead=lead, metrics=found.metrics, notes=found.notes)


def _first_sentences(found: Tagging) -> str:
    lines = []
    for sentence in found.sentences[:3]:
        pairs = zip(sentence.words[:40], sentence.tags(found.column), strict=False)
        lines.append(" ".join(f"{word}/{tag}" for word, tag in pairs))
    return "\n".join(lines)


def _mistakes(found: Tagging) -> list[Figure]:
    pairs = collections.Counter(zip(found.truth, found.guesses, strict=True))
    totals = collections.Counter(found.truth)
    tags = sorted(tag for tag, _ in totals.most_common(DRAWN_TAGS))
    shares = np.array([[pairs[true, guess] / totals[true] for guess in tags] for true in tags])
    figures: list[Figure] = [
        HeatMap("Where the words of each tag go", "predicted", "true", shares, columns=tags, rows=tags)
    ]
    wrong = [(f"{true} as {guess}", count) for (true, guess), count in pairs.most_common() if true != guess]
    if wrong:
        figures.append(Bars("The commonest mistakes", "words", dict(wrong[:8])))
    return figures
