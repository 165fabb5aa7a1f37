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
    """Saves a problem from `worst_case.solve` or `check_class`: its `format`, `start` and the fields of `Pieces`."""
    if not isinstance(problem.coefficients, Pieces):
        raise InputError(f"{problem.name} is not a function from a worst case, so it cannot be saved as one")
    buffer = io.BytesIO()
    np.savez(buffer, format=FORMAT, start=problem.start, **problem.coefficients._asdict())
    write_whole(Path(path), buffer.getvalue())


def load_counterexample(path: str | Path) -> Problem:
    try:
        with np.load(path, allow_pickle=False) as saved:
            version = int(saved["format"])
            if version <= FORMAT:
                pieces, start = Pieces(*(saved[name].astype(float) for name in Pieces._fields)), saved["start"]
    except (OSError, EOFError, KeyError, TypeError, ValueError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a saved counterexample: {error}") from None
    require_format(path, version, FORMAT)
    shapes = [np.shape(part) for part in pieces]
    fits = start.ndim == 1 and shapes == [(pieces.offsets.size, start.size), (pieces.offsets.size,), (), ()]
    if not (fits and all(np.isfinite(part).all() for part in (start, *pieces)) and 0 <= pieces[3] <= pieces[2]):
        raise InputError(f"{path} is damaged: its arrays do not describe a function")
    return from_pieces(pieces, start)


def is_counterexample(path: Path) -> bool:
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return {"slopes.npy", "offsets.npy"} <= set(archive.namelist())
    except zipfile.BadZipFile:
        return False
