"""A training's curves as a TensorBoard event file, whose messages and records tensorboardX encodes."""

import contextlib
import time
from pathlib import Path
from typing import Any

import numpy as np

from foundations.storage.curves import History

PREFIX = "events.out.tfevents"
SUFFIX = "foundations"  # where other writers name the host; a user's own event files are left alone
MOST_SEEDS = 10  # that get a curve of their own


class EventFile:
    """One file in `folder` that holds a whole history. It replaces those of earlier launches, so no step is doubled.

    tensorboardX's `SummaryWriter` is not used: it writes from a thread, where a full disk would go unnoticed.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()  # or a name that starts with "gs:" would be taken for a URL
        self._writer: Any = None
        self._written = 0  # evaluations

    def write(self, history: History) -> None:
        """Appends the evaluations that are new, and flushes them. After an OSError, the next call begins a new file."""
        try:
            if self._writer is None:
                self._begin()
            for place in range(self._written, len(history.steps)):
                values = [{"tag": tag, "simple_value": value} for tag, value in _scalars(history, place).items()]
                self._append(step=int(history.steps[place]), summary={"value": values})
            self._writer.flush()
        except OSError:
            self.close()
            raise
        self._written = len(history.steps)

    def close(self) -> None:
        if self._writer is not None:
            with contextlib.suppress(OSError):
                self._writer.close()
        self._writer = None
        self._written = 0

    def _begin(self) -> None:
        from tensorboardX import RecordWriter

        self._folder.mkdir(parents=True, exist_ok=True)
        for earlier in self._folder.glob(f"{PREFIX}.*.{SUFFIX}"):
            if earlier.stat().st_size:
                earlier.write_bytes(b"")  # TensorBoard's Python reader never gets past a file that has vanished
            else:
                earlier.unlink()
        # A TensorBoard that is already open goes on to a file with a later name. START has it forget what it had read.
        self._writer = RecordWriter(str(self._folder / f"{PREFIX}.{time.time():.6f}.{SUFFIX}"))
        self._append(file_version="brain.Event:2")
        self._append(step=0, session_log={"status": "START"})

    def _append(self, **fields: Any) -> None:
        from tensorboardX.proto import event_pb2

        self._writer.write(event_pb2.Event(wall_time=time.time(), **fields).SerializeToString())


def _scalars(history: History, place: int) -> dict[str, float]:
    """The scores at one evaluation: the mean over the seeds still running, and with several seeds, each one's own."""
    scalars = {}
    for name, values in history.scores.items():
        running = {seed: float(value) for seed, value in enumerate(values[:, place]) if not np.isnan(value)}
        if running:
            scalars[name] = sum(running.values()) / len(running)
        if len(values) > 1:
            scalars |= {f"{name}/seed_{seed}": value for seed, value in running.items() if seed < MOST_SEEDS}
    return scalars
