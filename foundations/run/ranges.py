"""The range of each field: what its config file allows, and for our experiments, what all of them share."""

from collections.abc import Mapping
from typing import Any

from foundations.errors import InputError, require_at_most, require_choice, require_share
from foundations.run.equivalence import without_effect
from foundations.run.experiment import Experiment

# Such a number fits in float32, and a product of ten of them in float64.
SMALLEST = 1e-30
LARGEST = 1e30
# A field of one of these names means the same in each of our experiments.
SHARED_LIMITS = {"warmup": 1, "subsample": 1, "epochs": 100_000}
BELOW_ONE = ("dropout",)


def require_in_range(fields: Mapping[str, Any], experiment: Experiment) -> None:
    """Refuses a value outside its field's CHOICES or LIMITS. A user's script is held only to its own config's."""
    module = experiment.config_module
    for name, choices in getattr(module, "CHOICES", {}).items():
        if name in fields:
            require_choice(name, fields[name], choices)
    for name, most in getattr(module, "LIMITS", {}).items():
        if name in fields:
            require_at_most(name, fields[name], most)
    if experiment.is_ours:
        for name, value in fields.items():
            if name not in without_effect(experiment):
                _require_in_shared_range(name, value)


def _require_in_shared_range(name: str, value: Any) -> None:
    if name in SHARED_LIMITS:
        require_at_most(name, value, SHARED_LIMITS[name])
    if name in BELOW_ONE:
        require_share(name, value)
    if isinstance(value, float):
        _require_moderate(name, value)


def _require_moderate(name: str, number: float) -> None:
    """Refuses a number so large or so small that arithmetic with it would overflow or vanish."""
    if number and not SMALLEST <= abs(number) <= LARGEST:
        raise InputError(
            f"{name} is {number:g}, and a number other than 0 must lie between {SMALLEST:g} and {LARGEST:g}"
        )
