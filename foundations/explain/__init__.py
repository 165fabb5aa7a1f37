"""What decided a prediction (section 6.1.3): Shapley values for any function, and the heads of a Transformer."""

from foundations.explain.attribution import attribute
from foundations.explain.induction import CopyingTask
from foundations.explain.inspection import inspect
from foundations.explain.shapley import Shapley, shapley_values

__all__ = ["CopyingTask", "Shapley", "attribute", "inspect", "shapley_values"]
