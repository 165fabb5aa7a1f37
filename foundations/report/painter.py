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
from foundations.report.model import Drawn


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

    def paint(self, figure: Figure, name: str) -> Drawn:
        """Queues a figure, and returns its place in a section."""
        drawn = _place(figure, name)
        (self._folder / drawn.file).unlink(missing_ok=True)
        self._pending.append(self._pool.submit(drawing.save, figure, self._folder / drawn.file))
        return drawn


def paint_all(figures: Iterable[Figure | Drawn], folder: Path, stem: str) -> list[Drawn]:
    """Draws, in this process, those of a section's figures that are not yet files."""
    done = []
    for number, figure in enumerate(figures, 1):
        if isinstance(figure, Drawn):
            done.append(figure)
            continue
        drawn = _place(figure, f"{stem}-{number}")
        drawing.save(figure, folder / drawn.file)
        done.append(drawn)
    return done


def _place(figure: Figure, name: str) -> Drawn:
    return Drawn(f"figures/{name}.svg", figure.title, figure.caption)


def _follow_parent() -> None:
    """Leaves Ctrl-C to the parent, and ends when the parent does, even if it was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        parent = multiprocessing.parent_process()
        if parent:
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
