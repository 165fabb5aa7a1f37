"""Progress, and the short table at the end of a run."""

import datetime
import sys
import time
from pathlib import Path
from typing import Self

from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from foundations.report.sections import Report, Section

COLOURS = {"holds": "green", "refuted": "red", "inconclusive": "yellow", "not-applicable": "dim"}
LINE_EVERY = 10.0  # seconds between lines in a log, while one part runs


class Progress:
    """A bar on a terminal, and plain lines in a log. Both go to stderr."""

    def __init__(self, parts: int) -> None:
        self._live = sys.stderr.isatty()
        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TimeElapsedColumn(),
        )
        self._bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, disable=not self._live)
        self._task = self._bar.add_task("", total=parts)
        self._parts, self._begun, self._label, self._last_line = parts, 0, "", 0.0

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._live:
            self._bar.stop()

    def begin(self, name: str) -> None:
        self._begun += 1
        self._label = f"[{self._begun}/{self._parts}] {name}"
        self._show(self._label)

    def within(self, fraction: float) -> None:
        """How far the current computation has come."""
        if self._live or time.monotonic() - self._last_line > LINE_EVERY:
            self._show(f"{self._label}: {fraction:4.0%}")

    def _show(self, text: str) -> None:
        self._bar.update(self._task, description=f"{text:<60}", completed=self._begun - 1)
        self._last_line = time.monotonic()
        if not self._live:
            print(text, file=sys.stderr, flush=True)


class Countdown:
    """How far some work has come, and how long the rest may take at the pace so far."""

    def __init__(self) -> None:
        columns = progress.BarColumn(20), progress.TextColumn("{task.description}", markup=False)
        self._bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
        self._task = self._bar.add_task("", total=1)
        self._name, self._began, self._due = "", 0.0, 0.0
        self._marks: list[tuple[float, float]] = []  # the share done and the time, at each hundredth

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def update(self, name: str, fraction: float, detail: str = "") -> None:
        now, live = time.monotonic(), sys.stderr.isatty()
        if name != self._name:
            self._name, self._began, self._due, self._marks = name, now, now + 0.5, [(fraction, now)]
        if fraction >= self._marks[-1][0] + 0.01:
            self._marks.append((fraction, now))
        if now < self._due:
            return
        text = ", ".join(filter(None, [f"{name}: {fraction:.0%}", detail, self._time_left(fraction, now)]))
        self._due = now + (0.1 if live else min(2 * (now - self._began), LINE_EVERY))
        if live:
            self._bar.start()
            self._bar.update(self._task, description=text, completed=fraction)
        else:
            say(text)

    def _time_left(self, fraction: float, now: float) -> str:
        """From the later half of the marks, since the first steps include compiling."""
        done, then = self._marks[(len(self._marks) - 1) // 2]
        if len(self._marks) < 4 or fraction <= done:
            return ""
        return f"about {datetime.timedelta(seconds=round((now - then) * (1 - fraction) / (fraction - done)))} left"


def say(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr, flush=True)


def summarise(report: Report, folder: Path) -> None:
    console = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 140)
    if judged := [section for section in report.sections if section.checks or section.error]:
        console.print(_verdicts(judged))
    for section in report.sections:
        if section.table:
            table = Table(*section.table[0], box=box.SIMPLE_HEAD)
            for row in section.table[1:]:
                table.add_row(*row)
            console.print(table)
        if section.output:
            console.print(f"{section.output}\n", soft_wrap=True)
        if section.error:
            say(f"{section.id} raised {section.error.strip().splitlines()[-1]}")
    few = report.own_data and len(report.checks) < 5
    for check in report.checks:
        if few or check["verdict"] != check["expected"]:
            rate = f"\nObserved rate: {check['rate']['text']}" if few and check["rate"] else ""
            covered = f"\n{check['coverage']}" if check["coverage"] else ""
            told = f"{check['claim']} on {check['instance']}: {check['verdict']}: {check['reason']}{covered}{rate}"
            console.print(told, soft_wrap=True)
    if report.checks and not few:
        console.print(_coverage(report), soft_wrap=True)
    if report.checks:
        console.print(headline(report), style="bold")
    else:
        console.print(report.lead, soft_wrap=True)
    console.print(f"Report: {folder / 'report.html'}", soft_wrap=True)


def headline(report: Report) -> str:
    counts = report.counts()
    total = f"{counts['checks']} check" + "s" * (counts["checks"] != 1)
    errors = f" {counts['errors']} of the claims raised an error." if counts["errors"] else ""
    if report.own_data:
        parts = [f"{counts[name.replace('-', '_')]} {name}" for name in COLOURS if counts[name.replace("-", "_")]]
        return f"{total}: {', '.join(parts)}.{errors}"
    outcome = f"{counts['unexpected']} not as expected" if counts["unexpected"] else "every verdict as expected"
    return f"{total}, {outcome}.{errors}"


def _coverage(report: Report) -> str:
    """One line for all the checks that hold. The page gives each one's own."""
    held = [check for check in report.checks if check["verdict"] == "holds"]
    vacuous = sum(bool(check["vacuous"]) for check in held)
    widest = max((check["tolerance"] or 0.0 for check in held), default=0.0)
    return (
        f"Of {len(held)} checks that hold, {vacuous} would also hold for a method that never moves; "
        f"the widest tolerance is {widest:.2g}. The report gives the steps judged in each."
    )


def _verdicts(sections: list[Section]) -> Table:
    forms = [form for form in ("corrected", "as-printed", "control") if any(s.of_form(form) for s in sections)]
    table = Table("claim", "source", *(forms if len(forms) > 1 else ["verdict"]), "ratio", box=box.SIMPLE_HEAD)
    for section in sections:
        cells = [
            Text(", ").join(Text(f"{v} ×{n}" if n > 1 else v, COLOURS[v]) for v, n in section.tally(form).items())
            for form in forms or ["corrected"]
        ]
        ratio = "error" if section.error else "" if section.tightest is None else f"{section.tightest:.4g}"
        table.add_row(section.id, section.source.split(",")[0], *cells, ratio)
    return table
