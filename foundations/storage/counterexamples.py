"""Worst-case functions as .npz files."""

import io
import zipfile
import zlib
from pathlib import Path

import numpy as np

from foundations.errors import InputError
from foundations.problems import Problem
from foundations.problems.interpolation import Pieces, from_pieces
from foundations.storage.files import require_format, write_whole

FORMAT = 1


def save_counterexample(problem: Problem, path: str | Path) -> None:
    """Saves a worst-case function as an .npz file, with the arrays `format`, `start` and the fields of `Pieces`.

    Args:
        problem: a problem that `worst_case.solve` or `check_class` found. Any other raises InputError.
        path: the file to write. An existing one is replaced.
    """
    if not isinstance(problem.coefficients, Pieces):
        raise InputError(f"{problem.name} is not a function from a worst case, so it cannot be saved as one")
    buffer = io.BytesIO()
    np.savez(buffer, format=FORMAT, start=problem.start, **problem.coefficients._asdict())
    write_whole(Path(path), buffer.getvalue())


def load_counterexample(path: str | Path) -> Problem:
    """Reads the .npz file that `save_counterexample` wrote at `path`, and returns its function as a `Problem`.

    Raises InputError if the file is missing, damaged, or from a newer version.
    """
    try:
        with np.load(path, allow_pickle=False) as saved:
            version = int(saved["format"])
            if version <= FORMAT:
                pieces = Pieces(*(saved[name].astype(float) for name in Pieces._fields))
                start = saved["start"]
    except (OSError, EOFError, KeyError, TypeError, ValueError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a saved counterexample: {error}") from None
    require_format(path, version, FORMAT)
    if not _describe_a_function(pieces, start):
        raise InputError(f"{path} is damaged: its arrays do not describe a function")
    return from_pieces(pieces, start)


def _describe_a_function(pieces: Pieces, start: np.ndarray) -> bool:
    count = pieces.offsets.size
    shapes = [np.shape(part) for part in pieces]
    if start.ndim != 1 or shapes != [(count, start.size), (count,), (), ()]:
        return False
    is_finite = all(np.isfinite(part).all() for part in (start, *pieces))
    return is_finite and bool(0 <= pieces.strong_convexity <= pieces.smoothness)


def is_counterexample(path: str | Path) -> bool:
    """Whether `path` is a file that `save_counterexample` wrote, and not a table."""
    path = Path(path)
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return {"slopes.npy", "offsets.npy"} <= set(archive.namelist())
    except zipfile.BadZipFile:
        return False
