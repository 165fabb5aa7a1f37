"""BLEU and chrF, by sacrebleu, on text as people write it."""

import itertools
from collections.abc import Sequence

import numpy as np

from foundations.figures import Curves, Series
from foundations.tasks.bitexts import Trial

GROUPS = 5


def scores(translations: Sequence[str], trials: Sequence[Trial]) -> tuple[dict[str, float], str]:
    """Both scores, and the signature of the BLEU."""
    from sacrebleu import BLEU, CHRF

    bleu = BLEU(force=True)
    sets = list(itertools.zip_longest(*(trial.references for trial in trials)))  # one for each reference, not sentence
    found = {name: metric.corpus_score(translations, sets).score for name, metric in (("bleu", bleu), ("chrf", CHRF()))}
    return found, str(bleu.get_signature())


def by_length(translations: Sequence[str], trials: Sequence[Trial]) -> list[dict[str, float]]:
    """BLEU for groups of about equal size, by the number of words in the source."""
    words = np.array([len(trial.source.split()) for trial in trials])
    groups = np.searchsorted(np.quantile(words, np.arange(1, GROUPS) / GROUPS), words)
    return [
        {
            "words": words[rows].mean(),
            "sentences": len(rows),
            "bleu": scores([translations[i] for i in rows], [trials[i] for i in rows])[0]["bleu"],
        }
        for rows in (np.flatnonzero(groups == group).tolist() for group in np.unique(groups))
    ]


def length_figure(models: dict[str, list[dict[str, float]]]) -> Curves:
    series = [
        Series(name, [group["words"] for group in groups], [group["bleu"] for group in groups], style="marked")
        for name, groups in models.items()
    ]
    sizes = ", ".join(f"{group['sentences']:,}" for group in next(iter(models.values())))
    caption = f"The groups hold {sizes} test sentences."
    return Curves("BLEU by the length of the sentence", "mean words in the source", "BLEU", series, caption=caption)
