"""Runs the points of a sweep, each as an ordinary run in a work directory of its own."""

import shlex
import traceback
from collections.abc import Sequence
from pathlib import Path

from foundations.errors import InputError
from foundations.run import clusters, grids, processes, unchanged, workdir
from foundations.run.exiting import INTERRUPTED, tell
from foundations.run.experiment import Experiment
from foundations.run.failures import as_input_error, in_one_line, lacks_devices
from foundations.run.launch import Launch
from foundations.run.performing import Main, perform, start_jax
from foundations.run.points import Point, enrolled, planned
from foundations.run.sweep_report import report_on
from foundations.storage import sweeps
from foundations.storage.paths import expanded


def sweep(experiment: Experiment, variant: str, arguments: Sequence[str], main: Main | None) -> int:
    """Runs a command line that has --sweep flags, and returns its exit status."""
    grid = grids.read(experiment, arguments)
    plans = planned(experiment, variant, grid)
    if grid.only is None and clusters.find_place():
        raise InputError("a whole sweep runs in one process; give each job its own --point, as in a job array")
    folder = expanded(grid.workdir) if grid.workdir else workdir.new_folder(f"{experiment.name}-sweep")
    points = enrolled(folder, experiment, variant, plans)
    command = _command(experiment, variant, _without(arguments, "--workdir", "--point"))
    try:
        if grid.only is not None:
            return _run_one(points, grid.only, folder, command, main)
        return _run_all(points, folder, command, main)
    except KeyboardInterrupt:
        point = [] if grid.only is None else [f"--point={grid.only}"]
        tell(f"Interrupted. To resume: {command} {shlex.join([f'--workdir={folder}', *point])}")
        return processes.leave(INTERRUPTED)


def _run_all(points: Sequence[Point], folder: Path, command: str, main: Main | None) -> int:
    """Points that have been begun go last, so that one which gets the process killed cannot hold up the others."""
    waiting = [point for point in points if not sweeps.is_finished(point.folder)]
    waiting.sort(key=lambda point: point.folder.exists())
    if len(waiting) < len(points):
        tell(f"{len(points) - len(waiting)} of {len(points)} points have finished already.")
    for number, point in enumerate(waiting, len(points) - len(waiting) + 1):
        finished = [other.folder for other in points if sweeps.is_finished(other.folder)]
        unchanged.require_as_they_were(finished[-1:], point.experiment)  # an edit in mid-sweep would mix two methods
        tell(f"[{number}/{len(points)}] {point.folder.name}: {point.label}")
        try:
            _run(point, main)
        except workdir.Busy:
            tell(f"{point.folder.name} is left to the process that is running it.")
        except (Exception, SystemExit) as error:
            if not _is_of_the_point(error):
                raise
            if not as_input_error(error):
                tell(traceback.format_exc().rstrip())
            tell(f"{point.folder.name} failed: {_reason(error)}")
    status = _conclude(points, folder, command)
    reasons = [sweeps.failure_of(point.folder) for point in points]
    if all(reasons):
        raise InputError(f"every point failed; {points[0].folder.name}: {reasons[0]}")
    return status


def _run_one(points: Sequence[Point], number: int, folder: Path, command: str, main: Main | None) -> int:
    """One task of a job array. It has the point's own exit status, and the last task to end writes the report."""
    try:
        status = _run(points[number], main)
    except (Exception, SystemExit) as error:
        if _is_of_the_point(error):
            _conclude(points, folder, command)
        raise
    _conclude(points, folder, command)
    return status


def _run(point: Point, main: Main | None) -> int:
    """Runs a point, and leaves in its folder the reason for any failure."""
    (point.folder / sweeps.FAILURE).unlink(missing_ok=True)
    try:
        return perform(Launch(point.experiment, point.config, str(point.folder)), point.config, main)
    except (Exception, SystemExit) as error:
        if _is_of_the_point(error) and processes.is_first():
            sweeps.record_failure(point.folder, _reason(error))
        raise


def _is_of_the_point(error: BaseException) -> bool:
    """Whether another point might not meet this error."""
    is_of_the_machine = isinstance(error, BrokenPipeError) or lacks_devices(error) or processes.is_lost(error)
    return not (is_of_the_machine or isinstance(error, workdir.Busy))


def _reason(error: BaseException) -> str:
    foreseen = as_input_error(error)
    return in_one_line(foreseen) if foreseen else f"{type(error).__name__}: {in_one_line(error):.300}"


def _conclude(points: Sequence[Point], folder: Path, command: str) -> int:
    """Writes the sweep's report, unless a point is still to end. Returns 1 if a point has an unexpected verdict."""
    if not processes.is_first():
        return 0
    with sweeps.locked(folder):
        remaining = [point for point in points if not sweeps.has_ended(point.folder)]
        if remaining:
            tell(f"{len(remaining)} of {len(points)} points are still to end; the last one writes the sweep's report.")
            return 0
        if not any(sweeps.is_finished(point.folder) for point in points):
            return 0
        start_jax()
        return report_on(folder, command)


def _command(experiment: Experiment, variant: str, arguments: Sequence[str]) -> str:
    program, name, *_ = experiment.invocation
    return shlex.join([program, f"{name}:{variant}" if variant else name, *arguments])


def _without(arguments: Sequence[str], *names: str) -> list[str]:
    """The arguments, without the flags of these names and their values."""
    pairs = zip(["", *arguments], arguments, strict=False)
    return [word for before, word in pairs if before not in names and word.partition("=")[0] not in names]
