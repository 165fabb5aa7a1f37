"""The optimizer that a field names: adam, adam(b2=0.95), mine.py, mine.py:other or mine.py(beta=0.8).

The library loads on first use, so that a work directory can ask for `files` before JAX has started.
"""

import ast
import contextlib
import inspect
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ml_collections import ConfigDict

from foundations.errors import InputError
from foundations.run import sources, values
from foundations.run.user_code import UserCode
from foundations.storage.paths import expanded

if TYPE_CHECKING:
    import optax

    from foundations.optim.choice import Choice

FIELDS = ("optimizer", "optimizers")
_FILE = re.compile(r"(?P<name>(?P<path>.+?\.py)(:(?P<function>\w+))?)\s*(?P<brackets>\(.*)?", re.DOTALL)
_NEEDS_NUMBER = re.compile(r"Tracer\w+ConversionError|ConcretizationTypeError")


def named_optimizer(text: str) -> "Choice":
    """Returns the optimizer that `text` names, as a function from a learning rate to an optax transformation.

    The text is a name, a file, or a file and a function in it, and then any settings: "adam(b2=0.95)", "mine.py" or
    "mine.py:other(decay=cosine)". `race` and `learning.recipe` take the result in place of a name. Elsewhere, one with
    a schedule must first be told the run's length, as in `named_optimizer(text).sized(steps=100)(0.1)`.
    """
    from foundations.devices import precision
    from foundations.optim.by_name import by_name

    file = _FILE.fullmatch(_unquoted(text))
    if not file:
        return by_name(text)
    with precision():
        return _from_file(file)


def named_optimizers(text: str) -> dict[str, "Choice"]:
    """Returns each optimizer that `text` lists between commas, as `named_optimizer` does, under its label."""
    choices = [named_optimizer(entry) for entry in _entries(text)]
    if not choices:
        raise InputError("optimizers must list at least one entry")
    return {choice.text: choice for choice in choices}


def of_config(config: ConfigDict, steps: int, rows: int, batch_size: int) -> "optax.GradientTransformation":
    """The config's optimizer, for `steps` batches of `batch_size` out of `rows`."""
    from foundations import learning

    file = _FILE.fullmatch(_unquoted(config.optimizer))
    optimizer = _from_file(file) if file else config.optimizer
    schedule = {name: config[name] for name in ("decay", "clip", "warmup", "weight_decay") if name in config}
    return learning.recipe(optimizer, config.learning_rate, steps=steps, rows=rows, batch_size=batch_size, **schedule)


def files(fields: Mapping[str, Any]) -> list[Path]:
    """The users' files that a config's `fields` name as optimizers, and the modules beside them that they import.

    A file that does not exist is left out, and is refused when the optimizer is made.
    """
    texts = []
    for field in FIELDS:
        text = fields.get(field)
        if isinstance(text, str):
            texts += _entries(text) if field == "optimizers" else [text]
    found: list[Path] = []
    for text in texts:
        file = _FILE.fullmatch(_unquoted(text))
        if file:
            path = expanded(file["path"])
            _collect(path, path.resolve().parent, found)
    return found


def _entries(text: str) -> list[str]:
    """The optimizers in a list. Brackets around it do no harm, and bare names may also have spaces between them."""
    parts = values.split(text)
    if len(parts) == 1 and parts[0][0] + parts[0][-1] in ("()", "[]"):
        with contextlib.suppress(InputError):  # as in (old)/mine.py(beta=0.8)
            parts = values.split(parts[0][1:-1])
    entries = []
    for part in map(_unquoted, parts):
        is_one = ".py" in part or "(" in part or "/" in part
        entries += [part] if is_one else values.entries(part)
    return entries


def _unquoted(text: str) -> str:
    """The text without the quotes around it, or around its path."""
    return re.sub(r"""^(["'])(.*?)\1""", r"\2", text.strip())


def _from_file(file: re.Match) -> "Choice":
    from foundations.optim.choice import choose

    if not expanded(file["path"]).is_file():
        raise InputError(f"there is no file {file['path']}, which is named as an optimizer")
    code = UserCode(file["path"])
    with code.blaming():
        module = sources.load(code.path)
    wanted = file["function"] or "optimizer"
    function = getattr(module, wanted, None)
    if not callable(function):
        own = [name for name, value in vars(module).items() if _is_defined_in(code.path, value)]
        other = f"; to use another, write {file['path']}:{own[0]}" if own else ""
        raise InputError(f"{code.path} must define a function {wanted}(learning_rate, …){other}")
    place = file["name"]
    if _is_defined_in(code.path, function):
        place = f"{code.path}, line {function.__code__.co_firstlineno}: {wanted}"

    @contextlib.contextmanager
    def scope() -> Iterator[None]:
        try:
            with code.blaming(place):
                yield
        except InputError as error:
            if _NEEDS_NUMBER.search(str(error)):
                advice = "use jnp, and jnp.where for an `if`, or jax.lax.cond if one side takes a gradient"
                raise InputError(f"{error} JAX traces this value, so {advice}") from None
            raise

    return choose(file["name"], file["brackets"] or "", function, scope)


def _is_defined_in(path: Path, value: Any) -> bool:
    return inspect.isfunction(value) and value.__code__.co_filename == str(path)


def _collect(path: Path, folder: Path, found: list[Path]) -> None:
    """Adds `path` to `found`, and then each file under `folder` that it imports. Nothing is run."""
    try:
        if not path.is_file() or any(path.samefile(other) for other in found):
            return
        found.append(path)
        tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        for module in _imported(node, path, folder):
            _collect(module / "__init__.py", folder, found)
            _collect(module.with_suffix(".py"), folder, found)


def _imported(node: ast.AST, path: Path, folder: Path) -> Iterator[Path]:
    """Where the packages and modules that a statement of the file `path` imports would be, without a suffix."""
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return
    level = getattr(node, "level", 0)
    for alias in node.names:
        place = path.resolve().joinpath(*[".."] * level).resolve() if level else folder
        dotted = f"{getattr(node, 'module', None) or ''}.{alias.name}"
        for part in filter(None, dotted.split(".")):
            place = place / part
            yield place
