"""Loads a user's conjecture file, and reports an error in it at their own line."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from foundations.claims import Claim, StepClaim
from foundations.devices import precision
from foundations.errors import InputError
from foundations.problems import Problem
from foundations.run import sources
from foundations.theorems import Table

EXAMPLES = sources.HOME / "configs" / "conjectures"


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


def problem_for(path: Path, own: Problem | Callable[..., Problem] | None, table: Table | None, l2: float) -> Problem:
    """The file's problem if it has one, and otherwise regression on the table."""
    if table is not None and own is None:
        return table.problem(l2)
    with users_code(path):
        problem = own(table.features, table.target) if callable(own) and table else own
    if not isinstance(problem, Problem):
        raise InputError(f"{path}: problem(features, target) must return a problem from foundations.problems")
    return problem


@contextlib.contextmanager
def users_code(path: Path) -> Iterator[None]:
    """Runs in float64, so that the file's own arrays are, and with its folder importable, as a script's would be."""
    sys.path.append(folder := str(path.resolve().parent))
    try:
        with precision():
            yield
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}".splitlines()[0]
        raise InputError(sources.blame(error, path) or f"{path}: {cause}") from None
    finally:
        sys.path.remove(folder)
