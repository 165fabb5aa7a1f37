"""Keeps a training's curves on disk while it goes on: in curves.json, and for TensorBoard."""

import contextlib
import dataclasses
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

import numpy as np

from foundations.errors import InputError
from foundations.learning import Diverged, State
from foundations.storage.curves import History, history_so_far, write_history
from foundations.storage.events import EventFile

SECONDS = 1.0  # between two writes, at least
SHARE = 0.02  # of the time that curves.json may take, since each write repeats the whole history


class Recorder:
    """Writes the curves of the states that it is shown in a `with` block. A failure to write never stops the block."""

    def __init__(self, folder: Path, note: Callable[[str], None], validated: dict[str, int] | None = None) -> None:
        self._folder = folder
        self._note = note
        self._validated = validated
        self._events = EventFile(folder / "tensorboard")
        self._history = History(np.zeros(0, int), {})
        self._written = 0  # evaluations
        self._due = time.monotonic()
        self._has_warned = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with contextlib.closing(self._events):
            if error is None:
                self._write_events()
                write_history(self._folder, self._history)  # a sweep chooses by it, so a failure is now an error
            elif isinstance(error, Diverged):
                self._history = dataclasses.replace(self._history, diverged_at=error.step)
                self._write()
            elif self._is_behind():
                self._write()

    def record(self, state: State) -> None:
        history = history_so_far(state.step, state.evaluated_at, state.history, state.best_loss, state.running)
        self._history = dataclasses.replace(history, validated=self._validated)
        if self._is_behind() and time.monotonic() >= self._due and not state.finished:
            self._write()

    def _is_behind(self) -> bool:
        return self._written < len(self._history.steps)

    def _write(self) -> None:
        self._write_events()
        start = time.monotonic()
        with contextlib.suppress(InputError):
            write_history(self._folder, self._history)
        end = time.monotonic()
        self._due = end + max(SECONDS, (end - start) / SHARE)
        self._written = len(self._history.steps)

    def _write_events(self) -> None:
        try:
            self._events.write(self._history)
        except OSError as error:
            if not self._has_warned:
                self._note(f"The curves in {self._folder / 'tensorboard'} could not be written: {error.strerror}.")
            self._has_warned = True
