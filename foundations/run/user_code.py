"""A Python file of the user's, whose errors are reported at their own line."""

import contextlib
import types
from collections.abc import Iterator

from foundations.errors import InputError
from foundations.run import processes, sources
from foundations.run.siblings import Siblings
from foundations.storage.paths import expanded


class UserCode:
    """A Python file that a flag names.

    Args:
        name: its path, or the name of one of our examples.
        examples: the folder of configs/ that holds those examples.

    Attributes:
        path: where it is.
    """

    def __init__(self, name: str, examples: str = "conjectures") -> None:
        folder = sources.HOME / "configs" / examples
        places = [expanded(name), folder / f"{name}.py", sources.HOME / name]
        found = [path for path in places if path.is_file()]
        if not found:
            listed = ", ".join(sorted(path.stem for path in folder.glob("*.py")))
            raise InputError(f"there is no file {name}; the examples are {listed}")
        self.path = found[0]
        self._siblings = Siblings(self.path.resolve().parent)

    def load(self) -> types.ModuleType:
        """Runs the file, and any modules beside it that it imports, and returns it as a module."""
        self._siblings = Siblings(self.path.resolve().parent)
        with self.running():
            return sources.load(self.path)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """The scope in which to call what the file defines. An error there becomes one line that points into it.

        Its arrays are float64, and its folder is importable, as a script's would be.
        """
        from foundations.devices import precision

        with self.blaming(), precision():
            yield

    @contextlib.contextmanager
    def blaming(self, place: str = "") -> Iterator[None]:
        """The scope of `running`, in the caller's precision. An error from outside the file starts with `place`."""
        try:
            with self._siblings.importable():
                yield
        except (Exception, SystemExit) as error:
            if isinstance(error, BrokenPipeError) or processes.is_lost(error):
                raise
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}".splitlines()[0]
            raise InputError(sources.blame(error, self.path) or f"{place or self.path}: {cause}") from None
