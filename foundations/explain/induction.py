"""A task that only copying can solve, and the induction heads with which a Transformer solves it."""

import string
from typing import NamedTuple

import jax
import numpy as np

from foundations import learning
from foundations.data import Corpus
from foundations.explain import heads
from foundations.explain.inspection import transformer_of
from foundations.models import LanguageModel
from foundations.models.next_token import NeuralModel
from foundations.text.tokenizers import Tokenizer
from foundations.text.vocabulary import MARKERS, START, Vocabulary

LETTERS = string.ascii_letters + string.digits
CONTEXT = 24
WORDS = 4  # different ones in a row
LONGEST = 4  # letters in a word
THRESHOLD = 0.3  # the score from which a head counts as of its kind


class Repeated(NamedTuple):
    rows: np.ndarray  # [rows, CONTEXT + 1]
    copies: np.ndarray  # [rows, CONTEXT]: which targets can be copied


class InductionHeads(NamedTuple):
    induction_scores: np.ndarray  # [layer, head]
    previous_token_scores: np.ndarray
    groups: dict[str, np.ndarray]  # masks of heads
    copying: dict[str, float]  # the accuracy without each group
    parameters: int


class CopyingTask:
    """Rows of a few random words that repeat. Another `root_seed` draws other rows.

    Attributes:
        context: the tokens in a row, after the one that starts it.
        corpus: the letters, for `LanguageModel.create`.
        train: rows of ids, as [rows, context + 1].
        validation: more of them.
    """

    def __init__(self, root_seed: int = 0) -> None:
        self.context = CONTEXT
        self.train = repeated(64_000, [root_seed, 0]).rows
        self.validation = repeated(256, [root_seed, 1]).rows
        self._test = repeated(256, [root_seed, 2])
        vocabulary = Vocabulary((*MARKERS, *LETTERS))
        streams = self.train.ravel(), self._test.rows.ravel()
        self.corpus = Corpus("repeated words", Tokenizer("character"), vocabulary, *streams)

    def find_heads(self, model: LanguageModel) -> InductionHeads:
        """Finds the induction heads of a trained `model` on the validation rows, and silences them on others.

        The result has each head's `induction_scores`, as [layer, head], and can be shown.
        """
        law = transformer_of(model)
        rows = self.validation[:, :-1]
        maps = [heads.inside(law, row).attention for row in rows]
        induction = np.mean([heads.induction_scores(own, row) for own, row in zip(maps, rows, strict=True)], axis=0)
        previous = heads.previous_token_scores(np.mean(maps, axis=0))
        groups = {
            "none": np.zeros(induction.shape, bool),
            "induction": induction > THRESHOLD,
            "previous_token": previous > THRESHOLD,
            "other": (induction <= THRESHOLD) & (previous <= THRESHOLD),
        }
        copying = {name: _accuracy(law, self._test, silenced) for name, silenced in groups.items()}
        return InductionHeads(induction, previous, groups, copying, learning.count_numbers(law.params))


def repeated(count: int, seed: list[int]) -> Repeated:
    """Rows of a few random words, repeated in a random order.

    The words are short and come at no fixed distance. On one long run that repeats, a model copies by other means.
    """
    random = np.random.default_rng(seed)
    letters = len(MARKERS) + random.integers(len(LETTERS), size=(count, WORDS * LONGEST))
    lengths = random.integers(2, LONGEST + 1, (count, WORDS))
    order = random.integers(WORDS, size=(count, CONTEXT // 2))
    places = (order[..., None] * LONGEST + np.arange(LONGEST)).reshape(count, -1)
    past_end = np.arange(LONGEST) >= np.take_along_axis(lengths, order, axis=1)[..., None]
    used_first = np.argsort(past_end.reshape(count, -1), axis=1, kind="stable")
    places = np.take_along_axis(places, used_first[:, :CONTEXT], axis=1)
    seen = np.tril(places[:, :, None] == places[:, None], -1).any(axis=2)
    rows = np.column_stack([np.full(count, START), np.take_along_axis(letters, places, axis=1)])
    return Repeated(rows.astype(np.int32), seen & (places % LONGEST > 0))


def _accuracy(law: NeuralModel, test: Repeated, silenced: np.ndarray) -> float:
    log_p = jax.vmap(lambda row: heads.ablated(law.network, law.params, row, silenced))(test.rows[:, :-1])
    return float(np.mean(np.argmax(log_p, axis=-1) == test.rows[:, 1:], where=test.copies))
