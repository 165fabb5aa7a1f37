"""Finds and loads experiment scripts and their configs, in a checkout or in an installed wheel."""

import ast
import hashlib
import re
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


def docstring(script: Path) -> str:
    """A script's docstring, read without running it."""
    return ast.get_docstring(ast.parse(script.read_bytes())) or ""


def library_digest() -> bytes:
    """Changes with any line of the library."""
    digest = hashlib.sha256()
    for source in sorted(_PACKAGE.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.digest()


def load(path: Path) -> types.ModuleType:
    """Runs a Python file as a module. No bytecode is cached, so an edit always takes effect."""
    module = types.ModuleType(f"_foundations_{path.parent.name}_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and flax modules look themselves up there
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def blame(error: BaseException, path: Path) -> str | None:
    """An error in one line, placed at the innermost line of `path` that led to it; None if that file had no part."""
    first_line, _, _ = str(error).strip().partition("\n")
    message = f"{type(error).__name__}: {first_line}"
    if isinstance(error, SyntaxError) and error.filename == str(path):
        return f"{path}, line {error.lineno}: `{(error.text or '').strip()}`: SyntaxError: {error.msg}"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    return f"{path}, line {frames[-1].lineno}: `{frames[-1].line}`: {message}" if frames else None


def claims() -> list[tuple[str, str]]:
    """Each entry's id and source, read from the code: importing the catalogue would make --help wait for JAX."""
    found = []
    for path in Path(__file__).parents[1].glob("theorems/**/*.py"):
        for node in ast.parse(path.read_bytes()).body:
            match node:
                case ast.Assign(value=ast.Call(func=ast.Name(id="Entry" | "beyond" as kind), args=arguments)):
                    name, *texts = map(ast.literal_eval, arguments[:3])
                    found.append((name, texts[0] if kind == "Entry" else f"{texts[1]}, beyond the book: {texts[0]}"))

    def place(claim: tuple[str, str]) -> tuple:
        number = re.search(r"[A\d](\.\d+)+|B\d+|$", claim[1])
        return re.sub(r"\d+", lambda digits: digits[0].zfill(2), number[0] if number else ""), claim

    return sorted(found, key=place)
