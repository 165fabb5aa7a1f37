"""What a simulation recorded."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foundations.errors import unknown
from foundations.trees import Tree


@dataclass(frozen=True)
class Trace:
    """What `simulate` or `enumerate_paths` recorded. Read a measure as trace[name].

    A sweep adds a first axis to `values` and `final`, with one entry for each setting.

    Attributes:
        steps: The checkpoints, as rising step numbers of shape [checkpoints].
        values: Each measure by name, of shape [runs, checkpoints, …].
        final: The parameters after the last step, with leaves of shape [runs, …].
    """

    steps: np.ndarray
    values: dict[str, Any]
    final: Tree

    def __getitem__(self, name: str) -> Any:
        """Returns the values of the measure called `name`, of shape [runs, checkpoints, …]."""
        if name not in self.values:
            raise KeyError(str(unknown("measure", name, self.values)))
        return self.values[name]
