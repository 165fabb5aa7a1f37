"""Draws figures in a second process, while the first goes on computing."""

import multiprocessing
import re
from collections.abc import Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path
from typing import Self

from foundations.children import follow_parent
from foundations.figures import Figure
from foundations.report import drawing, numbers
from foundations.report.model import Drawn
from foundations.storage.files import write_csv

FOR_THE_PAGE = (".svg", ".png")
FOR_A_PAPER = (".pdf", ".csv")


class Painter:
    """All files are whole once the `with` block ends. `for_paper` adds each figure's PDF and CSV."""

    def __init__(self, folder: Path, for_paper: bool) -> None:
        self._folder = folder
        self._for_paper = for_paper
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=follow_parent)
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
        self._pending.append(self._pool.submit(_save, figure, self._folder / drawn.file, self._for_paper))
        return drawn

    def has_painted(self, drawn: Drawn) -> bool:
        """Whether all the files that `paint` would write for this figure are there."""
        suffixes = FOR_THE_PAGE + FOR_A_PAPER if self._for_paper else FOR_THE_PAGE
        return all((self._folder / drawn.file).with_suffix(suffix).is_file() for suffix in suffixes)


def paint_here(folder: Path, for_paper: bool, figure: Figure, name: str) -> Drawn:
    """Draws a figure in this process, and returns its place in a section."""
    drawn = _place(figure, name)
    _save(figure, folder / drawn.file, for_paper)
    return drawn


def paint_all(figures: Iterable[Figure | Drawn], folder: Path, stem: str) -> list[Drawn]:
    """Draws, in this process, those of a section's figures that are not yet files."""
    return [
        figure if isinstance(figure, Drawn) else paint_here(folder, True, figure, f"{stem}-{number}")
        for number, figure in enumerate(figures, 1)
    ]


def remove_earlier(folder: Path, stem: str, current: Iterable[str] = ()) -> None:
    """Removes the figures and tables that are named by this stem and numbers. Files with other names are the user's.

    The `current` files stay, in each of their formats.
    """
    kept = {(folder / file).with_suffix("") for file in current}
    suffixes = "|".join(map(re.escape, (*FOR_THE_PAGE, *FOR_A_PAPER, ".tex")))
    ours = re.compile(rf"{re.escape(stem)}(-\d+)?(-\d+|-verdicts)({suffixes})")
    for path in [*folder.glob("figures/*"), *folder.glob("tables/*")]:
        if ours.fullmatch(path.name) and path.with_suffix("") not in kept and path.is_file():
            path.unlink()


def _save(figure: Figure, path: Path, for_paper: bool) -> None:
    drawing.save(figure, path, for_paper)
    if for_paper:
        write_csv(path.with_suffix(".csv"), numbers.rows_of(figure))


def _place(figure: Figure, name: str) -> Drawn:
    return Drawn(f"figures/{name}.svg", figure.title, figure.caption)
