"""The conjecture experiment. An error in the user's file is reported at their own line."""

import contextlib
import dataclasses
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from foundations.claims import Claim, StepClaim, check, check_class, over_class
from foundations.data.tables.reading import read_table
from foundations.devices import precision
from foundations.ensemble.simulation import Progress
from foundations.errors import InputError
from foundations.problems import Problem, Table
from foundations.report import sections, terminal
from foundations.run import processes, sources
from foundations.run.finish import finish
from foundations.run.job import Job
from foundations.storage import counterexamples
from foundations.tasks import fields
from foundations.theorems.entry import Findings, corrected
from foundations.worst_case import pictures
from foundations.worst_case.question import MAX_STEPS

EXAMPLES = sources.HOME / "configs" / "conjectures"


def run_conjecture(job: Job) -> int:
    config = job.config
    options = {name: config[name] for name in ("steps", "seeds", "root_seed", "evidence")}
    if fields.choice(config, "checkpoints", "spaced", "every") == "every":
        options["checkpoints"] = "every"
    path = locate(config.file)
    claim, own = load(path)
    problem, table = problem_for(path, own, config)
    whole_class = has_class(claim, config.horizon)
    folder, notes = job.open(), table.notes if table else ()
    terminal.say(*notes)

    with terminal.Progress(1 + whole_class) as progress, users_code(path):
        progress.begin(problem.name)
        result = check(claim, problem, progress=job.resumable(progress.within), **options)
        findings: list = [corrected(problem.name, result, draw=True)]
        if whole_class:
            progress.begin("the whole class")
            findings += class_findings(claim, problem, config, folder, progress.within)
    section = sections.of_conjecture(claim, path.read_text(errors="replace"), findings, folder)
    report = sections.Report("A conjecture, put to the test", [section], notes=notes, own_data=True)
    finish(job, report, report.counts() | (table.size if table else {}))
    return int(report.failed)


def locate(name: str) -> Path:
    """A file, or one of the shipped examples by its name."""
    if not name:
        raise InputError("name a Python file that defines `claim`, with --config.file=FILE")
    for path in (Path(name).expanduser(), EXAMPLES / f"{name}.py", sources.HOME / name):
        if path.is_file():
            return path
    raise InputError(
        f"there is no file {name}; the examples are {', '.join(sorted(p.stem for p in EXAMPLES.glob('*.py')))}"
    )


def load(path: Path) -> tuple[Claim | StepClaim, Problem | Callable[..., Problem] | None]:
    """The file's `claim`, and its `problem`: a problem, a function of (features, target) that makes one, or None."""
    with users_code(path):
        module = sources.load(path)
    claim, problem = getattr(module, "claim", None), getattr(module, "problem", None)
    if not isinstance(claim, Claim | StepClaim):
        found = "" if claim is None else f", not a {type(claim).__name__}"
        raise InputError(f"{path} must define `claim`, a foundations.Claim or StepClaim{found}")
    if not (problem is None or isinstance(problem, Problem) or callable(problem)):
        raise InputError(f"{path}: `problem` must come from foundations.problems, not be a {type(problem).__name__}")
    return claim, problem


def problem_for(path: Path, own: Any, config: ConfigDict) -> tuple[Problem, Table | None]:
    """A saved counterexample, the file's own problem, or regression on a table; and that table, if one was read."""
    if counterexamples.is_counterexample(Path(config.data)):
        return counterexamples.load_counterexample(config.data), None
    if isinstance(own, Problem):
        if config.data:
            raise InputError(
                f"{path} has its own problem; leave out --config.data, or define problem(features, target)"
            )
        return own, None
    table = read_table(config.data or "iris", config.target, config.decimal)
    if own is None:
        return table.problem(config.l2), table
    with users_code(path):
        problem = own(table.features, table.target)
    if not isinstance(problem, Problem):
        raise InputError(f"{path}: problem(features, target) must return a problem from foundations.problems")
    return problem, table


def has_class(claim: Claim | StepClaim, horizon: int) -> bool:
    """Whether the claim is also checked over a class of functions."""
    if horizon > MAX_STEPS:
        raise InputError(f"horizon is limited to {MAX_STEPS} steps, and {horizon:,} were asked for")
    return isinstance(claim, Claim) and claim.batch_size is None


def class_findings(claim: Any, problem: Problem, config: ConfigDict, folder: Path, progress: Progress) -> Findings:
    """The check over the class, with any counterexample saved to the work directory."""
    result, file = (
        check_class(claim, problem, steps=config.steps, horizon=config.horizon, progress=progress),
        folder / "counterexample.npz",
    )
    if result.counterexample and Path(config.data).resolve() != file.resolve():
        counterexamples.save_counterexample(result.counterexample, file)
        result = dataclasses.replace(result, reason=f"{result.reason}; it is saved as {file}")
    yield corrected(over_class.class_name(result), result, draw=True)
    if result.counterexample and result.step:
        optimizer = claim.method(result.counterexample.constants, config.steps)
        yield from pictures.worst_function(result.counterexample, optimizer, result.step)


@contextlib.contextmanager
def users_code(path: Path) -> Iterator[None]:
    """Runs in float64, so that the file's own arrays are, and with its folder importable, as a script's would be."""
    sys.path.append(folder := str(path.resolve().parent))
    try:
        with precision():
            yield
    except (Exception, SystemExit) as error:
        if processes.is_lost(error):
            raise
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}".splitlines()[0]
        raise InputError(sources.blame(error, path) or f"{path}: {cause}") from None
    finally:
        sys.path.remove(folder)
