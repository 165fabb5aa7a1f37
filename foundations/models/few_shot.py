"""GPT-2 classifies texts with no training, from no examples or a few in its prompt (section 6.1.2)."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from foundations.data.splits import Splits
from foundations.errors import InputError
from foundations.models.gpt2 import Gpt2
from foundations.models.prompting import label_log_probabilities
from foundations.models.targets import Classes

MAX_WORDS = 60
MAX_SHOTS = 32


class FewShotScores(NamedTuple):
    accuracies: Mapping[int, Sequence[float]]  # by the number of examples in the prompt
    test_rows: int
    baseline: tuple[str, float]
    prompt: str


class FewShot:
    """Scores each label by how likely it is to come next, after a prompt that ends with the text.

    Args:
        model: a GPT-2.
        splits: labelled texts. Those that train supply the prompt's examples.
        template: what comes before a label, with {text} where the text goes. A text is cut after 60 words.
        labels: a word for each class, in their order. By default they are the classes' names.
        test_rows: the most test texts to score.
        root_seed: another value chooses other texts.

    Attributes:
        notes: how the classes are written, in sentences for the user.
    """

    def __init__(
        self,
        model: Gpt2,
        splits: Splits,
        *,
        template: str = "Review: {text}\nSentiment:",
        labels: Sequence[str] = (),
        test_rows: int = 200,
        root_seed: int = 0,
    ) -> None:
        if not splits.are_texts:
            raise InputError(
                f"{splits.name} was read as a table, and this needs texts; name a column with --config.text"
            )
        if "{text}" not in template:
            raise InputError("the template needs {text}, where each text goes; the label follows its end")
        self._model = model
        self._train = splits.train
        self._test = splits.test.rows(np.random.default_rng(root_seed).permutation(len(splits.test))[:test_rows])
        self._classes = Classes(splits.target)
        self._labels = _checked_labels(labels, self._classes)
        self._template = template.rstrip(" ")
        self._root_seed = root_seed
        texts = self._test.features[0].values
        self._texts = [np.array(model.tokenizer.encode(self._filled(text))) for text in texts]
        self._truth = self._classes.encode(self._test.target.values)

        spellings = zip(self._classes.names, self._labels, strict=True)
        self.notes = [" ".join(f"The class {name!r} is written {label!r}." for name, label in spellings)]
        cut = sum(len(text.split()) > MAX_WORDS for text in texts)
        if cut:
            self.notes.append(f"Test texts that are cut after {MAX_WORDS} words: {cut:,}.")

    def accuracy(self, shots: int, seed: int = 0, progress: Callable[[float], None] | None = None) -> float:
        """The test accuracy with `shots` examples in the prompt, chosen by `seed`. `progress` takes the share done."""
        answers = [np.array(self._model.tokenizer.encode(f" {label}")) for label in self._labels]
        opening = self._model.encode(self._examples(shots, seed))
        scores = label_log_probabilities(self._model.law, opening, self._texts, answers, progress)
        return float(np.mean(scores.argmax(axis=1) == self._truth))

    def depends_on(self, runs: Sequence[tuple[int, int]]) -> tuple:
        """The arrays that decide the accuracies of some `runs`, each of which is (shots, seed); for `Job.ledger`."""
        openings = [self._model.encode(self._examples(*run)).astype(int) for run in runs]
        return self._texts, self._truth, openings, self._model.law.params["embedding"]

    def score(self, accuracies: Mapping[int, Sequence[float]]) -> FewShotScores:
        """The `accuracies` found for each number of shots, beside a baseline, as a value that can be shown."""
        baseline = self._classes.baseline(self._train.target.values, self._test.target.values)
        prompt = self._examples(max(accuracies), 0) + self._filled(self._test.features[0].values[0])
        return FewShotScores(accuracies, len(self._test), baseline, prompt)

    def _filled(self, text: str) -> str:
        return self._template.replace("{text}", " ".join(text.split()[:MAX_WORDS]))

    def _examples(self, shots: int, seed: int) -> str:
        most = min(MAX_SHOTS, len(self._train))
        if shots > most:
            raise InputError(f"shots may be at most {most}, not {shots:,}")
        classes = self._classes.encode(self._train.target.values)
        rows = _balanced(classes, shots, np.random.default_rng([self._root_seed, seed]))
        texts = self._train.features[0].values
        return "".join(f"{self._filled(texts[row])} {self._labels[classes[row]]}\n\n" for row in rows)


def _checked_labels(given: Sequence[str], classes: Classes) -> Sequence[str]:
    labels = given or classes.names
    if len(set(labels) - {""}) != len(labels) or len(labels) != len(classes.names):
        raise InputError(f"labels needs a different word for each class, in this order: {', '.join(classes.names)}")
    if not given and not classes.field.is_text:
        advice = "give words for them in that order, such as --config.labels=negative,positive"
        raise InputError(f"the classes {', '.join(labels[:12])} mean nothing to a language model; {advice}")
    return labels


def _balanced(classes: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Rows with as many of each class as can be, in a random order."""
    order = random.permutation(len(classes))
    turns = np.zeros(len(order), int)
    for kind in np.unique(classes):
        of_kind = classes[order] == kind
        turns[of_kind] = np.arange(of_kind.sum())
    chosen = order[np.argsort(turns, kind="stable")][:count]
    return random.permutation(chosen)
