"""What a task is lent, and what it hands back. It knows nothing of the terminal or the page."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any

from foundations.figures import Figure


@dataclass(frozen=True)
class Desk:
    """Attributes:
    open: claims the work directory. A task calls it once its input has proved good.
    note: tells the user, and the report repeats it.
    say: tells the user only.
    progress: takes the name of the work, the share that is done, and perhaps a detail.
    resumable: makes a `progress` with which long ensembles keep checkpoints.
    """

    open: Callable[[], Path]
    note: Callable[..., None]
    say: Callable[..., None]
    progress: Callable[..., None]
    resumable: Callable[[Callable[[float], None]], Callable[[float], None]]

    def within(self, name: str) -> "Desk":
        """For one of several runs, each with a folder of its own."""
        return replace(
            self, open=lambda: self.open() / name, progress=lambda work, *how: self.progress(f"{work} {name}", *how)
        )


@dataclass(frozen=True)
class Part:
    """A section of the report. The first row of `table` is its header."""

    title: str
    _: KW_ONLY
    statement: str = ""  # may hold TeX
    text: str = ""
    output: str = ""  # shown as it is, on the terminal too
    table: Sequence[Sequence[str]] = ()
    figures: Sequence[Figure] = ()


@dataclass(frozen=True)
class Outcome:
    """`lead` is the result in a sentence or two, and `more` goes into results.json beside the metrics."""

    title: str
    lead: str
    parts: Sequence[Part]
    metrics: Mapping[str, float]
    more: Mapping[str, Any] = field(default_factory=dict)
    precision: str = "float32"
