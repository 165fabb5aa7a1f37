"""Keeps a training's curves on disk while it goes on."""

import contextlib
import dataclasses
import time
from pathlib import Path

import numpy as np

from foundations.errors import InputError
from foundations.learning import State
from foundations.storage.curves import History, history_so_far, write_history

SECONDS = 5.0  # between two writes of curves.json, each of which repeats the whole history


class Recorder:
    """Writes curves.json in `folder`. Until the training has ended, a failure to write never stops it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._history = History(np.zeros(0, int), {})
        self._unwritten = False
        self._written_at = time.monotonic()

    def record(self, state: State) -> None:
        history = history_so_far(state.step, state.evaluated_at, state.history, state.best_loss, state.running)
        self._unwritten |= len(history.steps) > len(self._history.steps)
        self._history = history
        if time.monotonic() - self._written_at >= SECONDS:
            self.save()

    def save(self) -> None:
        """Writes what is new, if there is room for it."""
        if self._unwritten:
            with contextlib.suppress(InputError):
                write_history(self._folder, self._history)
            self._unwritten = False
            self._written_at = time.monotonic()

    def diverged(self, step: int) -> None:
        self._history = dataclasses.replace(self._history, diverged_at=step)
        self._unwritten = True

    def close(self) -> None:
        self.save()

    def finish(self) -> None:
        """Writes the whole history. A sweep chooses by it, so a failure is now an error."""
        write_history(self._folder, self._history)
