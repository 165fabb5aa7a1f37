"""Draws figures in a second process, while the first goes on computing."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path
from typing import Self

from foundations.figures import Figure
from foundations.report import drawing


class Painter:
    """All files are whole once the `with` block ends."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_follow_parent)
        self._pending: list[Future] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *details: object) -> None:
        try:
            for future in [] if error_type else self._pending:
                future.result()
        finally:
            self._pool.shutdown(cancel_futures=True)

    def paint(self, figure: Figure, name: str) -> dict[str, str]:
        """Queues a figure, and returns its entry for a section."""
        file = f"figures/{name}.svg"
        (self._folder / file).unlink(missing_ok=True)
        self._pending.append(self._pool.submit(drawing.save, figure, self._folder / file))
        return _entry(figure, file)


def paint_all(figures: Iterable[Figure], folder: Path, stem: str) -> list[dict[str, str]]:
    """Draws a few figures in this process, and returns their entries for a section."""
    entries = []
    for number, figure in enumerate(figures, 1):
        entries.append(_entry(figure, f"figures/{stem}-{number}.svg"))
        drawing.save(figure, folder / entries[-1]["file"])
    return entries


def _entry(figure: Figure, file: str) -> dict[str, str]:
    return {"file": file, "title": figure.title, "caption": figure.caption}


def _follow_parent() -> None:
    """Leaves Ctrl-C to the parent, and ends when the parent does, even if it was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
