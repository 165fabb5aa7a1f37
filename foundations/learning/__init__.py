"""One training loop for every model."""

from foundations.learning.applying import apply
from foundations.learning.batch_objective import BatchObjective
from foundations.learning.batches import Epochs, split, stacked
from foundations.learning.fitting import fit
from foundations.learning.loop import Diverged, train
from foundations.learning.objective import Objective, evaluate, token_scores
from foundations.learning.recipes import recipe
from foundations.learning.room import count_numbers, require_room
from foundations.learning.scaling import fit_scaling
from foundations.learning.state import State

__all__ = [
    "BatchObjective",
    "Diverged",
    "Epochs",
    "Objective",
    "State",
    "apply",
    "count_numbers",
    "evaluate",
    "fit",
    "fit_scaling",
    "recipe",
    "require_room",
    "split",
    "stacked",
    "token_scores",
    "train",
]
