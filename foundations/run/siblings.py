"""The modules beside a user's file. Two files in different folders may each import a `helper` of their own."""

import contextlib
import contextvars
import sys
from collections.abc import Iterator
from importlib.machinery import ExtensionFileLoader
from pathlib import Path
from types import ModuleType

_CURRENT: contextvars.ContextVar["Siblings | None"] = contextvars.ContextVar("siblings", default=None)
_LEFT: dict[str, ModuleType] = {}  # siblings that stay in sys.modules between scopes, where pickle looks for them


class Siblings:
    """The modules that one user's file has imported from its `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._modules: dict[str, ModuleType] = {}
        self._hidden: dict[str, ModuleType] = {}
        self._others: set[str] = set()

    @contextlib.contextmanager
    def importable(self) -> Iterator[None]:
        """A scope in which the folder is on the path, and no other file's siblings are in `sys.modules`."""
        outer = _CURRENT.get()
        was_off = sys.dont_write_bytecode
        if outer:
            outer._leave()
        self._enter()
        token = _CURRENT.set(self)
        sys.dont_write_bytecode = True  # cached bytecode would hide an edit that was made within a second
        try:
            yield
        finally:
            sys.dont_write_bytecode = was_off
            _CURRENT.reset(token)
            self._leave()
            if outer:
                outer._enter()

    def _enter(self) -> None:
        self._hidden = {name: module for name, module in _LEFT.items() if sys.modules.get(name) is module}
        _LEFT.clear()
        for name in self._hidden:
            del sys.modules[name]
        self._others = set(sys.modules) - set(self._modules)
        sys.modules.update(self._modules)
        sys.path.append(str(self._folder))

    def _leave(self) -> None:
        new = {name: module for name, module in sys.modules.copy().items() if name not in self._others}
        own = {name for name, module in new.items() if "." not in name and self._is_beside(module)}
        own -= {_package(name) for name, module in new.items() if _is_compiled(module)}
        sys.path.remove(str(self._folder))
        self._modules = {name: module for name, module in new.items() if _package(name) in own}
        restored = {name: module for name, module in self._hidden.items() if _package(name) not in sys.modules}
        sys.modules.update(restored)
        _LEFT.update(restored | self._modules)

    def _is_beside(self, module: ModuleType) -> bool:
        """Whether it was found in the folder itself, and not deeper, as the packages of a .venv are."""
        spec = getattr(module, "__spec__", None)
        places = getattr(spec, "submodule_search_locations", None) or [getattr(spec, "origin", None)]
        is_file = getattr(spec, "origin", None) not in ("built-in", "frozen")
        return is_file and any(place and Path(place).absolute().parent == self._folder for place in places)


def _package(name: str) -> str:
    return name.partition(".")[0]


def _is_compiled(module: ModuleType) -> bool:
    """Such a module cannot be loaded twice."""
    return isinstance(getattr(module, "__loader__", None), ExtensionFileLoader)
