"""The theorems experiment. Each entry is saved as it ends, so that a crash or an interruption loses no other."""

import dataclasses
import hashlib
import json
import traceback
from collections.abc import Sequence
from pathlib import Path

from foundations.data import shipped
from foundations.data.tables.reading import read_table
from foundations.devices import precision
from foundations.errors import InputError
from foundations.report import sections, terminal
from foundations.report.painter import Painter
from foundations.report.sections import Report, Section
from foundations.run import processes
from foundations.run.finish import finish
from foundations.run.job import Job, environment
from foundations.storage.files import write_json
from foundations.theorems import NOTATION, Entry, Lab, select

FORMAT = 1  # of a saved entry, which only the code that wrote it reads
TITLE = "The theorems, put to the test"
LEAD = (
    "Results from Fundamentos matemáticos del aprendizaje profundo, by Christian Fachola Garagorry, "
    "and some from beyond it, each run as an experiment that could fail."
)


def run_theorems(job: Job) -> int:
    config = job.config
    own_data = bool(config.data)
    if config.target and not own_data:
        raise InputError("target names a column of your own table; set --config.data too")
    entries = select(config.claims, data_only=own_data)
    tables = [read_table(config.data, config.target, config.decimal)] if own_data else shipped.shipped_tables()
    notes = list(tables[0].notes) if own_data else [shipped.credit()]
    if own_data and (others := [entry.id for entry in entries if not entry.on_table]):
        notes.append(f"These claims read no data, and run on their constructed instances: {', '.join(others)}.")
    if own_data:
        terminal.say(*notes)
    lab = Lab(tables, own_data, config.l2, config.seeds, config.steps, config.root_seed)
    report = Report(TITLE, _run_all(job, entries, lab), lead=LEAD, notes=notes, notation=NOTATION, own_data=own_data)
    finish(job, report, report.counts() | (tables[0].size if own_data else {}))
    return int(report.failed)


def _run_all(job: Job, entries: Sequence[Entry], lab: Lab) -> list[Section]:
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
                    write_json(part, {"format": FORMAT, "fingerprint": stamp, "section": dataclasses.asdict(section)})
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
