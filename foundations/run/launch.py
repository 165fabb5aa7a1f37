"""One launch of one experiment: its work directory, its progress display and its notes."""

import contextlib
import shlex
import tempfile
from pathlib import Path
from typing import Any, Self

from ml_collections import ConfigDict

from foundations.run import flags, processes, workdir
from foundations.run.experiment import Experiment
from foundations.storage import checksums

ENSEMBLES = "ensembles"


class Launch(contextlib.ExitStack):
    """The work directory is made on first use, so that bad input leaves nothing behind."""

    def __init__(self, experiment: Experiment, config: ConfigDict, requested_workdir: str) -> None:
        from foundations.report.progress import Progress

        super().__init__()
        self.experiment = experiment
        self.fields = flags.flattened(config)
        self.notes: list[str] = []
        self.trained: set[str] = set()  # the subfolders whose checkpoints a training has taken
        self.display = self.enter_context(Progress(_heading))
        self.opened: Path | None = None
        self.read = checksums.Record()
        self._request = workdir.Request(requested_workdir, experiment, self.fields, flags.defaults_of(experiment))

    def __enter__(self) -> Self:
        """Whatever the readers read within the block is this launch's data."""
        self.read = self.enter_context(checksums.recording())
        return self

    def require_free(self) -> None:
        """Refuses a work directory that holds another run, before any time is spent."""
        if processes.is_first():
            workdir.require_usable(self._request)

    def open(self) -> Path:
        if self.opened is None:
            if processes.is_first():
                self.opened = self.enter_context(workdir.claimed(self._request))
            else:
                self.opened = Path(self.enter_context(tempfile.TemporaryDirectory()))
            processes.copy_from_first(self.opened)
        return self.opened

    def settings(self) -> dict[str, Any]:
        """The fields that decide the result, as the work directory has them. Saved work is marked with these."""
        return workdir.deciding_fields(self.open(), self.experiment)

    def changed(self, **changes: Any) -> dict[str, Any]:
        """The fields that differ from their defaults or from what the start brings, after some further changes."""
        return flags.to_repeat(self.experiment, self.fields | changes)

    def command(self, *extra: str, **changes: Any) -> str:
        """The command that repeats this run, with some fields changed."""
        options = [f"--config.{name}={value}" for name, value in self.changed(**changes).items()]
        return shlex.join([*self.experiment.invocation, *options, *extra])


def _heading() -> list[str]:
    from foundations import hardware

    return hardware.in_words()
