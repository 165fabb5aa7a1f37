"""BLEU and chrF, by sacrebleu, on text as people write it."""

import itertools
from collections.abc import Sequence

import numpy as np

from foundations.data.text.bitexts import Trial

GROUPS = 5


def scores(translations: Sequence[str], trials: Sequence[Trial]) -> tuple[dict[str, float], str]:
    """Both scores, and the signature of the BLEU."""
    from sacrebleu import BLEU, CHRF

    bleu = BLEU(force=True)
    # sacrebleu takes all the first references, then all the second ones, and so on.
    references = list(itertools.zip_longest(*(trial.references for trial in trials)))
    found = {
        "bleu": bleu.corpus_score(translations, references).score,
        "chrf": CHRF().corpus_score(translations, references).score,
    }
    return found, str(bleu.get_signature())


def by_length(translations: Sequence[str], trials: Sequence[Trial]) -> list[dict[str, float]]:
    """BLEU for groups of about equal size, by the number of words in the source."""
    words = np.array([len(trial.source.split()) for trial in trials])
    edges = np.quantile(words, np.arange(1, GROUPS) / GROUPS)
    groups = np.searchsorted(edges, words)
    found = []
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group).tolist()
        own, _ = scores([translations[row] for row in rows], [trials[row] for row in rows])
        found.append({"words": words[rows].mean(), "sentences": len(rows), "bleu": own["bleu"]})
    return found
