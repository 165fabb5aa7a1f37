"""A trained classifier or regressor, with everything that it needs to read a new file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flax.linen as linen
import jax
import numpy as np

from foundations import devices, learning
from foundations.data.tables.frames import Frame
from foundations.errors import InputError
from foundations.nn.feedforward import dropout_keys
from foundations.tasks.documents import Documents
from foundations.tasks.goals import Goal
from foundations.tasks.inputs import Columns
from foundations.trees import Tree


@dataclass(frozen=True, eq=False)
class Predictor:
    inputs: Columns | Documents
    network: linen.Module
    goal: Goal
    params: Tree = None

    def objective(self, example: Tree, l2: float) -> learning.Objective:
        """For training on pairs of an input, shaped like `example`, and a target."""

        def loss(params: Tree, pair: tuple, key: jax.Array | None) -> dict[str, jax.Array]:
            outputs: Any = self.network.apply({"params": params}, pair[0], rngs=dropout_keys(key))
            return self.goal.loss(outputs, pair[1])

        return learning.Objective(lambda key: self.network.init(key, example)["params"], loss, l2)

    def examples(self, frame: Frame) -> tuple[Tree, np.ndarray]:
        return self.inputs.encode(frame), self.goal.encode(frame.target.values)

    def read(self, source: str | Path, decimal: str = "", every_row: bool = False) -> Frame:
        return self.inputs.read(source, self.goal.field, decimal, every_row)

    def outputs(self, frame: Frame, encoded: Tree = None) -> np.ndarray:
        """The network's raw outputs, as [rows, outputs]."""
        encoded = self.inputs.encode(frame) if encoded is None else encoded
        with devices.precision():
            outputs = learning.apply(_Outputs(self.network), self.params, encoded)
        if (broken := ~np.isfinite(outputs).all(axis=1)).any():
            raise InputError(f"{frame.path}, {frame.where(broken)}: the values are too large for the model")
        return outputs

    def answers(self, outputs: np.ndarray) -> dict[str, list[Any]]:
        """A rule that was not trained has no probabilities to give."""
        answers = self.goal.answers(outputs)
        return answers if self.params else {"prediction": answers["prediction"]}

    def predict(self, source: str | Path, decimal: str = "") -> dict[str, list[Any]]:
        """For each row of a file: its "line", the "prediction", and a classifier's "P(name)" for each class."""
        if not isinstance(source, str | Path):
            raise InputError(f"predict reads a file, not a {type(source).__name__}; save the rows as CSV or .npz")
        frame = self.read(source, decimal, every_row=True)
        with devices.precision():
            return {frame.place: frame.lines.tolist()} | self.answers(self.outputs(frame))


@dataclass(frozen=True)
class _Outputs:
    """Equal for equal networks, so that one compiled program serves them."""

    network: linen.Module

    def __call__(self, params: Tree, example: Tree) -> Any:
        return self.network.apply({"params": params}, example)
