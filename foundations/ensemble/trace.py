"""What a simulation recorded."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from foundations.errors import unknown
from foundations.trees import Tree

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Trace:
    """What `simulate` or `enumerate_paths` recorded. Read a measure as trace[name].

    A sweep adds a first axis to `values` and `final`, with one entry for each setting.

    Attributes:
        steps: The checkpoints, as rising step numbers of shape [checkpoints].
        values: Each measure by name, of shape [runs, checkpoints, …].
        final: The parameters after the last step, with leaves of shape [runs, …].
        gradients: How many gradients of single terms a run has used up to each checkpoint, of shape [checkpoints].
            If that can differ between runs, as under L-BFGS, it has the shape of a scalar measure. It is None if it
            cannot be known, as for Newton's method. A value of the loss alone is not counted.
        sweep: The lists of settings by keyword, which is empty without a sweep.
    """

    steps: np.ndarray
    values: dict[str, Any]
    final: Tree
    gradients: np.ndarray | None = None
    sweep: dict[str, np.ndarray] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Any:
        """Returns the values of the measure called `name`, of shape [runs, checkpoints, …]."""
        if name not in self.values:
            raise KeyError(str(unknown("measure", name, self.values)))
        return self.values[name]

    def __repr__(self) -> str:
        leaves = jax.tree.leaves((self.final, self.values))
        runs = leaves[0].shape[1 if self.sweep else 0]
        parts = [f"runs={runs:,}", f"steps={self.steps[-1]:,}", f"checkpoints={len(self.steps):,}"]
        parts += [f"{len(values):,} values of {name}" for name, values in self.sweep.items()]
        for name, values in self.values.items():
            is_curve = not self.sweep and getattr(values, "ndim", None) == 2 and values.dtype.kind in "biuf"
            with np.errstate(all="ignore"):
                parts.append(f"last mean {name}={values[:, -1].mean():.3g}" if is_curve else f"measure {name!r}")
        return f"<Trace: {', '.join(parts)}>"

    def plot(
        self, ax: "Axes | None" = None, *, measure: str | None = None, label: str | None = None, x: str = "steps"
    ) -> "Axes":
        """Draws the mean over the runs, in a band that holds the middle 90% of them.

        Each setting of a sweep, and each entry of a vector measure, has its own curve. A point that is not finite is
        left out. On empty axes, a scale is logarithmic if its values are not negative and span two decades.

        Args:
            ax: The matplotlib axes to draw on. With None, pyplot makes a new figure.
            measure: The name of the measure to draw. By default all are drawn.
            label: What the legend calls this trace.
            x: What the horizontal axis counts: "steps" or "gradients".

        Returns:
            The axes.
        """
        from foundations.ensemble import plotting

        values = self.values if measure is None else {measure: self[measure]}
        return plotting.plot(ax, values, self.steps, self.gradients, self.sweep, label, x)
