"""BLEU and chrF, by sacrebleu, on text as people write it."""

import itertools
from collections.abc import Sequence

import numpy as np
import regex

from foundations.data.text.bitexts import Trial
from foundations.text import unspaced

GROUPS = 5
USUAL_TOKENIZER = "13a"


def bleu_tokenizer(trials: Sequence[Trial]) -> str:
    """sacrebleu's tokenizer for the references: "zh" for Chinese, "char" for other scripts without spaces, or "13a".

    Its tokenizer for Japanese needs a dictionary that is not installed with it.
    """
    text = "\n".join(trial.references[0] for trial in trials)
    if not unspaced.uses_script(text):
        return USUAL_TOKENIZER
    letters = regex.findall(f"[{unspaced.LETTERS}]", text)
    chinese = regex.findall(r"\p{Han}", text)
    return "zh" if len(chinese) > 0.9 * len(letters) else "char"


def notes(trials: Sequence[Trial]) -> list[str]:
    """A note that names BLEU's tokenizer, unless it is the usual one."""
    name = bleu_tokenizer(trials)
    if name == USUAL_TOKENIZER:
        return []
    return [f"The references are in a script without spaces, so BLEU uses sacrebleu's `{name}` tokenizer."]


def scores(translations: Sequence[str], trials: Sequence[Trial], tokenizer: str = "") -> tuple[dict[str, float], str]:
    """Both scores, and the signature of the BLEU. By default its `tokenizer` suits the references."""
    from sacrebleu import BLEU, CHRF

    bleu = BLEU(force=True, tokenize=tokenizer or bleu_tokenizer(trials))
    # sacrebleu takes all the first references, then all the second ones, and so on.
    references = list(itertools.zip_longest(*(trial.references for trial in trials)))
    found = {
        "bleu": bleu.corpus_score(translations, references).score,
        "chrf": CHRF().corpus_score(translations, references).score,
    }
    return found, str(bleu.get_signature())


def by_length(translations: Sequence[str], trials: Sequence[Trial]) -> list[dict[str, float]]:
    """BLEU for groups of about equal size, by the number of words in the source."""
    tokenizer = bleu_tokenizer(trials)
    words = np.array([unspaced.count_words(trial.source) for trial in trials])
    edges = np.quantile(words, np.arange(1, GROUPS) / GROUPS)
    groups = np.searchsorted(edges, words)
    found = []
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group).tolist()
        own, _ = scores([translations[row] for row in rows], [trials[row] for row in rows], tokenizer)
        found.append({"words": words[rows].mean(), "sentences": len(rows), "bleu": own["bleu"]})
    return found
