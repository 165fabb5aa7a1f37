"""Runs entries of the catalogue. Each is saved as it ends, so that a crash or an interruption loses no other."""

import dataclasses
import hashlib
import json
import math
import time
import traceback
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from foundations.claims.picture import picture
from foundations.devices import precision
from foundations.ensemble import loops
from foundations.errors import InputError
from foundations.figures import Figure
from foundations.report import latex
from foundations.report.model import Drawn, Section
from foundations.report.painter import Painter, remove_earlier
from foundations.report.views.verdicts import record
from foundations.run import processes, sources
from foundations.run.job import Job
from foundations.run.provenance import environment
from foundations.storage.files import write_json, write_whole
from foundations.theorems import Check, Entry, Form, Lab

FORMAT = 1  # of a saved entry, which only the code that wrote it reads
_PREFIXES = {Form.CORRECTED: "", Form.CONTROL: "Control: ", Form.AS_PRINTED: "As printed: "}


def run_entries(
    job: Job, entries: Sequence[Entry], lab: Lab, script: Path, until: float = math.inf, for_paper: bool = False
) -> list[Section]:
    """A section for each entry. `script` is the file that built the lab.

    Once `time.monotonic()` has passed `until`, an entry that is not saved ends the list. `for_paper` adds the files for
    a paper. A work directory that has them already keeps them up to date, so that none is left stale.
    """
    summary = job.folder / "tables" / "catalogue.tex"
    for_paper = for_paper or summary.is_file()
    stamp = _fingerprint(lab, script)
    sections = []
    with Painter(job.folder, for_paper) as painter:
        for number, entry in enumerate(entries, 1):
            progress = job.resumable(f"[{number}/{len(entries)}] {entry.id}")
            part = job.folder / "parts" / f"{entry.id}.json"
            section = _saved(part, stamp, painter)
            if section is None and time.monotonic() > until:
                break
            if section is None:
                part.unlink(missing_ok=True)
                remove_earlier(job.folder, entry.id)
                section = _run(entry, dataclasses.replace(lab, progress=progress), painter)
                if not section.error:
                    write_json(part, {"format": FORMAT, "fingerprint": stamp, "section": dataclasses.asdict(section)})
            if for_paper:
                table = latex.tabular(latex.verdict_rows(section))
                write_whole(summary.with_name(f"{entry.id}-verdicts.tex"), table)
            sections.append(dataclasses.replace(section, command=job.command(claims=entry.id)))
    if for_paper:
        write_whole(summary, latex.tabular(latex.catalogue_rows(sections)))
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


def _saved(part: Path, stamp: str, painter: Painter) -> Section | None:
    """The entry's section, or None if it is stale or lacks a figure's file, which only running it again gives."""
    try:
        saved = json.loads(part.read_bytes())
        if saved["fingerprint"] != stamp:
            return None
        figures = [Drawn(*figure) for figure in saved["section"]["figures"]]
        section = Section(**saved["section"] | {"figures": figures})
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return section if all(map(painter.has_painted, figures)) else None


def _fingerprint(lab: Lab, script: Path) -> str:
    """Changes with the data, the code or the platform, any of which would make a saved verdict stale."""
    digest = hashlib.sha256(repr((environment(), loops.are_counted())).encode())
    for table in lab.tables:
        a = table.features
        for array in (a.data, a.indices, a.indptr, np.array(a.shape)) if table.is_sparse else (a,):
            digest.update(array.tobytes())
        digest.update(table.target.tobytes())
    digest.update(sources.library_digest())
    digest.update(script.read_bytes())
    return digest.hexdigest()
