"""Whether two values of a field ask for the same run."""

import contextlib
import re
from pathlib import Path
from typing import Any

from foundations.run.experiment import Experiment
from foundations.storage.paths import expanded

_NUMBERS = re.compile(r"[\d.e+-]+( *, *[\d.e+-]+)+")


def without_effect(experiment: Experiment) -> set[str]:
    """The fields that do not change the result, and so may differ when a run is resumed."""
    return {"checkpoint_seconds", *getattr(experiment.config_module, "NO_EFFECT", ())}


def are_equivalent(stored: Any, given: Any, origin: Path) -> bool:
    """Whether the values are equal, name the same files, or list the same numbers.

    A relative path starts from the current directory. One in `stored` may also start from `origin`.
    """
    if stored == given:
        return True
    if not (isinstance(stored, str) and isinstance(given, str)):
        return False
    if _NUMBERS.fullmatch(stored) and _NUMBERS.fullmatch(given):
        return stored.replace(" ", "") == given.replace(" ", "")
    if _are_one_file(stored, given, origin):
        return True
    stored_names = stored.split(",")  # as in SOURCE,TARGET
    given_names = given.split(",")
    if len(stored_names) != len(given_names):
        return False
    return all(_are_one_file(old, new, origin) for old, new in zip(stored_names, given_names, strict=True))


def _are_one_file(stored: str, given: str, origin: Path) -> bool:
    if not (stored and given):  # an empty path would be the current directory
        return False
    for start in (origin, Path()):
        with contextlib.suppress(OSError, ValueError):
            if (start / expanded(stored)).samefile(expanded(given)):
                return True
    return False
