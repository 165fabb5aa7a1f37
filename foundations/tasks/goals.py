"""What a supervised model predicts: one of several classes, or a quantity. Each knows its loss and its scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeAlias

import jax
import numpy as np

from foundations import nn
from foundations.data.tables import columns
from foundations.data.tables.columns import Column
from foundations.data.tables.encoding import Field
from foundations.data.tables.frames import Frame
from foundations.errors import InputError
from foundations.figures import Curves, Figure, HeatMap, Series
from foundations.nn.logistic import class_loss

MAX_CLASSES = 100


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

    @staticmethod
    def groups(frame: Frame) -> np.ndarray:
        """What a split should keep in proportion."""
        levels = columns.distinct(frame.target.values)
        if len(levels) > min(MAX_CLASSES, max(20, len(frame) / 5)):
            fix = "choose another with --config.target" + ("" if frame.target.is_text else ", or use regress")
            found = f"the target {frame.target.name!r} has {len(levels):,} different values in {len(frame):,} rows"
            raise InputError(f"{frame.path}: {found}, too many for classes; {fix}")
        return columns.codes(frame.target.values, levels)

    @classmethod
    def fit(cls, column: Column) -> Self:
        return cls(Field.fit(column, categorical=True))

    @property
    def names(self) -> list[str]:
        return [columns.shown(level) for level in self.field.levels]

    @property
    def outputs(self) -> int:
        return 1 if len(self.field.levels) == 2 else len(self.field.levels)

    def describe(self) -> str:
        positive = ", of which the second is positive" if self.outputs == 1 else ""
        shown = ", ".join(map(repr, self.names[:12])) + ", …" * (len(self.names) > 12)
        return f"There are {len(self.names)} classes: {shown}{positive}."

    def encode(self, values: np.ndarray) -> np.ndarray:
        """A class that training never saw is −1, and so never right."""
        return columns.codes(values, self.field.levels)

    def loss(self, logits: jax.Array, label: jax.Array) -> dict[str, jax.Array]:
        return {"loss": class_loss(logits, label), "accuracy": nn.decide(logits, self.threshold) == label}

    def decide(self, logits: np.ndarray) -> np.ndarray:
        return np.asarray(nn.decide(logits, self.threshold))

    def answers(self, logits: np.ndarray) -> dict[str, list]:
        """The columns of predictions.csv."""
        chances = np.asarray(nn.probabilities(logits)).T.tolist()
        predicted = [written(self.field.levels[place]) for place in self.decide(logits)]
        return {"prediction": predicted} | {f"P({name})": p for name, p in zip(self.names, chances, strict=True)}

    def score(self, logits: np.ndarray, values: np.ndarray) -> float:
        return float(np.mean(self.decide(logits) == self.encode(values)))

    def baseline(self, train: np.ndarray, test: np.ndarray) -> tuple[str, float]:
        commonest = np.bincount(self.encode(train)).argmax()
        return f"always {self.names[commonest]!r}", float(np.mean(self.encode(test) == commonest))

    def margin(self, score: float, rows: int) -> str:
        from scipy import stats

        low, high = stats.binomtest(round(score * rows), rows).proportion_ci(method="wilson")
        return f" (95% interval {low:.3f} to {high:.3f})"

    def confusion(self, logits: np.ndarray, values: np.ndarray) -> np.ndarray:
        """counts[true class, predicted class]. Classes that training never saw share one more row."""
        truth = self.encode(values)
        counts = np.zeros((len(self.names) + int(truth.min() < 0), len(self.names)), int)
        np.add.at(counts, (truth, self.decide(logits)), 1)
        return counts

    def details(self, logits: np.ndarray, values: np.ndarray) -> tuple[Figure, dict[str, Any]]:
        counts = self.confusion(logits, values)
        rows = [*self.names, "(new)"][: len(counts)]
        figure = HeatMap("The confusion matrix", "predicted", "true", counts, columns=self.names, rows=rows)
        return figure, {"classes": self.names, "confusion": counts}


@dataclass(frozen=True)
class Quantity:
    """The network predicts the standardised target. Answers and scores are in the target's own units."""

    field: Field
    score_name: ClassVar[str] = "rmse"
    outputs: ClassVar[int] = 1

    @staticmethod
    def groups(frame: Frame) -> np.ndarray:
        if frame.target.is_text:
            fix = "use classify, or choose another with --config.target"
            raise InputError(f"{frame.path}: the target {frame.target.name!r} is text; {fix}")
        return np.zeros(len(frame))

    @classmethod
    def fit(cls, column: Column) -> Self:
        return cls(Field.fit(column, "standard"))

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
        return {"prediction": self.decide(outputs).tolist()}

    def score(self, outputs: np.ndarray, values: np.ndarray) -> float:
        return float(np.mean(nn.squared_error(self.decide(outputs), values)) ** 0.5)

    def baseline(self, train: np.ndarray, test: np.ndarray) -> tuple[str, float]:
        return "always the training mean", float(np.mean(nn.squared_error(train.mean(), test)) ** 0.5)

    def margin(self, score: float, rows: int) -> str:
        return ""

    def details(self, outputs: np.ndarray, values: np.ndarray) -> tuple[Figure, dict[str, Any]]:
        some, ends = slice(None, None, -(-len(values) // 1000)), [values.min(), values.max()]
        series = [
            Series("a row", values[some], self.decide(outputs)[some], style="points"),
            Series("no error", ends, ends, style="bound"),
        ]
        return Curves("Predictions against the truth", self.field.name, "prediction", series), {}


Goal: TypeAlias = Classes | Quantity


def written(value: str | float) -> str | float:
    """For a file: whole numbers without a point, and nothing for NaN."""
    if isinstance(value, str):
        return value
    return "" if np.isnan(value) else int(value) if value % 1 == 0 and abs(value) < 1e15 else value
