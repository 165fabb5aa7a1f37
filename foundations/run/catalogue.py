"""Runs entries of the catalogue. Each is saved as it ends, so that a crash or an interruption loses no other."""

import dataclasses
import hashlib
import json
import math
import time
import traceback
from collections.abc import Sequence
from pathlib import Path

from foundations.claims.picture import picture
from foundations.devices import precision
from foundations.ensemble import loops
from foundations.errors import InputError
from foundations.figures import Figure
from foundations.report.model import Drawn, Section
from foundations.report.painter import Painter
from foundations.report.views.verdicts import record
from foundations.run import processes, sources
from foundations.run.job import Job
from foundations.run.provenance import environment
from foundations.storage.files import write_json
from foundations.theorems import Check, Entry, Form, Lab

FORMAT = 1  # of a saved entry, which only the code that wrote it reads
_PREFIXES = {Form.CORRECTED: "", Form.CONTROL: "Control: ", Form.AS_PRINTED: "As printed: "}


def run_entries(job: Job, entries: Sequence[Entry], lab: Lab, script: Path, until: float = math.inf) -> list[Section]:
    """A section for each entry. `script` is the file that built the lab.

    Once `time.monotonic()` has passed `until`, an entry that is not saved ends the list.
    """
    stamp = _fingerprint(lab, script)
    sections = []
    with Painter(job.folder) as painter:
        for number, entry in enumerate(entries, 1):
            progress = job.resumable(f"[{number}/{len(entries)}] {entry.id}")
            part = job.folder / "parts" / f"{entry.id}.json"
            section = _saved(part, stamp)
            if section is None and time.monotonic() > until:
                break
            if section is None:
                section = _run(entry, dataclasses.replace(lab, progress=progress), painter)
                if not section.error:
                    write_json(part, {"format": FORMAT, "fingerprint": stamp, "section": dataclasses.asdict(section)})
            sections.append(dataclasses.replace(section, command=job.command(claims=entry.id)))
    return sections


def _run(entry: Entry, lab: Lab, painter: Painter) -> Section:
    checks = []
    figures: list[Drawn] = []
    error = ""
    try:
        with precision():
            for finding in entry.run(lab):
                if isinstance(finding, Check):
                    checks.append(record(entry.id, finding.instance, finding.result, finding.form, finding.expected))
                figure = _figure(finding)
                if figure:
                    figures.append(painter.paint(figure, f"{entry.id}-{len(figures) + 1}"))
    except (InputError, BrokenPipeError):
        raise
    except Exception as cause:
        if processes.is_lost(cause):
            raise
        error = traceback.format_exc()
    texts = {name: getattr(entry, name) for name in ("id", "source", "chapter", "statement", "erratum", "notation")}
    return Section(entry.title, checks=checks, figures=figures, error=error, **texts)


def _figure(finding: Check | Figure) -> Figure | None:
    if not isinstance(finding, Check):
        return finding
    if not finding.draw:
        return None
    return picture(finding.result, _PREFIXES[finding.form] + finding.instance)


def _saved(part: Path, stamp: str) -> Section | None:
    try:
        saved = json.loads(part.read_bytes())
        if saved["fingerprint"] != stamp:
            return None
        figures = [Drawn(*figure) for figure in saved["section"]["figures"]]
        section = Section(**saved["section"] | {"figures": figures})
    except (OSError, ValueError, KeyError, TypeError):
        return None
    is_whole = all((part.parent.parent / figure.file).is_file() for figure in figures)
    return section if is_whole else None


def _fingerprint(lab: Lab, script: Path) -> str:
    """Changes with the data, the code or the platform, any of which would make a saved verdict stale."""
    digest = hashlib.sha256(repr((environment(), loops.are_counted())).encode())
    for table in lab.tables:
        digest.update(table.features.tobytes() + table.target.tobytes())
    digest.update(sources.library_digest())
    digest.update(script.read_bytes())
    return digest.hexdigest()
