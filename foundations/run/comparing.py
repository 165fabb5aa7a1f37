"""Finds the runs to compare, gives each a label, and fills in the fields that an earlier release did not store."""

import collections
import dataclasses
import functools
import glob
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from foundations.errors import InputError
from foundations.run import flags, own_code, sources, workdir
from foundations.run.equivalence import without_effect
from foundations.run.experiment import Experiment
from foundations.storage import sweeps
from foundations.storage.files import read_json, reading
from foundations.storage.paths import expanded
from foundations.storage.runs import CONFIG, StoredRun, read_run
from foundations.storage.settings import as_stored

MOST_RUNS = 2000


class StoredRuns(NamedTuple):
    runs: dict[str, StoredRun]
    failures: dict[str, str]


def read_runs(
    folders: str | Path | Iterable[str | Path], progress: Callable[[float], None] | None = None
) -> StoredRuns:
    """Reads the settings, metrics and curves of earlier runs. It writes nothing into them.

    A field that a run's release did not have gets the value that gives that release's behaviour. Fields that
    change no result, such as `checkpoint_seconds`, are left out.

    Args:
        folders: work directories, folders of sweeps, or patterns such as "runs/lr-*". A sweep stands for its points.
        progress: if given, it is called with the share of the runs that have been read.

    Returns:
        `runs`, with a `StoredRun` under each label; and `failures`, with the reason why a point of a sweep has no
        result. A label is the folder's name, with as many of its parents as tell it from the others.
    """
    names = [folders] if isinstance(folders, str | Path) else list(folders)
    if not names:
        raise InputError("name the runs to compare, as in --config.runs=DIR,DIR")
    swept = _each_once(folder for name in names for folder in _matching(name))
    if len(swept) > MOST_RUNS:
        raise InputError(f"that is {len(swept):,} runs, and the limit is {MOST_RUNS:,}")

    runs: dict[Path, StoredRun] = {}
    failures: dict[Path, str] = {}
    for done, (folder, settings) in enumerate(swept.items(), 1):
        is_waiting = settings is not None and not (folder / CONFIG).exists()
        if not is_waiting:
            runs[folder] = _completed(read_run(folder))
        if is_waiting or not runs[folder].finished:
            failures[folder] = sweeps.failure_of(folder) or ("not started" if is_waiting else "")
        if progress:
            progress(done / len(swept))
    if not runs:
        raise InputError(f"no point of the sweep {next(iter(swept)).parent} has a work directory yet")

    runs |= _planned(swept, runs)
    labels = _labels(swept)
    return StoredRuns(
        {label: runs[folder] for folder, label in labels.items() if folder in runs},
        {label: failures[folder] for folder, label in labels.items() if failures.get(folder)},
    )


def _matching(name: str | Path) -> list[Path]:
    """The folder of that name; or if there is none, the runs and sweeps that the name matches as a pattern."""
    path = expanded(name)
    if os.path.exists(path) or not glob.has_magic(str(path)):  # noqa: PTH110 (pathlib raises for too long a name)
        return [path]
    matches = sorted(glob.glob(str(path), recursive=True), key=_in_natural_order)  # noqa: PTH207 (it may be absolute)
    found = [Path(match) for match in matches if _is_worth_comparing(Path(match))]
    if not found:
        raise InputError(f"no run matches {name}")
    return found


def _in_natural_order(name: str) -> str:
    """A key that puts run-2 before run-10. The digits after a decimal point are already in order as text."""
    return re.sub(r"(?<![.\d])\d+", lambda digits: digits[0].zfill(20), name)


def _is_worth_comparing(folder: Path) -> bool:
    """A pattern such as runs/* also matches logs, and the work directories of earlier comparisons."""
    with reading(folder):
        if (folder / sweeps.INDEX).is_file():
            return True
        if not (folder / CONFIG).is_file():
            return False
    return read_json(folder / CONFIG, workdir.FORMAT).get("experiment", "compare") != "compare"


def _each_once(folders: Iterable[Path]) -> dict[Path, dict[str, Any] | None]:
    """The folder of each run, with the settings that a sweep gave it, or None. Sweeps are replaced by their points."""
    first_names: dict[str, Path] = {}
    swept = {}
    for given in folders:
        for folder, settings in _points(given).items():
            if first_names.setdefault(os.path.realpath(folder), folder) == folder:
                swept[folder] = settings
    return swept


def _points(folder: Path) -> Mapping[Path, dict[str, Any] | None]:
    with reading(folder):
        is_sweep = (folder / sweeps.INDEX).is_file()
    return sweeps.read_points(folder) if is_sweep else {folder: None}


def _planned(swept: dict[Path, dict[str, Any] | None], runs: dict[Path, StoredRun]) -> dict[Path, StoredRun]:
    """The points that have stored nothing. Each takes the settings that were not swept from a point that has."""
    started = {folder.parent: run for folder, run in runs.items() if swept[folder] is not None}
    planned = {}
    for folder, settings in swept.items():
        if folder not in runs and folder.parent in started:
            sibling = started[folder.parent]
            own = {name: (settings or {}).get(name, value) for name, value in sibling.settings.items()}
            planned[folder] = StoredRun(folder, sibling.experiment, own)
    return planned


def _completed(run: StoredRun) -> StoredRun:
    """The run with every field of today's config that decides a result. A user's own config is not known here."""
    is_own_script = (run.folder / own_code.SCRIPT_DIGEST).exists()  # it may have the name of one of ours
    implied, idle = _implied_and_idle("" if is_own_script else run.experiment)
    settings = {name: value for name, value in (implied | dict(run.settings)).items() if name not in idle}
    for name, value in settings.items():
        if isinstance(implied.get(name), str):
            settings[name] = str(value)  # an earlier release may have stored a number where today's field is text
    return dataclasses.replace(run, settings=settings)


@functools.cache
def _implied_and_idle(name: str) -> tuple[dict[str, Any], set[str]]:
    """The value of each field that a run of the experiment lacks, and the fields that change no result."""
    script = sources.experiments().get(name)
    experiment = Experiment.of_script(script) if script else Experiment(Path(name), None)
    formerly = getattr(experiment.config_module, "FORMERLY", {})
    return as_stored(flags.defaults_of(experiment) | formerly), without_effect(experiment)


def _labels(folders: Iterable[Path]) -> dict[Path, str]:
    """The shortest end of each path that is not the end of another."""
    ends = {}
    for folder in folders:
        parts = Path(os.path.abspath(folder)).parts  # noqa: PTH100 (resolving would lose the name of a link)
        ends[folder] = [str(Path(*parts[-count:])) for count in range(1, len(parts) + 1)]
    uses = collections.Counter(end for own in ends.values() for end in own)
    return {folder: next((end for end in own if uses[end] == 1), str(folder)) for folder, own in ends.items()}
