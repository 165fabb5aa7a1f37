"""The results of a grid's finished runs, so that none is repeated after an interruption."""

import json
from collections.abc import Callable
from pathlib import Path

from foundations.errors import InputError
from foundations.storage.checkpoints import fingerprint_of
from foundations.storage.files import require_format, write_json
from foundations.storage.settings import Settings, require_same_settings
from foundations.trees import Tree

FORMAT = 1


class Ledger:
    """Keeps one number for each finished run of a grid, so that no run is repeated after an interruption.

    Args:
        folder: where the ledger's file, runs.json, is kept.
        inputs: what the runs depend on, as a tree of arrays, numbers and strings. A ledger that was saved with other
            inputs is refused.
        say: receives a message if an earlier ledger is resumed.
        settings: plain values by name. A ledger that was saved with another value of one is refused.
    """

    def __init__(self, folder: Path, inputs: Tree, say: Callable[[str], None], settings: Settings) -> None:
        self._path = folder / "runs.json"
        self._fingerprint = fingerprint_of(inputs).hex()
        self._settings = dict(settings)
        self._runs: dict[str, float] = {}
        if not self._path.is_file():
            return
        try:
            saved = json.loads(self._path.read_bytes())
            require_format(self._path, saved["format"], FORMAT)
            require_same_settings(self._path, saved.get("settings", {}), settings)
            fingerprint = saved["fingerprint"]
            self._runs = {name: float(result) for name, result in saved["runs"].items()}
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{self._path} is damaged; delete it, and its runs will be repeated") from None
        if fingerprint != self._fingerprint:
            raise InputError(
                f"the data or the model have changed since {self._path} was saved; choose another --workdir"
            )
        say(f"Resumed, with {len(self._runs):,} runs already finished.")

    def result(self, name: str, run: Callable[..., float], *arguments: object) -> float:
        """The number saved under `name`. If there is none, `run(*arguments)` computes it, and it is saved."""
        if name not in self._runs:
            self._runs[name] = float(run(*arguments))
            header = {"format": FORMAT, "fingerprint": self._fingerprint, "settings": self._settings}
            write_json(self._path, header | {"runs": self._runs})
        return self._runs[name]
