"""What an experiment script is handed."""

import contextlib
import importlib.metadata
import os
import platform
import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from foundations import __version__
from foundations.run import processes, sources, workdir

ENSEMBLES = "ensembles"


class Job(contextlib.ExitStack):
    """One run of one experiment. The work directory is made on first use, so that bad input leaves nothing behind."""

    def __init__(self, experiment: str, config: ConfigDict, requested_workdir: str) -> None:
        super().__init__()
        self.experiment, self.config = experiment, config
        self._requested = requested_workdir
        self.opened: Path | None = None
        self.precision = ""  # if not the widest

    def open(self) -> Path:
        if self.opened is None:
            if processes.is_first():
                self.opened = self.enter_context(
                    workdir.claimed(self._requested, self.experiment, self.config.to_dict())
                )
            else:
                self.opened = Path(self.enter_context(tempfile.TemporaryDirectory()))
            processes.copy_from_first(self.opened)
        return self.opened

    def resumable(self, progress: Callable[[float], None]) -> Callable[[float], None]:
        """A progress with which long ensembles keep checkpoints, until the run finishes."""
        from foundations.report.terminal import say
        from foundations.storage.checkpoints import Resumable

        return Resumable(self.open() / ENSEMBLES, progress, say=say)

    def command(self, *extra: str, **changes: Any) -> str:
        """The command that repeats this run, with some fields changed."""
        defaults = sources.load(sources.default_config(self.experiment)).get_config()
        fields = self.config.to_dict() | changes
        options = [f"--config.{name}={value}" for name, value in fields.items() if value != defaults[name]]
        return shlex.join([program(), self.experiment, *options, *extra])


def program() -> str:
    """How the user started us."""
    return os.environ.get("FOUNDATIONS_COMMAND", "foundations")


def environment(precision: str = "") -> dict[str, Any]:
    import jax
    import numpy as np

    from foundations import devices

    return {
        "foundations": __version__,
        "python": platform.python_version(),
        **{name: importlib.metadata.version(name) for name in ("jax", "optax", "numpy")},
        "backend": jax.default_backend(),
        "device": jax.devices()[0].device_kind,
        "devices": jax.device_count(),
        "processes": jax.process_count(),
        "precision": precision or np.dtype(devices.float_type()).name,
    }
