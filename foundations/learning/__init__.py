"""One training loop for every model."""

from foundations.learning.batches import Epochs, split
from foundations.learning.loop import Diverged, train
from foundations.learning.objective import Objective, apply, evaluate
from foundations.learning.recipes import recipe
from foundations.learning.state import State

__all__ = ["Diverged", "Epochs", "Objective", "State", "apply", "evaluate", "recipe", "split", "train"]
