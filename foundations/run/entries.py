"""Runs catalogue entries. Each is saved as it ends, so that a crash or an interruption loses no other."""

import dataclasses
import hashlib
import json
import traceback
from collections.abc import Sequence
from pathlib import Path

from foundations.data.files import write_json
from foundations.devices import precision
from foundations.errors import InputError
from foundations.report import sections, terminal
from foundations.report.painter import Painter
from foundations.report.sections import Section
from foundations.run import processes
from foundations.run.job import Job, environment
from foundations.theorems import Entry, Lab


def run_entries(job: Job, entries: Sequence[Entry], lab: Lab) -> list[Section]:
    folder, stamp = job.open(), _fingerprint(lab)
    done = []
    with Painter(folder) as painter, terminal.Progress(len(entries)) as progress:
        for entry in entries:
            progress.begin(entry.id)
            part = folder / "parts" / f"{entry.id}.json"
            section = _saved(part, stamp)
            if section is None:
                section = _run(entry, dataclasses.replace(lab, progress=job.resumable(progress.within)), job, painter)
                if not section.error:
                    write_json(part, {"fingerprint": stamp, "section": dataclasses.asdict(section)})
            done.append(section)
    return done


def _run(entry: Entry, lab: Lab, job: Job, painter: Painter) -> Section:
    section, error = sections.of_entry(entry), ""
    try:
        with precision():
            for finding in entry.run(lab):
                sections.add(section, finding, painter)
    except InputError:
        raise
    except Exception as cause:
        if processes.is_lost(cause):
            raise
        error = traceback.format_exc()
    return dataclasses.replace(section, command=job.command(claims=entry.id), error=error)


def _saved(part: Path, stamp: str) -> Section | None:
    try:
        saved = json.loads(part.read_bytes())
        section = Section(**saved["section"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
    whole = all((part.parent.parent / figure["file"]).is_file() for figure in section.figures)
    return section if whole and saved.get("fingerprint") == stamp else None


def _fingerprint(lab: Lab) -> str:
    """Changes with the data, the code or the platform, any of which would make a saved verdict stale."""
    digest = hashlib.sha256(repr(environment()).encode())
    for table in lab.tables:
        digest.update(table.features.tobytes() + table.target.tobytes())
    for source in sorted(Path(__file__).parent.parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()
