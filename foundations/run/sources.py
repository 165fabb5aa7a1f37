"""Finds and loads experiment scripts and their configs, in a checkout or in an installed wheel."""

import ast
import sys
import traceback
import types
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
HOME = _PACKAGE if (_PACKAGE / "experiments").is_dir() else _PACKAGE.parent


def experiments() -> dict[str, Path]:
    return {path.stem: path for path in sorted((HOME / "experiments").glob("*.py"))}


def default_config(experiment: str) -> Path:
    return HOME / "configs" / f"{experiment}.py"


def summary(script: Path) -> str:
    """The first line of a script's docstring, read without running it."""
    return (ast.get_docstring(ast.parse(script.read_bytes())) or "").split("\n")[0]


def load(path: Path) -> types.ModuleType:
    """Runs a Python file as a module. No bytecode is cached, so an edit always takes effect."""
    module = types.ModuleType(f"_foundations_{path.parent.name}_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and flax modules look themselves up there
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def blame(error: BaseException, path: Path) -> str | None:
    """An error in one line, placed at the innermost line of `path` that led to it; None if that file had no part."""
    message = f"{type(error).__name__}: {str(error).strip().splitlines()[0] if str(error).strip() else ''}"
    if isinstance(error, SyntaxError) and error.filename == str(path):
        return f"{path}, line {error.lineno}: `{(error.text or '').strip()}`: SyntaxError: {error.msg}"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    return f"{path}, line {frames[-1].lineno}: `{frames[-1].line}`: {message}" if frames else None
