"""The settings that saved work was done with, which it must be resumed with too."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from foundations.errors import InputError

Settings: TypeAlias = Mapping[str, Any]  # plain values by name


def as_stored(settings: Settings) -> dict[str, Any]:
    """The settings as JSON gives them back, where a tuple is a list."""
    return json.loads(json.dumps(dict(settings)))


def require_same_settings(path: Path, saved: Settings, current: Settings) -> None:
    """Refuses the work at `path` if a setting differs. One that only one side names is no conflict."""
    for name, value in as_stored(current).items():
        if saved.get(name, value) != value:
            advice = "restore that setting, or choose another work directory"
            raise InputError(f"{path} was saved with {name}={saved[name]!r}, not {value!r}; {advice}")
