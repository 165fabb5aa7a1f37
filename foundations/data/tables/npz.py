"""NumPy .npz archives that hold a matrix of features and a vector of targets."""

import io
import zipfile
from pathlib import Path

import numpy as np

from foundations.data.content import require_room
from foundations.data.tables.columns import Column
from foundations.errors import InputError, unknown

FEATURES = ("x", "features", "data", "x_train")
TARGETS = ("y", "labels", "target", "targets", "y_train")


def read_npz(content: bytes, path: Path, target: str = "", later: bool = False) -> tuple[list[Column], Column, str]:
    """Reads an .npz archive, and returns its feature columns, its target column and a note.

    In a `later` file, one of test rows or new cases, X_test is preferred to X, and an absent target is NaN.
    """
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        shapes = {name.removesuffix(".npy"): _shape(archive, name) for name in archive.namelist()}
        if "slopes" in shapes and "offsets" in shapes:
            raise InputError(f"{path} is a counterexample, not a table; only the conjecture experiment takes one")
        if later and "x_test" in map(str.lower, shapes):
            shapes = {name: shape for name, shape in shapes.items() if name.lower().endswith("_test")}
        if target and target not in shapes and not later:
            raise InputError(f"{path}: {unknown('array', target, shapes)}")
        vectors = [name for name, shape in shapes.items() if shape[1:] in ((), (1,)) and shape]
        y_name = target if target in shapes else ""
        may_lack_target = later and (len(shapes) == 1 or not vectors)
        if not y_name and not may_lack_target:
            y_name = _pick(vectors, TARGETS, "a vector of targets named y", path, shapes)
        matrices = [name for name, shape in shapes.items() if len(shape) == 2 and name != y_name]
        x_name = _pick(matrices, FEATURES, "a matrix of features named X", path, shapes)
        if y_name and (y_name not in vectors or shapes[y_name][0] != shapes[x_name][0]):
            raise InputError(
                f"{path}: {y_name} has shape {shapes[y_name]}, but {x_name} has {shapes[x_name][0]:,} rows"
            )
        require_room(path, *shapes[x_name])
        arrays = np.load(io.BytesIO(content), allow_pickle=False)
        x = arrays[x_name]
        y = arrays[y_name].ravel() if y_name else np.full(shapes[x_name][0], np.nan)
        if y.dtype.kind in "US":
            y = np.array([label.decode() if y.dtype.kind == "S" else label for label in y.tolist()], object)
    except InputError:
        raise
    except Exception as error:  # what NumPy raises for a damaged array shares no base
        raise InputError(f"{path} cannot be read: {error}; save plain arrays with numpy.savez") from None
    if x.dtype.kind not in "biuf" or y.dtype.kind not in "biufO" or not x.size:
        raise InputError(f"{path}: {x_name} must hold real numbers, and {y_name} real numbers or text")

    x = x.astype(float)
    if y.dtype == object:
        numbers = x
    else:
        y = y.astype(float)
        numbers = np.column_stack([x, y])
    wild = (np.abs(numbers) >= 1e75).any(axis=1)
    if wild.any():
        raise InputError(f"{path}, row {wild.argmax() + 1}, counting from 1: a value is infinite or too large")
    features = [Column(f"{x_name}{i + 1}", values, i) for i, values in enumerate(x.T)]
    return features, Column(y_name, y, len(features)), f"The features are array {x_name!r}."


def _shape(archive: zipfile.ZipFile, name: str) -> tuple[int, ...]:
    """The shape of an array in the archive, read from its header, before anything is allocated."""
    with archive.open(name) as member:
        if np.lib.format.read_magic(member) == (1, 0):
            shape, _, _ = np.lib.format.read_array_header_1_0(member)
        else:
            shape, _, _ = np.lib.format.read_array_header_2_0(member)
    return shape


def _pick(names: list[str], usual: tuple[str, ...], wanted: str, path: Path, shapes: dict) -> str:
    chosen = [name for name in names if name.lower() in usual] or names
    if len(chosen) != 1:
        held = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
        raise InputError(f"{path} needs {wanted}; it holds {held}")
    return chosen[0]
