"""What a predictor predicts: one of several classes, or a quantity. Each knows its loss and its score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import jax
import numpy as np

from foundations import nn
from foundations.data.tables import columns
from foundations.data.tables.encoding import Field
from foundations.errors import InputError
from foundations.models.describing import stored
from foundations.nn.logistic import class_loss


@stored("classes")
@dataclass(frozen=True)
class Classes:
    """Of two classes the second is positive, and is predicted where its probability reaches `threshold`."""

    field: Field
    threshold: float = 0.5
    score_name: ClassVar[str] = "accuracy"

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise InputError(f"threshold is a probability, so it must lie between 0 and 1, not {self.threshold}")
        if self.threshold != 0.5 and self.outputs > 1:
            raise InputError(f"a threshold needs two classes, and {self.field.name!r} has {self.outputs}")

    @property
    def names(self) -> list[str]:
        return [columns.shown(level) for level in self.field.levels]

    @property
    def outputs(self) -> int:
        return 1 if len(self.field.levels) == 2 else len(self.field.levels)

    def describe(self) -> str:
        shown = ", ".join(map(repr, self.names[:12]))
        if len(self.names) > 12:
            shown += ", …"
        if self.outputs == 1:
            shown += ", of which the second is positive"
        return f"There are {len(self.names)} classes: {shown}."

    def encode(self, values: np.ndarray) -> np.ndarray:
        """The number of each class. One that training never saw is −1, and so is never predicted."""
        return columns.codes(values, self.field.levels)

    def loss(self, logits: jax.Array, label: jax.Array) -> dict[str, jax.Array]:
        return {"loss": class_loss(logits, label), "accuracy": nn.decide(logits, self.threshold) == label}

    def decide(self, logits: np.ndarray) -> np.ndarray:
        return np.asarray(nn.decide(logits, self.threshold))

    def answers(self, logits: np.ndarray) -> dict[str, list]:
        """The columns of predictions.csv."""
        predicted = [written(self.field.levels[place]) for place in self.decide(logits)]
        chances = np.asarray(nn.probabilities(logits)).T.tolist()
        return {"prediction": predicted} | {f"P({name})": p for name, p in zip(self.names, chances, strict=True)}

    def score(self, logits: np.ndarray, values: np.ndarray) -> float:
        return float(np.mean(self.decide(logits) == self.encode(values)))

    def baseline(self, train: np.ndarray, test: np.ndarray) -> tuple[str, float]:
        """The simplest rule, in words, and its test score."""
        commonest = np.bincount(self.encode(train)).argmax()
        return f"always {self.names[commonest]!r}", float(np.mean(self.encode(test) == commonest))

    def confusion(self, logits: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The counts, as [true class, predicted class]. Classes that training never saw share one more row."""
        truth = self.encode(values)
        rows = len(self.names) + 1 if truth.min() < 0 else len(self.names)
        counts = np.zeros((rows, len(self.names)), int)
        np.add.at(counts, (truth, self.decide(logits)), 1)
        return counts


@stored("quantity")
@dataclass(frozen=True)
class Quantity:
    """The network predicts the standardised target. Answers and scores are in the target's own units."""

    field: Field
    score_name: ClassVar[str] = "rmse"
    outputs: ClassVar[int] = 1

    @property
    def names(self) -> Sequence[str]:
        return [self.field.name]

    def describe(self) -> str:
        return f"The loss is the squared error of (target − {self.field.center:.6g})/{self.field.scale:.6g}."

    def encode(self, values: np.ndarray) -> np.ndarray:
        return self.field.encode(values)[:, 0]

    def loss(self, outputs: jax.Array, target: jax.Array) -> dict[str, jax.Array]:
        return {"loss": nn.squared_error(outputs[0], target)}

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return self.field.center + self.field.scale * outputs[:, 0].astype(float)

    def answers(self, outputs: np.ndarray) -> dict[str, list]:
        """The columns of predictions.csv."""
        return {"prediction": self.decide(outputs).tolist()}

    def score(self, outputs: np.ndarray, values: np.ndarray) -> float:
        return _root_mean_square(self.decide(outputs), values)

    def baseline(self, train: np.ndarray, test: np.ndarray) -> tuple[str, float]:
        """The simplest rule, in words, and its test score."""
        return "always the training mean", _root_mean_square(train.mean(), test)


Target: TypeAlias = Classes | Quantity


def _root_mean_square(predicted: np.ndarray, true: np.ndarray) -> float:
    return float(np.mean(nn.squared_error(predicted, true)) ** 0.5)


def written(value: str | float) -> str | float:
    """A value as a file should show it: a whole number without a point, and nothing for NaN."""
    if isinstance(value, str):
        return value
    if np.isnan(value):
        return ""
    is_whole = value % 1 == 0 and abs(value) < 1e15
    return int(value) if is_whole else value
