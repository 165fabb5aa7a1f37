"""An experiment: a script and the config that holds its defaults. Ours and a user's own are run alike."""

import functools
import hashlib
import os
import types
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from foundations.errors import InputError
from foundations.run import sources
from foundations.storage.paths import expanded


def program() -> str:
    """How the user started us."""
    return os.environ.get("FOUNDATIONS_COMMAND", "foundations")


@dataclass(frozen=True)
class Experiment:
    script: Path
    config_file: Path | None  # None for a script that has no flags

    @classmethod
    def of_script(cls, script: Path, given_config: str = "") -> Self:
        """A script of the user's own takes its defaults from the config that is given, or from the one beside it."""
        if _is_ours(script):
            return cls(script, sources.default_config(script.stem))
        if given_config:
            return cls(script, expanded(given_config))
        usual = [script.with_name(f"{script.stem}_config.py"), script.resolve().parent.parent / "configs" / script.name]
        return cls(script, next((path for path in usual if path.is_file()), None))

    @property
    def name(self) -> str:
        return self.script.stem

    @property
    def is_ours(self) -> bool:
        return _is_ours(self.script)

    @property
    def invocation(self) -> list[str]:
        """The words that start it, before any flag that changes a field."""
        if self.is_ours:
            return [program(), self.name]
        config = [f"--config={self.config_file}"] if self.config_file else []
        return ["python", str(self.script), *config]

    @functools.cached_property
    def config_module(self) -> types.ModuleType:
        if self.config_file:
            return load_config(self.config_file)
        empty = types.ModuleType("no_config")
        vars(empty)["get_config"] = dict
        return empty

    @functools.cached_property
    def digest(self) -> str:
        """Changes with the script's text."""
        return hashlib.sha256(self.script.read_bytes()).hexdigest()


def load_config(path: Path) -> types.ModuleType:
    """Runs a config file, and its `get_config` once, so that a mistake in either is reported at its line."""
    if not path.is_file():
        raise InputError(f"--config: there is no file {path}")
    try:
        module = sources.load(path)
        if not hasattr(module, "get_config"):
            raise InputError(f"{path} must define get_config(), which returns a ConfigDict")
        dict(module.get_config())
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(sources.blame(error, path) or f"{path} is not a config file: {error}") from None
    return module


def _is_ours(script: Path) -> bool:
    is_in_folder = script.resolve().parent == sources.HOME / "experiments"
    return is_in_folder and sources.default_config(script.stem).is_file()
